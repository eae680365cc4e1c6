//! Signing in to a server by OAuth.

use std::path::Path;

use rmcp::transport::auth::{AuthorizationRequest, AuthorizationSession, CredentialStore};
use url::Url;
use workforce_roster::McpServer;

use super::launch::{Launch, Target, own_variables};
use super::root_cause;
use super::tokens::TokenFile;

/// A sign-in that waits for the person's browser to come back.
pub struct Login(AuthorizationSession);

fn locate(server: &McpServer, project: &Path) -> Result<(Url, TokenFile), String> {
    let not_http = || "only a server with a `url` can be signed in to".to_owned();
    server.url.as_ref().ok_or_else(not_http)?;
    let Target::Address(address) = Launch::of(server, project, &own_variables())?.target else {
        return Err(not_http());
    };
    let file = TokenFile::of(&address.url).ok_or("there is no config folder to keep its tokens in")?;
    Ok((address.url, file))
}

impl Login {
    /// Finds the server's authorization server, and registers with it unless `client_id` is given.
    pub async fn start(
        server: &McpServer,
        project: &Path,
        redirect: &str,
        client_id: Option<&str>,
    ) -> Result<Self, String> {
        let (url, file) = locate(server, project)?;
        let mut manager = file.manager(&url).await.map_err(|error| root_cause(&error))?;
        let found = manager.resolve_metadata().await.map_err(|error| root_cause(&error))?;
        manager.set_metadata(found.metadata);
        let mut request = AuthorizationRequest::new(redirect).with_client_name("Workforce");
        if let Some(client_id) = client_id {
            request = request.with_preregistered_client(client_id);
        }
        AuthorizationSession::new(manager, request).await.map(Self).map_err(|(_, error)| root_cause(&error))
    }

    /// The page on which the person signs in.
    pub fn url(&self) -> &str {
        self.0.get_authorization_url()
    }

    /// Takes the address that the browser came back to, and keeps the tokens.
    pub async fn finish(self, callback: &str) -> Result<(), String> {
        self.0.handle_callback_url(callback).await.map(drop).map_err(|error| root_cause(&error))
    }
}

/// Deletes the tokens of `server`.
pub async fn logout(server: &McpServer, project: &Path) -> Result<(), String> {
    locate(server, project)?.1.clear().await.map_err(|error| error.to_string())
}
