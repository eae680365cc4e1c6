//! The tools that speak HTTP: declared calls, the operations of APIs, and `webFetch`.

mod api;
mod declared;
mod exchange;
mod web;

use std::sync::Arc;

use workforce_core::tool::{GrantedTool, Tool};
use workforce_roster::{Diagnostic, Roster};
use workforce_tools::declared::OutputFilter;

pub use self::web::web_fetch;

/// The HTTP calls that the settings declare as tools.
pub fn declared_calls(roster: &Roster) -> Vec<Arc<dyn Tool>> {
    let filter = OutputFilter::new(&roster.config);
    let calls = roster.config.tools.custom.iter().filter(|(_, tool)| tool.url.is_some());
    calls.map(|(name, tool)| Arc::new(declared::HttpTool::new(name, tool, &filter)) as _).collect()
}

/// The operations of the APIs that the settings name. Whatever cannot be offered is added to `diagnostics`.
pub fn operations(roster: &Roster, diagnostics: &mut Vec<Diagnostic>) -> Vec<GrantedTool> {
    let filter = OutputFilter::new(&roster.config);
    let apis = roster.config.openapi.iter();
    apis.flat_map(|(name, settings)| api::tools(name, settings, roster, &filter, diagnostics)).collect()
}
