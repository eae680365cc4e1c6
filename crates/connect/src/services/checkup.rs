//! What a check of a service found.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use workforce_core::remote::Health;

/// What one check found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checkup {
    /// The verdict. It is `Unknown` for a service that was not tried.
    pub health: Health,
    /// The reason.
    pub message: String,
    /// How long the check took.
    pub latency_ms: u64,
    /// When it ended.
    pub checked_at: Timestamp,
}

impl Checkup {
    /// A verdict. Discovery fills in how long it took.
    pub fn new(health: Health, message: impl Into<String>) -> Self {
        Self { health, message: message.into(), latency_ms: 0, checked_at: Timestamp::now() }
    }
}
