//! Where and when steps are taken: in this process, or by a cluster. Both only do what a step says is due.

mod admission;
mod cluster;
mod detached;
mod handle;
mod local;
mod readiness;
mod recovery;
mod restore;
mod resume;
mod start;
mod stepper;
mod task;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio_util::task::TaskTracker;

pub use self::cluster::{Cluster, ClusterClient, Connect};
pub use self::handle::Run;
pub use self::recovery::{Recovery, Scope};
pub use self::start::MAX_TASK_BYTES;
pub(crate) use self::start::TRIGGER_KEY;
pub use self::stepper::Stepper;
pub use self::task::Task;
use crate::locks::KeyedLocks;
use crate::runs::Runs;
use crate::step::Services;
pub use crate::step::{Due, Work};

/// How long closing waits for runs to reach the cluster, and then for this node's steps to finish.
const CLOSE_TIME: Duration = Duration::from_secs(10);
/// The channel of a run that an app with recovery started.
const APP_CHANNEL: &str = "app";
/// The channel of any other run that was started for a cluster, and not through a server.
const CLUSTER_CHANNEL: &str = "cluster";

/// Starts runs, continues them, and has them driven.
pub struct Scheduler {
    services: Arc<Services>,
    /// What drives the runs, where this process does not.
    cluster: OnceLock<Arc<dyn ClusterClient>>,
    /// The tasks that are passing runs to the cluster.
    passing: TaskTracker,
    /// Whether the app has its own runs recovered.
    recovers_own_runs: bool,
    /// By user, so that of two requests at once, the second counts the first.
    admissions: KeyedLocks<String>,
}

impl Scheduler {
    pub(crate) fn new(services: Services, recovers_own_runs: bool) -> Arc<Self> {
        let services = Arc::new(services);
        Arc::new(Self {
            admissions: Default::default(),
            services,
            cluster: OnceLock::new(),
            passing: TaskTracker::new(),
            recovers_own_runs,
        })
    }

    fn runs(&self) -> &Arc<Runs> {
        &self.services.runs
    }

    /// The cluster that drives the runs, if one does.
    pub fn cluster(&self) -> Option<&Arc<dyn ClusterClient>> {
        self.cluster.get()
    }

    /// Whether this process is one node of several, which outlive one another.
    pub fn is_node(&self) -> bool {
        self.cluster().is_some() || self.runs().feed.has_relay()
    }

    pub(crate) async fn close(&self) {
        self.passing.close();
        let _ = tokio::time::timeout(CLOSE_TIME, self.passing.wait()).await;
        self.services.closed.cancel();
        if let Some(cluster) = self.cluster() {
            cluster.retire(CLOSE_TIME).await;
        }
    }
}
