//! Delegates that work while their run goes on: hearing from them, stopping them, and giving one its next turn.

use serde_json::Value;
use workforce_core::run::{Background, CallId, Ending, Reask, Record, RunId, RunRecord, Status, Step};
use workforce_core::store::RunFilter;
use workforce_core::text::{clip, one_line};
use workforce_core::wording;

use super::Driver;
use super::answer::{Answer, Progress};
use crate::Result;

impl Driver {
    fn unheard(&self) -> Vec<u32> {
        self.log().turn.background().to_vec()
    }

    fn not_yours(&self, named: &str) -> String {
        let at_work: Vec<String> = self.unheard().iter().map(|call| self.run.id.child(*call).to_string()).collect();
        wording::not_your_run(&one_line(named, 80), &at_work)
    }

    /// The number of the call that started `named`, if that is a delegate of this run.
    async fn own_delegate(&self, named: &str) -> Result<Result<(u32, RunRecord), String>> {
        let call = CallId::parse(named.trim()).filter(|call| call.run == self.run.id);
        let Some(CallId { number, .. }) = call else { return Ok(Err(self.not_yours(named))) };
        let child = self.runs().store.run(&self.run.id.child(number)).await?;
        Ok(child.map(|child| (number, child)).ok_or_else(|| self.not_yours(named)))
    }

    /// How the finished `child` ended, under its id.
    pub(super) fn report_of(&self, child: &RunRecord, left: usize) -> Answer {
        let answer = self.answer(&child.ending().unwrap_or(Ending::Cancelled));
        let headed = |text: String| wording::delegate_heard(&child.id, &child.worker, &text, left);
        Answer { text: answer.text.map(headed).map_err(headed), ..answer }
    }

    fn hear(&self, call: u32, child: &RunRecord) -> Answer {
        let left = self.unheard().iter().filter(|other| **other != call).count();
        Answer { background: Some(Background::Heard(call)), ..self.report_of(child, left) }
    }

    /// Those of the delegates that `calls` started which are over, the first to end first.
    async fn ended(&self, calls: &[u32]) -> Result<Vec<(u32, RunRecord)>> {
        let statuses = vec![Status::Completed, Status::Failed, Status::Cancelled];
        let over = self.runs().store.runs(&RunFilter { statuses, ..RunFilter::within(&self.run.id) }).await?;
        let numbered = |run: RunRecord| {
            let call = CallId::parse(&run.id).filter(|it| it.run == self.run.id && calls.contains(&it.number))?;
            Some((call.number, run))
        };
        let mut ended: Vec<_> = over.into_iter().filter_map(numbered).collect();
        ended.sort_by_key(|(call, run)| (run.updated_at, *call));
        Ok(ended)
    }

    /// A call of `waitFor`.
    pub(super) async fn wait_for(&self, arguments: &Value) -> Result<Progress> {
        let mut calls = Vec::new();
        for named in arguments["runs"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            match self.own_delegate(named).await? {
                Ok((call, _)) => calls.push(call),
                Err(refusal) => return Ok(Progress::Answered(Err(refusal).into())),
            }
        }
        // A model that names all its runs each time means those that it has yet to hear from.
        let is_wanted = |call: &u32| calls.is_empty() || calls.contains(call);
        let unheard: Vec<u32> = self.unheard().into_iter().filter(is_wanted).collect();
        let calls = if unheard.is_empty() { calls } else { unheard };
        Ok(match self.ended(&calls).await?.first() {
            Some((call, child)) => Progress::Answered(self.hear(*call, child)),
            None if calls.is_empty() => Progress::Answered(Err(wording::NONE_IN_BACKGROUND.to_owned()).into()),
            None => Progress::Listening(calls),
        })
    }

    /// A call of `cancelDelegate`. One that has ended by itself gives its answer.
    pub(super) async fn cancel_delegate(&self, arguments: &Value) -> Result<Answer> {
        let (call, child) = match self.own_delegate(arguments["run"].as_str().unwrap_or_default()).await? {
            Ok(found) => found,
            Err(refusal) => return Ok(Err(refusal).into()),
        };
        let ending = Record::new(&child.id, child.worked_ms, Step::Ended(Ending::Cancelled));
        let ending = self.runs().append(ending, None).await?;
        self.cancel_under(&child.id).await?;
        self.announce(ending.as_slice()).await?;
        self.runs().active.cancel(&child.id);

        let child = self.runs().record(&child.id).await?;
        let mut answer = self.hear(call, &child);
        if child.status == Status::Cancelled {
            answer.text = answer.text.or_else(Ok);
        }
        Ok(answer)
    }

    /// Tells a model that has answered too early how its background delegates ended.
    pub(super) async fn hear_the_rest(&self) -> Result<()> {
        let mut reports = Vec::new();
        for (_, child) in self.ended(&self.unheard()).await? {
            reports.push(clip(self.report_of(&child, 0).text.unwrap_or_else(|failure| failure)));
        }
        let note = wording::answered_too_early(&reports.join("\n\n"));
        self.record(Step::Reasked { reason: Reask::Background, note }).await
    }

    /// The run that the `arguments` of `delegate` continue. They are given its worker, if they name none.
    pub(super) async fn continued(&self, arguments: &mut Value) -> Result<Result<Option<RunId>, String>> {
        let named = arguments["continue"].as_str().map(str::trim).filter(|named| !named.is_empty());
        let Some(id) = named.map(RunId::from) else { return Ok(Ok(None)) };
        let earlier = if self.has_delegated(&id).await? { self.runs().store.run(&id).await? } else { None };
        let Some(earlier) = earlier else { return Ok(Err(self.not_yours(&id))) };

        let world = self.world().current().await?;
        let worker = world.inventory.id_since(&earlier.worker, earlier.setup.seq);
        let names_another = arguments["worker"].as_str().is_some_and(|named| !named.is_empty() && named != worker);
        if names_another || !earlier.status.is_finished() {
            return Ok(Err(wording::cannot_continue(&id, worker)));
        }
        arguments["worker"] = worker.into();
        Ok(Ok(Some(id)))
    }

    /// Whether `run` was started by this run, or by an earlier turn of it.
    async fn has_delegated(&self, run: &RunId) -> Result<bool> {
        let Some(parent) = run.parent() else { return Ok(false) };
        if parent == self.run.id || self.runs().continued(&self.run).await?.contains(&parent) {
            return Ok(true);
        }
        let place = |run: &RunRecord| Some((run.setup.principal.user.clone(), run.conversation.clone()?.0));
        let parent = self.runs().store.run(&parent).await?;
        Ok(parent.as_ref().and_then(place).is_some_and(|theirs| Some(theirs) == place(&self.run)))
    }
}
