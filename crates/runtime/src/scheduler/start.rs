//! Starting a top run.

use std::collections::BTreeMap;
use std::sync::Arc;

use workforce_core::caller::Principal;
use workforce_core::model::{MAX_ATTACHMENTS, UserMessage};
use workforce_core::model::{Message, Usage};
use workforce_core::run::{Meter, RunId, RunRecord, RunSetup, Status, Step};
use workforce_core::schema::is_shallow;
use workforce_core::store::Bytes;
use workforce_core::store::RunFilter;

use super::{APP_CHANNEL, CLUSTER_CHANNEL, Run, Scheduler, Task};
use crate::events::Listener;
use crate::runs::{Decision, Follower, Verdict};
use crate::step::Driver;
use crate::users::check_id;
use crate::{Error, Result};

/// The most bytes of a task or of an answer. No model's context holds more.
pub const MAX_TASK_BYTES: usize = 8 * 1024 * 1024;

/// What the key of each firing starts with. A caller that could use such a key could keep a trigger from firing.
pub(crate) const TRIGGER_KEY: &str = "trigger:";
const MAX_CONTEXT_BYTES: usize = 64 * 1024;

pub(super) fn check_size(what: &str, text: &str) -> Result<()> {
    if text.len() > MAX_TASK_BYTES {
        return Err(Error::Invalid(format!("{what} is limited to 8 MiB; put long texts in a file or a resource")));
    }
    Ok(())
}

fn check_principal(principal: &Principal) -> Result<()> {
    principal.user.as_ref().map_or(Ok(()), |user| check_id("user", user))?;
    if !is_shallow(&principal.context) || principal.context.to_string().len() > MAX_CONTEXT_BYTES {
        return Err(Error::Invalid("a context is limited to 64 KiB, and to 100 levels".to_owned()));
    }
    Ok(())
}

/// Puts the attachments of `task` in its run's first `message`, and gives the bytes that have yet to be stored.
fn adopt_attachments(driver: &mut Driver, task: &mut Task, message: &mut UserMessage) -> Vec<(String, Bytes)> {
    let mut files = driver.adopt(&mut task.attachments);
    for earlier in &mut message.earlier {
        files.extend(driver.adopt(earlier.attachments_mut()));
    }
    driver.run.setup.attachments.clone_from(&task.attachments);
    message.attach(task.attachments.clone());
    files
}

impl Scheduler {
    pub(crate) async fn start(self: &Arc<Self>, mut task: Task) -> Result<Run> {
        check_size("a task", &task.text)?;
        if let Some(conversation) = &task.conversation {
            check_id("conversation", conversation)?;
        }
        if let Some(key) = &task.key {
            check_id("idempotency key", key)?;
            if key.starts_with(TRIGGER_KEY) && task.trigger.is_none() {
                return Err(Error::Invalid(format!(
                    "an idempotency key that starts with `{TRIGGER_KEY}` is a trigger's"
                )));
            }
        }
        check_principal(&task.principal)?;
        if task.attachments.len() > MAX_ATTACHMENTS {
            return Err(Error::Invalid(format!("a task is limited to {MAX_ATTACHMENTS} attachments")));
        }
        let secrets = self.services.world.snapshot().secrets.clone();
        secrets.redact_json(&mut task.principal.context);
        for message in &mut task.earlier {
            match message {
                Message::User(user) => secrets.redact(&mut user.text),
                Message::Assistant(reply) => secrets.redact(&mut reply.text),
                _ => {}
            }
        }
        let is_redacted = secrets.are_in(&task.text);
        secrets.redact(&mut task.text);
        if let Some(first) = self.repeated(&task).await? {
            return Ok(first);
        }
        let last_turn = match &task.conversation {
            Some(conversation) => self.last_turn(conversation, &task).await?,
            None => None,
        };
        if let Some(last) = &last_turn
            && let Some(answer) = self.as_answer(&task, last).await?
        {
            if !task.attachments.is_empty() {
                let why = "this message answers a question, so it cannot have attachments; send those in the next";
                return Err(Error::Invalid(why.to_owned()));
            }
            return self.decide(answer).await;
        }

        let reach = self.services.world.reach_for(&task.worker, &task.principal).await?;
        let profile = reach.profile();
        let mut message = reach.user_message(&task.text, task.from_person).await;
        message.is_redacted = is_redacted;
        message.earlier = std::mem::take(&mut task.earlier);
        // A skill may be invoked with no input, but it is no way around a worker's schema.
        let may_be_empty = message.skill.is_some() || !task.attachments.is_empty();
        if task.tool.is_none() && (profile.input.is_some() || !may_be_empty) {
            let input = if message.skill.is_some() { message.skill_input() } else { &task.text };
            profile.check_task(input).map_err(Error::Invalid)?;
        }

        let catalog = &reach.world().catalog;
        let config = &catalog.roster.config;
        let models = &self.services.world.app.models;
        let default_model = models.default_names(config);
        let setup = RunSetup {
            task: task.text.clone(),
            models: models.choose(profile, config, &models.forced, &default_model, &default_model),
            forced_model: models.forced.clone(),
            default_model,
            output: task.output.clone(),
            tool: task.tool.clone(),
            trigger: task.trigger.clone(),
            settings: task.settings,
            principal: task.principal.clone(),
            alias_settings: models.alias_settings_of(profile, config, &models.forced, &BTreeMap::new()),
            ..RunSetup::default()
        };
        let mut run = RunRecord::new(RunId::random(), profile.id(), profile.digest(), setup);
        run.key.clone_from(&task.key);
        run.channel = task.channel.clone().or_else(|| self.default_channel());
        let limits = &catalog.grants.limits;
        let meter = Meter::tree(limits, Usage::default(), 0).run(profile, limits, Usage::default());
        let (listener, events) = Listener::channel();
        let follower = self.cluster().map(|_| Follower::of_tree(self.runs(), &run.id));
        let mut driver = Driver::new(self.services.clone(), listener.clone(), run, profile.clone(), meter)?;
        let admission = self.admit(&task.principal, config.user_limits).await?;
        if let Some(conversation) = task.conversation.clone() {
            driver.run.conversation = Some((conversation, self.runs().next_turn(last_turn.as_ref()).await?));
            driver.load_history().await?;
        }

        driver.pin_instructions(&reach).await?;
        let files = adopt_attachments(&mut driver, &mut task, &mut message);
        let Some(started) = driver.begin(message).await? else {
            let raced = || Error::Conflict("another turn of this conversation started at the same moment".to_owned());
            return self.repeated(&task).await?.ok_or_else(raced);
        };
        drop(admission);
        driver.store_attachments(files).await?;
        Ok(match follower {
            Some(follower) => self.pass_to_cluster(driver.run, started.claim, follower, 0),
            None => self.drive_here(driver, started.claim, Vec::new(), 0, (listener, events)),
        })
    }

    /// The last turn of the conversation that `task` goes on with.
    async fn last_turn(&self, conversation: &str, task: &Task) -> Result<Option<RunRecord>> {
        let worker = &task.worker;
        match self.runs().last_turn(task.principal.owner(), conversation).await? {
            Some(last) if !self.is_run_of(&last, worker).await? => Err(Error::Conflict(format!(
                "the conversation `{conversation}` is with `{}`; start another for `{worker}`",
                last.worker
            ))),
            last => Ok(last),
        }
    }

    async fn is_run_of(&self, run: &RunRecord, worker: &str) -> Result<bool> {
        Ok(self.services.world.current().await?.is_same_worker(&run.worker, run.setup.seq, worker))
    }

    /// Recovery goes by a run's channel, should this process not live to finish it or to pass it on.
    fn default_channel(&self) -> Option<String> {
        let in_cluster = self.cluster().map(|_| CLUSTER_CHANNEL);
        in_cluster.or(self.recovers_own_runs.then_some(APP_CHANNEL)).map(str::to_owned)
    }

    /// The answer that `task` is, if the `last` turn of its conversation has asked a question.
    async fn as_answer(&self, task: &Task, last: &RunRecord) -> Result<Option<Decision>> {
        let answer = |id| Decision { id, verdict: Verdict::Answer(task.text.clone()), key: task.key.clone(), by: None };
        if task.key.is_some() {
            let steps = self.runs().store.steps_within(&last.id, 0).await?;
            if steps.iter().any(|record| matches!(&record.step, Step::Answered { key, .. } if *key == task.key)) {
                return Ok(Some(answer(last.id.clone())));
            }
        }
        if last.status.is_finished() {
            return Ok(None);
        }
        let outcome = self.runs().outcome(&last.id).await?;
        Ok(outcome.questions.first().map(|question| answer(RunId::from(&question.id))))
    }

    /// The run that already has the key of `task`.
    async fn repeated(self: &Arc<Self>, task: &Task) -> Result<Option<Run>> {
        let Some(key) = &task.key else { return Ok(None) };
        let owner = Some(task.principal.owner().to_owned());
        let found =
            self.runs().store.runs(&RunFilter { key: Some(key.clone()), owner, ..RunFilter::default() }).await?;
        let Some(first) = found.first() else { return Ok(None) };
        let conversation = first.conversation.as_ref().map(|(id, _)| id);
        if !self.is_run_of(first, &task.worker).await?
            || first.setup.task != task.text
            || first.setup.attachments.iter().map(|it| &it.digest).ne(task.attachments.iter().map(|it| &it.digest))
            || conversation != task.conversation.as_ref()
        {
            // A run's id opens the run, so whoever merely guessed its key is not told it.
            let why = format!("the idempotency key `{key}` was used for another task, or in another conversation");
            return Err(Error::Conflict(why));
        }
        self.rejoin(first).await.map(Some)
    }

    /// The top run `run`, for a request that is sent again. It is resumed if the first one's process is gone.
    pub(super) async fn rejoin(self: &Arc<Self>, run: &RunRecord) -> Result<Run> {
        if run.status == Status::Interrupted { self.resume(&run.id).await } else { Ok(self.onlooker(&run.id)) }
    }
}
