//! Finding out whether a service answers.

use async_trait::async_trait;
use workforce_core::remote::Health;
use workforce_core::tool::BoxError;
use workforce_roster::McpServer;

use super::{Places, Record, Service};
use crate::mcp::count_tools;
use crate::services::checkup::Checkup;

/// Says whether a service can be used.
#[async_trait]
pub trait HealthChecker: Send + Sync + 'static {
    /// Checks one service. An error, a panic or running out of time makes it inactive.
    async fn check(&self, service: &Service) -> Result<Checkup, BoxError>;
}

/// Connects, lists the tools, and closes. That runs a program, so it does this only for records that are allowed.
pub struct McpHealthChecker {
    places: Places,
    consent: Box<Consent>,
}

/// The settings that a record may be tried with, if it may be.
type Consent = dyn Fn(&Record) -> Option<McpServer> + Send + Sync;

impl McpHealthChecker {
    /// A checker that tries the best of a service's records that it `allows`. Compare [`Record::digest`] there, since
    /// a file that a record comes from can change.
    pub fn new(places: Places, allows: impl Fn(&Record) -> bool + Send + Sync + 'static) -> Self {
        Self { places, consent: Box::new(move |record| allows(record).then(McpServer::default)) }
    }
}

/// A checker that tries only what `servers` refer to by id and digest, as they would start it.
pub fn checker_of_chosen(places: Places, servers: Vec<McpServer>) -> McpHealthChecker {
    let consent = move |record: &Record| {
        let pins = |server: &&McpServer| {
            server.service.as_ref() == Some(&record.service) && server.digest.as_ref() == Some(&record.digest)
        };
        servers.iter().find(pins).cloned()
    };
    McpHealthChecker { places, consent: Box::new(consent) }
}

#[async_trait]
impl HealthChecker for McpHealthChecker {
    async fn check(&self, service: &Service) -> Result<Checkup, BoxError> {
        let allowed = service.records().find_map(|record| Some(record.server(&(self.consent)(record)?)));
        let server = match allowed.unwrap_or_else(|| Err("it has not been opted into".to_owned())) {
            Ok(server) => server,
            Err(why) => return Ok(Checkup::new(Health::Unknown, format!("not checked: {why}"))),
        };
        let count = count_tools(&server, &self.places.project, &self.places.variables).await?;
        Ok(Checkup::new(Health::Active, format!("{count} tool{}", if count == 1 { "" } else { "s" })))
    }
}
