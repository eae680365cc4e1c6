use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::routing::Routing;
use crate::{ModelSettings, Patterns, Places};

/// A worker's id: `<worker>` at org level, `<team>.<worker>` in a team.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct WorkerId(Arc<str>);

impl WorkerId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for WorkerId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl From<String> for WorkerId {
    fn from(id: String) -> Self {
        Self(id.into())
    }
}

impl Deref for WorkerId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for WorkerId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for WorkerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// How much of the skills, workers and resources in its reach a worker is shown before it asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CatalogContext {
    /// Every name and description is in the prompt: `true` in files.
    Listed,
    /// Nothing is in the prompt, and the worker finds entries with `discover`: `false` in files.
    Hidden,
    /// Listed while the catalog is small, and otherwise shortlisted for each message: `auto` in files.
    Auto,
}

impl CatalogContext {
    /// The value as a file spells it.
    fn to_json(self) -> Value {
        match self {
            Self::Listed => json!(true),
            Self::Hidden => json!(false),
            Self::Auto => json!("auto"),
        }
    }
}

impl From<bool> for CatalogContext {
    fn from(listed: bool) -> Self {
        if listed { Self::Listed } else { Self::Hidden }
    }
}

/// Ceilings on a run. An absent one sets no ceiling of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    /// Model calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u32>,
    /// Tokens, in and out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Money, in the currency of the configured prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Time on the clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
}

/// The `skills` key of a worker.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SkillSettings {
    /// The skills that it may load. Absent means all in its folders.
    pub allowed: Option<Patterns>,
    /// The skills that are always in its prompt.
    pub active: Vec<String>,
    /// Whether it has `loadSkill`.
    pub dynamic_activation: Option<bool>,
    /// Whether its prompt lists the skills.
    pub catalog_context: Option<CatalogContext>,
}

/// A worker, as its file declares it. Nothing here is a grant: every list only narrows what the app allows.
#[derive(Clone, Debug)]
pub struct Worker {
    /// The id, which comes from the path.
    pub id: WorkerId,
    /// The team that it belongs to.
    pub team: Option<Arc<str>>,
    /// `tree`, `hired`, or `agents:<folder>`, with the folder relative to the one above the root if it lies there.
    pub origin: Arc<str>,
    /// Whether it is another product's agent file.
    pub imported: bool,
    /// The file, as a path that opens from the current folder.
    pub path: Arc<Path>,
    /// A label.
    pub name: Option<String>,
    /// A label.
    pub version: Option<String>,
    /// The line that others choose this worker on.
    pub description: String,
    /// Labels for ranking and filtering.
    pub tags: Vec<String>,
    /// Requests that it should get.
    pub examples: Vec<String>,
    /// The team's body and its own, with templates rendered.
    pub instructions: Arc<str>,
    /// The flow that it asks for.
    pub flow: Option<String>,
    /// Models to fall back through. Empty means the default.
    pub model: Vec<String>,
    /// Its own settings for its model's calls.
    pub model_settings: ModelSettings,
    /// How much of its skills, workers and resources it is shown unasked. For skills, `skills.catalog_context` wins.
    pub catalog_context: Option<CatalogContext>,
    /// The granted tools that it uses.
    pub tools: Patterns,
    /// Tools that are taken away from `tools`.
    pub disallowed_tools: Patterns,
    /// Tools that wait for a person.
    pub approve: Patterns,
    /// What another product's keys and settings deny it, beyond that.
    pub guards: crate::Guards,
    /// The workers that it may hand work to.
    pub delegates: Option<Patterns>,
    /// The discovery domains that it sees.
    pub discover: Option<Vec<String>>,
    /// The resources that it may read.
    pub resources: Option<Patterns>,
    /// Its skills.
    pub skills: SkillSettings,
    /// Whether only people and programs may run it.
    pub disable_model_invocation: bool,
    /// The JSON Schema of its task.
    pub input: Option<Value>,
    /// The JSON Schema of its answer.
    pub output: Option<Value>,
    /// Its own ceilings.
    pub limits: Limits,
    /// How it routes, if it is a coordinator.
    pub routing: Option<Routing>,
    /// The worker that gets what no other fits, if it is a coordinator.
    pub fallback: Option<String>,
    /// The keys of flows and of other products, as they were spelt.
    pub extra: Map<String, Value>,
    /// Where each key stands in the file.
    pub places: Places,
}

impl Worker {
    /// A hired worker, which has no file and sets nothing else.
    pub fn new(id: impl Into<WorkerId>, description: impl Into<String>, instructions: impl Into<Arc<str>>) -> Self {
        Self {
            id: id.into(),
            team: None,
            origin: "hired".into(),
            imported: false,
            path: Path::new("").into(),
            name: None,
            version: None,
            description: description.into(),
            tags: Vec::new(),
            examples: Vec::new(),
            instructions: instructions.into(),
            flow: None,
            model: Vec::new(),
            model_settings: ModelSettings::default(),
            catalog_context: None,
            tools: Patterns::default(),
            disallowed_tools: Patterns::default(),
            approve: Patterns::default(),
            guards: crate::Guards::default(),
            delegates: None,
            discover: None,
            resources: None,
            skills: SkillSettings::default(),
            disable_model_invocation: false,
            input: None,
            output: None,
            limits: Limits::default(),
            routing: None,
            fallback: None,
            extra: Map::new(),
            places: Places::default(),
        }
    }

    /// All that decides its behaviour, and nothing about where it is declared. Absent keys are left out.
    pub fn definition(&self) -> Value {
        let skills = without_nulls([
            ("allowed", json!(self.skills.allowed)),
            ("active", unless_empty(&self.skills.active)),
            ("dynamicActivation", json!(self.skills.dynamic_activation)),
            ("catalogContext", json!(self.skills.catalog_context.map(CatalogContext::to_json))),
        ]);
        without_nulls([
            ("description", json!(self.description)),
            ("instructions", json!(self.instructions)),
            ("name", json!(self.name)),
            ("version", json!(self.version)),
            ("tags", unless_empty(&self.tags)),
            ("examples", unless_empty(&self.examples)),
            ("flow", json!(self.flow)),
            ("model", unless_empty(&self.model)),
            ("modelSettings", unless_empty(&self.model_settings)),
            ("catalogContext", json!(self.catalog_context.map(CatalogContext::to_json))),
            ("tools", unless_empty(&self.tools)),
            ("disallowedTools", unless_empty(&self.disallowed_tools)),
            ("approve", unless_empty(&self.approve)),
            ("guards", json!((!self.guards.is_empty()).then_some(&self.guards))),
            ("delegates", json!(self.delegates)),
            ("discover", json!(self.discover)),
            ("resources", json!(self.resources)),
            ("skills", unless_empty(&skills)),
            ("disableModelInvocation", json!(self.disable_model_invocation.then_some(true))),
            ("input", json!(self.input)),
            ("output", json!(self.output)),
            ("limits", unless_empty(&self.limits)),
            ("routing", json!(self.routing)),
            ("fallback", json!(self.fallback)),
            ("extra", unless_empty(&self.extra)),
        ])
    }
}

fn without_nulls<const N: usize>(entries: [(&str, Value); N]) -> Value {
    entries.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

fn unless_empty(collection: &impl Serialize) -> Value {
    match json!(collection) {
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Object(entries) if entries.is_empty() => Value::Null,
        value => value,
    }
}

/// `sha256:<hex>` of the value's canonical JSON (RFC 8785), so the order of keys does not count.
pub fn digest(value: &Value) -> String {
    // Only a non-finite number has no canonical form, and a `Value` cannot hold one.
    let canonical = serde_json_canonicalizer::to_vec(value).unwrap_or_else(|_| value.to_string().into_bytes());
    let nibbles = Sha256::digest(canonical).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    "sha256:".chars().chain(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16))).collect()
}
