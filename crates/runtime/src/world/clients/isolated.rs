//! A build with no clients of other programs. Settings that need one are reported, and have no effect.

use std::sync::Arc;

use workforce_core::catalog::Profile;
use workforce_core::flow::Flow;
use workforce_core::remote::RemoteState;
use workforce_core::store::Store;
use workforce_core::tool::names::WEB_FETCH;
use workforce_core::tool::{GrantedTool, Tool};
use workforce_roster::Config;
use workforce_roster::{Code, Diagnostic, Roster};

use crate::Result;

/// Nothing.
pub struct Clients;

pub(crate) fn standard_flow(roster: &Roster, diagnostics: &mut Vec<Diagnostic>) -> Flow {
    let config = &roster.config;
    let set = [
        ("mcp", !config.mcp.is_empty()),
        ("openapi", !config.openapi.is_empty()),
        ("remotes", !config.remotes.is_empty()),
        ("ard", config.ard.discover),
        ("nodes", !config.nodes.delegates.is_empty()),
    ];
    let calls = config.tools.custom.iter().filter(|(_, tool)| tool.url.is_some());
    let mut keys: Vec<String> = calls.map(|(name, _)| format!("tools.custom.{name}")).collect();
    keys.extend(set.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key.to_owned()));
    keys.extend(config.tools.grant.iter().filter(|tool| *tool == WEB_FETCH).cloned());
    for key in &keys {
        let help = "turn on the `connect` feature of the `workforce` crate";
        diagnostics.push(config.places.key(key).warning(
            Code::IgnoredKey,
            format!("`{key}` has no effect in this build"),
            help,
        ));
    }
    Flow::standard()
}

pub(crate) fn declared_calls(_: &Roster) -> Vec<Arc<dyn Tool>> {
    Vec::new()
}

pub(crate) fn operations(_: &Roster, _: &mut [Diagnostic]) -> Vec<GrantedTool> {
    Vec::new()
}

pub(crate) fn web_fetch(_: &Config) -> Option<Arc<dyn Tool>> {
    None
}

impl Clients {
    pub(crate) const ITEM_KINDS: [&str; 0] = [];

    pub(crate) fn new(_: Arc<dyn Store>) -> Self {
        Self
    }

    pub(crate) fn configure(&self, _: &Roster) {}

    pub(crate) async fn remote_state(&self) -> Result<RemoteState> {
        Ok(RemoteState::default())
    }

    pub(crate) async fn equip(&self, _: &Profile) -> Vec<String> {
        Vec::new()
    }

    pub(crate) async fn close(&self) {}
}
