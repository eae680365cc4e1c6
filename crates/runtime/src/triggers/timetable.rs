//! Firing schedules. Every node does the same, and the key of a firing's run decides which of them starts it.

use std::time::Duration;

use jiff::Timestamp;
use workforce_core::run::{Status, now};
use workforce_core::store::RunFilter;
use workforce_roster::Schedule;

use super::state::{self, Cursor, Firing, FiringOutcome, History, Pause};
use super::{Declared, Triggers};
use crate::scheduler::Recovery;
use crate::{Error, Result, Run};

const TICK: Duration = Duration::from_millis(500);
const MAX_MISSES_COUNTED: usize = 100_000;

/// The schedules that are on, with their next times.
pub struct Timetable {
    triggers: Triggers,
    /// The route that its runs count as accepted on.
    channel: Option<&'static str>,
    /// The generation of the files that `entries` are from.
    generation: Option<u64>,
    entries: Vec<Entry>,
    /// The first of their next times, so that an idle tick looks at no entry.
    earliest: Option<Timestamp>,
}

struct Entry {
    declared: Declared,
    times: Schedule,
    cursor: Cursor,
    next: Option<Timestamp>,
}

impl Triggers {
    /// A timetable, which fires when it is told the time.
    pub fn timetable(&self, channel: Option<&'static str>) -> Timetable {
        Timetable { triggers: self.clone(), channel, generation: None, entries: Vec::new(), earliest: None }
    }

    /// Fires the schedules by the clock, for as long as `recovery` goes on with runs.
    pub fn keep_time(&self, recovery: &Recovery, channel: Option<&'static str>) {
        let mut timetable = self.timetable(channel);
        recovery.beside(async move |hold| {
            loop {
                if let Err(error) = timetable.tick(now(), &hold).await {
                    tracing::warn!("the schedules wait: {error}");
                }
                tokio::time::sleep(TICK).await;
            }
        });
    }

    /// Fires the latest time of `entry` up to `now`, and records the earlier ones as missed.
    async fn catch_up(&self, entry: &mut Entry, now: Timestamp, start: &Starting<'_>) -> Result<()> {
        let store = &*self.store;
        let id = entry.declared.id();
        let stored: Cursor = state::read(store, &id).await?;
        let pause: Pause = state::read(store, &id).await?;
        let by_others = (stored.schedule == entry.cursor.schedule).then_some(stored.until);
        let until = by_others.into_iter().chain(pause.since).fold(entry.cursor.until, Timestamp::max);

        let first = entry.times.after(until).filter(|first| *first <= now && !pause.is_paused);
        if let Some(first) = first {
            let latest = entry.times.latest(now).map_or(first, |latest| latest.max(first));
            let firing = self.fire(&entry.declared, latest, start).await?;
            let mut history: History = state::read(store, &id).await?;
            if first < latest {
                let times = std::iter::successors(Some(first), |time| entry.times.after(*time));
                let count = times.take_while(|time| *time < latest).take(MAX_MISSES_COUNTED).count();
                history.add(Firing { count: Some(count), ..Firing::new(first, FiringOutcome::Missed) });
            }
            history.add(firing);
            state::write(store, &id, &history).await?;
            state::write(store, &id, &Cursor { until: latest, ..entry.cursor.clone() }).await?;
        }
        entry.cursor.until = until.max(now);
        entry.next = entry.times.after(entry.cursor.until);
        Ok(())
    }

    async fn fire(&self, declared: &Declared, at: Timestamp, start: &Starting<'_>) -> Result<Firing> {
        let occasion = at.to_string();
        let key = declared.key(&occasion);
        let statuses = vec![Status::Running, Status::Interrupted, Status::Waiting];
        let filter =
            RunFilter { workers: vec![declared.worker.clone()], top_only: true, statuses, ..Default::default() };
        let unfinished = self.store.runs(&filter).await?;
        if let Some(run) = self.run_with(key.clone()).await? {
            return Ok(Firing::started(at, &run));
        }
        if let Some(earlier) = unfinished.iter().find(|run| run.setup.trigger.as_ref() == Some(&declared.trigger.name))
        {
            return Ok(Firing { run: Some(earlier.id.to_string()), ..Firing::new(at, FiringOutcome::Skipped) });
        }

        let mut error = match self.scheduler.start(declared.task(Some(&occasion), None).channel(start.channel)).await {
            Ok(run) => {
                let firing = Firing::started(at, run.id());
                (start.hold)(run);
                return Ok(firing);
            }
            Err(error @ Error::Store(_)) => return Err(error),
            Err(error) => error.to_string(),
        };
        // A node with another version of the task may have been first.
        if let Some(run) = self.run_with(key).await? {
            return Ok(Firing::started(at, &run));
        }
        self.world.snapshot().secrets.redact(&mut error);
        tracing::error!("the trigger `{}` started no run: {error}", declared.id());
        Ok(Firing { error: Some(error), ..Firing::new(at, FiringOutcome::Failed) })
    }
}

/// What becomes of a firing's run.
struct Starting<'a> {
    channel: Option<&'static str>,
    hold: &'a (dyn Fn(Run) + Send + Sync),
}

impl Timetable {
    /// Fires what is due at `now`, and gives each run to `hold`. After an error, the next tick does what is left.
    pub async fn tick(&mut self, now: Timestamp, hold: &(dyn Fn(Run) + Send + Sync)) -> Result<()> {
        let generation = Some(self.triggers.world.generation());
        if self.generation != generation {
            self.entries = self.read_entries(now).await?;
            self.generation = generation;
        } else if self.earliest.is_none_or(|earliest| earliest > now) {
            return Ok(());
        }

        self.earliest = Some(now);
        let start = Starting { channel: self.channel, hold };
        for entry in &mut self.entries {
            if entry.next.is_some_and(|next| next <= now) {
                self.triggers.catch_up(entry, now, &start).await?;
            }
        }
        self.earliest = self.entries.iter().filter_map(|entry| entry.next).min();
        Ok(())
    }

    async fn read_entries(&self, now: Timestamp) -> Result<Vec<Entry>> {
        let store = &*self.triggers.store;
        let mut cursors = state::all::<Cursor>(store).await?;
        let mut entries = Vec::new();
        for declared in self.triggers.declared(|_| true) {
            let Some(times) = declared.trigger.times().filter(|_| declared.off.is_none()) else { continue };
            let parts = [&declared.trigger.schedule, &declared.trigger.timezone];
            let schedule = parts.into_iter().flatten().cloned().collect::<Vec<_>>().join(" ");
            let cursor = match cursors.remove(&declared.id()).filter(|cursor| cursor.schedule == schedule) {
                Some(cursor) => cursor,
                None => {
                    let cursor = Cursor { schedule, until: now };
                    state::write(store, &declared.id(), &cursor).await?;
                    cursor
                }
            };
            entries.push(Entry { next: times.after(cursor.until), declared, times, cursor });
        }
        Ok(entries)
    }
}
