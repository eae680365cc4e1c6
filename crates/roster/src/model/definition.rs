//! A worker as the inventory stores it.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{SkillSettings, Worker};

impl Worker {
    /// All that decides its behaviour, and nothing about where it is declared. Absent keys are left out.
    pub fn definition(&self) -> Value {
        let skills = without_nulls([
            ("allowed", json!(self.skills.allowed)),
            ("active", unless_empty(&self.skills.active)),
            ("dynamicActivation", json!(self.skills.dynamic_activation)),
            ("catalogContext", json!(self.skills.catalog_context)),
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
            ("catalogContext", json!(self.catalog_context)),
            ("tools", unless_empty(&self.tools)),
            ("disallowedTools", unless_empty(&self.disallowed_tools)),
            ("approve", unless_empty(&self.approve)),
            ("approveWhen", unless_empty(&self.approve_when)),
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
            ("background", json!(self.background.then_some(true))),
            ("triggers", unless_empty(&self.triggers)),
            ("callers", json!(self.callers)),
            ("teamCallers", json!(self.team_callers)),
            ("renamedFrom", unless_empty(&self.renamed_from)),
            ("extra", unless_empty(&self.extra)),
        ])
    }

    /// The worker that had this [`definition`](Self::definition).
    pub fn from_definition(id: &str, origin: &str, definition: &Value) -> Self {
        let skills = &definition["skills"];
        let instructions: String = field(definition, "instructions");
        Self {
            team: id.split_once('.').map(|(team, _)| team.into()),
            origin: origin.into(),
            imported: origin.starts_with("agents:"),
            name: field(definition, "name"),
            version: field(definition, "version"),
            tags: field(definition, "tags"),
            examples: field(definition, "examples"),
            flow: field(definition, "flow"),
            model: field(definition, "model"),
            model_settings: field(definition, "modelSettings"),
            catalog_context: field(definition, "catalogContext"),
            tools: field(definition, "tools"),
            disallowed_tools: field(definition, "disallowedTools"),
            approve: field(definition, "approve"),
            approve_when: field(definition, "approveWhen"),
            guards: field(definition, "guards"),
            delegates: field(definition, "delegates"),
            discover: field(definition, "discover"),
            resources: field(definition, "resources"),
            skills: SkillSettings {
                allowed: field(skills, "allowed"),
                active: field(skills, "active"),
                dynamic_activation: field(skills, "dynamicActivation"),
                catalog_context: field(skills, "catalogContext"),
            },
            disable_model_invocation: field(definition, "disableModelInvocation"),
            input: field(definition, "input"),
            output: field(definition, "output"),
            limits: field(definition, "limits"),
            routing: field(definition, "routing"),
            fallback: field(definition, "fallback"),
            background: field(definition, "background"),
            triggers: field(definition, "triggers"),
            callers: field(definition, "callers"),
            team_callers: field(definition, "teamCallers"),
            renamed_from: field(definition, "renamedFrom"),
            extra: field(definition, "extra"),
            ..Self::new(id, field::<String>(definition, "description"), instructions)
        }
    }
}

fn field<T: DeserializeOwned + Default>(object: &Value, key: &str) -> T {
    object.get(key).and_then(|value| T::deserialize(value).ok()).unwrap_or_default()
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
