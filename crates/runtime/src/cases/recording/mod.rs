//! Recording the replies of models and the results of tools, and replaying them with no key and no effect.
//!
//! A reply is found by its case, its chain of delegates and its position, and never by the prompt, whose wording is
//! ours. A fingerprint of what the author controls says when it is stale.

mod arrange;
mod fingerprint;
mod format;
mod intercept;
mod migrate;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use self::fingerprint::tree_digest;
pub(super) use self::format::Recording;
use self::format::{FILE, RecordedCase, ReplyKind};
use self::migrate::Migration;
use crate::Builder;
use crate::Error;
use crate::Workforce;

/// What became of a recording that was to be written.
pub(super) enum Saved {
    Recorded(PathBuf),
    Migrated(PathBuf),
    /// It was not, for this reason.
    Not(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Record,
    Replay,
    /// Replies come from a recording of version 1, and are recorded anew.
    Migrate,
}

/// Stands between a team and its models and tools, while one worker's cases run one after another.
pub(super) struct Recorder {
    mode: Mode,
    state: Mutex<State>,
}

struct State {
    recording: Recording,
    migration: Migration,
    /// Whether any file differs from those that were recorded.
    has_tree_changed: bool,
    has_had_effects: bool,
    case: CaseProgress,
}

/// How far the present case has come.
#[derive(Default)]
struct CaseProgress {
    request: String,
    runs: BTreeMap<String, RunProgress>,
    staleness: Option<String>,
}

#[derive(Default)]
struct RunProgress {
    worker: String,
    replies_given: BTreeMap<ReplyKind, usize>,
    /// The names in the fingerprints of its replies so far.
    shown: BTreeSet<String>,
    /// How many of the replies of version 1 it has still to be given.
    replies_to_migrate: usize,
}

impl Recorder {
    pub(super) fn recording(model: Option<String>) -> Arc<Self> {
        Self::new(Mode::Record, Recording::blank(model))
    }

    pub(super) fn replaying(recording: Recording) -> Arc<Self> {
        Self::new(if recording.needs_migration() { Mode::Migrate } else { Mode::Replay }, recording)
    }

    fn new(mode: Mode, recording: Recording) -> Arc<Self> {
        let state = State {
            recording,
            migration: Migration::default(),
            has_tree_changed: false,
            has_had_effects: false,
            case: CaseProgress::default(),
        };
        Arc::new(Self { mode, state: Mutex::new(state) })
    }

    /// `builder`, with the model that was recorded, and with its models and tools passing through here.
    pub(super) fn attach(self: &Arc<Self>, mut builder: Builder) -> Builder {
        if let Some(model) = &self.state.lock().recording.model {
            builder = builder.model(model);
        }
        builder.intercept(intercept::models(self.clone()), intercept::tools(self.clone()))
    }

    /// Gets ready for `worker` to be asked `requests`.
    pub(super) async fn prepare(&self, team: &Workforce, worker: &str, requests: &[&str]) {
        let tree = tree_digest(&team.host().world.snapshot().catalog.roster);
        if self.mode == Mode::Migrate {
            let replies: Vec<_> = self.state.lock().recording.unordered.values().cloned().collect();
            let migration = Migration::plan(team, worker, requests, &replies).await;
            self.state.lock().migration = migration;
        }
        let mut state = self.state.lock();
        if self.mode == Mode::Replay {
            state.has_tree_changed = state.recording.tree != tree;
        } else {
            state.recording.tree = tree;
        }
    }

    pub(super) fn start_case(&self, request: &str) {
        self.state.lock().case = CaseProgress { request: request.to_owned(), ..CaseProgress::default() };
    }

    /// Says why the recording is stale for the case that has just run, if it is. A run that failed may stop early.
    pub(super) fn finish_case(&self, has_failed: bool) -> Option<String> {
        let state = &mut *self.state.lock();
        let case = std::mem::take(&mut state.case);
        let recorded = state.recording.cases.get(&case.request);
        let has_replies_left = |(key, run): &(&String, &RunProgress)| {
            let replies = recorded.and_then(|case| case.runs.get(*key)).map_or(&[][..], |run| &run.replies);
            let turns = replies.iter().filter(|reply| reply.kind == ReplyKind::Turn).count();
            run.replies_to_migrate > 0 || run.replies_given.get(&ReplyKind::Turn).is_some_and(|given| *given < turns)
        };
        let stopped_early = case.runs.iter().find(has_replies_left).filter(|_| self.replays() && !has_failed);
        let stopped_early = stopped_early.map(|(_, run)| {
            format!("`{}` stops before its last recorded reply, as it does if a call now needs approval", run.worker)
        });
        let why = case.staleness.or(stopped_early)?;
        if self.mode == Mode::Migrate {
            state
                .recording
                .cases
                .insert(case.request, RecordedCase { stale: Some(why.clone()), runs: BTreeMap::new() });
        }
        Some(format!(
            "the recording is stale: {why}\n\
             run `workforce test --record` with the model again, or `--live` to pass the recording over"
        ))
    }

    /// Writes what is new beside `cases`, unless a run of `worker` has failed.
    pub(super) fn save(
        &self,
        team: &Workforce,
        worker: &str,
        cases: &Path,
        has_failed: bool,
    ) -> Result<Option<Saved>, Error> {
        if self.mode == Mode::Replay {
            return Ok(None);
        }
        if has_failed {
            return Ok(Some(Saved::Not(format!("a run of `{worker}` failed, so its recording was left as it was"))));
        }
        let state = &mut *self.state.lock();
        let recording = &mut state.recording;
        // An effect may change what is read before and after it, so then every result is kept whole.
        if !state.has_had_effects {
            let runs = recording.cases.values_mut().flat_map(|case| case.runs.values_mut());
            for result in runs.flat_map(|run| run.results.values_mut()) {
                *result = result.digested();
            }
        }
        if recording.cases.values().all(|case| case.stale.is_none()) && !state.migration.has_unused_replies() {
            recording.unordered.clear();
        }
        Ok(Some(match (recording.write(cases, team), self.mode) {
            (Ok(path), Mode::Migrate) => Saved::Migrated(path),
            (Err(error), Mode::Migrate) => Saved::Not(format!("{FILE} was replayed, but cannot be migrated: {error}")),
            (written, _) => Saved::Recorded(written?),
        }))
    }

    /// The language models whose replies it holds.
    pub(super) fn models(&self) -> Vec<String> {
        self.state.lock().recording.models()
    }

    pub(super) fn replays(&self) -> bool {
        self.mode != Mode::Record
    }
}
