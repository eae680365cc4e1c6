//! The MCP client.

mod http;
#[cfg(unix)]
mod peers;
#[cfg(unix)]
mod stdio;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use workforce_connect::mcp_servers::Servers;
use workforce_core::tool::{GrantedTool, Handler, ToolContext};
use workforce_roster::McpServer;

/// A legacy server in `sh`. It logs each start and each line that it reads, in its folder.
pub(crate) const SCRIPT: &str = include_str!("server.sh");

/// One server, named `s`, in a project of its own.
pub(crate) struct Rig {
    pub(crate) servers: Servers,
    pub(crate) project: TempDir,
}

impl Rig {
    pub(crate) fn new(server: McpServer, variables: &[(&str, &str)]) -> Self {
        let mut variables: BTreeMap<_, _> = pairs(variables);
        variables.insert("PATH".to_owned(), std::env::var("PATH").unwrap());
        let rig = Self { servers: Servers::with_variables(variables), project: tempfile::tempdir().unwrap() };
        std::fs::write(rig.path("server.sh"), SCRIPT).unwrap();
        rig.configure(server);
        rig
    }

    async fn started(server: McpServer) -> Self {
        let rig = Self::new(server, &[]);
        assert_eq!(rig.ensure().await, [""; 0]);
        rig
    }

    pub(crate) fn configure(&self, server: McpServer) {
        self.servers.configure(&[("s".to_owned(), server)].into(), self.project.path(), &[]);
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.project.path().join(file)
    }

    pub(crate) fn lines(&self, file: &str) -> Vec<String> {
        std::fs::read_to_string(self.path(file)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub(crate) async fn ensure(&self) -> Vec<String> {
        self.servers.ensure(&["s".to_owned()]).await
    }

    fn tools(&self) -> Arc<[Arc<GrantedTool>]> {
        self.servers.toolsets().remove("s").unwrap_or_default()
    }

    fn tool(&self, name: &str) -> Option<Arc<GrantedTool>> {
        self.tools().iter().find(|tool| tool.spec.name == format!("mcp__s__{name}")).cloned()
    }

    pub(crate) async fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        call(&self.tool(name).unwrap(), arguments).await
    }

    async fn until_it_has(&self, tool: &str) {
        eventually(async || self.ensure().await.is_empty() && self.tool(tool).is_some()).await;
    }
}

async fn call(tool: &GrantedTool, arguments: Value) -> Result<String, String> {
    let Handler::Tool(handler) = &tool.handler else { panic!("an MCP tool has a handler of its own") };
    handler.call(tool.accept(&arguments)?, &ToolContext::default()).await.map_err(|fault| fault.to_string())
}

pub(crate) fn pairs(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}

fn program(command: &str, args: &[&str]) -> McpServer {
    let args = args.iter().map(|arg| (*arg).to_owned()).collect();
    McpServer { command: Some(command.to_owned()), args, ..McpServer::default() }
}

fn address(url: String) -> McpServer {
    McpServer { url: Some(url), ..McpServer::default() }
}

/// Waits for `holds`. The limit only keeps a failure from hanging.
pub(crate) async fn eventually(holds: impl AsyncFn() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.expect("it never came to hold");
}

#[cfg(unix)]
fn kill(pid: &str) {
    let pid = rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
}

/// An orphan that nothing has reaped counts as gone.
#[cfg(unix)]
async fn until_gone(pid: &str) {
    let id = rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap();
    let is_zombie = || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    eventually(async || rustix::process::test_kill_process(id).is_err() || is_zombie()).await;
}

/// Waits until the client has seen a death and started the server again, which `starts` tells.
#[cfg(unix)]
async fn until_restarted(rig: &Rig, starts: usize) {
    eventually(async || rig.ensure().await.is_empty() && rig.lines("starts").len() == starts).await;
}
