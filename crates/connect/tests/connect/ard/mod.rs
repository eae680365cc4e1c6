//! Tests of `ard`.
