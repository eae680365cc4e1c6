//! JSON Schemas for editors. The types here give the documented spelling of each file; the loader accepts more.
#![expect(dead_code, reason = "these types are only described, and never built")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use crate::keys::{self, Label, List};
use crate::{
    ArdSettings, ImportSetting, Limits, McpServer, ModelSettings, NetworkSettings, NodeSettings, Price, Provider,
    Registry, Remote, SearchSettings, ServeSettings, ToolSettings, UserLimits,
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
        SchemaKind::Worker => generator.into_root_schema_for::<keys::worker::Schema>(),
        SchemaKind::Team => generator.into_root_schema_for::<keys::team::Schema>(),
        SchemaKind::Skill => generator.into_root_schema_for::<keys::skill::Schema>(),
        SchemaKind::Resource => generator.into_root_schema_for::<keys::resource::Schema>(),
        SchemaKind::Config => generator.into_root_schema_for::<ConfigFile>(),
        SchemaKind::Cases => generator.into_root_schema_for::<CasesFile>(),
    };
    schema.to_value()
}

/// One address, or a list of them.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(crate) enum Addresses {
    One(String),
    Many(Vec<String>),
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
    /// APIs whose operations are tools, by name. They need trust.
    openapi: Option<BTreeMap<String, crate::OpenApi>>,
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
    /// Which triggers are on. Needs trust.
    triggers: Option<crate::TriggerSettings>,
    /// Where to tell of top runs. Needs trust.
    notify: Option<BTreeMap<String, crate::Notify>>,
    /// Settings that lie over the others, for `--profile NAME`.
    profile: Option<BTreeMap<String, ConfigFile>>,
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
    /// How many seconds a run waits for a provider that is down, before it fails. An hour by default.
    outage: Option<u32>,
    /// Ceilings on a top run together with all below it.
    tree: Option<Limits>,
    /// Ceilings on each user.
    user: Option<UserLimits>,
    /// The models and aliases that a worker may name, with `*` patterns.
    models: Option<List>,
}

#[derive(JsonSchema)]
struct Imports {
    /// Folders that are searched for SKILL.md.
    skills: Option<Folders>,
    /// Folders of agent files.
    agents: Option<Folders>,
    /// Claude Code's plugins or marketplaces, or folders above some.
    plugins: Option<Folders>,
    /// Markdown files that precede every worker's body, such as AGENTS.md.
    instructions: Option<List>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Folders {
    One(Folder),
    Many(Vec<Folder>),
}

/// A path, or a table that also pins it or gives it to one team.
#[derive(JsonSchema)]
#[serde(untagged)]
enum Folder {
    Path(String),
    Table(ImportSetting),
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
