//! `workforce.toml`.

mod consent;
mod outside;
mod read;
mod read_outside;
mod search;
mod shown;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::outside::{
    ArdSettings, McpServer, NetworkSettings, NodeSettings, Protocol, Registry, Remote, ServeSettings, Transport,
};
pub(crate) use self::read::read;
pub use self::search::{Embeddings, SearchSettings};
pub use self::shown::{mcp_server as describe_mcp_server, names_secret};
use crate::{Limits, Places};

/// The settings of `workforce.toml` that are in effect.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The file, which need not exist.
    pub path: PathBuf,
    /// The default model, and those to fall back through.
    pub model: Vec<String>,
    /// Aliases of models.
    pub models: BTreeMap<String, Vec<String>>,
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
    /// Ceilings on a top run together with all below it.
    pub tree_limits: Limits,
    /// Folders of skills, relative to the project.
    pub import_skills: Vec<PathBuf>,
    /// Folders of agent files, relative to the project.
    pub import_agents: Vec<PathBuf>,
    /// Values for templates.
    pub variables: Map<String, Value>,
    /// How entries are ranked.
    pub search: SearchSettings,
    /// MCP servers, by name.
    pub mcp: BTreeMap<String, McpServer>,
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
    /// Where each key stands in the file.
    pub places: Places,
}

/// A model provider that the project defines.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
pub struct Provider {
    /// The wire format that it speaks.
    #[schemars(default)]
    pub format: Format,
    /// Its address, such as `http://localhost:8080/v1`.
    pub base_url: String,
    /// The environment variable that holds its key.
    pub api_key_env: Option<String>,
    /// Seconds to wait for it.
    pub timeout: Option<f64>,
    /// How often to try a failed call again.
    pub retries: Option<u32>,
    /// The most tokens in one reply.
    pub max_tokens: Option<u32>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// Whether the model may call several tools in one step.
    pub parallel_tool_calls: Option<bool>,
}

/// A provider's wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// OpenAI's Chat Completions.
    #[default]
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
    /// Google's Gemini.
    Gemini,
    /// Ollama's own.
    Ollama,
}

/// What a model costs for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, JsonSchema)]
pub struct Price {
    /// Tokens sent.
    pub input: f64,
    /// Tokens received.
    pub output: f64,
    /// Tokens sent that the provider had cached.
    pub cached_input: Option<f64>,
}

/// The built-in tools that the project grants.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct ToolSettings {
    /// The tools that workers may use. All but `readFile`, `listFiles` and `searchFiles` need trust.
    pub grant: Vec<String>,
    /// Tools with side effects that do not wait for approval. Needs trust.
    pub unattended: Vec<String>,
    /// Seconds that a shell command may take.
    pub shell_timeout: Option<f64>,
    /// More environment variables that the shell gets. Needs trust.
    pub shell_env: Vec<String>,
}

/// The built-in tools that change nothing.
pub(crate) const READING_TOOLS: [&str; 3] = ["readFile", "listFiles", "searchFiles"];

impl Default for ToolSettings {
    fn default() -> Self {
        Self {
            grant: READING_TOOLS.map(str::to_owned).into(),
            unattended: Vec::new(),
            shell_timeout: None,
            shell_env: Vec::new(),
        }
    }
}

/// The name of the config file, in the root.
pub(crate) const FILE_NAME: &str = "workforce.toml";

/// The built-in tools with side effects.
const ACTING_TOOLS: [&str; 5] = ["writeFile", "editFile", "shell", "hire", "fire"];
