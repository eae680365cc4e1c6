use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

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

impl Serialize for CatalogContext {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Listed => serializer.serialize_bool(true),
            Self::Hidden => serializer.serialize_bool(false),
            Self::Auto => serializer.serialize_str("auto"),
        }
    }
}

impl<'de> Deserialize<'de> for CatalogContext {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Value::deserialize(deserializer)?.as_bool().map_or(Self::Auto, Self::from))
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

/// An item of `approve` that holds only some of a tool's calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRule {
    /// The tool, or a `*` pattern.
    pub tool: String,
    /// The calls that wait, by their arguments.
    pub when: crate::Condition,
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
    /// The plugin that it is from.
    pub plugin: Option<Arc<crate::Plugin>>,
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
    /// Calls that wait for a person, by their arguments.
    pub approve_when: Vec<ApprovalRule>,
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
    /// Whether it may leave delegates working while it goes on.
    pub background: bool,
    /// What starts it when nobody asks.
    pub triggers: Vec<crate::Trigger>,
    /// The workers that may see and call it. Absent means any.
    pub callers: Option<Patterns>,
    /// The same from its TEAM.md. A caller must match both.
    pub team_callers: Option<Patterns>,
    /// The ids that it had before.
    pub renamed_from: Vec<String>,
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
            plugin: None,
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
            approve_when: Vec::new(),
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
            background: false,
            triggers: Vec::new(),
            callers: None,
            team_callers: None,
            renamed_from: Vec::new(),
            extra: Map::new(),
            places: Places::default(),
        }
    }

    /// Whether its file, or its team's, says who may call it.
    pub fn has_callers(&self) -> bool {
        self.callers.is_some() || self.team_callers.is_some()
    }

    /// Whether the worker `caller` is among its `callers`, and among its team's.
    pub fn admits_caller(&self, caller: &str) -> bool {
        self.callers.iter().chain(&self.team_callers).all(|callers| callers.matches(caller))
    }
}
