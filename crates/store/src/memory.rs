//! A store that lasts as long as its process.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;
use workforce_core::{
    Bookmark, Claim, Ending, InventoryEvent, PlannedEvent, Record, RunFilter, RunRecord, Standing, Status, Step, Store,
    Stored, now, store_error, top_run_id,
};

use crate::held::Held;

/// A store in memory.
#[derive(Default)]
pub struct MemoryStore {
    state: Mutex<State>,
    held: Held,
}

#[derive(Default)]
struct State {
    events: Vec<InventoryEvent>,
    standing: Standing,
    definitions: HashMap<String, Value>,
    runs: BTreeMap<String, (RunRecord, Vec<Record>)>,
    keys: HashSet<String>,
    turns: HashSet<(String, u32)>,
    position: u64,
    to_cancel: BTreeSet<String>,
    counters: HashMap<String, u64>,
    items: HashMap<String, BTreeMap<String, Value>>,
}

impl State {
    fn within(&self, run: &str) -> impl Iterator<Item = &(RunRecord, Vec<Record>)> + use<'_> {
        self.runs.range(run.to_owned()..format!("{run}/")).map(|(_, run)| run)
    }

    fn is_unfinished(&self, run: &str) -> bool {
        self.runs.get(run).is_some_and(|(run, _)| !run.status.is_finished())
    }

    fn append(&mut self, mut record: Record) -> Option<&Record> {
        let (run, steps) = self.runs.get_mut(&record.run).filter(|(run, _)| !run.status.is_finished())?;
        self.position += 1;
        record.position = self.position;
        run.apply(&record);
        if run.status.is_finished() {
            self.to_cancel.remove(&run.id);
        }
        steps.push(record);
        steps.last()
    }
}

impl MemoryStore {
    /// A store whose inventory stands as another's does, with none of its events.
    pub fn standing_as(standing: Standing) -> Self {
        Self { state: Mutex::new(State { standing, ..State::default() }), held: Held::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn status(&self, run: &RunRecord) -> Status {
        let abandoned = run.status == Status::Running && !self.held.contains(top_run_id(&run.id));
        if abandoned { Status::Interrupted } else { run.status }
    }

    fn reported(&self, run: &RunRecord) -> RunRecord {
        RunRecord { status: self.status(run), ..run.clone() }
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn head(&self) -> Stored<u64> {
        Ok(self.state().standing.head)
    }

    async fn standing(&self) -> Stored<Standing> {
        Ok(self.state().standing.clone())
    }

    async fn append_events(&self, head: u64, events: Vec<PlannedEvent>) -> Stored<Option<Vec<InventoryEvent>>> {
        let mut state = self.state();
        if state.standing.head != head {
            return Ok(None);
        }
        let (first, at) = (state.events.len(), now());
        for event in events {
            state.standing.apply(&event);
            let appended = event.appended(state.standing.head, at);
            state.events.push(appended);
            state.definitions.extend(event.definition.map(|definition| (event.digest, definition)));
        }
        Ok(Some(state.events[first..].to_vec()))
    }

    async fn events(&self, after: u64, limit: usize) -> Stored<Vec<InventoryEvent>> {
        let events = &self.state().events;
        Ok(events[events.partition_point(|event| event.seq <= after)..].iter().take(limit).cloned().collect())
    }

    async fn definition(&self, digest: &str) -> Stored<Option<Value>> {
        Ok(self.state().definitions.get(digest).cloned())
    }

    async fn start_run(&self, run: RunRecord, first: Record) -> Stored<Option<(u64, Option<Claim>)>> {
        let mut state = self.state();
        let taken = state.runs.contains_key(&run.id)
            || run.key.as_ref().is_some_and(|key| state.keys.contains(key))
            || run.conversation.as_ref().is_some_and(|turn| state.turns.contains(turn));
        if taken || run.parent().is_some_and(|parent| !state.is_unfinished(parent)) {
            return Ok(None);
        }
        let claim = if run.parent().is_none() { self.held.take(&run.id, |_| ()) } else { None };
        state.keys.extend(run.key.clone());
        state.turns.extend(run.conversation.clone());
        state.runs.insert(run.id.clone(), (run, Vec::new()));
        Ok(state.append(first).map(|record| (record.position, claim)))
    }

    async fn append_step(&self, record: Record, knows: Option<u32>) -> Stored<Option<u64>> {
        let mut state = self.state();
        let length = state.runs.get(&record.run).map_or(0, |(_, steps)| steps.len());
        if knows.is_some_and(|known| known as usize != length) {
            return Ok(None);
        }
        Ok(state.append(record).map(|record| record.position))
    }

    async fn cancel_under(&self, run: &str) -> Stored<Vec<Record>> {
        let mut state = self.state();
        let under = state.within(run).filter(|(under, _)| under.id != run);
        let endings: Vec<_> =
            under.map(|(run, _)| Record::new(&run.id, run.worked_ms, Step::Ended(Ending::Cancelled))).collect();
        Ok(endings.into_iter().rev().filter_map(|ending| state.append(ending).cloned()).collect())
    }

    async fn run(&self, id: &str) -> Stored<Option<RunRecord>> {
        Ok(self.state().runs.get(id).map(|(run, _)| self.reported(run)))
    }

    async fn runs(&self, filter: &RunFilter) -> Stored<Vec<RunRecord>> {
        let state = self.state();
        let is = |wanted: &Option<String>, actual: Option<&String>| wanted.is_none() || wanted.as_ref() == actual;
        let mut runs: Vec<_> = match &filter.within {
            Some(top) => state.within(top).collect(),
            None => state.runs.values().collect(),
        };
        runs.retain(|(run, _)| {
            (!filter.top_only || run.parent().is_none())
                && is(&filter.conversation, run.conversation.as_ref().map(|(id, _)| id))
                && is(&filter.key, run.key.as_ref())
                && is(&filter.worker, Some(&run.worker))
                && is(&filter.channel, run.channel.as_ref())
                && (filter.statuses.is_empty() || filter.statuses.contains(&self.status(run)))
        });
        runs.sort_by_key(|(_, steps)| std::cmp::Reverse(steps.first().map(|step| step.position)));
        Ok(runs.into_iter().take(filter.limit.unwrap_or(usize::MAX)).map(|(run, _)| self.reported(run)).collect())
    }

    async fn steps(&self, run: &str) -> Stored<Vec<Record>> {
        Ok(self.state().runs.get(run).map(|(_, steps)| steps.clone()).unwrap_or_default())
    }

    async fn steps_within(&self, run: &str, after: u64) -> Stored<Vec<Record>> {
        let state = self.state();
        let mut steps: Vec<_> =
            state.within(run).flat_map(|(_, steps)| steps).filter(|step| step.position > after).cloned().collect();
        steps.sort_by_key(|step| step.position);
        Ok(steps)
    }

    async fn steps_since(&self, bookmark: &mut Bookmark, limit: usize) -> Stored<Vec<Record>> {
        let (state, after) = (self.state(), bookmark.position);
        let runs = state.runs.values().filter(|_| state.position > after);
        let mut steps: Vec<_> =
            runs.flat_map(|(_, steps)| steps.iter().rev().take_while(|step| step.position > after)).collect();
        steps.sort_by_key(|step| step.position);
        steps.truncate(limit);
        bookmark.position = steps.last().map_or(after, |step| step.position);
        Ok(steps.into_iter().cloned().collect())
    }

    async fn bookmark(&self) -> Stored<Bookmark> {
        Ok(Bookmark { position: self.state().position, ..Bookmark::default() })
    }

    async fn hand_over(&self, _: &str) -> Stored<()> {
        Err(store_error("a cluster cannot drive a run that is kept in memory"))
    }

    async fn claim(&self, top_run: &str) -> Stored<Option<Claim>> {
        Ok(self.state().runs.get(top_run).and_then(|_| self.held.take(top_run, |_| ())))
    }

    async fn request_cancel(&self, run: &str) -> Stored<()> {
        let mut state = self.state();
        if state.is_unfinished(run) {
            state.to_cancel.insert(run.to_owned());
        }
        Ok(())
    }

    async fn cancel_requests(&self) -> Stored<Vec<String>> {
        Ok(self.state().to_cancel.iter().cloned().collect())
    }

    async fn count(&self, counter: &str) -> Stored<u64> {
        let mut state = self.state();
        let count = state.counters.entry(counter.to_owned()).or_default();
        *count += 1;
        Ok(*count - 1)
    }

    async fn put_item(&self, kind: &str, id: &str, item: Option<Value>) -> Stored<()> {
        let mut state = self.state();
        let items = state.items.entry(kind.to_owned()).or_default();
        items.remove(id);
        items.extend(item.map(|item| (id.to_owned(), item)));
        Ok(())
    }

    async fn items(&self, kind: &str) -> Stored<Vec<(String, Value)>> {
        Ok(self.state().items.get(kind).cloned().into_iter().flatten().collect())
    }

    async fn prune(&self, before: Timestamp) -> Stored<u64> {
        let mut state = self.state();
        let tops = || state.runs.values().map(|(run, _)| run).filter(|run| run.parent().is_none());
        let is_old = |run: &RunRecord| run.status.is_finished() && run.updated_at < before;
        let in_use: HashSet<_> =
            tops().filter(|run| !is_old(run)).filter_map(|run| Some(&run.conversation.as_ref()?.0)).collect();
        let doomed =
            tops().filter(|run| is_old(run) && run.conversation.as_ref().is_none_or(|(id, _)| !in_use.contains(id)));
        let doomed: Vec<String> = doomed.flat_map(|top| state.within(&top.id)).map(|(run, _)| run.id.clone()).collect();
        for id in &doomed {
            let Some((run, _)) = state.runs.remove(id) else { continue };
            run.key.map(|key| state.keys.remove(&key));
            run.conversation.map(|turn| state.turns.remove(&turn));
        }
        Ok(doomed.len() as u64)
    }

    async fn close(&self) {}
}
