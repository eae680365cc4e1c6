//! The limits on each user, as a run of theirs starts.

use tokio::sync::OwnedMutexGuard;
use workforce_core::caller::Principal;
use workforce_core::run::Status;
use workforce_core::store::RunFilter;
use workforce_roster::UserLimits;

use super::Scheduler;
use crate::users::Users;
use crate::{Error, Result};

impl Scheduler {
    /// Refuses a run beyond the user's limits. The guard is to be held until the run is stored.
    pub(super) async fn admit(&self, principal: &Principal, limits: UserLimits) -> Result<Option<OwnedMutexGuard<()>>> {
        let Some(user) = &principal.user else { return Ok(None) };
        Users(self.runs().store.clone()).check_cost(user, limits).await?;
        let Some(most) = limits.runs else { return Ok(None) };
        let guard = self.admissions.lock(user.clone()).await;
        let statuses = vec![Status::Running];
        let running = RunFilter { owner: Some(user.clone()), top_only: true, statuses, ..RunFilter::default() };
        if self.runs().store.runs(&running).await?.len() >= most as usize {
            let why =
                format!("this user has {most} running, the most that `runs` under [limits.user] allows; try again");
            return Err(Error::Limit(why));
        }
        Ok(Some(guard))
    }
}
