//! How the addresses in one entry are reached.

use url::{Origin, Url};

use crate::net::{Guard, MAX_BODY_BYTES};

/// The guard for what one registry lists, and that registry's token.
#[derive(Clone)]
pub(super) struct Route {
    pub(super) guard: Guard,
    /// Whether only registries on loopback led here, so that the guard allows loopback.
    pub(super) is_local: bool,
    pub(super) credential: Option<(Origin, String)>,
}

impl Route {
    /// The token, if `url` is on the origin that it was configured for.
    pub(super) fn token(&self, url: &Url) -> Option<String> {
        self.credential.as_ref().filter(|(origin, _)| *origin == url.origin()).map(|(_, token)| token.clone())
    }

    pub(super) async fn fetch(&self, url: &str) -> Result<Vec<u8>, String> {
        self.guard.fetch(url, MAX_BODY_BYTES, |url| self.token(url)).await
    }

    /// `words` of another party, which may repeat what it was sent, without the token.
    pub(super) fn scrub(&self, words: &str) -> String {
        self.credential.as_ref().map_or(words.to_owned(), |(_, token)| words.replace(token, "[token]"))
    }
}
