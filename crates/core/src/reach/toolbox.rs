//! A worker's own tools, and what happens when there are more than fit its prompt.

use std::sync::Arc;

use serde_json::Value;
use workforce_roster::pattern_matches;

use super::Reach;
use crate::discovery::{Entry, TOOLS};
use crate::model::ToolCall;
use crate::remote::REMOTE_TOOL;
use crate::text::suggest;
use crate::tool::names::{CALL_TOOL, OWN_TOOL_NAMES, server_prefix};
use crate::tool::{GrantedTool, Handler};

/// The most tools that a prompt holds, beside those that follow from reach.
pub const MAX_TOOLS_IN_PROMPT: usize = 40;
/// The most bytes of their descriptions and schemas.
pub const MAX_TOOL_BYTES_IN_PROMPT: usize = 32 * 1024;

impl Reach {
    /// The app's and the MCP servers' tools that it holds now.
    pub fn held_tools(&self) -> Vec<Arc<GrantedTool>> {
        if self.withdrawn {
            return Vec::new();
        }
        let profile = &self.profile;
        let has_hires = || self.world.staff.iter().any(|other| other.hirer() == Some(profile.id()));
        let own = profile.tools.iter().filter(|tool| match tool.handler {
            Handler::Fire => has_hires(),
            Handler::Remember | Handler::Forget => self.context.principal.user.is_some(),
            _ => true,
        });
        let served = profile
            .servers
            .iter()
            .filter_map(|server| self.world.remote_state.toolsets.get(server))
            .flat_map(|tools| &**tools);
        let picked = own.chain(served.filter(|tool| profile.picks_served(&tool.spec.names())));
        picked.filter(|tool| self.guards_allow(&tool.spec)).cloned().collect()
    }

    /// Warnings of the restrictions that name one of its MCP servers and match none of that server's tools. Those are
    /// not known until the server runs, so `check` cannot tell.
    pub fn idle_restrictions(&self) -> Vec<String> {
        let policy = &self.profile.policy;
        let lists = [
            ("the app's `approve`".to_owned(), &self.world.catalog.grants.approve),
            (format!("`approve` of `{}`", policy.id), &policy.approve),
            (format!("`disallowedTools` of `{}`", policy.id), &policy.disallowed_tools),
        ];
        let mut warnings = Vec::new();
        for server in &self.profile.servers {
            let Some(tools) = self.world.remote_state.toolsets.get(server) else { continue };
            let names: Vec<&str> = tools.iter().flat_map(|tool| tool.spec.names()).collect();
            for (list, patterns) in &lists {
                let of_server = patterns.iter().filter(|pattern| pattern.starts_with(&server_prefix(server)));
                for pattern in of_server.filter(|pattern| !names.iter().any(|name| pattern_matches(pattern, name))) {
                    let hint = suggest(pattern, names.iter().copied());
                    warnings.push(format!("`{pattern}` in {list} matches no tool, so it restricts nothing; {hint}"));
                }
            }
        }
        warnings
    }

    /// Whether `held` are found in the `tools` domain, in place of standing in the prompt.
    pub(super) fn are_behind_the_door(&self, held: &[Arc<GrantedTool>]) -> bool {
        let too_many = held.len() > MAX_TOOLS_IN_PROMPT
            || held.iter().map(|tool| tool.size()).sum::<usize>() > MAX_TOOL_BYTES_IN_PROMPT;
        too_many && self.profile.may_see(TOOLS) && held.iter().all(|tool| tool.spec.name != REMOTE_TOOL)
    }

    /// The entries of the `tools` domain, where there is one.
    pub(super) fn tool_entries(&self) -> Option<Vec<Entry>> {
        let held = self.held_tools();
        let entry = |tool: &Arc<GrantedTool>| {
            Entry::new(&tool.spec.name, "tool", &tool.spec.description)
                .contract("parameters", tool.spec.parameters.clone())
        };
        self.are_behind_the_door(&held).then(|| held.iter().map(entry).collect())
    }
}

/// The call that a call of `callTool` stands for. The tools of reach are not wrapped, since compaction and resuming
/// know their calls by name.
pub(super) fn unwrapped(call: &ToolCall) -> Option<ToolCall> {
    let name =
        call.arguments["name"].as_str().filter(|name| call.name == CALL_TOOL && !OWN_TOOL_NAMES.contains(name))?;
    Some(ToolCall::new(&call.id, name, call.arguments.get("arguments").cloned().unwrap_or(Value::Null)))
}
