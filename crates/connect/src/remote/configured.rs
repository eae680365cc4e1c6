//! The remotes that `workforce.toml` names.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use workforce_core::remote::RemoteWorker;
use workforce_roster::{NetworkSettings, Protocol, Remote};

use super::addresses::{Addresses, Failover};
use super::offer::WorkerListing;

/// How long the first call waits for a remote. One that is slower appears when it has answered.
const FIRST_WAIT: Duration = Duration::from_secs(3);

/// The configured remotes, and the workers that they offer.
#[derive(Default)]
pub struct Remotes {
    links: Mutex<Vec<Arc<Link>>>,
    network: Arc<Mutex<NetworkSettings>>,
}

impl Remotes {
    /// Sets the remotes, keeping what is known of those that have not changed. It connects to nothing.
    pub fn configure(&self, remotes: &BTreeMap<String, Remote>) {
        let mut links = self.links.lock();
        let link = |(name, remote): (&String, &Remote)| {
            let kept = links.iter().find(|link| link.addresses.name == *name && link.addresses.remote == *remote);
            kept.cloned().unwrap_or_else(|| {
                let addresses = Arc::new(Addresses::new(name, remote, self.network.clone()));
                Arc::new(Link { addresses, awaited: OnceCell::new(), group: Mutex::default() })
            })
        };
        *links = remotes.iter().map(link).collect();
    }

    /// Sets the guard's exceptions for a card that names an address on another origin, from each card's next reading.
    pub fn configure_network(&self, network: &NetworkSettings) {
        self.network.lock().clone_from(network);
    }

    /// One group for each remote, which is the same `Arc` until something in it changes. Dead workers are inactive.
    ///
    /// Only the first call for a remote waits for it. Later ones refresh it in the background when that is due.
    pub async fn workers(&self) -> Vec<Arc<[Arc<RemoteWorker>]>> {
        let links = self.links.lock().clone();
        join_all(links.iter().map(|link| link.workers())).await
    }

    /// Why each remote that is not active is not. One that nothing has asked for yet is left out.
    pub fn problems(&self) -> Vec<String> {
        let links = self.links.lock();
        links.iter().filter(|link| link.awaited.initialized()).filter_map(|link| link.addresses.problem()).collect()
    }
}

struct Link {
    addresses: Arc<Addresses>,
    awaited: OnceCell<()>,
    group: Mutex<Group>,
}

#[derive(Default)]
struct Group {
    revision: u64,
    listings: Vec<WorkerListing>,
    workers: Arc<[Arc<RemoteWorker>]>,
}

impl Link {
    async fn workers(&self) -> Arc<[Arc<RemoteWorker>]> {
        let first = || async {
            if let Some(refresh) = self.addresses.refresh_if_due() {
                let _ = tokio::time::timeout(FIRST_WAIT, refresh).await;
            }
        };
        self.awaited.get_or_init(first).await;
        self.addresses.refresh_if_due();
        let mut group = self.group.lock();
        let revision = self.addresses.revision();
        if std::mem::replace(&mut group.revision, revision) != revision {
            let listings = self.addresses.listings();
            if listings != group.listings {
                group.workers = listings.iter().map(|listing| self.worker(listing)).collect();
                group.listings = listings;
            }
        }
        group.workers.clone()
    }

    fn worker(&self, listing: &WorkerListing) -> Arc<RemoteWorker> {
        let protocol = match self.addresses.remote.protocol {
            Protocol::A2a => "a2a",
            Protocol::Agentium => "agentium",
            Protocol::AgentField => "agentfield",
        };
        let client = Failover { addresses: self.addresses.clone(), id: listing.id.clone() };
        listing.clone().worker(protocol, false, Arc::new(client))
    }
}
