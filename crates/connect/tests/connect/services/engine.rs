//! Identity, the cycle, registration and health, with providers that the tests control.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Barrier;
use workforce_connect::services::ServiceEventKind::{Added, CycleComplete, HealthChanged, Removed, Updated};
use workforce_connect::services::{
    Checkup, Confidence, Findings, HealthChecker, Provider, Record, Service, ServiceDiscovery, ServiceError,
    ServiceEvent, ServiceEventKind, store_over,
};
use workforce_core::remote::Health;
use workforce_core::tool::BoxError;
use workforce_store::Location;

use crate::mcp::eventually;

/// It fails while it has `None`.
#[derive(Clone)]
struct Listed(&'static str, Confidence, Arc<Mutex<Option<Vec<Record>>>>);

impl Listed {
    fn new(name: &'static str, confidence: Confidence, records: &[Record]) -> Self {
        Self(name, confidence, Arc::new(Mutex::new(Some(records.to_vec()))))
    }

    fn set(&self, records: Option<&[Record]>) {
        *self.2.lock().unwrap() = records.map(<[Record]>::to_vec);
    }
}

#[async_trait]
impl Provider for Listed {
    fn name(&self) -> &str {
        self.0
    }

    fn confidence(&self) -> Confidence {
        self.1
    }

    async fn discover(&self) -> Result<Findings, BoxError> {
        Ok(self.2.lock().unwrap().clone().ok_or("it is down")?.into_iter().collect())
    }
}

/// An engine over one provider, and a way to take the kinds of its events.
fn watched(records: &[Record]) -> (ServiceDiscovery, Listed, impl Fn() -> Vec<ServiceEventKind> + use<>) {
    let (listed, events) = (Listed::new("listed", Confidence::HIGH, records), Arc::new(Mutex::new(Vec::new())));
    let heard = events.clone();
    let discovery = ServiceDiscovery::default()
        .provider(listed.clone())
        .on_event(move |event: &ServiceEvent| heard.lock().unwrap().push(event.kind));
    (discovery, listed, move || std::mem::take(&mut *events.lock().unwrap()))
}

fn record(line: &str) -> Record {
    let mut words = line.split(' ');
    if line.starts_with("http") {
        Record::url("name", line)
    } else {
        Record::program("name", words.next().unwrap(), words)
    }
}

/// Lines in one group are one service, and no two groups are.
async fn assert_groups(groups: &[&[&str]]) {
    let (discovery, ..) = watched(&groups.concat().into_iter().map(record).collect::<Vec<_>>());
    discovery.cycle().await.unwrap();
    for group in groups {
        let service = discovery.get(record(group[0]).service_id()).await.unwrap();
        assert_eq!(service.records().count(), group.len(), "{group:?}");
    }
    assert_eq!(discovery.list().await.unwrap().len(), groups.len());
}

#[tokio::test]
async fn servers_that_share_a_launcher_stay_apart() {
    assert_groups(&[
        &["npx -y @a/git", "/usr/bin/npx @a/git@1.2", "bunx @a/git@latest --verbose", "cmd /c npx --yes @a/git"],
        &["npx -y @b/git"],
        &["npx files /a"],
        &["npx files /b"],
        &["uvx --python 3.12 time==1", "pipx run time"],
        &["npx time"],
        &["docker run -i --rm -e KEY=1 host:5000/a:v1", "podman run -e KEY host:5000/a@sha256:0"],
        &["docker run -i --rm host:5000/b"],
        &["docker run -v /x:/x host:5000/b"],
        &["node a.js"],
        &["node b.js"],
        &["python -m a --db=one --token x", "python -m a --db one --token=y"],
        &["python -m a --db two"],
        &["/opt/mcp-server-git", "mcp-server-git"],
        &["/a/start.sh"],
        &["/b/start.sh"],
    ])
    .await;
}

#[tokio::test]
async fn addresses_that_share_an_ending_stay_apart() {
    assert_groups(&[
        &["https://a.example/mcp", "https://user:pass@A.example:443/mcp/?key=1"],
        &["https://b.example/mcp"],
        &["https://a.example:8443/mcp"],
        &["http://a.example/mcp"],
        &["https://a.example/v2/mcp"],
    ])
    .await;
}

#[tokio::test]
async fn a_provider_that_fails_removes_nothing() {
    let (discovery, listed, events) = watched(&[record("npx a")]);
    discovery.cycle().await.unwrap();
    listed.set(None);
    assert_eq!(discovery.cycle().await.unwrap().problems[0].to_string(), "listed: it is down");
    assert_eq!(events(), [Added, CycleComplete, CycleComplete]);
    listed.set(Some(&[]));
    assert_eq!(discovery.cycle().await.unwrap().removed, [record("npx a").service_id()]);
    assert_eq!(events(), [Removed, CycleComplete]);
}

#[tokio::test]
async fn a_cycle_keeps_registered_services_and_their_tags() {
    let (discovery, listed, events) = watched(&[]);
    let id = discovery.register(record("npx a").with_tag("own")).await.unwrap().id().to_owned();
    discovery.register(record("npx a").with_tag("own")).await.unwrap();
    discovery.set_tags(&id, ["set"]).await.unwrap();
    discovery.cycle().await.unwrap();
    assert_eq!(events(), [Added, Updated, CycleComplete]);
    assert_eq!(discovery.get(&id).await.unwrap().tags(), ["own", "set"].into());
    discovery.unregister(&id).await.unwrap();
    assert_eq!(events(), [Removed]);
    assert!(matches!(discovery.unregister(&id).await, Err(ServiceError::NotFound(_))));
    assert!(matches!(discovery.register(Record::url("name", " ")).await, Err(ServiceError::Incomplete)));

    listed.set(Some(&[record("npx a")]));
    discovery.cycle().await.unwrap();
    assert!(matches!(discovery.unregister(&id).await, Err(ServiceError::NotRegistered(_))));
    assert_eq!(discovery.register(record("npx a")).await.unwrap().sources(), ["register", "listed"]);
    discovery.unregister(&id).await.unwrap();
    assert_eq!(events(), [Added, CycleComplete, Updated, Updated]);
}

#[tokio::test]
async fn a_change_of_arguments_environment_or_endpoint_alone_is_an_update() {
    for (before, after) in [
        (record("npx a@1"), record("npx a@2")),
        (record("node a.js"), record("node a.js --read-only")),
        (record("node a.js"), record("node a.js").with_env("MODE", "1")),
        (record("/a/mcp-server-git"), record("/b/mcp-server-git")),
        (record("https://a.example/mcp"), record("https://a.example/mcp?team=2")),
        (record("https://a.example/mcp"), record("https://a.example/mcp").with_header("a", "b")),
    ] {
        let (discovery, listed, events) = watched(&[before]);
        discovery.cycle().await.unwrap();
        discovery.cycle().await.unwrap();
        listed.set(Some(&[after]));
        discovery.cycle().await.unwrap();
        assert_eq!(events(), [Added, CycleComplete, CycleComplete, Updated, CycleComplete]);
    }
}

#[tokio::test]
async fn the_most_confident_record_is_best_and_the_first_wins_a_tie() {
    let named = |name| [Record::program(name, "npx", ["a"]).with_tag(name)];
    let discovery = ServiceDiscovery::default()
        .provider(Listed::new("low", Confidence::LOW, &named("x")))
        .provider(Listed::new("first", Confidence::HIGH, &named("y")))
        .provider(Listed::new("second", Confidence::HIGH, &named("z")))
        .on_event(|_: &ServiceEvent| panic!("a handler's fault stops nothing"));
    discovery.cycle().await.unwrap();
    let service = discovery.list().await.unwrap().remove(0);
    assert_eq!((service.name(), service.sources(), service.tags().len()), ("y", vec!["first", "second", "low"], 3));
}

/// It answers only when the others that share its barrier have been asked too.
struct Meeting(&'static str, Arc<Barrier>);

#[async_trait]
impl Provider for Meeting {
    fn name(&self) -> &str {
        self.0
    }

    fn confidence(&self) -> Confidence {
        Confidence::LOW
    }

    async fn discover(&self) -> Result<Findings, BoxError> {
        self.1.wait().await;
        Ok([record(self.0)].into_iter().collect())
    }
}

#[tokio::test]
async fn providers_run_at_the_same_time_and_one_that_hangs_is_reported() {
    let both = Arc::new(Barrier::new(2));
    let discovery = ServiceDiscovery::default().provider(Meeting("a", both.clone())).provider(Meeting("b", both));
    let discovery = discovery.provider(Meeting("alone", Arc::new(Barrier::new(2)))).timeout(Duration::from_millis(200));
    let report = discovery.cycle().await.unwrap();
    assert_eq!((report.added.len(), report.problems[0].source.as_str(), report.problems.len()), (2, "alone", 1));
}

/// It counts its checks, and never answers for `hangs`.
#[derive(Default)]
struct Counts {
    now: AtomicUsize,
    most: AtomicUsize,
    all: AtomicUsize,
}

struct Counting(Arc<Counts>);

#[async_trait]
impl HealthChecker for Counting {
    async fn check(&self, service: &Service) -> Result<Checkup, BoxError> {
        if service.best().endpoint() == "hangs" {
            std::future::pending::<()>().await;
        }
        self.0.most.fetch_max(self.0.now.fetch_add(1, SeqCst) + 1, SeqCst);
        tokio::task::yield_now().await;
        self.0.now.fetch_sub(1, SeqCst);
        self.0.all.fetch_add(1, SeqCst);
        Ok(Checkup::new(Health::Active, "fine"))
    }
}

#[tokio::test]
async fn checks_are_bounded_and_only_a_flip_is_an_event() {
    let (discovery, listed, events) = watched(&["a", "b", "c", "d", "hangs"].map(record));
    let counts = Arc::<Counts>::default();
    let discovery =
        discovery.health_checker(Counting(counts.clone())).checks_at_once(2).timeout(Duration::from_millis(200));
    discovery.cycle().await.unwrap();
    events();
    discovery.check_health().await.unwrap();
    discovery.cycle().await.unwrap();
    discovery.check_health().await.unwrap();
    assert_eq!(events(), [&[HealthChanged; 5][..], &[CycleComplete]].concat());
    assert_eq!(counts.most.load(SeqCst), 2);
    let health = async |line| discovery.get(record(line).service_id()).await.unwrap().health();
    assert_eq!((health("a").await, health("hangs").await), (Health::Active, Health::Inactive));

    listed.set(Some(&[record("a --changed")]));
    discovery.cycle().await.unwrap();
    assert_eq!(health("a").await, Health::Unknown);
}

#[tokio::test]
async fn the_loop_repeats_cycles_and_checks() {
    let (discovery, listed, _) = watched(&[record("a")]);
    let counts = Arc::<Counts>::default();
    let discovery = Arc::new(discovery.health_checker(Counting(counts.clone())));
    let looping = discovery.clone();
    let task = tokio::spawn(async move { looping.run(Duration::from_millis(5)).await });
    eventually(async || counts.all.load(SeqCst) >= 2).await;
    listed.set(Some(&[]));
    eventually(async || discovery.list().await.unwrap().is_empty()).await;
    task.abort();
}

#[tokio::test]
async fn the_state_keeps_services_between_processes_and_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let location = Location::File(folder.path().join("state.db"));
    let records = [
        record("npx -y a --token hunter2 postgres://u:hunter2@h/db hunter2").with_env("KEY", "hunter2"),
        record("uvx git+https://u:hunter2@h.example/a"),
        Record::program("name", "server --key=a/hunter2", [""; 0]),
        record("https://hunter2:hunter2@a.example/hunter2/mcp?key=hunter2").with_header("key", "hunter2"),
    ];
    let (state, (discovery, ..)) = (location.open().await.unwrap(), watched(&records));
    let said = Arc::new(Mutex::new(format!("{records:?}")));
    let heard = said.clone();
    let discovery = discovery.store(store_over(state.clone())).on_event(move |event: &ServiceEvent| {
        *heard.lock().unwrap() += &format!("{event:?}{}", serde_json::to_string(event).unwrap());
    });
    discovery.cycle().await.unwrap();
    discovery.register(record("other").with_env("KEY", "hunter2")).await.unwrap();
    let stored = state.items("service").await.unwrap();
    let everything = format!("{stored:?}{}", said.lock().unwrap());
    assert!(everything.contains("discovery.service.added") && !everything.contains("hunter2"), "{everything}");
    state.close().await;

    let (state, (discovery, _, events)) = (location.open().await.unwrap(), watched(&records[1..]));
    let discovery = discovery.store(store_over(state.clone()));
    discovery.cycle().await.unwrap();
    assert_eq!((events(), discovery.list().await.unwrap().len()), (vec![Removed, CycleComplete], 4));
    state.close().await;
}
