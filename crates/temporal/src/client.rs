//! This process as a client of Temporal.

use std::sync::{Arc, Once};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use temporalio_client::tonic::{IntoRequest, Status};
use temporalio_client::{
    Client, ClientOptions, Connection, WorkflowCancelOptions, WorkflowSignalOptions, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::{PollerInfo, TaskQueue};
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio_util::sync::{CancellationToken, DropGuard};
use workforce_runtime::scheduler::{ClusterClient, Connect, Stepper};
use workforce_runtime::{Cluster, Error, Result};

use crate::Temporal;
use crate::worker::WorkerThread;
use crate::workflow::{Run, TASK_TIMEOUT};

/// How the identity of a node that serves begins, and that of a stand-in.
const IDENTITIES: [&str; 2] = ["workforce-node", "workforce-command"];
/// A node polls at least once a minute, and Temporal lists it for some minutes after its death.
const POLLED_LATELY: Duration = Duration::from_secs(75);
const LOOK_FOR_NODES_EVERY: Duration = Duration::from_secs(5);
/// A run is over in the journal just before its workflow is, and after a stand-in nobody may be left to close that.
const WRAP_UP_TIME: Duration = Duration::from_millis(300);

struct Connector(Temporal);

#[derive(Clone)]
struct Link {
    settings: Arc<Temporal>,
    client: Client,
    worker: Arc<WorkerThread>,
}

struct Joined {
    link: Link,
    standing_by: Once,
    _retire_on_drop: DropGuard,
}

#[async_trait]
impl Connect for Connector {
    async fn connect(&self, stepper: Stepper) -> Result<Arc<dyn ClusterClient>> {
        let settings = Arc::new(self.0.clone());
        let host = std::env::var("HOSTNAME").map(|host| format!("@{host}")).unwrap_or_default();
        let identity = format!("{}-{}{host}", IDENTITIES[usize::from(settings.stands_in)], std::process::id());
        let connection = Connection::connect(settings.connection(identity)?).await;
        let connection = connection.map_err(|error| settings.fault("cannot be reached", &error))?;
        let client = Client::new(connection, ClientOptions::new(settings.namespace.clone()).build());
        let client = client.map_err(|error| settings.fault("cannot be used", &error))?;
        let worker = Arc::new(WorkerThread::new(settings.clone(), client.clone(), stepper));
        let link = Link { settings, client, worker };
        link.pollers().await?;
        if !link.settings.stands_in {
            link.worker.begin().await?;
        }
        let _retire_on_drop = link.worker.retiring.clone().drop_guard();
        Ok(Arc::new(Joined { link, standing_by: Once::new(), _retire_on_drop }))
    }
}

impl Link {
    async fn pollers(&self) -> Result<Vec<PollerInfo>> {
        let Temporal { namespace, task_queue, .. } = &*self.settings;
        let request = DescribeTaskQueueRequest {
            namespace: namespace.clone(),
            task_queue: Some(TaskQueue { name: task_queue.clone(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Workflow.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let described = self.client.connection().workflow_service().describe_task_queue(request.into_request()).await;
        let refused = |error: Status| {
            let what = format!("refused the task queue `{task_queue}` in the namespace `{namespace}`");
            self.settings.fault(&what, &std::io::Error::other(format!("{:?}: {}", error.code(), error.message())))
        };
        Ok(described.map_err(refused)?.into_inner().pollers)
    }

    async fn stand_in_while_unserved(&self) {
        let serves = |poller: &PollerInfo| {
            let polled = poller.last_access_time.and_then(|time| SystemTime::try_from(time).ok());
            poller.identity.starts_with(IDENTITIES[0])
                && polled.is_some_and(|polled| polled.elapsed().unwrap_or_default() < POLLED_LATELY)
        };
        let mut working: Option<CancellationToken> = None;
        loop {
            match self.pollers().await.map(|pollers| pollers.iter().any(serves)) {
                Ok(true) => working.take().iter().for_each(CancellationToken::cancel),
                Ok(false) if working.is_none() => {
                    working = self.worker.begin().await.inspect_err(|error| tracing::error!("{error}")).ok();
                }
                _ => {}
            }
            tokio::time::sleep(LOOK_FOR_NODES_EVERY).await;
        }
    }
}

#[async_trait]
impl ClusterClient for Joined {
    async fn wake(&self, run: &str) -> Result<()> {
        let Link { settings, client, worker } = &self.link;
        if settings.stands_in {
            self.standing_by.call_once(|| {
                let link = self.link.clone();
                let retiring = worker.retiring.clone();
                tokio::spawn(retiring.run_until_cancelled_owned(async move { link.stand_in_while_unserved().await }));
            });
        }
        let options = WorkflowStartOptions::new(settings.task_queue.clone(), run).task_timeout(TASK_TIMEOUT).build();
        let woken = client.signal_with_start_workflow(Run::drive, run.into(), Run::go_on, (), options).await;
        woken.map(drop).map_err(|error| settings.fault("did not take the run", &error))
    }

    async fn notify(&self, run: &str) -> Result<()> {
        let workflow = self.link.client.get_workflow_handle::<Run>(run);
        let signalled = workflow.signal(Run::wait_ended, (), WorkflowSignalOptions::default()).await;
        signalled.map_err(|error| self.link.settings.fault("did not take the signal", &error))
    }

    async fn cancel(&self, run: &str) -> Result<()> {
        let cancelled = self.link.client.get_workflow_handle::<Run>(run).cancel(WorkflowCancelOptions::default()).await;
        cancelled.map_err(|error| self.link.settings.fault("did not cancel the run", &error))
    }

    async fn check(&self) -> Result<()> {
        if self.link.worker.has_ended() {
            return Err(Error::System("this node takes no steps".to_owned()));
        }
        self.link.pollers().await.map(drop)
    }

    async fn retire(&self, patience: Duration) {
        if self.standing_by.is_completed() {
            tokio::time::sleep(WRAP_UP_TIME).await;
        }
        self.link.worker.end(patience).await;
    }
}

impl From<Temporal> for Cluster {
    fn from(settings: Temporal) -> Self {
        Cluster::new(Connector(settings))
    }
}
