//! Workers that other programs run.
