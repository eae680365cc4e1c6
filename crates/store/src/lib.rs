//! The inventory and run journal of a Workforce.
