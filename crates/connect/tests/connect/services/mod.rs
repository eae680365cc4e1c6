//! Tests of `services`.
