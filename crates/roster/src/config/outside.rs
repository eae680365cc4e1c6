//! The sections of `workforce.toml` that concern other programs: what the workforce calls, and who may call it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::users::AuthSettings;

/// An MCP server, whose tools are named `mcp__<server>__<tool>`. It has one of `command`, `url` and `service`.
///
/// `${NAME}` and `${NAME:-default}` in its texts are read from the environment when it is started.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct McpServer {
    /// A program that speaks MCP on stdio.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables that it gets, beyond a few harmless ones.
    pub env: BTreeMap<String, String>,
    /// The folder that it starts in, from the project.
    pub cwd: Option<PathBuf>,
    /// The address of a server that speaks MCP over HTTP.
    pub url: Option<String>,
    /// Headers that are sent to that address.
    pub headers: BTreeMap<String, String>,
    /// How to speak to it. By default this is found out.
    pub transport: Option<Transport>,
    /// The id of a service that `workforce services` found.
    pub service: Option<String>,
    /// The digest of that service's command, arguments and environment when it was chosen.
    pub digest: Option<String>,
    /// Seconds that one call may take.
    pub timeout: Option<f64>,
    /// Its tools that wait for a person, by their own names; `*` patterns.
    pub approve: Vec<String>,
}

/// How an MCP server is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// A child process.
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The older HTTP and SSE transport.
    Sse,
}

/// Workers that another program runs.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct Remote {
    /// What it speaks.
    pub protocol: Protocol,
    /// Its address, or several to fail over through.
    #[schemars(with = "crate::schema::Addresses")]
    pub url: Vec<String>,
    /// The environment variable that holds its token.
    pub token_env: Option<String>,
    /// For an A2A agent, a description to use in place of its own.
    pub description: Option<String>,
    /// Seconds that one task may take.
    pub timeout: Option<f64>,
}

/// What a remote speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// One A2A agent, of version 1.0 or 0.3.
    #[default]
    A2a,
    /// A server of Agentium cards.
    Agentium,
    /// An AgentField control plane.
    AgentField,
}

/// An ARD registry that may be asked.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct Registry {
    /// Its base address.
    pub url: String,
    /// The environment variable that holds its token, which is sent to this address's origin alone.
    pub token_env: Option<String>,
}

/// How what a registry lists is followed and verified.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct ArdSettings {
    /// Whether workers on the built-in flows can search the registries, and use what they find.
    pub discover: bool,
    /// The registries whose referrals are followed, as addresses or host names; `*` patterns.
    pub referrals: Vec<String>,
    /// How many referrals may be followed one from another.
    pub hops: Option<u32>,
    /// The publishers' domains whose entries may be used; `*` patterns. By default, any that is verified.
    pub publishers: Option<Vec<String>>,
    /// The types of attestation that an entry must have.
    pub attestations: Vec<String>,
    /// Files of SPIFFE trust bundles, from the project, by trust domain.
    pub spiffe_bundles: BTreeMap<String, PathBuf>,
}

/// Exceptions to the rule that an address from a caller or a registry must be https and public.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct NetworkSettings {
    /// Hosts, `host:port` pairs and CIDR ranges that are allowed, over http too; `loopback` stands for all of those.
    pub allow: Vec<String>,
    /// Origins at which domains are reached, by domain, for a publisher that is not in public DNS.
    pub resolve: BTreeMap<String, String>,
}

/// `workforce serve`.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct ServeSettings {
    /// The workers that outside callers see; `*` patterns. By default, all that models may invoke.
    pub publish: Option<Vec<String>>,
    /// What answers with no token: `cards` (A2A's and Agentium's), `ard`, and `a2a` and `mcp`, which run workers.
    pub public: Vec<String>,
    /// The address that callers reach it at, where that is not the one that they send as `Host`.
    pub url: Option<String>,
    /// The publisher's domain in ARD identifiers.
    pub domain: Option<String>,
    /// The name that catalogs show.
    pub name: Option<String>,
    /// The environment variable that holds the Ed25519 key which signs trust manifests.
    pub signing_key_env: Option<String>,
    /// More origins whose web pages may call it.
    pub origins: Vec<String>,
    /// How many runs it drives at once.
    pub max_runs: Option<u32>,
    /// How many requests may wait for one of those places.
    pub queue: Option<u32>,
    /// Sign-in by JWT.
    pub auth: Option<AuthSettings>,
}

/// AgentField nodes that register with `workforce serve`.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(default)]
pub struct NodeSettings {
    /// The reasoners, as `<node>.<reasoner>`, that workers on the built-in flows may delegate to; `*` patterns.
    pub delegates: Vec<String>,
    /// Seconds with no heartbeat until a node is inactive. It is degraded after a third of them.
    pub timeout: Option<f64>,
}
