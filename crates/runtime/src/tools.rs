//! Granting the built-in tools.

use std::sync::Arc;

use workforce_core::{Flows, GrantedTool, Handler, staffing_tools};
use workforce_roster::{Patterns, Roster};
use workforce_tools::BuiltInTools;

use crate::app::App;
use crate::secrets::Secrets;

/// The built-in tools that the app, or else `workforce.toml`, grants. An app's own tool of the same name wins.
pub(crate) fn built_in(app: &App, flows: &Flows, roster: &Arc<Roster>, secrets: &Secrets) -> Vec<Arc<GrantedTool>> {
    let secrets = secrets.clone();
    let tools = BuiltInTools::new(roster.clone(), app.state.file(), Arc::new(move |text| secrets.are_in(text)));
    let is_taken = |name: &str| app.tools.iter().any(|tool| tool.spec.name == name) || flows.have_tool(name);
    let mut names: Vec<&String> =
        app.grant.as_ref().unwrap_or(&roster.config.tools.grant).iter().filter(|name| !is_taken(name)).collect();
    names.sort_unstable();
    names.dedup();

    let granted = names.into_iter().filter_map(|name| match tools.get(name) {
        Some(tool) => Some(GrantedTool::built_in(tool.spec(), Handler::Tool(tool))),
        None => staffing_tools().into_iter().find(|tool| tool.spec.name == *name),
    });
    granted.map(Arc::new).collect()
}

/// The tools whose effects need no approval. An app that names its own grants takes no word from the file on that.
pub(crate) fn unattended(app: &App, roster: &Roster) -> Patterns {
    let from_file = roster.config.tools.unattended.iter().filter(|_| app.grant.is_none());
    app.unattended.iter().chain(from_file).collect()
}
