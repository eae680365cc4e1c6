//! Starting a top run, and taking one up again.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use workforce_core::{
    Claim, Meter, Record, RunFilter, RunRecord, RunSetup, Status, Step, Usage, new_run_id, top_run_id,
};

use super::decision::{self, Decision};
use super::{Driver, Tree, conversation};
use crate::cluster::conduct;
use crate::engine::Engine;
use crate::engine::follow::Follower;
use crate::engine::ledger::usage_within;
use crate::{Approval, Error, Event, Result, Run, Task};

pub(crate) async fn start(engine: &Arc<Engine>, task: Task) -> Result<Run> {
    let Task { worker, mut text, conversation, key, output, settings, channel, from_person } = task;
    conversation.iter().try_for_each(|id| conversation::check_id("conversation", id))?;
    key.iter().try_for_each(|key| conversation::check_id("idempotency key", key))?;
    let is_redacted = engine.edition().secrets.are_in(&text);
    engine.edition().secrets.redact(&mut text);
    if let Some(first) = repeated(engine, key.as_ref(), &worker, &text, conversation.as_deref()).await? {
        return Ok(first);
    }

    let reach = engine.reach(&worker).await?;
    let (profile, catalog, models) = (reach.profile(), &reach.world().catalog, &engine.app.models);
    let mut message = reach.user_message(&text, from_person).await;
    message.is_redacted = is_redacted;
    if message.skill.is_none() {
        profile.check_task(&text).map_err(Error::Invalid)?;
    }
    let default_model = models.default_names(&catalog.roster.config);
    let setup = RunSetup {
        task: text.clone(),
        models: models.choose(profile, &catalog.roster.config, &models.forced, &default_model, &default_model),
        forced_model: models.forced.clone(),
        default_model,
        output,
        settings,
        alias_settings: models.alias_settings_of(profile, &catalog.roster.config, &models.forced, &BTreeMap::new()),
        ..RunSetup::default()
    };
    // The servers take up a run that has a channel, should this process not live to pass it on.
    let channel = channel.or_else(|| engine.cluster.get().map(|_| "cluster".to_owned()));
    let run = RunRecord { channel, key: key.clone(), ..RunRecord::new(new_run_id(), &worker, profile.digest(), setup) };
    let (listener, events) = mpsc::unbounded_channel();
    let follower = engine.cluster.get().map(|_| Follower::of_tree(engine, &run.id));
    let (earlier, to_cancel) = (Vec::new(), Vec::new());
    let tree = Arc::new(Tree { engine: engine.clone(), listener, earlier, to_cancel, is_stepwise: false });
    let mut driver =
        Driver::new(tree, run, profile.clone(), &Meter::tree(&catalog.grants.bounds, Usage::default(), 0))?;
    if let Some(id) = conversation.clone() {
        let turn = conversation::next_turn(&engine.ledger, &id, &worker).await?;
        driver.history = conversation::history(&*engine.ledger.store, &id, turn).await?;
        driver.run.conversation = Some((id, turn));
    }
    match (driver.begin(message).await?, follower) {
        (Some(claim), Some(follower)) => Ok(conduct(engine, driver.run, claim, follower, 0)),
        (Some(claim), None) => Ok(launch(driver, claim, events)),
        (None, _) => repeated(engine, key.as_ref(), &worker, &text, conversation.as_deref())
            .await?
            .ok_or_else(|| Error::Conflict("another turn of this conversation started at the same moment".to_owned())),
    }
}

/// The run that already has `key`.
async fn repeated(
    engine: &Arc<Engine>,
    key: Option<&String>,
    worker: &str,
    task: &str,
    conversation: Option<&str>,
) -> Result<Option<Run>> {
    let Some(key) = key else { return Ok(None) };
    let found = engine.ledger.store.runs(&RunFilter { key: Some(key.clone()), ..RunFilter::default() }).await?;
    let is_same_task = |run: &RunRecord| {
        let its_conversation = run.conversation.as_ref().map(|(id, _)| id.as_str());
        run.worker == worker && run.setup.task == task && its_conversation == conversation
    };
    match found.first() {
        None => Ok(None),
        // A run's id opens the run, so whoever merely guessed its key is not told it.
        Some(first) if !is_same_task(first) => Err(Error::Conflict(format!(
            "the idempotency key `{key}` was used for another task, or in another conversation"
        ))),
        Some(first) => rejoin(engine, first).await.map(Some),
    }
}

/// The top run `run`, for a request that is sent again. It is resumed if the first one's process is gone.
pub(crate) async fn rejoin(engine: &Arc<Engine>, run: &RunRecord) -> Result<Run> {
    if run.status == Status::Interrupted { resume(engine, &run.id, None).await } else { Ok(bystander(engine, &run.id)) }
}

/// A handle on a run that this call does not drive.
fn bystander(engine: &Arc<Engine>, run: &str) -> Run {
    let (engine, id): (_, Arc<str>) = (engine.clone(), run.into());
    let settled = id.clone();
    let work = AbortOnDropHandle::new(tokio::spawn(async move { engine.ledger.settled(&settled).await }));
    Run { id, events: mpsc::unbounded_channel().1, work }
}

fn launch(driver: Driver, claim: Option<Claim>, events: mpsc::UnboundedReceiver<Event>) -> Run {
    let id: Arc<str> = driver.run.id.as_str().into();
    let work = async move {
        let stopped = driver.drive().await;
        drop(claim);
        stopped?;
        driver.engine().ledger.outcome(&driver.run.id).await
    };
    Run { id, events, work: AbortOnDropHandle::new(tokio::spawn(work.in_current_span())) }
}

/// Continues the top run that `id` is, or is under. With a decision, `id` may be that of one waiting call.
pub(crate) async fn resume(engine: &Arc<Engine>, id: &str, decision: Option<Decision>) -> Result<Run> {
    if let Some(Decision { key: Some(key), .. }) = &decision {
        conversation::check_id("idempotency key", key)?;
    }
    let (ledger, top) = (&engine.ledger, top_run_id(id));
    let asked_for = ledger.record(if decision.is_some() { top } else { id }).await?;
    let follower = engine.cluster.get().map(|_| Follower::of_tree(engine, top));
    let follower = match follower {
        // The cluster has it, but may have lost it, so it is woken again.
        Some(follower) if asked_for.in_cluster && decision.is_none() => {
            let after = ledger.store.steps_within(top, 0).await?.last().map_or(0, |step| step.position);
            return Ok(conduct(engine, ledger.record(top).await?, None, follower, after));
        }
        Some(_) if asked_for.status == Status::Running && decision.is_none() => return Ok(bystander(engine, top)),
        follower => follower,
    };
    let claim = claim(engine, top).await?;
    let earlier = ledger.tree(top).await?;
    let run = earlier[0].clone();
    let mut waiting = ledger.approvals(&earlier).await?;
    if decision.is_none() && (run.status.is_finished() || (run.status == Status::Waiting && !waiting.is_empty())) {
        return Ok(bystander(engine, top));
    }
    if decision.is_some() {
        waiting = decision::calls_meant(ledger, id, waiting).await?;
    }

    if let Some(follower) = follower {
        let steps = go_on(engine, top, &waiting, decision).await?;
        let after = steps.first().map_or(0, |resumed| resumed.position - 1);
        return Ok(conduct(engine, run, Some(claim), follower, after));
    }

    let world = engine.world().await?;
    let meter = Meter::tree(&world.catalog.grants.bounds, usage_within(&earlier, top), earlier.len() as u32 - 1);
    let (listener, events) = mpsc::unbounded_channel();
    let to_cancel = ledger.store.cancel_requests().await?;
    let tree = Arc::new(Tree { engine: engine.clone(), listener, earlier, to_cancel, is_stepwise: false });
    let profile = engine.profile(&world, &run.worker)?;
    let mut driver = Driver::restore(tree.clone(), run, profile, &meter).await?;
    let steps = go_on(engine, top, &waiting, decision).await?;
    ledger.told(&steps).await?.into_iter().for_each(|event| tree.emit(|| event));
    driver.catch_up().await?;
    driver.run.status = Status::Running;
    Ok(launch(driver, Some(claim), events))
}

/// Stores that `top` goes on, and what was decided of the calls that are `waiting`.
async fn go_on(engine: &Engine, top: &str, waiting: &[Approval], decision: Option<Decision>) -> Result<Vec<Record>> {
    let mut records = vec![Record::new(top, 0, Step::Resumed)];
    if let Some(Decision { approved, mut reason, key }) = decision {
        reason.iter_mut().for_each(|reason| engine.edition().secrets.redact(reason));
        records.extend(waiting.iter().filter_map(|approval| {
            let (run, call) = approval.id.rsplit_once('.')?;
            Some(Record::new(
                run,
                0,
                Step::Decided { call: call.parse().ok()?, approved, reason: reason.clone(), key: key.clone() },
            ))
        }));
    }
    let mut stored = Vec::new();
    for record in records {
        stored.extend(engine.ledger.append(record, None).await?);
    }
    Ok(stored)
}

/// A driver that has just parked its run lets go a moment after others can see that, so it is given that moment.
async fn claim(engine: &Engine, top: &str) -> Result<Claim> {
    for _ in 0..20 {
        if let Some(claim) = engine.ledger.store.claim(top).await? {
            return Ok(claim);
        }
        if engine.ledger.record(top).await?.status == Status::Running {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    Err(Error::Conflict(format!("the run {top} is being driven already, by this process, another or a cluster")))
}
