//! Workforces that use each other.
