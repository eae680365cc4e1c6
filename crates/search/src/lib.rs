//! Ranks short documents against a request.
