//! The models and tools of a team under test, as they record or replay.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use workforce_core::caller::Caller;
use workforce_core::model::{Message, Model, ModelError, OnProgress, Reply, Request};
use workforce_core::reach::Reach;
use workforce_core::tool::BoxError;
use workforce_core::tool::Tool;
use workforce_core::tool::ToolContext;
use workforce_core::tool::ToolSpec;
use workforce_core::tool::{Review, Wait};
use workforce_models::{OFFLINE, Offline};

use super::fingerprint::{Item, items_in};
use super::format::{FILE, RecordedReply, RecordedResult, RecordedRun, ReplyKind};
use super::{Mode, Recorder, RunProgress, State};
use crate::world::{Intercept, InterceptTools};

const STALE: &str = "the recording is stale";

pub(super) fn models(recorder: Arc<Recorder>) -> Box<Intercept> {
    Box::new(move |name, make| {
        let real = (recorder.mode == Mode::Record).then(make).transpose()?;
        Ok(Arc::new(RecordedModel { name: name.to_owned(), real, recorder: recorder.clone() }))
    })
}

pub(super) fn tools(recorder: Arc<Recorder>) -> Box<InterceptTools> {
    Box::new(move |real| Arc::new(RecordedTool { real, recorder: recorder.clone() }))
}

/// Names a run within its case: `desk > parcels (call 1)`. A run's id is its parent's, a dot, and the call's number.
fn run_key(run: &str, caller: &Caller) -> String {
    let mut workers = caller.chain.iter().chain([&caller.worker]);
    let mut key = workers.next().cloned().unwrap_or_default();
    for (worker, call) in workers.zip(run.split('.').skip(1)) {
        key += &format!(" > {worker} (call {call})");
    }
    key
}

/// How many of the calls at the end of `messages` have failed.
fn failed_calls(messages: &[Message]) -> usize {
    let since_reply = messages.iter().rev().take_while(|message| !matches!(message, Message::Assistant(_)));
    since_reply.filter(|message| matches!(message, Message::Tool(result) if result.is_error)).count()
}

impl State {
    fn progress(&mut self, run: &str, worker: &str) -> &mut RunProgress {
        let started = || RunProgress { worker: worker.to_owned(), ..RunProgress::default() };
        self.case.runs.entry(run.to_owned()).or_insert_with(started)
    }

    fn recorded_run(&self, run: &str) -> Option<&RecordedRun> {
        self.recording.cases.get(&self.case.request)?.runs.get(run)
    }

    fn run_to_record(&mut self, run: &str) -> &mut RecordedRun {
        self.recording.cases.entry(self.case.request.clone()).or_default().runs.entry(run.to_owned()).or_default()
    }

    /// Why the case has nothing recorded at all, if so.
    fn why_case_is_missing(&self, mode: Mode) -> Option<String> {
        match self.recording.cases.get(&self.case.request) {
            Some(case) => case.stale.clone(),
            None if mode == Mode::Replay => Some(format!("{FILE} has no case with this request")),
            None => None,
        }
    }

    /// What differs between `request` and the one that `recorded` answered.
    fn change(&self, recorded: &RecordedReply, asked: &Asked<'_>) -> Option<String> {
        let worker = &asked.request.caller.worker;
        if let Some(reach) = asked.request.extensions.get::<Reach>() {
            for (item, digest) in recorded.shown.iter().filter_map(|(name, it)| Some((Item::parse(name)?, it))) {
                match item.digest(reach) {
                    None => return Some(item.describe("is gone", worker)),
                    Some(today) if today != *digest => return Some(item.describe("has changed", worker)),
                    Some(_) => {}
                }
            }
        }
        // With the files unchanged, only our ranking or our defaults can have brought something new into view.
        let known = &self.case.runs.get(&asked.run)?.shown;
        let is_new = |item: &&Item| {
            let name = item.to_string();
            let is_authors_doing = self.has_tree_changed || item.is_outside_the_tree();
            is_authors_doing && !known.contains(&name) && !recorded.shown.contains_key(&name)
        };
        if let Some(item) = asked.items.iter().find(is_new) {
            return Some(item.describe("is new", worker));
        }
        (failed_calls(&asked.request.messages) > recorded.failed_calls)
            .then(|| format!("a call of `{worker}` fails, which did not when it was recorded"))
    }
}

/// One request, and where it stands in its case.
struct Asked<'a> {
    request: &'a Request,
    run: String,
    kind: ReplyKind,
    position: usize,
    items: BTreeSet<Item>,
}

struct RecordedModel {
    name: String,
    real: Option<Arc<dyn Model>>,
    recorder: Arc<Recorder>,
}

impl RecordedModel {
    async fn locate<'a>(&self, request: &'a Request) -> Asked<'a> {
        let run = run_key(&request.run, &request.caller);
        let kind = ReplyKind::from(&request.purpose);
        let items = match request.extensions.get::<Reach>() {
            Some(reach) if kind != ReplyKind::Summary => items_in(request, reach).await,
            _ => BTreeSet::new(),
        };
        let mut state = self.recorder.state.lock();
        let position = state.progress(&run, &request.caller.worker).replies_given.get(&kind).copied().unwrap_or(0);
        Asked { request, run, kind, position, items }
    }

    /// The reply that was recorded for `asked`, if any, or else why it no longer holds.
    fn find(&self, asked: &Asked<'_>) -> Result<Option<RecordedReply>, String> {
        let state = self.recorder.state.lock();
        if let Some(why) = state.why_case_is_missing(self.recorder.mode) {
            return Err(why);
        }
        let replies = state.recorded_run(&asked.run).into_iter().flat_map(|run| &run.replies);
        let recorded = replies.filter(|reply| reply.kind == asked.kind).nth(asked.position);
        match recorded {
            _ if self.recorder.mode != Mode::Replay => Ok(recorded.cloned()),
            Some(recorded) => state.change(recorded, asked).map_or_else(|| Ok(Some(recorded.clone())), Err),
            None => Err(format!("`{}` is asked for a reply that {FILE} lacks", asked.request.caller.worker)),
        }
    }

    /// The reply of version 1 for `asked`, and its model. There is none for a worker that ran on `offline`.
    fn migrated(&self, asked: &Asked<'_>) -> Result<Option<(String, Reply)>, String> {
        let state = &mut *self.recorder.state.lock();
        let Some((old, left)) = state.migration.reply(asked.request, asked.position)? else { return Ok(None) };
        state.progress(&asked.run, &asked.request.caller.worker).replies_to_migrate = left;
        let mut reply = Reply::default();
        reply.message = old.message;
        reply.usage = old.usage;
        Ok(Some((old.model, reply)))
    }

    fn record(&self, asked: &Asked<'_>, model: &str, reply: &Reply) -> RecordedReply {
        let mut state = self.recorder.state.lock();
        let known = &state.progress(&asked.run, &asked.request.caller.worker).shown;
        let mut recorded = RecordedReply::new(model, reply);
        recorded.kind = asked.kind;
        recorded.failed_calls = failed_calls(&asked.request.messages);
        let digest = |item: &Item| asked.request.extensions.get::<Reach>().and_then(|reach: &Reach| item.digest(reach));
        let new_items = asked.items.iter().filter(|item| !known.contains(&item.to_string()));
        recorded.shown = new_items.filter_map(|item| Some((item.to_string(), digest(item)?))).collect();
        state.run_to_record(&asked.run).replies.push(recorded.clone());
        recorded
    }

    fn stale(&self, why: String) -> ModelError {
        self.recorder.state.lock().case.staleness.get_or_insert(why);
        ModelError::Failed(STALE.to_owned())
    }
}

#[async_trait]
impl Model for RecordedModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Result<Reply, ModelError> {
        let asked = self.locate(request).await;
        // A request that two cases share gets the same replies both times, as it will in a replay.
        let (recorded, reply) = if let Some(recorded) = self.find(&asked).map_err(|why| self.stale(why))? {
            let reply = recorded.reply();
            (recorded, reply)
        } else {
            let (model, reply) = match &self.real {
                Some(real) => (self.name.clone(), real.reply(request, progress).await?),
                None => match self.migrated(&asked).map_err(|why| self.stale(why))? {
                    Some(migrated) => migrated,
                    None => (OFFLINE.to_owned(), Offline.reply(request, progress).await?),
                },
            };
            (self.record(&asked, &model, &reply), reply)
        };
        let mut state = self.recorder.state.lock();
        let run = state.progress(&asked.run, &request.caller.worker);
        run.replies_given.insert(asked.kind, asked.position + 1);
        run.shown.extend(recorded.shown.into_keys());
        Ok(reply)
    }
}

struct RecordedTool {
    real: Arc<dyn Tool>,
    recorder: Arc<Recorder>,
}

impl RecordedTool {
    fn stale(&self, why: String) -> BoxError {
        self.recorder.state.lock().case.staleness.get_or_insert(why);
        STALE.into()
    }
}

#[async_trait]
impl Tool for RecordedTool {
    fn spec(&self) -> ToolSpec {
        self.real.spec()
    }

    async fn review(&self, arguments: &Value) -> Review {
        let mut review = self.real.review(arguments).await;
        let name = self.real.spec().name;
        let always_waiting = &mut self.recorder.state.lock().recording.always_waiting;
        let always_waits = matches!(review.wait, Wait::Always);
        // Whether a command waits for want of a sandbox is the recording machine's matter, since a replay runs none.
        if !self.recorder.replays() {
            always_waiting.extend(always_waits.then_some(name));
        } else if always_waiting.contains(&name) {
            review.wait = Wait::Always;
        } else if always_waits {
            review.wait = Wait::UnlessUnattended;
        }
        review
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let spec = self.real.spec();
        let name = &spec.name;
        let worker = &context.caller.worker;
        let run = run_key(&context.run, &context.caller);
        let number = context.call_id.rsplit('.').next().unwrap_or_default();
        let recorded = self.recorder.state.lock().recorded_run(&run).and_then(|run| run.results.get(number)).cloned();
        if let Some(outcome) = recorded.clone().and_then(RecordedResult::outcome) {
            return outcome;
        }
        if self.recorder.replays() && spec.has_effects() {
            return Err(self.stale(format!(
                "it lacks what `{name}` returned to `{worker}`, and a replay does not repeat a call with effects"
            )));
        }

        let outcome = self.real.call(arguments, context).await;
        let result = RecordedResult::new(&outcome);
        if self.recorder.mode != Mode::Replay {
            let mut state = self.recorder.state.lock();
            state.has_had_effects |= spec.has_effects();
            state.run_to_record(&run).results.insert(number.to_owned(), result);
        } else if recorded != Some(result.digested()) {
            return Err(self.stale(format!("`{name}` returns something else to `{worker}` than was recorded")));
        }
        outcome
    }
}
