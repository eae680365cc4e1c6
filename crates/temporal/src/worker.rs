//! This process as a Temporal worker.

use std::sync::Arc;
use std::time::Duration;

use temporalio_client::Client;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::PollerBehavior;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workforce_runtime::scheduler::Stepper;
use workforce_runtime::{Error, Result};

use crate::Temporal;
use crate::activities::Steps;
use crate::workflow::Run;

/// How long a workflow's task waits for the node that has it in memory, which may be dead.
const STICKY_TIMEOUT: Duration = Duration::from_secs(2);
/// The SDK would hold heartbeats back for most of their timeout, and a short stall would then lose a step.
const HEARTBEAT_THROTTLE: Duration = Duration::from_secs(2);
const POLLERS: PollerBehavior = PollerBehavior::SimpleMaximum(8);
const WORKFLOW_TASKS_AT_ONCE: usize = 100;
const RESTART_AFTER: Duration = Duration::from_secs(5);
/// How long steps that are dropped have to say so, so that another node takes them at once.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// The thread on which this process takes steps.
pub(crate) struct WorkerThread {
    settings: Arc<Temporal>,
    client: Client,
    steps: Steps,
    /// Cancelled when no more steps are to be taken.
    pub(crate) retiring: CancellationToken,
    thread: TaskTracker,
}

impl WorkerThread {
    pub(crate) fn new(settings: Arc<Temporal>, client: Client, stepper: Stepper) -> Self {
        let steps = Steps { stepper, app: tokio::runtime::Handle::current(), dropping: CancellationToken::new() };
        Self { settings, client, steps, retiring: CancellationToken::new(), thread: TaskTracker::new() }
    }

    /// The SDK's worker is bound to one thread, and panics if its runtime ends first, so it gets its own of both.
    /// It works until the token is cancelled.
    pub(crate) async fn begin(self: &Arc<Self>) -> Result<CancellationToken> {
        let until = self.retiring.child_token();
        let stop = until.clone();
        let no_thread = |why: String| Error::System(format!("the Temporal worker cannot start: {why}"));
        let (worker, running, (started, outcome)) = (self.clone(), self.thread.token(), oneshot::channel());
        let work = move || {
            match tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build() {
                Ok(runtime) => runtime.block_on(worker.work(started, stop)),
                Err(error) => drop(started.send(Err(no_thread(error.to_string())))),
            }
            drop(running);
        };
        std::thread::Builder::new()
            .name("temporal".into())
            .spawn(work)
            .map_err(|error| no_thread(error.to_string()))?;
        outcome.await.map_err(|error| no_thread(error.to_string()))?.map(|()| until)
    }

    fn worker(&self) -> Result<(Worker, Runtime)> {
        let unable = |error: &(dyn std::error::Error + 'static)| self.settings.fault("cannot be worked for", error);
        let slots = FixedSizeSlotSupplier::new;
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots(self.settings.max_steps))
            .workflow_task_slot_supplier(slots(WORKFLOW_TASKS_AT_ONCE))
            .local_activity_task_slot_supplier(slots(1))
            .nexus_task_slot_supplier(slots(1));
        let options = WorkerOptions::new(self.settings.task_queue.clone())
            .register_workflow::<Run>()
            .map_err(|error| unable(&error))?
            .register_activities(self.steps.clone())
            .deployment_options(WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").to_owned()))
            .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
            .max_heartbeat_throttle_interval(HEARTBEAT_THROTTLE)
            .workflow_task_poller_behavior(POLLERS)
            .activity_task_poller_behavior(POLLERS)
            .tuner(tuner.build());
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(|error| unable(&error))?;
        let worker = Worker::new(&runtime, self.client.clone(), options.build()).map_err(|error| unable(&error))?;
        Ok((worker, runtime))
    }

    async fn work(&self, started: oneshot::Sender<Result<()>>, until: CancellationToken) {
        let mut made = self.worker();
        if let Err(error) = made {
            return drop(started.send(Err(error)));
        }
        drop(started.send(Ok(())));
        loop {
            let ran = async {
                let (worker, _runtime) = made?;
                self.run(worker, &until).await
            };
            if let Err(error) = ran.await {
                tracing::error!("{error}");
            }
            if until.run_until_cancelled(tokio::time::sleep(RESTART_AFTER)).await.is_none() {
                return;
            }
            made = self.worker();
        }
    }

    async fn run(&self, mut worker: Worker, until: &CancellationToken) -> Result<()> {
        let shut_down = worker.shutdown_handle();
        let when_told = async {
            until.cancelled().await;
            shut_down();
            self.steps.dropping.cancelled().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        tokio::select! {
            biased;
            ran = worker.run() => ran.map_err(|error| self.settings.fault("stopped giving work", &error)),
            () = when_told => Ok(()),
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.retiring.is_cancelled()
    }

    pub(crate) async fn end(&self, patience: Duration) {
        self.retiring.cancel();
        self.thread.close();
        let _ = timeout(patience, self.thread.wait()).await;
        self.steps.dropping.cancel();
        self.thread.wait().await;
    }
}
