//! The kinds of thing that a registry lists.

use serde::Serialize;

/// What an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// An A2A agent, which takes a task.
    Agent,
    /// An MCP server, which has tools.
    Mcp,
    /// A skill: Markdown, or an archive.
    Skill,
    /// An OpenAPI description, whose operations are tools.
    Api,
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Kind] = &[Kind::Agent, Kind::Mcp, Kind::Skill, Kind::Api];

    /// `agent`, `mcp`, `skill` or `api`.
    pub fn as_str(self) -> &'static str {
        match self {
            Kind::Agent => "agent",
            Kind::Mcp => "mcp",
            Kind::Skill => "skill",
            Kind::Api => "api",
        }
    }

    /// The media types that registries list it under, in every version of the protocol.
    pub fn media_types(self) -> &'static [&'static str] {
        match self {
            Kind::Agent => &["application/a2a-agent-card+json", "application/agent-card+json"],
            Kind::Mcp => &["application/mcp-server-card+json", "application/mcp-server+json"],
            Kind::Skill => &[
                "application/ai-skill",
                "application/ai-skill+md",
                "application/agent-skills+md",
                "application/agent-skills+zip",
                "application/agent-skills+gzip",
                "text/markdown; profile=\"urn:air:agent-skills\"",
            ],
            Kind::Api => &[
                "application/openapi+json",
                "application/openapi+yaml",
                "application/vnd.oai.openapi",
                "application/vnd.oai.openapi+json",
            ],
        }
    }

    pub(super) fn of(media_type: &str) -> Option<Kind> {
        let plain = |name: &str| name.replace([' ', '"'], "").to_ascii_lowercase();
        let given = plain(media_type);
        let is = |known: &&str| {
            given.strip_prefix(&plain(known)).is_some_and(|rest| rest.is_empty() || rest.starts_with(';'))
        };
        Kind::ALL.iter().copied().find(|kind| kind.media_types().iter().any(is))
    }
}
