//! The builder, driver and built-in tools of a Workforce.
