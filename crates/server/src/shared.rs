//! What every route has.

use std::net::IpAddr;
use std::sync::Arc;

use url::Url;
use workforce_connect::ard::Signer;
use workforce_connect::net::Guard;
use workforce_roster::ServeSettings;
use workforce_runtime::runs::Follower;
use workforce_runtime::{Error, Host, Result, Workforce};

use crate::memo::Memo;
use crate::published::{Published, Publisher};
use crate::runner::Runner;

/// What every route has.
pub(crate) struct Shared {
    pub(crate) team: Workforce,
    pub(crate) runner: Arc<Runner>,
    pub(crate) signer: Option<Signer>,
    pub(crate) publisher: Arc<Publisher>,
    /// Whether only this machine is meant to connect to the server. A proxy here may still bring others.
    pub(crate) is_local: bool,
    /// What each protocol keeps for itself.
    pub(crate) memo: Memo,
}

pub(crate) type State = axum::extract::State<Arc<Shared>>;

impl Shared {
    pub(crate) fn host(&self) -> &Host {
        self.team.host()
    }

    /// A place in the feed of runs, whose streams end when the server has drained.
    pub(crate) fn follower(&self) -> Follower {
        Follower::new(&self.host().runs, self.runner.drained.clone())
    }

    /// What outside callers may see and use now.
    pub(crate) async fn published(&self) -> Result<Arc<Published>> {
        self.publisher.now().await
    }

    /// The guard on every address that a caller supplies.
    pub(crate) fn guard(&self) -> Result<Guard> {
        let snapshot = self.host().world.snapshot();
        let config = &snapshot.catalog.roster.config;
        Guard::new(&config.network, self.is_local && public_host(&config.serve).is_none_or(|host| is_loopback(&host)))
            .map_err(Error::Invalid)
    }
}

/// The host of `[serve] url`.
pub(crate) fn public_host(settings: &ServeSettings) -> Option<String> {
    Url::parse(settings.url.as_deref()?).ok()?.host_str().map(str::to_owned)
}

pub(crate) fn is_loopback(host: &str) -> bool {
    let is_address =
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback());
    is_address || host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost"))
}
