//! The servers that a workforce's settings name: MCP clients that are started, found again and stopped.

mod server;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use workforce_core::tool::GrantedTool;
use workforce_roster::McpServer;
use workforce_roster::Plugin;

use self::server::Server;
use crate::mcp::launch::{Variables, own_variables};

/// MCP servers by name. Each is started when it is first needed, and none outlives this process.
#[derive(Default)]
pub struct Servers {
    servers: Mutex<BTreeMap<String, Arc<Server>>>,
    variables: Option<Arc<Variables>>,
}

/// How a server stands.
pub struct Standing {
    /// Its name in the settings.
    pub name: String,
    /// How many tools it has, if it is up.
    pub tools: Option<usize>,
    /// Why it is down, as a sentence.
    pub failure: Option<String>,
    /// When it was last started or asked for its tools.
    pub checked_at: Option<jiff::Timestamp>,
}

impl Servers {
    /// Servers that take `variables` for the environment, in place of this process's own.
    pub fn with_variables(variables: BTreeMap<String, String>) -> Self {
        Self { servers: Mutex::default(), variables: Some(Arc::new(variables)) }
    }

    /// Takes new settings, and starts nothing. Unchanged servers keep running; changed and removed ones are stopped.
    pub fn configure(&self, servers: &BTreeMap<String, McpServer>, project: &Path, plugins: &[Arc<Plugin>]) {
        let mut current = self.servers.lock();
        current.retain(|name, server| {
            let is_kept = servers.get(name) == Some(&server.settings)
                && server.project == project
                && (server.settings.service.is_none() || server.plugins == plugins);
            if !is_kept {
                let stopping = server.stop();
                if let Ok(runtime) = tokio::runtime::Handle::try_current() {
                    runtime.spawn(stopping);
                }
            }
            is_kept
        });
        for (name, settings) in servers {
            current.entry(name.clone()).or_insert_with(|| {
                let variables = self.variables.clone().unwrap_or_else(|| Arc::new(own_variables()));
                Arc::new(Server::new(name.clone(), settings.clone(), project.to_owned(), plugins.to_vec(), variables))
            });
        }
    }

    /// Starts those of `names` that are down, at the same time, and lists again those whose tools have changed.
    ///
    /// It gives each new problem once, as a sentence. It does no I/O for a server that is up, or that failed a moment ago.
    pub async fn ensure(&self, names: &[String]) -> Vec<String> {
        let wanted: Vec<Arc<Server>> = {
            let servers = self.servers.lock();
            names.iter().filter_map(|name| servers.get(name).cloned()).collect()
        };
        join_all(wanted.iter().map(Server::ensure)).await.concat()
    }

    /// The tools of each server that has started, in order of name, and the same `Arc` until they change.
    ///
    /// A server that died keeps its tools until an attempt to start it again fails.
    pub fn toolsets(&self) -> BTreeMap<String, Arc<[Arc<GrantedTool>]>> {
        self.servers.lock().iter().filter_map(|(name, server)| Some((name.clone(), server.tools()?))).collect()
    }

    /// How each server stands, in order of name.
    pub fn standings(&self) -> Vec<Standing> {
        self.servers.lock().values().map(|server| server.standing()).collect()
    }

    /// What each server that has started says of its tools.
    pub fn instructions(&self) -> BTreeMap<String, Arc<str>> {
        self.servers.lock().iter().filter_map(|(name, server)| Some((name.clone(), server.instructions()?))).collect()
    }

    /// Stops every server, and waits for the programs to end.
    pub async fn close(&self) {
        let servers = std::mem::take(&mut *self.servers.lock());
        join_all(servers.values().map(|server| server.stop())).await;
    }
}
