//! End-to-end tests of Workforce.
