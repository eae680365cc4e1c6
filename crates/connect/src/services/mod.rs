//! Finding the MCP servers that editors and tools already know.
//!
//! [`Provider`]s give [`Record`]s, which [`ServiceDiscovery`] merges into [`Service`]s, compares with a [`ServiceStore`], and
//! tells [`EventHandler`]s about. Only a [`HealthChecker`] ever starts or contacts a service.
//!
//! The `workforce` crate exports the part of this that is for apps.

mod checkup;
mod engine;
mod event;
mod health;
mod identity;
mod merge;
mod pin;
mod places;
mod providers;
mod record;
mod service;
mod store;
mod survey;

pub use self::engine::{Report, ServiceDiscovery, ServiceError};
pub use self::event::{EventHandler, ServiceEvent, ServiceEventKind};
pub use self::health::{HealthChecker, McpHealthChecker, checker_of_chosen};
pub use self::pin::{Pinned, pin, resolve};
pub use self::places::Places;
pub use self::providers::{BuiltInSource, Findings, Problem, Provider};
pub use self::record::{Confidence, Record};
pub use self::service::Service;
pub use self::store::{MemoryServiceStore, ServiceStore, store_over};
pub use self::survey::{Summary, Survey};
pub use crate::services::checkup::Checkup;
