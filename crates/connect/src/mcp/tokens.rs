//! A server's OAuth tokens, which are kept in the user's config folder, by the server's address.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use async_trait::async_trait;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use serde_json::json;
use url::Url;
use workforce_roster::{digest, user_folder, write_atomically};

/// The file of one server's tokens. Only its owner can read it.
#[derive(Clone)]
pub(crate) struct TokenFile(PathBuf);

fn unusable(error: impl std::fmt::Display) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

impl TokenFile {
    pub(super) fn of(url: &Url) -> Option<Self> {
        Some(Self(user_folder()?.join("mcp").join(digest(&json!(url.as_str())).replace(':', "-"))))
    }

    /// The file, if someone has signed in at `url`.
    pub(super) fn existing(url: &Url) -> Option<Self> {
        Self::of(url).filter(|file| file.0.is_file())
    }

    fn read(&self) -> io::Result<Option<StoredCredentials>> {
        match fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => Ok(Some(serde_json::from_slice(&read?)?)),
        }
    }

    /// The tokens, so that they can be hidden.
    pub(super) fn tokens(&self) -> Vec<String> {
        let stored = json!(self.read().ok().flatten());
        let token = |name: &str| stored["token_response"][name].as_str().map(str::to_owned);
        ["access_token", "refresh_token"].into_iter().filter_map(token).collect()
    }

    /// What gives each request its token, and renews that when it has expired.
    pub(super) async fn manager(&self, url: &Url) -> Result<AuthorizationManager, AuthError> {
        let mut manager = AuthorizationManager::new(url.clone()).await?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    fn make_folder(&self) -> io::Result<()> {
        self.0.parent().map_or(Ok(()), fs::create_dir_all)
    }
}

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        self.read().map_err(unusable)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.make_folder().map_err(unusable)?;
        // A new file keeps the permissions of a temporary one, which are its owner's alone.
        write_atomically(&self.0, json!(credentials).to_string().as_bytes()).map_err(unusable)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        if self.0.exists() { fs::remove_file(&self.0).map_err(unusable) } else { Ok(()) }
    }

    /// A refresh token may be good only once, so processes take turns.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        self.make_folder().map_err(unusable)?;
        let file = File::create(self.0.with_extension("lock")).map_err(unusable)?;
        let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await;
        Ok(Some(CredentialRefreshGuard::new(locked.map_err(unusable)?.map_err(unusable)?)))
    }
}
