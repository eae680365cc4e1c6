//! Hiring and firing: in the inventory, or for a user, among what is kept for them.

use workforce_core::caller::Principal;
use workforce_core::inventory::{Hire, HireDefinition, InventoryState, PlannedEvent, UserHire};

use super::LiveWorld;
use crate::Result;
use crate::error::refused;

impl LiveWorld {
    /// Appends what `plan` makes of the workers, and gives the ids that its events name.
    async fn amend(&self, plan: impl Fn(&InventoryState) -> Result<Vec<PlannedEvent>>) -> Result<Vec<String>> {
        let _alone = self.changing.lock().await;
        let (inventory_state, appended) = self.ledger.amend(plan).await?;
        let remote_state = self.live.borrow().world.remote_state.clone();
        self.replace(inventory_state, remote_state);
        Ok(appended.into_iter().map(|event| event.id).collect())
    }

    /// Hires for the worker `hirer` in a run of `principal`, or else for the operator.
    pub(crate) async fn hire(&self, mut hire: Hire, hirer: Option<&str>, principal: &Principal) -> Result<String> {
        let snapshot = self.snapshot();
        snapshot.secrets.redact(&mut hire.description);
        snapshot.secrets.redact(&mut hire.instructions);
        let world = self.of(principal).await?;
        let definition = HireDefinition { hire, hirer: hirer.map(|id| world.inventory.present_id(id).to_owned()) };
        world.check_hire(&definition).map_err(refused)?;
        let id = definition.id();
        let plan = |state: &InventoryState| definition.plan(state).map_err(refused);
        match &principal.user {
            None => drop(self.amend(plan).await?),
            Some(_) if plan(&world.inventory)?.is_empty() => {}
            Some(user) => {
                self.users.put_hire(user, &id, Some(UserHire { definition, seq: world.inventory.head })).await?
            }
        }
        Ok(id)
    }

    /// Fires for the worker `by` in a run of `principal`, or else for the operator, and gives those who went.
    pub async fn fire(&self, worker: &str, by: Option<&str>, principal: &Principal) -> Result<Vec<String>> {
        let plan = |state: &InventoryState| state.fire(worker, by).map_err(refused);
        let Some(user) = &principal.user else { return self.amend(plan).await };
        let fired: Vec<String> =
            plan(&self.of(principal).await?.inventory)?.into_iter().map(|event| event.id).collect();
        for id in &fired {
            self.users.put_hire(user, id, None).await?;
        }
        Ok(fired)
    }
}
