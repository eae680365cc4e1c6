//! A store that lasts as long as its process.

mod inventory;
mod users;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use workforce_core::inventory::InventoryState;
use workforce_core::run::{Ending, Record, RunId, RunRecord, Status, Step};
use workforce_core::store::{AttachmentStore, Bytes};
use workforce_core::store::{
    Bookmark, Claim, CoordinationStore, ItemStore, JournalStore, RunFilter, Started, Store, StoreResult, store_error,
};
use workforce_core::store::{Scan, Visit};
use workforce_core::store::{Scanned, Spending};
use workforce_core::tool::names::{DELEGATE, DISCOVER};

use self::inventory::Inventory;
use crate::held::Held;

/// A store in memory.
#[derive(Default)]
pub struct MemoryStore {
    state: Mutex<State>,
    held: Held,
}

/// A user, and a name that is theirs.
type Owned = (String, String);

fn key_of(run: &RunRecord) -> Option<Owned> {
    Some((run.setup.principal.owner().to_owned(), run.key.clone()?))
}

fn turn_of(run: &RunRecord) -> Option<(Owned, u32)> {
    let (conversation, turn) = run.conversation.clone()?;
    Some(((run.setup.principal.owner().to_owned(), conversation), turn))
}

#[derive(Default)]
struct State {
    inventory: Inventory,
    runs: BTreeMap<RunId, (RunRecord, Vec<Record>)>,
    attachments: HashMap<RunId, HashMap<String, Bytes>>,
    keys: HashSet<Owned>,
    turns: BTreeMap<(Owned, u32), RunId>,
    user_items: HashMap<Owned, BTreeMap<String, Value>>,
    unfinished: BTreeSet<RunId>,
    position: u64,
    to_cancel: BTreeSet<RunId>,
    counters: HashMap<String, u64>,
    items: HashMap<String, BTreeMap<String, Value>>,
}

impl State {
    fn within(&self, run: &str) -> impl Iterator<Item = &(RunRecord, Vec<Record>)> + use<'_> {
        self.runs.range(RunId::from(run)..format!("{run}/").into()).map(|(_, run)| run)
    }

    /// The runs that `filter` may keep. The turns of a conversation come latest first.
    fn candidates(&self, filter: &RunFilter) -> Box<dyn Iterator<Item = &(RunRecord, Vec<Record>)> + '_> {
        let only_unfinished = !filter.statuses.is_empty() && !filter.statuses.iter().any(|status| status.is_finished());
        if let Some(id) = filter.owner.clone().zip(filter.conversation.clone()) {
            let turns = self.turns.range((id.clone(), 0)..(id, filter.before_turn.unwrap_or(u32::MAX)));
            Box::new(turns.rev().map(|(_, run)| &self.runs[run]))
        } else if let Some(top) = &filter.within {
            Box::new(self.within(top))
        } else if only_unfinished || filter.wakes_by.is_some() {
            Box::new(self.unfinished.iter().map(|run| &self.runs[run]))
        } else {
            Box::new(self.runs.values())
        }
    }

    fn remove(&mut self, id: &RunId) {
        let Some((run, _)) = self.runs.remove(id) else { return };
        key_of(&run).map(|key| self.keys.remove(&key));
        turn_of(&run).map(|turn| self.turns.remove(&turn));
        self.attachments.remove(id);
        self.unfinished.remove(id);
        self.to_cancel.remove(id);
    }

    fn is_unfinished(&self, run: &str) -> bool {
        self.unfinished.contains(run)
    }

    fn append(&mut self, mut record: Record) -> Option<&Record> {
        let (run, steps) = self.runs.get_mut(&record.run).filter(|(run, _)| !run.status.is_finished())?;
        self.position += 1;
        record.position = self.position;
        run.apply(&record);
        if run.status.is_finished() {
            self.to_cancel.remove(&run.id);
            self.unfinished.remove(&run.id);
        }
        steps.push(record);
        steps.last()
    }
}

impl MemoryStore {
    /// A store whose inventory stands as another's does, with none of its events.
    pub fn with_inventory(inventory_state: InventoryState) -> Self {
        Self {
            state: Mutex::new(State { inventory: Inventory::standing_as(inventory_state), ..State::default() }),
            held: Held::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    fn status(&self, run: &RunRecord) -> Status {
        let abandoned = run.status == Status::Running && !self.held.contains(&run.id.top());
        if abandoned { Status::Interrupted } else { run.status }
    }

    fn is_kept(&self, run: &RunRecord, filter: &RunFilter) -> bool {
        let is = |wanted: &Option<String>, actual: Option<&String>| wanted.is_none() || wanted.as_ref() == actual;
        let since = filter.by_change.as_ref().and_then(|range| range.since);
        (!filter.top_only || run.id.is_top())
            && is(&filter.trigger, run.setup.trigger.as_ref())
            && filter.started_since.is_none_or(|time| run.started_at >= time)
            && filter.within.as_ref().is_none_or(|above| run.id.is_within(above))
            && filter.owner.as_ref().is_none_or(|owner| owner == run.setup.principal.owner())
            && is(&filter.conversation, run.conversation.as_ref().map(|(id, _)| id))
            && filter.before_turn.is_none_or(|before| run.conversation.as_ref().is_some_and(|(_, turn)| *turn < before))
            && is(&filter.key, run.key.as_ref())
            && (filter.workers.is_empty() || filter.workers.contains(&run.worker))
            && is(&filter.channel, run.channel.as_ref())
            && (filter.statuses.is_empty() || filter.statuses.contains(&self.status(run)))
            && (run.status != Status::Waiting || filter.needs_person.is_none_or(|wanted| wanted == run.needs_person))
            && filter.wakes_by.is_none_or(|time| run.wake_at.is_some_and(|wake_at| wake_at <= time))
            && since.is_none_or(|since| run.changed_at >= since)
    }

    fn reported(&self, run: &RunRecord) -> RunRecord {
        RunRecord { status: self.status(run), ..run.clone() }
    }
}

#[async_trait]
impl JournalStore for MemoryStore {
    async fn start_run(&self, run: RunRecord, first: Record) -> StoreResult<Option<Started>> {
        let mut state = self.state();
        let taken = state.runs.contains_key(&run.id)
            || key_of(&run).is_some_and(|key| state.keys.contains(&key))
            || turn_of(&run).is_some_and(|turn| state.turns.contains_key(&turn));
        if taken || run.id.parent().is_some_and(|parent| !state.is_unfinished(&parent)) {
            return Ok(None);
        }
        let claim = if run.id.is_top() { self.held.take(&run.id, |_| ()) } else { None };
        state.keys.extend(key_of(&run));
        state.turns.extend(turn_of(&run).map(|turn| (turn, run.id.clone())));
        state.unfinished.insert(run.id.clone());
        state.runs.insert(run.id.clone(), (run, Vec::new()));
        Ok(state.append(first).map(|record| Started { position: record.position, claim }))
    }

    async fn append_step(&self, record: Record, knows: Option<u32>) -> StoreResult<Option<u64>> {
        let mut state = self.state();
        let length = state.runs.get(&record.run).map_or(0, |(_, steps)| steps.len());
        if knows.is_some_and(|known| known as usize != length) {
            return Ok(None);
        }
        Ok(state.append(record).map(|record| record.position))
    }

    async fn cancel_under(&self, run: &RunId) -> StoreResult<Vec<Record>> {
        let mut state = self.state();
        let under = state.within(run).filter(|(under, _)| under.id != *run);
        let endings: Vec<_> =
            under.map(|(run, _)| Record::new(&run.id, run.worked_ms, Step::Ended(Ending::Cancelled))).collect();
        Ok(endings.into_iter().rev().filter_map(|ending| state.append(ending).cloned()).collect())
    }

    async fn run(&self, id: &RunId) -> StoreResult<Option<RunRecord>> {
        Ok(self.state().runs.get(id).map(|(run, _)| self.reported(run)))
    }

    async fn runs(&self, filter: &RunFilter) -> StoreResult<Vec<RunRecord>> {
        let state = self.state();
        let limit = filter.limit.unwrap_or(usize::MAX);
        let start_of = |id: &RunId| state.runs.get(id).and_then(|(_, steps)| Some(steps.first()?.position));
        let is_earlier = |id| filter.started_before.as_ref().is_none_or(|later| start_of(id) < start_of(later));
        let candidates = state.candidates(filter).filter(|(run, _)| self.is_kept(run, filter) && is_earlier(&run.id));
        if filter.conversation.is_some() && filter.owner.is_some() && filter.by_change.is_none() {
            return Ok(candidates.take(limit).map(|(run, _)| self.reported(run)).collect());
        }
        let mut runs: Vec<_> =
            candidates.filter(|(run, _)| !filter.in_conversation || run.conversation.is_some()).collect();
        match &filter.by_change {
            Some(range) => {
                let place = |run: &RunRecord| (run.changed_at, run.id.clone());
                runs.retain(|(run, _)| range.before.as_ref().is_none_or(|before| place(run) < *before));
                runs.sort_by_key(|(run, _)| Reverse(place(run)));
            }
            None if filter.earliest_first => runs.sort_by_key(|(_, steps)| steps.first().map(|step| step.position)),
            None => runs.sort_by_key(|(_, steps)| Reverse(steps.first().map(|step| step.position))),
        }
        Ok(runs.into_iter().take(limit).map(|(run, _)| self.reported(run)).collect())
    }

    async fn count_runs(&self, filter: &RunFilter) -> StoreResult<u64> {
        Ok(self.state().candidates(filter).filter(|(run, _)| self.is_kept(run, filter)).count() as u64)
    }

    async fn steps(&self, run: &RunId) -> StoreResult<Vec<Record>> {
        Ok(self.state().runs.get(run).map(|(_, steps)| steps.clone()).unwrap_or_default())
    }

    async fn steps_within(&self, run: &RunId, after: u64) -> StoreResult<Vec<Record>> {
        let state = self.state();
        let mut steps: Vec<_> =
            state.within(run).flat_map(|(_, steps)| steps).filter(|step| step.position > after).cloned().collect();
        steps.sort_by_key(|step| step.position);
        Ok(steps)
    }

    async fn steps_since(&self, bookmark: &mut Bookmark, limit: usize) -> StoreResult<Vec<Record>> {
        let state = self.state();
        let after = bookmark.position;
        let runs = state.runs.values().filter(|_| state.position > after);
        let mut steps: Vec<_> =
            runs.flat_map(|(_, steps)| steps.iter().rev().take_while(|step| step.position > after)).collect();
        steps.sort_by_key(|step| step.position);
        steps.truncate(limit);
        bookmark.position = steps.last().map_or(after, |step| step.position);
        Ok(steps.into_iter().cloned().collect())
    }

    async fn scan(&self, scan: Scan, time: Timestamp, visit: Visit<'_>) -> StoreResult<()> {
        use workforce_core::run::{Ending, Step};
        let is_picked = |record: &&Record| match &record.step {
            Step::Asked(_) | Step::Ended(Ending::Failed { .. }) => true,
            Step::Called(call) => scan == Scan::ToolCalls && ![DISCOVER, DELEGATE].contains(&&*call.tool),
            step => scan == Scan::ModelCalls && step.model_call().is_some(),
        };
        let state = self.state();
        let all =
            state.runs.values().flat_map(|(run, steps)| steps.iter().filter(is_picked).map(move |step| (run, step)));
        let mut picked: Vec<_> = all.filter(|(run, _)| run.started_at >= time).collect();
        picked.sort_by_key(|(_, step)| step.position);
        for (run, Record { step, .. }) in picked {
            let (worker, user) = (run.worker.clone(), run.setup.principal.owner().to_owned());
            visit(Scanned { run: run.id.clone(), worker, user, started_at: run.started_at, step: step.clone() });
        }
        Ok(())
    }

    async fn spending(&self, time: Timestamp) -> StoreResult<Vec<Spending>> {
        let state = self.state();
        let runs = state.runs.values().map(|(run, _)| run).filter(|run| run.started_at >= time);
        let spending = |run: &RunRecord| Spending {
            worker: run.worker.clone(),
            user: run.setup.principal.owner().to_owned(),
            started_at: run.started_at,
            runs: 1,
            failures: (run.status == Status::Failed).into(),
            usage: run.usage,
        };
        Ok(runs.map(spending).collect())
    }

    async fn bookmark(&self) -> StoreResult<Bookmark> {
        Ok(Bookmark { position: self.state().position, ..Bookmark::default() })
    }

    async fn prune(&self, before: Timestamp) -> StoreResult<u64> {
        let mut state = self.state();
        let tops = || state.runs.values().map(|(run, _)| run).filter(|run| run.id.is_top());
        let is_old = |run: &RunRecord| run.status.is_finished() && run.updated_at < before;
        let in_use: HashSet<_> = tops().filter(|run| !is_old(run)).filter_map(|run| Some(turn_of(run)?.0)).collect();
        let doomed = tops().filter(|run| is_old(run) && turn_of(run).is_none_or(|(id, _)| !in_use.contains(&id)));
        let doomed: Vec<RunId> = doomed.flat_map(|top| state.within(&top.id)).map(|(run, _)| run.id.clone()).collect();
        doomed.iter().for_each(|id| state.remove(id));
        Ok(doomed.len() as u64)
    }
}

#[async_trait]
impl CoordinationStore for MemoryStore {
    async fn claim(&self, top_run: &RunId) -> StoreResult<Option<Claim>> {
        Ok(self.state().runs.get(top_run).and_then(|_| self.held.take(top_run, |_| ())))
    }

    async fn hand_over(&self, _: &RunId) -> StoreResult<()> {
        Err(store_error("a cluster cannot drive a run that is kept in memory"))
    }

    async fn request_cancel(&self, run: &RunId) -> StoreResult<()> {
        let mut state = self.state();
        if state.is_unfinished(run) {
            state.to_cancel.insert(run.to_owned());
        }
        Ok(())
    }

    async fn cancel_requests(&self) -> StoreResult<Vec<RunId>> {
        Ok(self.state().to_cancel.iter().cloned().collect())
    }

    async fn count(&self, counter: &str) -> StoreResult<u64> {
        let mut state = self.state();
        let count = state.counters.entry(counter.to_owned()).or_default();
        *count += 1;
        Ok(*count - 1)
    }
}

#[async_trait]
impl ItemStore for MemoryStore {
    async fn put_item(&self, kind: &str, id: &str, item: Option<Value>) -> StoreResult<()> {
        let mut state = self.state();
        let items = state.items.entry(kind.to_owned()).or_default();
        items.remove(id);
        items.extend(item.map(|item| (id.to_owned(), item)));
        Ok(())
    }

    async fn items(&self, kind: &str) -> StoreResult<Vec<(String, Value)>> {
        Ok(self.state().items.get(kind).cloned().into_iter().flatten().collect())
    }
}

#[async_trait]
impl AttachmentStore for MemoryStore {
    async fn put_attachment(&self, run: &str, digest: &str, data: Bytes) -> StoreResult<()> {
        let mut state = self.state();
        if state.runs.contains_key(run) {
            state.attachments.entry(run.into()).or_default().insert(digest.to_owned(), data);
        }
        Ok(())
    }

    async fn attachment(&self, run: &str, digest: &str) -> StoreResult<Option<Bytes>> {
        Ok(self.state().attachments.get(run).and_then(|kept| kept.get(digest)).cloned())
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn close(&self) {}
}
