//! The cycle: ask, merge, compare, store, tell.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio::time::{Instant, MissedTickBehavior, timeout};
use workforce_core::remote::Health;
use workforce_core::tool::BoxError;
use workforce_core::unwind::catch_failure;

use super::merge::{changes, merge};
use super::providers::ask_all;
use super::record::Definition;
use super::{
    BuiltInSource, Checkup, EventHandler, HealthChecker, MemoryServiceStore, Places, Problem, Provider, Record,
    Service, ServiceEvent, ServiceEventKind, ServiceStore,
};

const REGISTERED: &str = "register";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const DEFAULT_CHECKS_AT_ONCE: usize = 4;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);

/// Why discovery could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServiceError {
    /// The store failed.
    #[error("the store of services failed: {0}")]
    Store(#[from] BoxError),
    /// No service has this id.
    #[error("there is no service `{0}`")]
    NotFound(String),
    /// The service was found by a provider, and never registered.
    #[error("the service `{0}` was not registered; it stays until its sources drop it")]
    NotRegistered(String),
    /// A registration lacks a name, or a command or an address.
    #[error("a registration needs a name, and a command or an address")]
    Incomplete,
}

/// What one cycle did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The ids of new services.
    pub added: Vec<String>,
    /// The ids of changed services.
    pub updated: Vec<String>,
    /// The ids of services that are gone.
    pub removed: Vec<String>,
    /// What could not be read. The services that it gave before are kept.
    pub problems: Vec<Problem>,
}

/// The discovery engine. By default it has no provider and no health checker, and keeps services in memory.
pub struct ServiceDiscovery {
    providers: Vec<Arc<dyn Provider>>,
    store: Arc<dyn ServiceStore>,
    checker: Option<Arc<dyn HealthChecker>>,
    handlers: Vec<Box<dyn EventHandler>>,
    timeout: Duration,
    checks_at_once: usize,
    /// Held through a cycle, so that an older reading never overwrites a newer one.
    cycling: Mutex<()>,
    /// How to start or reach each record, by digest. It is held for every change to the store, which orders them.
    definitions: Mutex<BTreeMap<String, Definition>>,
}

impl Default for ServiceDiscovery {
    fn default() -> Self {
        Self {
            providers: Vec::new(),
            store: Arc::new(MemoryServiceStore::default()),
            checker: None,
            handlers: Vec::new(),
            timeout: DEFAULT_TIMEOUT,
            checks_at_once: DEFAULT_CHECKS_AT_ONCE,
            cycling: Mutex::default(),
            definitions: Mutex::default(),
        }
    }
}

impl ServiceDiscovery {
    /// An engine with a provider for every [`BuiltInSource`].
    pub fn standard(places: &Places) -> Self {
        Self { providers: BuiltInSource::providers(places), ..Self::default() }
    }

    /// Adds a provider.
    #[must_use]
    pub fn provider(mut self, provider: impl Provider) -> Self {
        self.providers.push(Arc::new(provider));
        self
    }

    /// Keeps services in `store`.
    #[must_use]
    pub fn store(self, store: Arc<dyn ServiceStore>) -> Self {
        Self { store, ..self }
    }

    /// Checks health with `checker`.
    #[must_use]
    pub fn health_checker(self, checker: impl HealthChecker) -> Self {
        Self { checker: Some(Arc::new(checker)), ..self }
    }

    /// Adds a handler of events.
    #[must_use]
    pub fn on_event(mut self, handler: impl EventHandler) -> Self {
        self.handlers.push(Box::new(handler));
        self
    }

    /// Sets how long one provider, or one health check, may take. The default is 15 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how many health checks run at once. The default is 4.
    #[must_use]
    pub fn checks_at_once(self, most: usize) -> Self {
        Self { checks_at_once: most.max(1), ..self }
    }

    /// Every service, in order of id.
    pub async fn list(&self) -> Result<Vec<Service>, ServiceError> {
        Ok(self.store.list().await?)
    }

    /// One service.
    pub async fn get(&self, id: &str) -> Result<Service, ServiceError> {
        self.store.get(id).await?.ok_or_else(|| ServiceError::NotFound(id.to_owned()))
    }

    /// Asks every provider at once, and brings the store up to date. It starts and contacts no service.
    ///
    /// A record is dropped only when its own provider has read its place, and not found it.
    pub async fn cycle(&self) -> Result<Report, ServiceError> {
        let _cycling = self.cycling.lock().await;
        let (found, problems) = ask_all(&self.providers, self.timeout).await;
        let mut definitions = self.definitions.lock().await;
        definitions.extend(found.iter().filter_map(|record| Some((record.digest.clone(), record.definition.clone()?))));

        let stored = self.list().await?;
        let rank = |record: &Record| self.providers.iter().position(|provider| provider.name() == record.source);
        let mut groups: BTreeMap<String, (Option<&Service>, Vec<Record>)> = BTreeMap::new();
        for record in found {
            groups.entry(record.service.clone()).or_default().1.push(record);
        }
        for service in &stored {
            let (before, records) = groups.entry(service.id().to_owned()).or_default();
            let was_not_read =
                |old: &&Record| rank(old).is_none() || problems.iter().any(|problem| problem.covers(old));
            let is_replaced = |old: &Record| {
                records.iter().any(|new| (&new.source, &new.origin, &new.name) == (&old.source, &old.origin, &old.name))
            };
            let kept: Vec<Record> =
                service.records().filter(was_not_read).filter(|old| !is_replaced(old)).cloned().collect();
            records.extend(kept);
            // Within a provider the order stays as it was, so that a file which breaks changes no best source.
            let was_at = |new: &Record| {
                service.records().position(|old| (&old.source, &old.origin) == (&new.source, &new.origin))
            };
            records.sort_by_key(|record| (rank(record), was_at(record)));
            *before = Some(service);
        }

        let mut report = Report { problems, ..Report::default() };
        let mut in_use = BTreeSet::new();
        for (id, (before, records)) in groups {
            in_use.extend(records.iter().map(|record| record.digest.clone()));
            match self.commit(before, merge(records, before).as_ref()).await?.first() {
                Some(ServiceEventKind::Added) => report.added.push(id),
                Some(ServiceEventKind::Updated) => report.updated.push(id),
                Some(ServiceEventKind::Removed) => report.removed.push(id),
                _ => {}
            }
        }
        definitions.retain(|digest, _| in_use.contains(digest));
        let [added, updated, removed] = [&report.added, &report.updated, &report.removed].map(Vec::len);
        let counts =
            format!("{added} added, {updated} updated, {removed} removed, {} unreadable", report.problems.len());
        self.emit(ServiceEventKind::CycleComplete, None, Some(counts));
        Ok(report)
    }

    /// Checks every service, a few at a time and each within the timeout. With no checker, it does nothing.
    pub async fn check_health(&self) -> Result<(), ServiceError> {
        let Some(checker) = &self.checker else { return Ok(()) };
        let services = futures::stream::iter(self.list().await?).map(Ok);
        services.try_for_each_concurrent(self.checks_at_once, |service| self.check(checker.as_ref(), service)).await
    }

    async fn check(&self, checker: &dyn HealthChecker, mut service: Service) -> Result<(), ServiceError> {
        {
            let definitions = self.definitions.lock().await;
            service.records_mut().for_each(|record| record.definition = definitions.get(&record.digest).cloned());
        }
        let began = Instant::now();
        let outcome = timeout(self.timeout, catch_failure(checker.check(&service))).await;
        let outcome = outcome.unwrap_or_else(|_| Err(format!("it did not answer within {:?}", self.timeout)));
        let mut checkup = outcome.unwrap_or_else(|why| Checkup::new(Health::Inactive, why));
        checkup.latency_ms = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);

        // It may have been changed or removed during the check.
        let _changing = self.definitions.lock().await;
        if let Some(now) = self.store.get(service.id()).await?.filter(|now| now.digests() == service.digests()) {
            self.commit(Some(&now), Some(&Service { checkup: Some(checkup), ..now.clone() })).await?;
        }
        Ok(())
    }

    /// Runs a cycle and then the health checks, now and after every `interval`, until the future is dropped.
    ///
    /// It ends only if the store fails.
    pub async fn run(&self, interval: Duration) -> Result<Infallible, ServiceError> {
        let mut ticks = tokio::time::interval(interval.max(SHORTEST_INTERVAL));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            self.cycle().await?;
            self.check_health().await?;
        }
    }

    /// Adds a service that announces itself, or renews its registration. No cycle removes it.
    pub async fn register(&self, record: Record) -> Result<Service, ServiceError> {
        let is_filled = |text: &String| !text.trim().is_empty();
        let definition = record.definition.clone().filter(|Definition(server)| {
            is_filled(&record.name) && server.command.iter().chain(&server.url).any(is_filled)
        });
        let mut definitions = self.definitions.lock().await;
        definitions.insert(record.digest.clone(), definition.ok_or(ServiceError::Incomplete)?);
        let before = self.store.get(&record.service).await?;
        let record = Record { source: REGISTERED.to_owned(), last_seen: Timestamp::now(), ..record };
        let records = std::iter::once(record).chain(before.iter().flat_map(found_records)).collect();
        let after = merge(records, before.as_ref()).ok_or(ServiceError::Incomplete)?;
        self.commit(before.as_ref(), Some(&after)).await?;
        Ok(after)
    }

    /// Withdraws a registration. The service stays if a provider has found it too.
    pub async fn unregister(&self, id: &str) -> Result<(), ServiceError> {
        let _changing = self.definitions.lock().await;
        let before = self.get(id).await?;
        if !before.sources().contains(&REGISTERED) {
            return Err(ServiceError::NotRegistered(id.to_owned()));
        }
        self.commit(Some(&before), merge(found_records(&before).collect(), Some(&before)).as_ref()).await.map(drop)
    }

    /// Replaces the tags that were set on a service. They outlast cycles, and its records' own tags stay.
    pub async fn set_tags(
        &self,
        id: &str,
        tags: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<(), ServiceError> {
        let own_tags = tags.into_iter().map(Into::into).collect();
        let _changing = self.definitions.lock().await;
        let before = self.get(id).await?;
        self.commit(Some(&before), Some(&Service { own_tags, ..before.clone() })).await.map(drop)
    }

    /// Every change passes through here, so active and passive ones give the same events.
    async fn commit(
        &self,
        before: Option<&Service>,
        after: Option<&Service>,
    ) -> Result<Vec<ServiceEventKind>, ServiceError> {
        match (before, after) {
            (_, Some(service)) => self.store.save(service).await?,
            (Some(gone), None) => self.store.delete(gone.id()).await?,
            (None, None) => {}
        }
        let kinds = changes(before, after);
        for kind in &kinds {
            let checkup = after.and_then(Service::checkup).filter(|_| *kind == ServiceEventKind::HealthChanged);
            self.emit(*kind, after.or(before).cloned(), checkup.map(|checkup| checkup.message.clone()));
        }
        Ok(kinds)
    }

    fn emit(&self, kind: ServiceEventKind, service: Option<Service>, message: Option<String>) {
        let event = ServiceEvent { kind, service, message, at: Timestamp::now() };
        for handler in &self.handlers {
            // The panic hook has reported it, and the other handlers are still owed the event.
            let _ = catch_unwind(AssertUnwindSafe(|| handler.handle(&event)));
        }
    }
}

fn found_records(service: &Service) -> impl Iterator<Item = Record> {
    service.records().filter(|record| record.source != REGISTERED).cloned()
}
