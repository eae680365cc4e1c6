//! Delegation: a child run whose id follows from the call, so that a resume finds it again.

use std::sync::Arc;

use serde_json::Value;
use workforce_core::{
    Ending, Failure, OpenCall, Profile, Reach, Record, RunRecord, RunSetup, Situation, Step, child_run_id, wording,
};
use workforce_roster::Routing;

use super::tool_step::{Answer, told};
use super::{Driver, Stop};
use crate::api::outcome::as_text;
use crate::{Error, Result};

impl Driver {
    /// What this run is told of a child's `ending`.
    fn answer(&self, ending: &Ending) -> Answer {
        match ending {
            Ending::Completed { output, truncated } => {
                let text = as_text(output);
                // A coordinator that passes the answer on by rule marks its own run as cut, and adds no words.
                let is_marked = *truncated && self.profile.thinks();
                let text = if is_marked { wording::delegate_cut_short(&text) } else { text.into_owned() };
                Answer { truncated: *truncated, ..Ok(text).into() }
            }
            Ending::Failed { error, failure } => Answer::failed(*failure, wording::delegate_failed(*failure, error)),
            Ending::Cancelled => Err(wording::DELEGATE_CANCELLED.to_owned()).into(),
        }
    }

    /// The run that `open` started before this driver took over.
    pub(super) fn earlier_child(&self, open: &OpenCall) -> Option<&RunRecord> {
        let id = child_run_id(&self.run.id, open.call);
        self.tree.earlier.iter().find(|run| run.id == id)
    }

    pub(super) fn has_child(&self, open: &OpenCall) -> bool {
        self.earlier_child(open).is_some()
    }

    /// The answer to a call that is refused now. A child that it had started gives its own, or is cancelled.
    pub(super) async fn abandon_child(&self, open: &OpenCall, refusal: Answer) -> Result<Answer> {
        let Some(child) = self.earlier_child(open) else { return Ok(refusal) };
        if let Some(ending) = child.ending() {
            return Ok(self.answer(&ending));
        }
        self.tree.cancel_under(&child.id).await?;
        let ending = Record::new(&child.id, child.worked_ms, Step::Ended(Ending::Cancelled));
        self.engine().ledger.append(ending, None).await?;
        Ok(refusal)
    }

    /// The child's answer, or `None` while it waits for a person, or is the cluster's to drive.
    pub(super) async fn delegate(&self, reach: &Reach, open: &OpenCall, arguments: &Value) -> Result<Option<Answer>> {
        let (profile, task) = match reach.call_delegate(arguments) {
            Ok(target) => target,
            Err(refusal) => return self.abandon_child(open, Err(refusal).into()).await.map(Some),
        };
        let child = match self.earlier_child(open) {
            Some(earlier) => {
                if let Some(ending) = earlier.ending() {
                    return Ok(Some(self.answer(&ending)));
                }
                if self.tree.is_stepwise {
                    return Ok(None);
                }
                let child = Driver::restore(self.tree.clone(), earlier.clone(), profile.clone(), &self.meter).await?;
                if child.log().turn.next() != workforce_core::Next::WaitForApproval {
                    child.record(Step::Resumed).await?;
                }
                child
            }
            None => match self.start_child(reach, open, profile, task).await {
                // A limit is a refusal, and no failure of the delegate.
                Err(Error::Conflict(why)) => return Ok(Some(Err(wording::not_delegated(&why)).into())),
                started => match told(started)? {
                    Ok(None) => return Err(self.overtaken()),
                    Ok(Some(_)) if self.tree.is_stepwise => return Ok(None),
                    Ok(Some(child)) => child,
                    Err(error) => return Ok(Some(self.answer(&Ending::Failed { error, failure: Failure::Model }))),
                },
            },
        };
        Ok(match child.drive().await? {
            Stop::Ended(ending) => Some(self.answer(&ending)),
            Stop::Parked => None,
        })
    }

    /// Gives `None` if another driver has started it, or has ended this run.
    async fn start_child(
        &self,
        reach: &Reach,
        open: &OpenCall,
        profile: &Arc<Profile>,
        task: &str,
    ) -> Result<Option<Driver>> {
        let (own, catalog) = (&self.run.setup, &reach.world().catalog);
        let chain: Vec<String> = own.chain.iter().chain([&self.run.worker]).cloned().collect();
        let models = &self.engine().app.models;
        // Such a coordinator's answer is its delegate's, and only the delegate has a model that can correct it.
        let passes_it_on = matches!(self.profile.routing, Some(Routing::BestFit | Routing::RoundRobin));
        let setup = RunSetup {
            task: task.to_owned(),
            chain: chain.clone(),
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
            approve: reach.approve_for_delegates(),
            ..RunSetup::default()
        };
        let run = RunRecord::new(child_run_id(&self.run.id, open.call), profile.id(), profile.digest(), setup);
        let child = Driver::new(self.tree.clone(), run, profile.clone(), &self.meter)?;
        if self.tree.is_stepwise {
            self.meter.has_taken(self.count("runs").await?, 0);
        }
        self.meter.take_run(&catalog.grants.bounds).map_err(Error::Conflict)?;
        let at_delegation_limit = !self.meter.may_delegate(chain.len(), &catalog.grants.bounds);
        let situation = Situation { chain, at_delegation_limit, ..Situation::default() };
        let message = Reach::new(reach.world().clone(), profile, situation).user_message(task, false).await;
        Ok(child.begin(message).await?.map(|_| child))
    }
}
