//! One look at a machine's services, as `workforce services` and the console take it.

use std::sync::Arc;

use serde::Serialize;
use workforce_core::remote::Health;
use workforce_core::store::Store;
use workforce_roster::McpServer;

use super::{Confidence, Places, Problem, Service, ServiceDiscovery, ServiceError, checker_of_chosen, store_over};

/// The services, in order of id, and what could not be read.
pub struct Survey {
    /// What was found.
    pub services: Vec<Service>,
    /// The sources, files and entries that could not be read.
    pub problems: Vec<Problem>,
}

impl Survey {
    /// Reads every built-in source into `state`. With `chosen`, it also checks the services that those refer to.
    pub async fn take(
        places: Places,
        state: Arc<dyn Store>,
        chosen: Option<Vec<McpServer>>,
    ) -> Result<Self, ServiceError> {
        let mut discovery = ServiceDiscovery::standard(&places).store(store_over(state));
        if let Some(servers) = chosen {
            discovery = discovery.health_checker(checker_of_chosen(places, servers));
        }
        let problems = discovery.cycle().await?.problems;
        discovery.check_health().await?;
        Ok(Self { services: discovery.list().await?, problems })
    }
}

/// A service as it is listed in JSON.
#[derive(Serialize)]
pub struct Summary<'a> {
    id: &'a str,
    name: &'a str,
    transport: &'a str,
    sources: Vec<&'a str>,
    confidence: Confidence,
    health: Health,
}

impl<'a> Summary<'a> {
    /// The summary of `service`.
    pub fn of(service: &'a Service) -> Self {
        Self {
            id: service.id(),
            name: service.name(),
            transport: service.best().transport(),
            sources: service.sources(),
            confidence: service.best().confidence(),
            health: service.health(),
        }
    }
}
