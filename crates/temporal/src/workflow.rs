//! A run, as a workflow. It follows what the turn says is due, and its history holds ids and numbers alone.
//!
//! Histories outlive an upgrade. A change to the commands that this makes needs `patched`, and the recorded histories
//! in `tests/` must still replay. The example `record` adds one.
#![allow(unreachable_pub, missing_docs, reason = "the SDK's macros make public items")]

use std::time::Duration;

use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::{join_all, select};
use temporalio_sdk::{
    ActivityOptions, CancellableFuture, ChildWorkflowOptions, ContinueAsNewOptions, SyncWorkflowContext,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult, WorkflowTermination,
};
use workforce_core::Status;
use workforce_runtime::inside::Due;

use crate::activities::{Order, Steps};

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
}

type Context = WorkflowContext<Run>;

#[workflow_methods]
impl Run {
    /// A delegate's workflow ends as `waiting` when it needs a person, and its parent starts it again.
    #[run(name = "workforce_run")]
    pub async fn drive(context: &mut WorkflowContext<Self>, run: String) -> WorkflowResult<Status> {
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
}

fn options() -> ActivityOptions {
    let retries = RetryPolicy::builder().initial_interval(FIRST_RETRY).maximum_interval(LONGEST_RETRY).build();
    let options = ActivityOptions::with_start_to_close_timeout(LONGEST_STEP).heartbeat_timeout(HEARTBEAT_TIMEOUT);
    // An eager activity would stay on the node that has the workflow, whatever that node lacks.
    options.retry_policy(retries).do_not_eagerly_execute(true).build()
}

async fn drive(context: &Context, run: &str) -> WorkflowResult<Status> {
    loop {
        if context.history_length() > LONGEST_HISTORY || context.continue_as_new_suggested() {
            context.continue_as_new(run.to_owned(), ContinueAsNewOptions::default())?;
        }
        // A signal comes after its decision is stored, so the next step sees whatever one has said so far.
        context.state_mut(|run| run.is_told_to_go_on = false);
        match step(context, run, None).await? {
            Due::Calls(calls) => {
                for calls in calls.chunks(CALLS_AT_ONCE) {
                    let settled = join_all(calls.iter().map(|call| settle(context, run, *call))).await;
                    settled.into_iter().collect::<WorkflowResult<()>>()?;
                }
            }
            Due::Person if context.info().parent().is_some() => return Ok(Status::Waiting),
            Due::Person => wait(context, run).await?,
            Due::Nothing(status) => return Ok(status),
            Due::Advance | Due::Delegate(_) | Due::Elsewhere => {}
        }
    }
}

/// Has some node take a step: the model's, or that of one call.
async fn step(context: &Context, run: &str, call: Option<u32>) -> WorkflowResult<Due> {
    let mut tries = 0;
    loop {
        tries += 1;
        let order = Order { run: run.to_owned(), call, last_try: tries == TRIES_ELSEWHERE };
        let due = match call {
            Some(_) => context.execute_activity(Steps::tool_call, order, options()).await?,
            None => context.execute_activity(Steps::model_call, order, options()).await?,
        };
        if due != Due::Elsewhere {
            return Ok(due);
        }
        context.timer(FIRST_RETRY * tries).await;
    }
}

async fn settle(context: &Context, run: &str, call: u32) -> WorkflowResult<()> {
    while let Due::Delegate(child) = step(context, run, Some(call)).await? {
        let mut options = ChildWorkflowOptions::workflow_id(child.clone());
        options.task_timeout = Some(TASK_TIMEOUT);
        let ended = match context.start_child_workflow(Run::drive, child, options).await {
            Ok(started) => started.result().await.ok(),
            Err(_) => None,
        };
        match ended {
            Some(Status::Waiting) => break,
            Some(_) => {}
            // It was cancelled, or terminated. The journal says which, and whether to start it again.
            None => drop(context.timer(FIRST_RETRY).await),
        }
    }
    Ok(())
}

/// Returns when there is a signal, or when the run is over.
async fn wait(context: &Context, run: &str) -> WorkflowResult<()> {
    let mut pause = FIRST_LOOK;
    loop {
        let mut timer = std::pin::pin!(context.timer(pause));
        select! {
            told = context.wait_condition(|run| run.is_told_to_go_on) => {
                timer.cancel();
                return Ok(told?);
            }
            _ = timer => {}
        }
        if context.execute_activity(Steps::look, run.to_owned(), options()).await? != Due::Person {
            return Ok(());
        }
        pause = (pause * 2).min(LONGEST_LOOK);
    }
}
