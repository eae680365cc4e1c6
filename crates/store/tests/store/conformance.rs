//! What every store must do. A new store joins by adding a line at the end.

use std::sync::Arc;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use workforce_core::failure::Failure;
use workforce_core::inventory::*;
use workforce_core::model::*;
use workforce_core::run::*;
use workforce_core::store::*;

pub(crate) fn event(event: InventoryChange, worker: &str, version: u32) -> PlannedEvent {
    let definition = (!event.is_departure()).then(|| json!({"instructions": format!("v{version} \"é\"\n\0")}));
    PlannedEvent {
        definition,
        ..PlannedEvent::new(event, InventoryKind::Worker, worker, "tree", &format!("d{version}"))
    }
}

fn run(id: &str) -> RunRecord {
    RunRecord::new(id.into(), "w", "d1", RunSetup { task: "it's a task".into(), ..RunSetup::default() })
}

async fn try_start(store: &dyn Store, run: RunRecord) -> Option<Started> {
    let first = Record::new(&run.id, 0, Step::Asked(UserMessage::new("hello")));
    store.start_run(run, first).await.unwrap()
}

pub(crate) async fn start(store: &dyn Store, id: &str) -> Option<Claim> {
    try_start(store, run(id)).await.unwrap().claim
}

async fn step(store: &dyn Store, id: &str, step: Step) -> Option<u64> {
    store.append_step(Record::new(&id.into(), 7, step), None).await.unwrap()
}

fn completed() -> Step {
    Step::Ended(Ending::Completed { output: json!({"n": 1}), truncated: true })
}

async fn ids(store: &dyn Store, filter: RunFilter) -> Vec<String> {
    store.runs(&filter).await.unwrap().into_iter().map(|run| run.id.to_string()).collect()
}

pub(crate) async fn status(store: &dyn Store, id: &str) -> Status {
    store.run(&id.into()).await.unwrap().unwrap().status
}

async fn the_state_is_the_fold_of_the_log(store: Arc<dyn Store>) {
    use InventoryChange::*;
    assert_eq!(store.inventory_state().await.unwrap(), InventoryState::default());
    let mut random = fastrand::Rng::with_seed(7);
    let mut expected = InventoryState::default();
    let mut log = Vec::new();
    let mut moments = Vec::new();
    let author = Author { actor: Some("ann".into()), commit: Some("c0ffee".into()), dirty: true };
    for _ in 0..30 {
        let head = expected.head;
        let mut batch = Vec::new();
        for _ in 0..3 {
            let id = random.u8(..6).to_string();
            let mut next = event(random.choice([Registered, Changed, Retired]).unwrap(), &id, random.u32(..4));
            let from = expected.workers.keys().find(|other| **other != id).filter(|_| next.event == Changed);
            match random.u8(..3) {
                0 => next.kind = InventoryKind::Skill,
                1 if from.is_some() => (next.event, next.from) = (Renamed, from.cloned()),
                _ => {}
            }
            expected.apply(&next);
            batch.push(next);
        }
        log.extend(store.append_events(head, batch, author.clone()).await.unwrap().unwrap());
        assert_eq!(store.inventory_state().await.unwrap(), expected);
        moments.push(expected.clone());
    }
    for then in moments {
        assert_eq!(store.head_at(Moment::Seq(then.head - 2)).await.unwrap(), then.head);
        let workers = store.standing(InventoryKind::Worker, then.head, Definitions::All).await.unwrap();
        assert!(workers.iter().all(|worker| worker.definition.is_some()));
        assert_eq!(InventoryState::new(then.head, &workers, store.renames(then.head).await.unwrap()), then);
    }
    assert!(!expected.renames.is_empty());
    assert_eq!(store.head_at(Moment::Time(now())).await.unwrap(), 90);
    assert_eq!(store.head_at(Moment::Time(Timestamp::UNIX_EPOCH)).await.unwrap(), 0);
    assert_eq!(store.events(&EventFilter::default()).await.unwrap(), log);
    assert_eq!(
        store.events(&EventFilter { after: 10, limit: Some(5), ..EventFilter::default() }).await.unwrap(),
        log[10..15]
    );
    let kind = Some(InventoryKind::Skill);
    let filter =
        EventFilter { kind, id: Some("1".into()), before: Some(80), latest_first: true, ..EventFilter::default() };
    log.retain(|event| Some(event.kind) == kind && event.id == "1" && event.seq < 80);
    log.reverse();
    assert_eq!(store.events(&filter).await.unwrap(), log);
}

async fn of_appends_at_one_head_only_one_lands(store: Arc<dyn Store>) {
    let tries =
        (0..8).map(|_| store.append_events(0, vec![event(InventoryChange::Registered, "a", 1)], Default::default()));
    let landed = join_all(tries).await.into_iter().filter_map(Result::unwrap).count();
    assert_eq!((landed, store.head().await.unwrap()), (1, 1));
}

async fn a_definition_outlives_its_worker(store: Arc<dyn Store>) {
    let registered = event(InventoryChange::Registered, "a", 1);
    store
        .append_events(0, vec![registered.clone(), event(InventoryChange::Retired, "a", 1)], Default::default())
        .await
        .unwrap();
    assert_eq!(store.definition("d1").await.unwrap(), registered.definition);
    assert_eq!(store.definition("d2").await.unwrap(), None);
    store
        .keep_definitions(vec![("d1".into(), json!("other")), ("d12".into(), json!(1)), ("e".into(), json!(2))])
        .await
        .unwrap();
    assert_eq!(store.definition("d1").await.unwrap(), registered.definition);
    assert_eq!(store.digests_starting_with("d").await.unwrap(), ["d1", "d12"]);
}

async fn a_hire_stands_with_its_definition(store: Arc<dyn Store>) {
    let hire = HireDefinition { hire: Hire::new("x", "Does x.", "Do x.").tools(["a*"]), hirer: Some("boss".into()) };
    store.append_events(0, hire.plan(&InventoryState::default()).unwrap(), Author::default()).await.unwrap();
    assert_eq!(store.inventory_state().await.unwrap().workers["hired.x"].hire, Some(hire));
}

async fn a_run_sums_its_steps_and_takes_none_after_its_end(store: Arc<dyn Store>) {
    let _claim = start(&*store, "a").await;
    let mut usage = Usage::default();
    (usage.steps, usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.cost) = (1, 10, 4, 3, 0.25);
    (usage.cache_write_tokens, usage.reasoning_tokens, usage.unpriced_calls) = (5, 2, 1);
    let by = Some(ModelCall { model: "m".into(), usage, millis: 1, ..ModelCall::default() });
    let replied = Step::Replied { message: Reply::text("hi \0 ✓").message, by, kinds: Vec::new() };
    for next in [replied.clone(), replied.clone(), completed()] {
        assert!(step(&*store, "a", next).await.is_some());
    }
    assert_eq!(step(&*store, "a", Step::Resumed).await, None);
    assert_eq!(step(&*store, "nobody", Step::Resumed).await, None);

    let stored = store.run(&"a".into()).await.unwrap().unwrap();
    usage += usage;
    assert_eq!((stored.status, stored.usage, stored.worked_ms), (Status::Completed, usage, 7));
    assert_eq!((usage.cache_write_tokens, usage.reasoning_tokens, usage.unpriced_calls), (10, 4, 2));
    assert_eq!((stored.truncated, stored.failure), (true, None));
    assert_eq!((stored.output, stored.setup), (Some(json!({"n": 1})), run("a").setup));
    let steps: Vec<_> = store.steps(&"a".into()).await.unwrap().into_iter().map(|record| record.step).collect();
    assert_eq!(steps[1..], [replied.clone(), replied, completed()]);
}

async fn ids_keys_and_turns_are_taken_once(store: Arc<dyn Store>) {
    let (key, conversation) = (Some("k".to_owned()), Some(("c".to_owned(), 0)));
    assert!(
        try_start(&*store, RunRecord { key: key.clone(), conversation: conversation.clone(), ..run("a") })
            .await
            .is_some()
    );
    assert!(try_start(&*store, run("a")).await.is_none());
    assert!(try_start(&*store, RunRecord { key: key.clone(), ..run("b") }).await.is_none());
    assert!(try_start(&*store, RunRecord { conversation, ..run("b") }).await.is_none());
    assert_eq!(ids(&*store, RunFilter::default()).await, ["a"]);
    assert_eq!(ids(&*store, RunFilter { key, ..RunFilter::default() }).await, ["a"]);
}

async fn a_claim_is_sole_and_a_dropped_one_leaves_the_tree_interrupted(store: Arc<dyn Store>) {
    let claim = start(&*store, "a").await.unwrap();
    assert!(start(&*store, "a.1").await.is_none());
    assert!(store.claim(&"a".into()).await.unwrap().is_none());
    assert_eq!(status(&*store, "a.1").await, Status::Running);
    drop(claim);
    let interrupted = RunFilter { statuses: vec![Status::Interrupted], ..RunFilter::default() };
    assert_eq!(ids(&*store, interrupted.clone()).await, ["a.1", "a"]);
    let _again = store.claim(&"a".into()).await.unwrap().unwrap();
    assert!(ids(&*store, interrupted).await.is_empty());
    assert!(store.claim(&"nobody".into()).await.unwrap().is_none());
}

async fn a_subtree_is_read_and_cancelled_apart_from_its_siblings(store: Arc<dyn Store>) {
    let _claim = start(&*store, "a").await;
    for id in ["a.1", "a.10", "a.1.1", "a.1.2"] {
        start(&*store, id).await;
    }
    let done_at = step(&*store, "a.1.2", completed()).await.unwrap();
    assert_eq!(ids(&*store, RunFilter::within(&"a.1".into())).await, ["a.1.2", "a.1.1", "a.1"]);
    assert_eq!(ids(&*store, RunFilter { top_only: true, ..RunFilter::default() }).await, ["a"]);
    assert_eq!(ids(&*store, RunFilter { limit: Some(1), ..RunFilter::default() }).await, ["a.1.2"]);
    assert_eq!(store.steps(&"a.1".into()).await.unwrap().len(), 1);

    store.request_cancel(&"a.1.1".into()).await.unwrap();
    store.request_cancel(&"a.1.2".into()).await.unwrap();
    assert_eq!(store.cancel_requests().await.unwrap(), ["a.1.1".into()]);
    let cancelled = store.cancel_under(&"a.1".into()).await.unwrap();
    assert_eq!(cancelled.iter().map(|record| record.run.as_str()).collect::<Vec<_>>(), ["a.1.1"]);
    assert_eq!(store.steps_within(&"a.1".into(), done_at).await.unwrap(), cancelled);
    assert!(store.cancel_requests().await.unwrap().is_empty());
    assert_eq!(status(&*store, "a.10").await, Status::Running);
    assert!(try_start(&*store, run("a.1.1.1")).await.is_none(), "a finished run starts no child");
}

async fn a_counter_hands_out_each_number_once(store: Arc<dyn Store>) {
    let mut counts: Vec<_> =
        join_all((0..20).map(|_| store.count("a"))).await.into_iter().map(Result::unwrap).collect();
    counts.sort_unstable();
    assert_eq!(counts, (0..20).collect::<Vec<_>>());
    assert_eq!(store.count("b").await.unwrap(), 0);
}

async fn items_are_replaced_and_dropped_within_their_kind(store: Arc<dyn Store>) {
    for (kind, id, item) in [
        ("node", "b", Some(1)),
        ("node", "a", Some(2)),
        ("node", "b", Some(3)),
        ("service", "a", Some(4)),
        ("service", "a", None),
    ] {
        store.put_item(kind, id, item.map(|number| json!(number))).await.unwrap();
    }
    assert_eq!(store.items("node").await.unwrap(), [("a".into(), json!(2)), ("b".into(), json!(3))]);
    assert_eq!(store.items("service").await.unwrap(), []);
}

async fn pruning_spares_the_inventory_unfinished_runs_and_live_conversations(store: Arc<dyn Store>) {
    store.append_events(0, vec![event(InventoryChange::Registered, "w", 1)], Default::default()).await.unwrap();
    for id in ["old", "old.1", "open"] {
        start(&*store, id).await;
    }
    for (id, turn) in [("first", 0), ("second", 1)] {
        try_start(&*store, RunRecord { conversation: Some(("c".into(), turn)), ..run(id) }).await;
    }
    for id in ["old.1", "old", "first"] {
        step(&*store, id, completed()).await;
    }
    let hour = SignedDuration::from_hours(1);
    assert_eq!(store.prune(Timestamp::now() - hour).await.unwrap(), 0);
    assert_eq!(store.prune(Timestamp::now() + hour).await.unwrap(), 2);
    assert_eq!(ids(&*store, RunFilter::default()).await, ["second", "first", "open"]);
    assert!(store.steps_within(&"old".into(), 0).await.unwrap().is_empty());
    assert_eq!(store.events(&Default::default()).await.unwrap().len(), 1);
    assert!(store.definition("d1").await.unwrap().is_some());
}

async fn of_writers_who_know_the_same_steps_only_one_lands(store: Arc<dyn Store>) {
    let _claim = start(&*store, "a").await;
    for known in 1..5 {
        let tries = (0..8).map(|_| store.append_step(Record::new(&"a".into(), 0, Step::Resumed), Some(known)));
        assert_eq!(join_all(tries).await.into_iter().filter_map(Result::unwrap).count(), 1);
    }
    assert_eq!(store.steps(&"a".into()).await.unwrap().len(), 5);
}

async fn a_reader_of_all_steps_gets_each_once_a_page_at_a_time(store: Arc<dyn Store>) {
    let _claims = [start(&*store, "a").await, start(&*store, "b").await];
    let (mut bookmark, mut written, mut read) = (store.bookmark().await.unwrap(), Vec::new(), Vec::new());
    for round in 0..12 {
        for id in ["a", "b", "a", "b", "a"].into_iter().take(if round < 4 { 5 } else { 0 }) {
            written.extend(step(&*store, id, Step::Resumed).await);
        }
        let page = store.steps_since(&mut bookmark, 3).await.unwrap();
        assert!(page.len() <= 3);
        read.extend(page.iter().map(|record| record.position));
    }
    assert_eq!(read, written);
}

async fn any_text_is_kept_or_at_least_looked_up(store: Arc<dyn Store>) {
    let (_claim, error) = (start(&*store, "a").await, "it's \0 \\u0000 \"é\"".to_owned());
    step(&*store, "a", Step::Ended(Ending::Failed { error: error.clone(), failure: Failure::Loop })).await;
    let stored = store.run(&"a".into()).await.unwrap().unwrap();
    assert_eq!((stored.error, stored.failure, stored.truncated), (Some(error.clone()), Some(Failure::Loop), false));
    assert_eq!(store.run(&error.as_str().into()).await.unwrap(), None);
    assert!(
        ids(
            &*store,
            RunFilter { workers: vec![error.clone(), "other".into()], ..RunFilter::within(&error.as_str().into()) }
        )
        .await
        .is_empty()
    );
    assert!(
        store.steps(&error.as_str().into()).await.unwrap().is_empty()
            && store.definition(&error).await.unwrap().is_none()
    );
}

async fn a_waiting_run_is_found_by_what_it_waits_for_until_it_goes_on(store: Arc<dyn Store>) {
    let time = now() + SignedDuration::from_secs(60);
    for (id, needs_person, wake_at) in [("person", true, None), ("time", false, Some(time)), ("both", true, Some(time))]
    {
        start(&*store, id).await;
        step(&*store, id, Step::Parked { needs_person, wake_at }).await;
    }
    let needing =
        |person| RunFilter { statuses: vec![Status::Waiting], needs_person: Some(person), ..Default::default() };
    let due_by = |time| RunFilter { wakes_by: Some(time), ..RunFilter::default() };
    assert_eq!(ids(&*store, needing(true)).await, ["both", "person"]);
    assert_eq!(ids(&*store, needing(false)).await, ["time"]);
    assert!(ids(&*store, due_by(now())).await.is_empty());
    step(&*store, "both", Step::Resumed).await;
    assert_eq!(ids(&*store, due_by(time)).await, ["time"]);
}

async fn turns_and_changes_are_read_a_page_at_a_time(store: Arc<dyn Store>) {
    let channel = Some("a2a".to_owned());
    for turn in 0..5 {
        let conversation = Some(("c".to_owned(), turn));
        try_start(&*store, RunRecord { conversation, channel: channel.clone(), ..run(&format!("r{turn}")) }).await;
    }
    let turns =
        RunFilter { conversation: Some("c".into()), before_turn: Some(4), limit: Some(2), ..Default::default() };
    assert_eq!(ids(&*store, turns).await, ["r3", "r2"]);

    let later = now() + SignedDuration::from_secs(60);
    for id in ["r1", "r2"] {
        store.append_step(Record { at: later, ..Record::new(&id.into(), 0, completed()) }, None).await.unwrap();
    }
    let page =
        |range| RunFilter { channel: channel.clone(), by_change: Some(range), limit: Some(2), ..Default::default() };
    assert_eq!(ids(&*store, page(ChangeRange::default())).await, ["r2", "r1"]);
    let rest = page(ChangeRange { since: None, before: Some((later, "r2".into())) });
    assert_eq!(ids(&*store, rest.clone()).await, ["r1", "r4"]);
    assert_eq!(store.count_runs(&rest).await.unwrap(), 5);
    assert_eq!(store.count_runs(&page(ChangeRange { since: Some(later), before: None })).await.unwrap(), 2);
}

async fn pruning_in_steps_takes_a_conversation_whole_however_far_apart_its_turns_are(store: Arc<dyn Store>) {
    let finished = async |id: String, conversation| {
        try_start(&*store, RunRecord { conversation, ..run(&id) }).await;
        step(&*store, &id, completed()).await;
    };
    finished("first".to_owned(), Some(("c".to_owned(), 0))).await;
    join_all((0..450).map(|number| finished(format!("r{number}"), None))).await;
    finished("last".to_owned(), Some(("c".to_owned(), 1))).await;
    assert_eq!(store.prune(Timestamp::MAX).await.unwrap(), 452);
    assert!(ids(&*store, RunFilter::default()).await.is_empty());
    assert!(store.steps(&"last".into()).await.unwrap().is_empty());
}

/// For a store that processes share.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub(crate) async fn a_run_passes_between_processes_and_the_cluster(location: &workforce_store::Location) {
    let (first, second) = (location.open().await.unwrap(), location.open().await.unwrap());
    let _claims = [start(&*first, "a").await, start(&*first, "b").await];
    assert_eq!(status(&*second, "a").await, Status::Running);
    assert!(second.claim(&"a".into()).await.unwrap().is_none());
    second.hand_over(&"a".into()).await.unwrap();
    first.hand_over(&"b".into()).await.unwrap();
    first.close().await;
    assert_eq!(status(&*second, "a").await, Status::Interrupted);
    assert!(second.claim(&"a".into()).await.unwrap().is_some());

    let handed = second.run(&"b".into()).await.unwrap().unwrap();
    assert_eq!((handed.status, handed.in_cluster), (Status::Running, true));
    assert!(second.claim(&"b".into()).await.unwrap().is_none());
    step(&*second, "b", Step::Parked { needs_person: true, wake_at: None }).await;
    let claim = second.claim(&"b".into()).await.unwrap().unwrap();
    second.hand_over(&"b".into()).await.unwrap();
    drop(claim);
    assert!(second.claim(&"b".into()).await.unwrap().is_some(), "a run that waits is never the cluster's");

    let counters = [tree_counter(&"b.1".into(), "runs"), tree_counter(&"a".into(), "runs"), "other".to_owned()];
    let count = async || futures::future::try_join_all(counters.iter().map(|name| second.count(name))).await.unwrap();
    count().await;
    step(&*second, "b", completed()).await;
    second.prune(Timestamp::MAX).await.unwrap();
    assert_eq!(count().await, [0, 1, 1]);
}

async fn a_users_things_are_theirs_alone_and_erased_together(store: Arc<dyn Store>) {
    for (id, user) in [("a", Some("ann")), ("a.1", Some("ann")), ("b", Some("bob")), ("c", None)] {
        let mut run = run(id);
        run.setup.principal.user = user.map(str::to_owned);
        if run.id.parent().is_none() {
            (run.key, run.conversation) = (Some("key".into()), Some(("chat".into(), 1)));
        }
        assert!(try_start(&*store, run).await.is_some(), "{id}");
        let mut by = ModelCall::default();
        by.usage.cost = 0.25;
        step(&*store, id, Step::Discarded { reason: String::new(), by }).await;
        store.put_user_item(user.unwrap_or_default(), "memory", id, Some(json!(id))).await.unwrap();
    }
    let of = |owner: &str| RunFilter { owner: Some(owner.into()), top_only: true, ..RunFilter::default() };
    assert_eq!([ids(&*store, of("ann")).await, ids(&*store, of("")).await], [["a"], ["c"]]);
    assert_eq!(store.cost_since("ann", Timestamp::UNIX_EPOCH).await.unwrap(), 0.5);
    assert_eq!(store.cost_since("ann", now() + SignedDuration::from_secs(1)).await.unwrap(), 0.0);
    assert_eq!(store.user_items("bob", "memory", Some("a")).await.unwrap(), []);

    assert_eq!(store.erase_user("ann").await.unwrap(), Erased::new(2, 2));
    assert_eq!(ids(&*store, RunFilter::default()).await.len(), 2);
    assert_eq!(store.user_items("ann", "memory", None).await.unwrap(), []);
    assert_eq!(store.user_items("bob", "memory", None).await.unwrap(), [("b".to_owned(), json!("b"))]);
}

macro_rules! conforms {
    ($(#[$mark:meta])? $store:ident, $location:expr) => {
        conforms!([$(#[$mark])?] $store, $location, the_state_is_the_fold_of_the_log of_appends_at_one_head_only_one_lands
            of_writers_who_know_the_same_steps_only_one_lands a_reader_of_all_steps_gets_each_once_a_page_at_a_time
            any_text_is_kept_or_at_least_looked_up a_waiting_run_is_found_by_what_it_waits_for_until_it_goes_on
            turns_and_changes_are_read_a_page_at_a_time
            pruning_in_steps_takes_a_conversation_whole_however_far_apart_its_turns_are
            a_definition_outlives_its_worker a_hire_stands_with_its_definition
            a_run_sums_its_steps_and_takes_none_after_its_end ids_keys_and_turns_are_taken_once
            a_claim_is_sole_and_a_dropped_one_leaves_the_tree_interrupted
            a_subtree_is_read_and_cancelled_apart_from_its_siblings a_counter_hands_out_each_number_once
            items_are_replaced_and_dropped_within_their_kind a_users_things_are_theirs_alone_and_erased_together
            pruning_spares_the_inventory_unfinished_runs_and_live_conversations);
    };
    ($marks:tt $store:ident, $location:expr, $($case:ident)*) => {
        mod $store {
            use workforce_store::Location;
            $(conforms!(@case $marks $case, $location);)*
        }
    };
    (@case [$(#[$mark:meta])?] $case:ident, $location:expr) => {
        #[tokio::test]
        $(#[$mark])?
        async fn $case() {
            let folder = tempfile::tempdir().unwrap();
            let location: fn(&std::path::Path) -> Location = $location;
            super::$case(location(folder.path()).open().await.unwrap()).await;
        }
    };
}

conforms!(memory, |_| Location::Memory);
#[cfg(feature = "sqlite")]
conforms!(sqlite, |folder| Location::File(folder.join("state.db")));
#[cfg(feature = "postgres")]
conforms!(
    #[ignore = "needs servers"]
    postgres,
    |_| -> Location { crate::postgres::Schema::new().location() }
);
