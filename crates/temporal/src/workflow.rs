//! A run, as a workflow. It follows what the turn says is due, and its history holds ids and numbers alone.
//!
//! Histories outlive an upgrade, so the recorded ones in `tests/` must still replay. New behaviour therefore follows
//! only from a signal or an activity's result that no old history holds. The example `record` adds a history.
#![allow(unreachable_pub, missing_docs, reason = "the SDK's macros make public items")]

use std::task::Poll;
use std::time::Duration;

use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::{join_all, select};
use temporalio_sdk::{
    ActivityOptions, CancellableFuture, ChildWorkflowOptions, ContinueAsNewOptions, SyncWorkflowContext,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult, WorkflowTermination,
};
use workforce_core::run::{RunId, Status};
use workforce_runtime::scheduler::Due;

use crate::activities::{StepRequest, Steps};

/// How long a node may be silent before its step, or its turn at a workflow, goes to another.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(15);
pub(crate) const TASK_TIMEOUT: Duration = Duration::from_secs(10);
/// Models and tools have time limits of their own.
const LONGEST_STEP: Duration = Duration::from_secs(7 * 24 * 3600);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(3);
/// How often a step is passed on by nodes that lack something for it. That takes about a minute.
const TRIES_ELSEWHERE: u32 = 35;
const CALLS_AT_ONCE: usize = 32;
/// A workflow starts afresh beyond this many events, far below Temporal's limit of 51,200.
const LONGEST_HISTORY: u32 = 2000;
/// When a waiting run is first looked at, in case it was cancelled by a process that could not tell Temporal.
const FIRST_LOOK: Duration = Duration::from_secs(600);
const LONGEST_LOOK: Duration = Duration::from_secs(24 * 3600);

/// The workflow of one run. Its id is the run's.
#[workflow]
#[derive(Default)]
pub struct Run {
    is_told_to_go_on: bool,
    /// How often it has been told that a wait has ended while its calls run.
    waits_ended: u64,
    /// How many of those calls are neither done nor waiting.
    busy: usize,
    /// The background delegates that are being driven, and those of them that have yet to be started.
    detached: Vec<RunId>,
    to_start: Vec<RunId>,
}

type Context = WorkflowContext<Run>;

#[workflow_methods]
impl Run {
    /// A delegate's workflow ends as `waiting` when it must wait, and its parent starts it again.
    #[run(name = "workforce_run")]
    pub async fn drive(context: &mut WorkflowContext<Self>, run: RunId) -> WorkflowResult<Status> {
        match drive(context, &run).await {
            _ if context.cancellation_token().is_cancelled() => {
                let mut options = options();
                options.cancellation_token = Some(WorkflowCancellationToken::new());
                context.execute_activity(Steps::cancel, run, options).await?;
                Err(WorkflowTermination::cancelled())
            }
            Ok(Status::Cancelled) => Err(WorkflowTermination::cancelled()),
            ended => ended,
        }
    }

    /// The journal has a person's decision, or the run is to be resumed.
    #[signal(name = "go_on")]
    pub fn go_on(&mut self, _context: &mut SyncWorkflowContext<Self>, _input: ()) {
        self.is_told_to_go_on = true;
    }

    /// The journal has a decision for a call that waits beside others which run.
    #[signal(name = "wait_ended")]
    pub fn wait_ended(&mut self, _context: &mut SyncWorkflowContext<Self>, _input: ()) {
        self.waits_ended += 1;
    }
}

fn options() -> ActivityOptions {
    let retries = RetryPolicy::builder().initial_interval(FIRST_RETRY).maximum_interval(LONGEST_RETRY).build();
    let options = ActivityOptions::with_start_to_close_timeout(LONGEST_STEP).heartbeat_timeout(HEARTBEAT_TIMEOUT);
    // An eager activity would stay on the node that has the workflow, whatever that node lacks.
    options.retry_policy(retries).do_not_eagerly_execute(true).build()
}

/// Takes the run's steps, and beside them those of its background delegates. They are polled in a fixed order, which
/// a replay needs.
async fn drive(context: &Context, run: &RunId) -> WorkflowResult<Status> {
    let mut own = std::pin::pin!(take_steps(context, run));
    let mut beside = Vec::new();
    std::future::poll_fn(|task| {
        loop {
            if let Poll::Ready(ended) = own.as_mut().poll(task) {
                return Poll::Ready(ended);
            }
            if context.state(|run| !run.to_start.is_empty()) {
                let delegates = context.state_mut(|run| std::mem::take(&mut run.to_start));
                beside.extend(delegates.into_iter().map(|delegate| Box::pin(drive_detached(context, delegate))));
            }
            let before = beside.len();
            beside.retain_mut(|delegate| delegate.as_mut().poll(task).is_pending());
            if beside.len() == before {
                return Poll::Pending;
            }
        }
    })
    .await
}

async fn drive_detached(context: &Context, delegate: RunId) {
    drive_child(context, delegate.clone()).await;
    context.state_mut(|run| {
        run.detached.retain(|other| *other != delegate);
        run.waits_ended += 1;
    });
}

async fn take_steps(context: &Context, run: &RunId) -> WorkflowResult<Status> {
    loop {
        // Starting afresh would end the workflows of its background delegates.
        let is_long = context.history_length() > LONGEST_HISTORY || context.continue_as_new_suggested();
        if is_long && context.state(|run| run.detached.is_empty()) {
            context.continue_as_new(run.clone(), ContinueAsNewOptions::default())?;
        }
        let seen = context.state(|run| run.waits_ended);
        // A signal comes after its decision is stored, so the next step sees whatever one has said so far.
        context.state_mut(|run| run.is_told_to_go_on = false);
        match step(context, run, None).await? {
            Due::Calls(calls) => {
                for calls in calls.chunks(CALLS_AT_ONCE) {
                    context.state_mut(|run| run.busy = calls.len());
                    let settled = join_all(calls.iter().map(|call| settle(context, run, *call))).await;
                    settled.into_iter().collect::<WorkflowResult<()>>()?;
                }
            }
            Due::Wait if context.info().parent().is_some() => return Ok(Status::Waiting),
            Due::Wait => wait(context, run).await?,
            Due::Nothing(status) => return Ok(status),
            Due::Listen => context.wait_condition(move |run| run.waits_ended > seen || run.is_told_to_go_on).await?,
            Due::Advance | Due::Delegate(_) | Due::Alongside { .. } | Due::Elsewhere => {}
        }
    }
}

/// Has some node take a step: the model's, or that of one call.
async fn step(context: &Context, run: &RunId, call: Option<u32>) -> WorkflowResult<Due> {
    let mut tries = 0;
    loop {
        tries += 1;
        let request = StepRequest { run: run.clone(), call, last_try: tries == TRIES_ELSEWHERE };
        let due = match call {
            Some(_) => context.execute_activity(Steps::tool_call, request, options()).await?,
            None => context.execute_activity(Steps::model_call, request, options()).await?,
        };
        match due {
            Due::Elsewhere => drop(context.timer(FIRST_RETRY * tries).await),
            Due::Alongside { mut delegates, then } => {
                context.state_mut(|run| {
                    delegates.retain(|delegate| !run.detached.contains(delegate));
                    run.detached.extend_from_slice(&delegates);
                    run.to_start.append(&mut delegates);
                });
                return Ok(*then);
            }
            due => return Ok(due),
        }
    }
}

/// Works on a call until it is done. One that waits is taken up again if a wait ends while a sibling is busy.
async fn settle(context: &Context, run: &RunId, call: u32) -> WorkflowResult<()> {
    loop {
        let seen = context.state(|run| run.waits_ended);
        let due = work_on(context, run, call).await;
        context.state_mut(|run| run.busy -= 1);
        if due? != Due::Wait {
            return Ok(());
        }
        context.wait_condition(move |run| run.busy == 0 || run.waits_ended > seen).await?;
        if context.state(|run| run.waits_ended) == seen {
            return Ok(());
        }
        context.state_mut(|run| run.busy += 1);
    }
}

async fn work_on(context: &Context, run: &RunId, call: u32) -> WorkflowResult<Due> {
    loop {
        let child = match step(context, run, Some(call)).await? {
            Due::Delegate(child) => child,
            due => return Ok(due),
        };
        if drive_child(context, child).await == Some(Status::Waiting) {
            return Ok(Due::Wait);
        }
    }
}

async fn drive_child(context: &Context, child: RunId) -> Option<Status> {
    let mut options = ChildWorkflowOptions::workflow_id(child.to_string());
    options.task_timeout = Some(TASK_TIMEOUT);
    let ended = match context.start_child_workflow(Run::drive, child, options).await {
        Ok(started) => started.result().await.ok(),
        Err(_) => None,
    };
    // It was cancelled, or terminated. The journal says which, and whether to start it again.
    if ended.is_none() {
        context.timer(FIRST_RETRY).await;
    }
    ended
}

/// Returns when there is a signal, or when the run is over.
async fn wait(context: &Context, run: &RunId) -> WorkflowResult<()> {
    let mut pause = FIRST_LOOK;
    loop {
        let mut timer = std::pin::pin!(context.timer(pause));
        select! {
            signalled = context.wait_condition(|run| run.is_told_to_go_on) => {
                timer.cancel();
                return Ok(signalled?);
            }
            _ = timer => {}
        }
        if context.execute_activity(Steps::look, run.clone(), options()).await? != Due::Wait {
            return Ok(());
        }
        pause = (pause * 2).min(LONGEST_LOOK);
    }
}
