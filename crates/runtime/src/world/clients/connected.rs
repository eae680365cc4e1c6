//! The clients of other programs, kept in step with `workforce.toml`.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use workforce_connect::ard::{
    Registries, {self},
};
pub(crate) use workforce_connect::http_tools::{declared_calls, operations, web_fetch};
use workforce_connect::mcp_servers::Servers;
use workforce_connect::net::Guard;
use workforce_connect::remote::{Nodes, Remotes};
use workforce_core::catalog::Profile;
use workforce_core::flow::{Delegation, Flow};
use workforce_core::remote::RemoteState;
use workforce_core::store::Store;
use workforce_roster::{Code, Diagnostic, Roster};

use crate::Result;

/// The clients through which a workforce reaches other programs.
pub struct Clients {
    /// The AgentField nodes that have registered.
    pub nodes: Nodes,
    /// The remote workers that `workforce.toml` names.
    pub remotes: Remotes,
    /// The MCP servers that it names.
    pub servers: Servers,
    reported: Mutex<HashSet<String>>,
}

/// The built-in `agent` flow, with what `workforce.toml` opts it in to.
pub(crate) fn standard_flow(roster: &Roster, diagnostics: &mut Vec<Diagnostic>) -> Flow {
    let config = &roster.config;
    let flow = Flow::standard().uses(Delegation::new().nodes(&config.nodes.delegates));
    let mut warn = |key: &str, why: String| {
        diagnostics.push(config.places.key(key).error(Code::InvalidValue, why, "it is off until that is mended"))
    };
    if let Err(why) = Guard::new(&config.network, false) {
        warn("network", why);
        return flow;
    }
    match config.ard.discover.then(|| ard::finder(config, &roster.project, &roster.root)) {
        Some(Ok(finder)) => return flow.uses(Registries::new(finder)),
        Some(Err(why)) => warn("ard", why),
        None => {}
    }
    flow
}

impl Clients {
    /// The kinds of item that it reads from the state.
    pub(crate) const ITEM_KINDS: [&str; 2] = Nodes::ITEM_KINDS;

    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self {
            nodes: Nodes::new(store),
            remotes: Remotes::default(),
            servers: Servers::default(),
            reported: Mutex::default(),
        }
    }

    /// Takes up new settings. Nothing is started or contacted.
    pub(crate) fn configure(&self, roster: &Roster) {
        let config = &roster.config;
        self.servers.configure(&config.mcp, &roster.project, &roster.plugins);
        self.remotes.configure(&config.remotes);
        self.remotes.configure_network(&config.network);
        if let Ok(guard) = Guard::new(&config.network, false).or_else(|_| Guard::new(&Default::default(), false)) {
            self.nodes.configure(&config.nodes, guard);
        }
    }

    /// Nearly every request awaits this. Boxed, its deep type stays out of theirs, which makes them quicker to compile.
    pub(crate) fn remote_state(&self) -> BoxFuture<'_, Result<RemoteState>> {
        Box::pin(async {
            let mut remotes = self.remotes.workers().await;
            remotes.push(self.nodes.workers().await?);
            Ok(RemoteState { remotes, toolsets: self.servers.toolsets(), instructions: self.servers.instructions() })
        })
    }

    /// Starts the MCP servers that `profile` may use, and says what has newly gone wrong outside.
    pub(crate) async fn equip(&self, profile: &Profile) -> Vec<String> {
        let mut news = self.servers.ensure(&profile.servers).await;
        let problems = self.remotes.problems();
        let mut reported = self.reported.lock();
        news.extend(problems.iter().filter(|problem| !reported.contains(*problem)).cloned());
        *reported = problems.into_iter().collect();
        news
    }

    pub(crate) async fn close(&self) {
        self.servers.close().await;
    }
}
