//! The trees that the programs in `src/bin` run on.

/// The example team: a tea shop's front desk and its specialists.
pub const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../workforce");
/// One worker, which picks the tool `lookup_order`.
pub const ORDERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/teams/orders");
/// One worker, which chooses the flow `on-call`.
pub const ON_CALL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/teams/on-call");
