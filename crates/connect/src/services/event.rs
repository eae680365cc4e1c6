//! What discovery tells of.

use jiff::Timestamp;
use serde::Serialize;

use super::Service;

/// Something that happened to a service, or the end of a cycle. It holds no secret.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ServiceEvent {
    /// What happened.
    #[serde(rename = "type")]
    pub kind: ServiceEventKind,
    /// The service as it now is, or as it was before its removal. The end of a cycle has none.
    pub service: Option<Service>,
    /// What a check found, or a cycle's counts.
    pub message: Option<String>,
    /// When it happened.
    pub at: Timestamp,
}

/// What happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum ServiceEventKind {
    /// A service was found or registered.
    #[serde(rename = "discovery.service.added")]
    Added,
    /// Its sources, names or tags changed, or the way to start or reach it.
    #[serde(rename = "discovery.service.updated")]
    Updated,
    /// No source has it any more.
    #[serde(rename = "discovery.service.removed")]
    Removed,
    /// Its health is not what it was.
    #[serde(rename = "discovery.health.changed")]
    HealthChanged,
    /// Every provider has been asked, and the store is up to date.
    #[serde(rename = "discovery.cycle.complete")]
    CycleComplete,
}

/// Hears of each event in order, after it is stored. Any `Fn(&ServiceEvent)` is one.
pub trait EventHandler: Send + Sync + 'static {
    /// Takes one event. Discovery waits for this, so slow work belongs in a task of its own.
    fn handle(&self, event: &ServiceEvent);
}

impl<F: Fn(&ServiceEvent) + Send + Sync + 'static> EventHandler for F {
    fn handle(&self, event: &ServiceEvent) {
        self(event);
    }
}
