//! Where services are kept between cycles.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use workforce_core::store::Store;
use workforce_core::tool::BoxError;

use super::Service;

const KIND: &str = "service";

/// Keeps services by id. A [`Service`] can be serialised.
#[async_trait]
pub trait ServiceStore: Send + Sync + 'static {
    /// Keeps `service`, in place of any with its id.
    async fn save(&self, service: &Service) -> Result<(), BoxError>;

    /// Every service, in order of id.
    async fn list(&self) -> Result<Vec<Service>, BoxError>;

    /// Drops a service, if it is there.
    async fn delete(&self, id: &str) -> Result<(), BoxError>;

    /// One service.
    async fn get(&self, id: &str) -> Result<Option<Service>, BoxError> {
        Ok(self.list().await?.into_iter().find(|service| service.id() == id))
    }
}

/// A store that lasts as long as the process.
#[derive(Debug, Default)]
pub struct MemoryServiceStore(Mutex<BTreeMap<String, Service>>);

#[async_trait]
impl ServiceStore for MemoryServiceStore {
    async fn save(&self, service: &Service) -> Result<(), BoxError> {
        self.0.lock().insert(service.id().to_owned(), service.clone());
        Ok(())
    }

    async fn list(&self) -> Result<Vec<Service>, BoxError> {
        Ok(self.0.lock().values().cloned().collect())
    }

    async fn delete(&self, id: &str) -> Result<(), BoxError> {
        self.0.lock().remove(id);
        Ok(())
    }

    async fn get(&self, id: &str) -> Result<Option<Service>, BoxError> {
        Ok(self.0.lock().get(id).cloned())
    }
}

/// A store of services in a workforce's state.
pub fn store_over(state: Arc<dyn Store>) -> Arc<dyn ServiceStore> {
    Arc::new(InState(state))
}

struct InState(Arc<dyn Store>);

#[async_trait]
impl ServiceStore for InState {
    async fn save(&self, service: &Service) -> Result<(), BoxError> {
        Ok(self.0.put_item(KIND, service.id(), Some(serde_json::to_value(service)?)).await?)
    }

    async fn list(&self) -> Result<Vec<Service>, BoxError> {
        let read = |(id, item)| {
            serde_json::from_value(item).map_err(|error| format!("the service `{id}` cannot be read: {error}").into())
        };
        self.0.items(KIND).await?.into_iter().map(read).collect()
    }

    async fn delete(&self, id: &str) -> Result<(), BoxError> {
        Ok(self.0.put_item(KIND, id, None).await?)
    }
}
