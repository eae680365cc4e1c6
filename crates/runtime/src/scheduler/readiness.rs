//! An approval is given once. It is not spent on a call that a passing fault in the files would make fail.

use workforce_core::reach::{Reach, World};
use workforce_core::run::screening::is_hold;
use workforce_core::run::{CallId, RunRecord};

use super::Scheduler;
use crate::{Error, Result};

impl Scheduler {
    /// Refuses to go on with `calls` while a worker on their way is kept out, or while their tool lacks trust.
    pub(super) async fn check_can_be_made(&self, calls: &[CallId]) -> Result<()> {
        let Some(top) = calls.first().map(|call| call.run.top()) else { return Ok(()) };
        let tree = self.runs().tree(&top).await?;
        let principal = &tree[0].setup.principal;
        let world = self.services.world.of(principal).await?;
        for call in calls {
            let refuse = |cause: String| Error::Conflict(format!("{cause}; the call {call} still waits"));
            for run in tree.iter().filter(|run| call.run.is_within(&run.id)) {
                if let Some(cause) = self.kept_out(&world, run) {
                    return Err(refuse(cause));
                }
            }
            if world.catalog.roster.trust.trusted {
                continue;
            }
            let approvals = self.runs().outcome(&call.run).await?.approvals;
            let approval = approvals.iter().find(|approval| approval.id == call.to_string() && !is_hold(call.number));
            let run = self.runs().record(&call.run).await?;
            let profile = world.profile(world.inventory.id_since(&run.worker, run.setup.seq));
            let reach =
                profile.map(|profile| Reach::new(world.clone(), profile, self.services.world.context_of(principal)));
            let has_tool = |reach: Reach| {
                approval.is_none_or(|it| {
                    reach.offers(&it.tool) || reach.held_tools().iter().any(|tool| tool.spec.name == it.tool)
                })
            };
            if !reach.is_some_and(has_tool) {
                return Err(refuse("what the call needs is off until `workforce trust` is run again".to_owned()));
            }
        }
        Ok(())
    }

    /// Why the worker of `run` cannot run, if it has not been retired or fired.
    fn kept_out(&self, world: &World, run: &RunRecord) -> Option<String> {
        let id = world.inventory.id_since(&run.worker, run.setup.seq);
        let registration = world.inventory.workers.get(id)?;
        // A node with newer files may have it.
        if world.catalog.roster.is_gone(&registration.origin, id) {
            return None;
        }
        self.services.world.profile(world, id).err().map(|error| error.to_string())
    }
}
