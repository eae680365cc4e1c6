//! `workforce.toml`.

mod built_in;
mod consent;
mod declared;
mod fields;
mod imports;
mod models;
mod outside;
mod profiles;
mod read;
mod read_outside;
pub(crate) mod request;
mod search;
pub(crate) mod shown;
pub mod template;
mod tools;
mod triggers;
mod users;
pub(crate) mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value};

pub use self::declared::{CustomTool, OpenApi};
pub use self::imports::ImportSetting;
pub use self::models::{Format, Price, Provider};
pub use self::outside::{
    ArdSettings, McpServer, NetworkSettings, NodeSettings, Protocol, Registry, Remote, ServeSettings, Transport,
};
pub(crate) use self::profiles::ConfigFile;
pub use self::profiles::is_profile_name;
pub use self::search::{Embeddings, SearchSettings};
pub use self::shown::{host_of, mcp_server as describe_mcp_server};
pub use self::tools::{SandboxSettings, ToolSettings};
pub use self::triggers::{NoticeKind, Notify, TriggerSettings};
pub use self::users::{AuthSettings, Claim, UserLimits};
pub use self::variables::names_secret;
use crate::{Limits, ModelSettings, Patterns, Places};

/// The settings of `workforce.toml` that are in effect.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The file, which need not exist.
    pub path: PathBuf,
    /// The default model, and those to fall back through.
    pub model: Vec<String>,
    /// Aliases of models.
    pub models: BTreeMap<String, Vec<String>>,
    /// The settings of the aliases that have any.
    pub model_settings: BTreeMap<String, ModelSettings>,
    /// Providers beyond the built-in ones.
    pub providers: BTreeMap<String, Provider>,
    /// Prices by `provider/model`.
    pub prices: BTreeMap<String, Price>,
    /// Context windows in tokens, by `provider/model`.
    pub context: BTreeMap<String, u64>,
    /// The built-in tools.
    pub tools: ToolSettings,
    /// Ceilings on each run.
    pub limits: Limits,
    /// How deep delegation may go.
    pub depth: Option<u32>,
    /// How many runs one top run may have below it.
    pub runs: Option<u32>,
    /// How many seconds a run waits for a provider that is down, before it fails.
    pub outage: Option<u32>,
    /// The models and aliases that a worker may name. Absent means any.
    pub allowed_models: Option<Patterns>,
    /// Ceilings on a top run together with all below it.
    pub tree_limits: Limits,
    /// Ceilings on each user.
    pub user_limits: UserLimits,
    /// Folders of skills, relative to the project.
    pub import_skills: Vec<ImportSetting>,
    /// Folders of agent files, relative to the project.
    pub import_agents: Vec<ImportSetting>,
    /// Folders of Claude Code's plugins, relative to the project.
    pub import_plugins: Vec<ImportSetting>,
    /// Files that precede every worker's body, relative to the project.
    pub import_instructions: Vec<PathBuf>,
    /// Values for templates.
    pub variables: Map<String, Value>,
    /// How entries are ranked.
    pub search: SearchSettings,
    /// MCP servers, by name.
    pub mcp: BTreeMap<String, McpServer>,
    /// APIs whose operations are tools, by name.
    pub openapi: BTreeMap<String, OpenApi>,
    /// Remote workers, by name.
    pub remotes: BTreeMap<String, Remote>,
    /// ARD registries, by name.
    pub registries: BTreeMap<String, Registry>,
    /// How their entries are verified.
    pub ard: ArdSettings,
    /// Exceptions to the address guard.
    pub network: NetworkSettings,
    /// The server.
    pub serve: ServeSettings,
    /// Nodes that register with the server.
    pub nodes: NodeSettings,
    /// Which triggers are on.
    pub triggers: TriggerSettings,
    /// Where to tell of top runs, by name.
    pub notify: BTreeMap<String, Notify>,
    /// Where each key stands in the file.
    pub places: Places,
}

impl Config {
    /// Each import, after its key.
    pub fn imports(&self) -> impl Iterator<Item = (&'static str, &ImportSetting)> {
        let lists = [
            ("import.skills", &self.import_skills),
            ("import.agents", &self.import_agents),
            ("import.plugins", &self.import_plugins),
        ];
        lists.into_iter().flat_map(|(key, imports)| imports.iter().map(move |import| (key, import)))
    }
}

/// The name of the config file, in the root.
pub(crate) const FILE_NAME: &str = "workforce.toml";
