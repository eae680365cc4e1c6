//! The addresses of one configured remote: what each offers, how well it is, and failing over through them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::Mutex;
use url::Url;
use workforce_core::remote::{Health, PausedTask, RemoteClient};
use workforce_core::tool::{BoxError, ToolContext};
use workforce_roster::{NetworkSettings, Protocol, Remote};

use super::http::{Answer, Cause, Endpoint, Fault, TASK_TIMEOUT, performed, within};
use super::offer::{
    Offer, WorkerListing, {self},
};
use super::{a2a, agentium, plane};
use crate::net::configured_client;

/// How often a remote that is well is asked what it offers.
const REFRESH: Duration = Duration::from_secs(30);
/// The pause after a fault. It doubles, up to `REFRESH`, while the fault lasts.
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// How long one address may take to list all that it offers.
const LIST_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Addresses {
    pub name: String,
    pub remote: Remote,
    network: Arc<Mutex<NetworkSettings>>,
    state: Mutex<State>,
}

struct State {
    sites: Vec<Site>,
    /// Counts the changes to `sites`.
    revision: u64,
    due: Instant,
    retry: Duration,
}

#[derive(Clone, Default)]
struct Site {
    /// What it offered when it last answered.
    offers: BTreeMap<String, Offer>,
    health: Health,
    problem: Option<String>,
}

impl Addresses {
    pub(super) fn new(name: &str, remote: &Remote, network: Arc<Mutex<NetworkSettings>>) -> Self {
        let sites = vec![Site::default(); remote.url.len()];
        let state = Mutex::new(State { sites, revision: 1, due: Instant::now(), retry: FIRST_RETRY });
        Self { name: name.to_owned(), remote: remote.clone(), network, state }
    }

    fn timeout(&self) -> Duration {
        self.remote.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(TASK_TIMEOUT)
    }

    /// The part of a configured address that can hold no secret.
    fn origin(&self, site: usize) -> String {
        Url::parse(&self.remote.url[site]).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }

    pub(super) fn revision(&self) -> u64 {
        self.state.lock().revision
    }

    /// Starts a refresh in the background, if one is due.
    pub(super) fn refresh_if_due(self: &Arc<Self>) -> Option<tokio::task::JoinHandle<()>> {
        let mut state = self.state.lock();
        if state.due > Instant::now() {
            return None;
        }
        state.due = Instant::now() + REFRESH;
        let this = self.clone();
        Some(tokio::spawn(async move {
            join_all((0..this.remote.url.len()).map(|site| this.probe(site))).await;
            let mut state = this.state.lock();
            let is_well = state.sites.iter().all(|site| site.health == Health::Active);
            state.due = Instant::now() + if is_well { REFRESH } else { state.retry };
            state.retry = if is_well { FIRST_RETRY } else { (state.retry * 2).min(REFRESH) };
        }))
    }

    async fn probe(&self, site: usize) {
        let offers = tokio::time::timeout(LIST_TIMEOUT, self.offers(site)).await;
        let offers = offers.unwrap_or_else(|_| Err(Fault::refused(format!("address {} is too slow", site + 1))));
        let mut state = self.state.lock();
        state.revision += 1;
        let site = &mut state.sites[site];
        match offers {
            Ok(offers) => {
                // Of two with one id, the first counts.
                site.offers = offers.into_iter().rev().map(|offer| (offer.listing.id.clone(), offer)).collect();
                (site.health, site.problem) = (Health::Active, None);
            }
            Err(error) => (site.health, site.problem) = (Health::Inactive, Some(error.message)),
        }
    }

    async fn offers(&self, site: usize) -> Result<Vec<Offer>, Fault> {
        let url = Url::parse(&self.remote.url[site]);
        let url = url.map_err(|why| Fault::refused(format!("address {} is not valid: {why}", site + 1)))?;
        let token = self.remote.token_env.as_ref().map(|name| {
            let token = std::env::var(name).unwrap_or_default().trim().to_owned();
            Some(token).filter(|token| !token.is_empty()).ok_or_else(|| Fault::refused(format!("`{name}` is not set")))
        });
        let endpoint = Endpoint::new(configured_client(), url, token.transpose()?);
        match self.remote.protocol {
            Protocol::A2a => {
                let network = self.network.lock().clone();
                Ok(vec![a2a::offer(&self.name, endpoint, &self.remote.url, &network).await?])
            }
            Protocol::Agentium => agentium::offers(&self.name, endpoint).await,
            Protocol::AgentField => plane::offers(&self.name, endpoint).await,
        }
    }

    /// Each worker, as the best address that offers it lists it.
    pub(super) fn listings(&self) -> Vec<WorkerListing> {
        let state = self.state.lock();
        let is_whole = state.sites.iter().all(|site| site.health == Health::Active);
        let mut best = BTreeMap::<&str, WorkerListing>::new();
        for site in &state.sites {
            for (id, offer) in &site.offers {
                let health = offer_health(site, offer);
                if best.get(id.as_str()).is_none_or(|held| rank(health) < rank(held.health)) {
                    best.insert(id, WorkerListing { health, ..offer.listing.clone() });
                }
            }
        }
        if self.remote.protocol == Protocol::A2a {
            let unheard =
                || WorkerListing { id: self.name.clone(), health: Health::Inactive, ..WorkerListing::default() };
            let listing = best.entry(&self.name).or_insert_with(unheard);
            if let Some(description) = &self.remote.description {
                listing.description = offer::description(description);
            }
        }
        let mut listings: Vec<_> = best.into_values().collect();
        for listing in listings.iter_mut().filter(|listing| !is_whole && listing.health == Health::Active) {
            listing.health = Health::Degraded;
        }
        listings
    }

    /// Why it is not active, if it is not.
    pub(super) fn problem(&self) -> Option<String> {
        let state = self.state.lock();
        let unwell = state.sites.iter().filter(|site| site.health != Health::Active);
        let mut reasons: Vec<_> =
            unwell.map(|site| site.problem.as_deref().unwrap_or("it has not answered yet")).collect();
        reasons.dedup();
        (!reasons.is_empty()).then(|| format!("remote `{}`: {}", self.name, reasons.join("; ")))
    }

    /// Takes what a task's outcome says of the address that it went to.
    fn note(&self, site: usize, error: Option<&Fault>) {
        let health = error.map_or(Health::Active, Fault::health);
        let mut state = self.state.lock();
        if health != Health::Active {
            state.due = state.due.min(Instant::now() + state.retry);
        }
        state.revision += u64::from(state.sites[site].health != health);
        state.sites[site].health = health;
        state.sites[site].problem = error.map(|error| error.message.clone());
    }

    fn offer(&self, site: usize, id: &str) -> Option<(Health, Offer)> {
        let site = &self.state.lock().sites[site];
        site.offers.get(id).map(|offer| (offer_health(site, offer), offer.clone()))
    }
}

fn rank(health: Health) -> u8 {
    match health {
        Health::Active => 0,
        Health::Degraded => 2,
        Health::Inactive => 3,
        _ => 1,
    }
}

fn offer_health(site: &Site, offer: &Offer) -> Health {
    std::cmp::max_by_key(site.health, offer.listing.health, |health| rank(*health))
}

/// Sends one worker's task to the healthiest address, and on to the next only if it surely did not start.
pub(super) struct Failover {
    pub addresses: Arc<Addresses>,
    pub id: String,
}

#[async_trait]
impl RemoteClient for Failover {
    async fn perform(&self, task: &str, context: &ToolContext) -> Result<String, BoxError> {
        let Self { addresses, id } = self;
        let mut order: Vec<_> = (0..addresses.remote.url.len()).collect();
        order.sort_by_cached_key(|&site| addresses.offer(site, id).map_or(u8::MAX, |(health, _)| rank(health)));
        let mut reasons = Vec::new();
        for site in order {
            if addresses.offer(site, id).is_none() {
                addresses.probe(site).await;
            }
            let Some((_, offer)) = addresses.offer(site, id) else {
                let problem = addresses.state.lock().sites[site].problem.clone();
                reasons.push(problem.unwrap_or_else(|| format!("address {} does not offer it", site + 1)));
                continue;
            };
            let outcome = within(addresses.timeout(), offer.route.send(task, context)).await;
            addresses.note(site, outcome.as_ref().err());
            match outcome {
                Err(error) if error.is_unstarted() => reasons.push(error.message),
                Ok(Answer { paused: Some(task), .. }) => {
                    return performed(Ok(Answer::paused(PausedTask { origin: addresses.origin(site), ..task })));
                }
                outcome => return performed(outcome.map_err(|error| error.of_worker(id))),
            }
        }
        Err(format!("`{id}` did not start the task: {}", reasons.join("; ")).into())
    }

    /// Only the address that has the task can continue it.
    async fn resume(&self, task: &PausedTask, answer: Option<&str>) -> Result<String, BoxError> {
        let Self { addresses, id } = self;
        let site = (0..addresses.remote.url.len()).find(|&site| addresses.origin(site) == task.origin);
        let site = site.ok_or_else(|| format!("`{id}` is no longer at {}, which has its task", task.origin))?;
        if addresses.offer(site, id).is_none() {
            addresses.probe(site).await;
        }
        let outcome = match addresses.offer(site, id) {
            Some((_, offer)) => within(addresses.timeout(), offer.route.resume(task, answer)).await,
            None => Err(Fault::new(Cause::Unreachable, "it does not answer")),
        };
        match outcome {
            // The task still waits there, so it goes on waiting here.
            Err(error) if error.is_unstarted() => performed(Ok(Answer::paused(task.clone()))),
            outcome => performed(outcome.map_err(|error| error.of_worker(id))),
        }
    }
}
