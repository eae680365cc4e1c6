//! JSON Schemas for editors. The types here give the documented spelling of each file; the loader accepts more.
#![expect(dead_code, reason = "these types are only described, and never built")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use crate::{
    ArdSettings, Limits, McpServer, ModelSettings, NetworkSettings, NodeSettings, Price, Provider, Registry, Remote,
    Routing, SearchSettings, ServeSettings, ToolSettings,
};

/// A kind of file that has a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchemaKind {
    /// The front matter of WORKER.md.
    Worker,
    /// The front matter of TEAM.md.
    Team,
    /// The front matter of SKILL.md.
    Skill,
    /// The front matter of a resource.
    Resource,
    /// `workforce.toml`.
    Config,
    /// `cases.yaml`.
    Cases,
}

/// The JSON Schema of a kind of file, in draft 7, which every editor reads.
pub fn schema(kind: SchemaKind) -> Value {
    let generator = SchemaSettings::draft07().into_generator();
    let schema = match kind {
        SchemaKind::Worker => generator.into_root_schema_for::<WorkerFile>(),
        SchemaKind::Team => generator.into_root_schema_for::<TeamFile>(),
        SchemaKind::Skill => generator.into_root_schema_for::<SkillFile>(),
        SchemaKind::Resource => generator.into_root_schema_for::<ResourceFile>(),
        SchemaKind::Config => generator.into_root_schema_for::<ConfigFile>(),
        SchemaKind::Cases => generator.into_root_schema_for::<CasesFile>(),
    };
    schema.to_value()
}

/// A list, or one string with commas between the items.
#[derive(JsonSchema)]
#[serde(untagged)]
enum List {
    Items(Vec<String>),
    Joined(String),
}

/// One address, or a list of them.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(crate) enum Addresses {
    One(String),
    Many(Vec<String>),
}

/// A text or a number, which is read as it is spelt.
#[derive(JsonSchema)]
#[serde(untagged)]
enum Label {
    Text(String),
    Number(f64),
}

/// The front matter of a worker. The body is its instructions.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(title = "WORKER.md")]
struct WorkerFile {
    /// The line that others choose this worker on.
    description: Option<String>,
    /// A label. The id comes from the path.
    name: Option<String>,
    /// A label.
    version: Option<Label>,
    /// Labels for ranking and filtering.
    tags: Option<List>,
    /// Requests that it should get. They feed ranking and cards.
    examples: Option<List>,
    /// `agent`, `coordinator`, or a flow that the app registered.
    flow: Option<String>,
    /// `provider/model`, an alias, `inherit`, or a list to fall back through.
    model: Option<List>,
    /// Settings for its model's calls. They win over those of the alias and of the provider.
    model_settings: Option<ModelSettings>,
    /// How much of its skills, workers and resources it is shown before it asks.
    #[schemars(extend("enum" = [true, false, "auto"]))]
    catalog_context: Option<Value>,
    /// The granted tools that it uses, with `*` patterns. None by default.
    tools: Option<List>,
    /// Tools to take away from `tools`.
    disallowed_tools: Option<List>,
    /// Tools that wait for a person.
    approve: Option<List>,
    /// The workers that it may hand work to, with `*` patterns, or `all`.
    delegates: Option<List>,
    /// The domains that it sees. `[]` removes the `discover` tool.
    discover: Option<List>,
    /// The resources that it may read, with `*` patterns.
    resources: Option<List>,
    /// Its skills. A bare list means `active`.
    skills: Option<Skills>,
    /// People and programs may run it, and no worker may.
    #[serde(rename = "disable-model-invocation")]
    disable_model_invocation: Option<bool>,
    /// The JSON Schema of its task.
    input: Option<Map<String, Value>>,
    /// The JSON Schema of its answer.
    output: Option<Map<String, Value>>,
    /// Ceilings on each of its runs. They can only lower the app's.
    limits: Option<Limits>,
    /// Renders the body with minijinja.
    template: Option<bool>,
    /// How a coordinator chooses among its delegates.
    routing: Option<Routing>,
    /// The worker that gets what fits no other delegate of a coordinator.
    fallback: Option<String>,
}

#[derive(JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Skills {
    Active(List),
    Settings {
        /// The skills that it may load, with `*` patterns.
        allowed: Option<List>,
        /// The skills that are always in its prompt.
        active: Option<List>,
        /// Whether it has `loadSkill`.
        dynamic_activation: Option<bool>,
        /// Whether its prompt lists the skills.
        #[schemars(extend("enum" = [true, false, "auto"]))]
        catalog_context: Option<Value>,
    },
}

/// The front matter of a team. The body precedes each of its workers' own.
#[derive(JsonSchema)]
#[schemars(title = "TEAM.md")]
struct TeamFile {
    /// A label. The id is the folder's name.
    name: Option<String>,
    /// What the team does.
    description: Option<String>,
    /// Renders the body with minijinja, once for each worker.
    template: Option<bool>,
}

/// The front matter of a skill, in the Agent Skills format.
#[derive(JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(title = "SKILL.md")]
struct SkillFile {
    /// What it does and when to load it.
    description: Option<String>,
    /// A label. The id is the folder's name.
    name: Option<String>,
    /// More on when to load it.
    #[serde(rename = "when_to_use")]
    when_to_use: Option<String>,
    /// What `$ARGUMENTS` should hold.
    argument_hint: Option<List>,
    /// Labels for ranking and filtering.
    tags: Option<List>,
    /// Requests that it suits.
    examples: Option<List>,
    /// Hides it from every model. A person can still start a message with `/name`.
    disable_model_invocation: Option<bool>,
    /// With `false`, a person cannot invoke it with `/name`.
    user_invocable: Option<bool>,
    /// Tools that a worker loses for the rest of the turn in which it has the skill.
    disallowed_tools: Option<List>,
    /// Only an inline skill can be loaded.
    #[schemars(extend("enum" = ["inline", "fork"]))]
    context: Option<String>,
}

/// The front matter of a resource.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(title = "Resource")]
struct ResourceFile {
    /// What it holds. Its first heading or paragraph by default.
    description: Option<String>,
    /// Labels for ranking and filtering.
    tags: Option<List>,
    /// `false` hides it from every model.
    llm_readable: Option<bool>,
}

/// The settings of a project.
#[derive(JsonSchema)]
#[schemars(title = "workforce.toml")]
struct ConfigFile {
    /// The default model: `provider/model`, an alias, or a list to fall back through.
    model: Option<List>,
    /// Aliases of models.
    models: Option<BTreeMap<String, Alias>>,
    /// Providers beyond the built-in ones. They need trust.
    providers: Option<BTreeMap<String, Provider>>,
    /// Prices by `provider/model`.
    prices: Option<BTreeMap<String, Price>>,
    /// Context windows in tokens, by `provider/model`.
    context: Option<BTreeMap<String, u64>>,
    /// How entries are ranked.
    search: Option<SearchSettings>,
    /// The built-in tools.
    tools: Option<ToolSettings>,
    /// Ceilings on runs.
    limits: Option<ProjectLimits>,
    /// Folders of other products' files, relative to the project. One outside it needs trust.
    import: Option<Imports>,
    /// Values for templates.
    variables: Option<Map<String, Value>>,
    /// MCP servers, by name. They need trust.
    mcp: Option<BTreeMap<String, McpServer>>,
    /// Workers that other programs run, by name. They need trust.
    remotes: Option<BTreeMap<String, Remote>>,
    /// ARD registries, by name. They need trust.
    registries: Option<BTreeMap<String, Registry>>,
    /// How what a registry lists is followed and verified.
    ard: Option<ArdSettings>,
    /// Exceptions to the address guard. They need trust.
    network: Option<NetworkSettings>,
    /// The server.
    serve: Option<ServeSettings>,
    /// AgentField nodes that register with the server.
    nodes: Option<NodeSettings>,
}

/// The models that an alias stands for, alone or with settings.
#[derive(JsonSchema)]
#[serde(untagged)]
enum Alias {
    Models(List),
    WithSettings {
        /// `provider/model`, or a list to fall back through.
        model: List,
        #[serde(flatten)]
        settings: ModelSettings,
    },
}

#[derive(JsonSchema)]
struct ProjectLimits {
    #[serde(flatten)]
    each_run: Limits,
    /// How deep delegation may go.
    depth: Option<u32>,
    /// How many runs one top run may have below it.
    runs: Option<u32>,
    /// Ceilings on a top run together with all below it.
    tree: Option<Limits>,
}

#[derive(JsonSchema)]
struct Imports {
    /// Folders that are searched for SKILL.md.
    skills: Option<List>,
    /// Folders of agent files.
    agents: Option<List>,
}

/// Requests for a worker, and what must follow from each.
#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(title = "cases.yaml")]
enum CasesFile {
    Bare(Vec<Case>),
    Named {
        /// The cases.
        cases: Vec<Case>,
    },
}

/// One text, or a list of them.
#[derive(JsonSchema)]
#[serde(untagged)]
enum Texts {
    One(Label),
    Many(Vec<Label>),
}

#[derive(JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct Case {
    /// What the worker is asked: a text, or a value that is sent as JSON.
    request: Value,
    /// What reports call the case. The request by default.
    name: Option<String>,
    /// Workers that must get work.
    delegated_to: Option<List>,
    /// Workers that must not get work.
    not_delegated_to: Option<List>,
    /// Skills that must be loaded.
    skill_loaded: Option<List>,
    /// Resources that must be read.
    resource_read: Option<List>,
    /// Tools that must be called.
    tool_called: Option<List>,
    /// Tools that must not be called.
    tool_not_called: Option<List>,
    /// Texts that the answer must hold.
    answer_contains: Option<Texts>,
    /// Texts that the answer must not hold.
    answer_lacks: Option<Texts>,
}
