//! A worker as it was at one moment.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use workforce_roster::Worker;

use super::Reach;
use crate::inventory::InventoryEvent;
use crate::tool::ToolSpec;
use crate::tool::names::{may_pick_from, picks_any};

/// One version of a skill or a resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TextVersion {
    /// Its id.
    pub id: String,
    /// The digest that the inventory keeps its text under.
    pub digest: String,
}

impl TextVersion {
    #[doc(hidden)]
    pub fn new(id: &str, digest: &str) -> Self {
        Self { id: id.to_owned(), digest: digest.to_owned() }
    }
}

/// What a worker was told and could use at one moment, by the inventory alone.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorkerVersion {
    /// The id that it had then.
    pub id: String,
    /// The event that was asked for, or else the last one until then.
    pub seq: u64,
    /// When that event was appended.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// By whom.
    pub actor: Option<String>,
    /// At which commit.
    pub commit: Option<String>,
    /// Whether the tree differed from that commit.
    pub dirty: bool,
    /// The digest of its own definition.
    pub digest: String,
    /// Its model by the files, and after commas, those to fall back through.
    pub model: String,
    /// What the last server or app to open the state was given in place of the files' models.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_override: Option<Value>,
    /// Its team's body and its own.
    pub instructions: String,
    /// The tools that it held. Those of MCP servers stand as the patterns that picked them.
    pub tools: Vec<String>,
    /// Those of them whose calls waited for a person. Of an MCP server's, that is those with effects.
    pub approve: Vec<String>,
    /// The skills that it could load, or had in its prompt.
    pub skills: Vec<TextVersion>,
    /// The resources that it could read.
    pub resources: Vec<TextVersion>,
    /// The declared and hired workers that it could hand work to.
    pub delegates: Vec<String>,
    /// Whether the moment is from release 0.1, which recorded no grants, skills or resources. The lists then hold only
    /// what its file named.
    pub partial: bool,
}

impl WorkerVersion {
    /// `worker` by its file alone, as of `event`.
    #[doc(hidden)]
    pub fn of_file(worker: &Worker, digest: &str, event: InventoryEvent) -> Self {
        Self {
            id: worker.id.to_string(),
            seq: event.seq,
            at: event.at,
            actor: event.actor,
            commit: event.commit,
            dirty: event.dirty,
            digest: digest.to_owned(),
            model: worker.model.join(", "),
            model_override: None,
            instructions: worker.instructions.to_string(),
            tools: worker.tools.iter().map(str::to_owned).collect(),
            approve: worker.approve.iter().map(str::to_owned).collect(),
            skills: Vec::new(),
            resources: Vec::new(),
            delegates: worker.delegates.iter().flat_map(|named| named.iter()).map(str::to_owned).collect(),
            partial: true,
        }
    }
}

impl Reach {
    /// Whether its `approve` holds the calls of `tool`, in its own runs and in those of its delegates.
    pub fn binds(&self, tool: &str) -> bool {
        picks_any(&self.approve_patterns(), &[tool])
    }

    /// The name of each tool that it holds, and whether its calls wait for a person. No MCP server need run.
    pub fn tools_and_approvals(&self) -> Vec<(String, bool)> {
        // Some tools are held only in a run with a user, whoever that is.
        let mut for_user = self.clone();
        for_user.context.principal.user.get_or_insert_default();
        let mut specs: Vec<ToolSpec> = for_user.held_tools().iter().map(|tool| tool.spec.clone()).collect();
        let profile = &self.profile;
        for pattern in profile.policy.tools.iter().filter(|pattern| profile.picks_served(&[pattern])) {
            for server in profile.servers.iter().filter(|server| may_pick_from(pattern, server)) {
                let name = if pattern.starts_with("mcp__") { pattern.to_owned() } else { format!("mcp__{server}__*") };
                specs.push(ToolSpec { is_attended: true, ..ToolSpec::new(name, "", Value::Null) });
            }
        }
        let unattended = &self.world.catalog.grants.unattended;
        let waits = |spec: &ToolSpec| {
            self.is_named_for_approval(spec) || (spec.is_attended && !picks_any(unattended, &spec.names()))
        };
        specs.iter().map(|spec| (spec.name.clone(), waits(spec))).collect()
    }
}
