//! What belongs to users, in memory.

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;
use workforce_core::store::{Erased, StoreResult, UserStore};

use super::MemoryStore;

#[async_trait]
impl UserStore for MemoryStore {
    async fn put_user_item(&self, user: &str, kind: &str, id: &str, item: Option<Value>) -> StoreResult<()> {
        let mut state = self.state();
        let items = state.user_items.entry((user.to_owned(), kind.to_owned())).or_default();
        items.remove(id);
        items.extend(item.map(|item| (id.to_owned(), item)));
        Ok(())
    }

    async fn user_items(&self, user: &str, kind: &str, id: Option<&str>) -> StoreResult<Vec<(String, Value)>> {
        let items = self.state().user_items.get(&(user.to_owned(), kind.to_owned())).cloned().unwrap_or_default();
        Ok(items.into_iter().filter(|(own, _)| id.is_none_or(|id| id == own)).collect())
    }

    async fn cost_since(&self, user: &str, time: Timestamp) -> StoreResult<f64> {
        let state = self.state();
        let own = state.runs.values().filter(|(run, _)| run.setup.principal.user.as_deref() == Some(user));
        Ok(own.flat_map(|(_, steps)| steps).filter(|step| step.at >= time).map(|step| step.step.usage().cost).sum())
    }

    async fn erase_user(&self, user: &str) -> StoreResult<Erased> {
        let mut state = self.state();
        let own = state.runs.values().filter(|(run, _)| run.setup.principal.user.as_deref() == Some(user));
        let runs: Vec<_> = own.map(|(run, _)| run.id.clone()).collect();
        runs.iter().for_each(|run| state.remove(run));
        let items: usize =
            state.user_items.extract_if(|(owner, _), _| owner == user).map(|(_, items)| items.len()).sum();
        Ok(Erased::new(runs.len() as u64, items as u64))
    }
}
