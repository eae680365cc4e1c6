//! `workforce mcp login` and `logout`.

use std::time::Duration;

use axum::Router;
use axum::http::Uri;
use axum::routing::get;
use clap::Subcommand;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use workforce_connect::mcp::oauth::{Login, logout};
use workforce_core::text::suggest;
use workforce_roster::{McpServer, Roster};

use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::output::{self, safe};

const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Sign in to one of the settings' MCP servers, by OAuth
    Login {
        /// The server's name
        name: String,
        /// The id of a client that you registered, for a server that does not register clients itself
        #[arg(long, value_name = "ID")]
        client_id: Option<String>,
        /// The port of 127.0.0.1 that the browser comes back to [default: a free one]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Delete a server's tokens
    Logout {
        /// The server's name
        name: String,
    },
}

pub(super) async fn run(global: &Global, action: Action) -> Done {
    let roster = global.builder().read()?.catalog.roster.clone();
    let (name, said) = match action {
        Action::Login { name, client_id, port } => {
            let server = server(global, &roster, &name)?;
            login(global, &roster, server, client_id.as_deref(), port.unwrap_or(0))
                .await
                .map_err(|why| Failure::said(format_args!("cannot sign in to `{name}`: {why}")))?;
            (name, "Signed in to")
        }
        Action::Logout { name } => {
            logout(server(global, &roster, &name)?, &roster.project).await.map_err(Failure::said)?;
            (name, "Signed out of")
        }
    };
    if !global.json {
        output::line(format_args!("{said} `{name}`."));
    }
    Ok(Exit::Success)
}

fn server<'a>(global: &Global, roster: &'a Roster, name: &str) -> Result<&'a McpServer, Failure> {
    roster.config.mcp.get(name).ok_or_else(|| {
        let help = if roster.trust.trusted {
            suggest(name, roster.config.mcp.keys().map(String::as_str))
        } else {
            format!("the settings' servers are off until you run `{}`", global.command("trust"))
        };
        Failure::said(format_args!("there is no MCP server `{name}`: {help}"))
    })
}

async fn login(
    global: &Global,
    roster: &Roster,
    server: &McpServer,
    client_id: Option<&str>,
    port: u16,
) -> Result<(), String> {
    let unusable = |error: std::io::Error| format!("cannot listen for the browser: {error}");
    let listener = TcpListener::bind(("127.0.0.1", port)).await.map_err(unusable)?;
    let origin = format!("http://{}", listener.local_addr().map_err(unusable)?);
    let login = Login::start(server, &roster.project, &format!("{origin}/callback"), client_id).await?;

    let (sender, mut callbacks) = mpsc::channel(1);
    let callback = async move |uri: Uri| {
        let _ = sender.try_send(uri);
        "You can close this page, and go back to the terminal."
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/callback", get(callback))).into_future());
    if global.json {
        output::json_line(&json!({"url": login.url()}));
    } else {
        output::line(format_args!("Open this address in a browser on this machine:\n{}", safe(login.url())));
    }
    let callback = tokio::time::timeout(PATIENCE, callbacks.recv()).await.ok().flatten();
    let callback = callback.ok_or("the browser did not come back within ten minutes")?;
    login.finish(&format!("{origin}{callback}")).await
}
