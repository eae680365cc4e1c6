//! The conversations of outside callers.
//!
//! Callers share one token, so all that keeps one out of another's conversation is an id that it cannot guess.

use crate::problem::{ApiResult, Problem};
use crate::role::Role;

/// 64 bits, as a run's id has.
const FEWEST_HEX_DIGITS: usize = 16;

/// The conversation that `role` means by `session`, which it sent as `field`.
pub(crate) fn conversation(role: Role, channel: &str, worker: &str, field: &str, session: &str) -> ApiResult<String> {
    if role != Role::Operator && !is_unguessable(session) {
        return Err(Problem::invalid(format!(
            "another caller could guess this {field}, and so read the conversation; \
             send one that holds a random UUID, or {FEWEST_HEX_DIGITS} random hexadecimal digits in a row"
        )));
    }
    Ok(format!("{}{session}", prefix(channel, worker)))
}

/// What the conversations of one protocol and one worker start with, so that no session names any other.
pub(crate) fn prefix(channel: &str, worker: &str) -> String {
    format!("{channel}:{worker}:")
}

fn is_unguessable(session: &str) -> bool {
    session.replace('-', "").split(|c: char| !c.is_ascii_hexdigit()).any(|digits| digits.len() >= FEWEST_HEX_DIGITS)
}
