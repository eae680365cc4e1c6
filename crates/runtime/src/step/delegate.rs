//! Delegation: a child run whose id follows from the call, so that a resume finds it again.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tracing::Span;
use workforce_core::catalog::Profile;
use workforce_core::failure::Failure;
use workforce_core::model::Usage;
use workforce_core::reach::{Reach, RunContext};
use workforce_core::run::{Background, CallState, Ending, OpenCall, Record, RunId, RunRecord, RunSetup, Status, Step};
use workforce_core::wording;
use workforce_roster::Routing;

use super::Driver;
use super::answer::{Answer, Progress, for_model};
use super::tool_call::Call;
use crate::Result;
use crate::outcome::as_text;

impl Driver {
    /// What this run is told of a child's `ending`.
    pub(super) fn answer(&self, ending: &Ending) -> Answer {
        match ending {
            Ending::Completed { output, truncated } => {
                let text = as_text(output);
                // A coordinator that passes the answer on by rule marks its own run as cut, and adds no words.
                let is_marked = *truncated && self.thinks();
                let text = if is_marked { wording::delegate_cut_short(&text) } else { text.into_owned() };
                Answer { truncated: *truncated, ..Ok(text).into() }
            }
            Ending::Failed { error, failure } => Answer::failed(*failure, wording::delegate_failed(*failure, error)),
            Ending::Cancelled => Err(wording::DELEGATE_CANCELLED.to_owned()).into(),
        }
    }

    /// The run that `open` has started, as it stands now.
    pub(super) async fn child_of(&self, open: &OpenCall) -> Result<Option<RunRecord>> {
        if open.state == CallState::Pending && open.decided.is_none() {
            return Ok(None);
        }
        Ok(self.runs().store.run(&self.run.id.child(open.call)).await?)
    }

    /// Whether the call waits, by itself or through its `child`.
    pub(super) async fn is_blocked(&self, open: &OpenCall, child: Option<&RunRecord>) -> Result<bool> {
        let under = match child.filter(|child| child.status == Status::Waiting) {
            Some(child) => self.runs().parked_turns_within(&child.id).await?,
            None if open.state == CallState::Listening => self.runs().parked_turns_within(&self.run.id).await?,
            None => HashMap::new(),
        };
        Ok(self.log().turn.call_blocked(&self.run.id, open, &under).is_some())
    }

    /// The span under which the delegate of this call is to be driven.
    pub(crate) fn span_of_delegation(&self, call: u32) -> Span {
        self.delegations.lock().get(&call).map_or_else(Span::current, |watch| watch.span())
    }

    /// Ends the span of a delegation whose delegate waits, or is driven elsewhere.
    pub(crate) fn leave_delegation(&self, call: u32) {
        if let Some(watch) = self.delegations.lock().remove(&call) {
            watch.waits();
        }
    }

    /// The answer to a call that is not made. A child that it had started gives its own, or is cancelled.
    pub(super) async fn abandon_child(&self, call: &Call, refusal: Answer) -> Result<Answer> {
        let Some(child) = &call.child else { return Ok(refusal) };
        if let Some(ending) = child.ending() {
            return Ok(self.answer(&ending));
        }
        self.cancel_under(&child.id).await?;
        self.runs().append(Record::new(&child.id, child.worked_ms, Step::Ended(Ending::Cancelled)), None).await?;
        Ok(refusal)
    }

    /// Takes a call of `delegate` as far as it can go.
    pub(super) async fn delegate(&self, call: &Call, mut arguments: Value) -> Result<Progress> {
        let target = self.continued(&mut arguments).await?;
        let target = target.and_then(|continues| Ok((call.reach.call_delegate(&arguments)?, continues)));
        let ((profile, task), continues) = match target {
            Ok(target) => target,
            Err(refusal) => return self.abandon_child(call, Err(refusal).into()).await.map(Progress::Answered),
        };
        if call.child.is_none()
            && let Some(refusal) = self.start_child(call, profile, task, continues, &arguments).await?
        {
            return Ok(Progress::Answered(refusal));
        }
        if self.profile.has_background() && arguments["background"] == true {
            let run = json!({"run": self.run.id.child(call.open.call)}).to_string();
            return Ok(Progress::Answered(Answer { background: Some(Background::Started), ..Ok(run).into() }));
        }
        Ok(match call.child.as_ref().and_then(|child| Some((child, child.ending()?))) {
            // Its model needs the run's id to continue it.
            Some((child, _)) if self.profile.has_background() => Progress::Answered(self.report_of(child, 0)),
            Some((_, ending)) => Progress::Answered(self.answer(&ending)),
            None => Progress::Delegated,
        })
    }

    /// Stores the call's child, or says why there is none.
    async fn start_child(
        &self,
        call: &Call,
        profile: &Arc<Profile>,
        task: &str,
        continues: Option<RunId>,
        arguments: &Value,
    ) -> Result<Option<Answer>> {
        let attachments = match self.attachments_named(&arguments["attachments"]) {
            Ok(attachments) => attachments,
            Err(refusal) => return Ok(Some(Err(refusal).into())),
        };
        let mut child = match for_model(self.new_child(call, profile, task))? {
            Ok(child) => child,
            Err(error) => return Ok(Some(self.answer(&Ending::Failed { error, failure: Failure::Model }))),
        };
        child.run.setup.continues = continues;
        let world = call.reach.world();
        let limits = &world.catalog.grants.limits;
        let taken = {
            let _turn = self.services.counting.lock(self.run.id.top()).await;
            self.meter.has_taken(self.count("runs").await?, 0);
            self.meter.take_run(limits)
        };
        if let Err(limit) = taken {
            // A limit is a refusal, and no failure of the delegate.
            return Ok(Some(Err(wording::not_delegated(&limit.to_string())).into()));
        }
        let chain = child.run.setup.chain.clone();
        let at_delegation_limit = !self.meter.may_delegate(chain.len(), limits);
        let context = RunContext { chain, at_delegation_limit, ..self.world().context_of(&self.run.setup.principal) };
        let reach = Reach::new(world.clone(), profile, context);
        let mut message = reach.user_message(task, false).await;
        child.run.setup.attachments.clone_from(&attachments);
        message.attach(attachments);
        child.pin_instructions(&reach).await?;
        // The store refuses it if another driver has started it, or has ended this run.
        child.begin(message).await?.map(|_| None).ok_or_else(|| self.overtaken())
    }

    fn new_child(&self, call: &Call, profile: &Arc<Profile>, task: &str) -> Result<Driver> {
        let own = &self.run.setup;
        let catalog = &call.reach.world().catalog;
        let inventory = &call.reach.world().inventory;
        let chain = own.chain.iter().chain([&self.run.worker]).map(|id| inventory.id_since(id, own.seq).to_owned());
        let models = &self.world().app.models;
        // Such a coordinator's answer is its delegate's, and only the delegate has a model that can correct it.
        let passes_it_on = match self.profile.routing {
            Some(Routing::Sequence) => call.open.call as usize == call.reach.sequence().len(),
            routing => matches!(routing, Some(Routing::BestFit | Routing::RoundRobin)),
        };
        let setup = RunSetup {
            task: task.to_owned(),
            chain: chain.collect(),
            models: models.choose(profile, &catalog.roster.config, &own.forced_model, &own.models, &own.default_model),
            forced_model: own.forced_model.clone(),
            default_model: own.default_model.clone(),
            output: self.output.as_ref().filter(|_| passes_it_on).map(|schema| schema.json().clone()),
            alias_settings: models.alias_settings_of(
                profile,
                &catalog.roster.config,
                &own.forced_model,
                &own.alias_settings,
            ),
            principal: own.principal.clone(),
            approve: call.reach.approve_for_delegates(),
            approve_when: call.reach.approval_rules(),
            ..RunSetup::default()
        };
        let run = RunRecord::new(self.run.id.child(call.open.call), profile.id(), profile.digest(), setup);
        let meter = self.meter.run(profile, &catalog.grants.limits, Usage::default());
        Driver::new(self.services.clone(), self.listener.clone(), run, profile.clone(), meter)
    }
}
