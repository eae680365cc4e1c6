//! The conversations of outside callers.
//!
//! Callers share one token, so all that keeps one out of another's conversation is an id that it cannot guess.
//! A user's conversations are their own, whatever their ids.

use crate::problem::{ApiResult, Problem};
use crate::role::{Role, Visitor};
use crate::shared::Shared;

/// 64 bits, as a run's id has.
const FEWEST_HEX_DIGITS: usize = 16;

/// The conversation that `visitor` means by `session`, which it sent as `field`.
pub(crate) async fn conversation(
    shared: &Shared,
    visitor: &Visitor,
    channel: &str,
    worker: &str,
    field: &str,
    session: &str,
) -> ApiResult<String> {
    if matches!(visitor.role, Role::Anonymous | Role::Caller) && !is_unguessable(session) {
        return Err(Problem::invalid(format!(
            "another caller could guess this {field}, and so read the conversation; \
             send one that holds a random UUID, or {FEWEST_HEX_DIGITS} random hexadecimal digits in a row"
        )));
    }
    // The protocol and the worker are part of the id, so that no session names any other's conversation.
    let named_for = |worker: &str| format!("{channel}:{worker}:{session}");
    let host = shared.host();
    let world = host.world.current().await?;
    let own = world.profile(worker).map_or(worker, |profile| profile.id());
    // One that began before a rename has the id of that time.
    let present = world.inventory.present_id(own);
    let others = world.inventory.renames_of(present).map(|rename| rename.from.as_str()).chain([present]);
    for conversation in others.filter(|id| *id != own).map(named_for).collect::<Vec<_>>() {
        let last = host.runs.last_turn(visitor.owner(), &conversation).await?;
        if last.is_some_and(|last| world.is_same_worker(&last.worker, last.setup.seq, own)) {
            return Ok(conversation);
        }
    }
    Ok(named_for(own))
}

/// The session that `conversation` was made from.
pub(crate) fn session_of(conversation: &str) -> &str {
    conversation.splitn(3, ':').nth(2).unwrap_or(conversation)
}

fn is_unguessable(session: &str) -> bool {
    session.replace('-', "").split(|c: char| !c.is_ascii_hexdigit()).any(|digits| digits.len() >= FEWEST_HEX_DIGITS)
}
