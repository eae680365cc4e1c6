//! What a user and an approver are shown of runs.

use serde_json::{Value, json};
use workforce_core::run::screening::is_hold;
use workforce_core::run::{CallId, RunId};
use workforce_runtime::Outcome;
use workforce_runtime::runs::unknown;

use crate::problem::{ApiResult, Problem};
use crate::role::{Role, Visitor};
use crate::shared::Shared;

/// The user that a request is about. Only the operator may name one other than itself.
pub(super) fn user_meant(visitor: &Visitor, named: Option<String>) -> ApiResult<Option<String>> {
    match visitor.role {
        Role::Operator => Ok(named),
        _ if named.is_none() || named == visitor.name => Ok(visitor.name.clone()),
        _ => Err(Problem::forbidden("only the operator can name another `user`")),
    }
}

/// Refuses a run, or a call, of another user as if it did not exist.
pub(super) async fn check_own(shared: &Shared, visitor: &Visitor, id: &str) -> ApiResult<()> {
    if visitor.role != Role::User {
        return Ok(());
    }
    let top = RunId::from(id).top();
    if visitor.owns(&shared.host().runs.record(&top).await?) { Ok(()) } else { Err(unknown(&top).into()) }
}

/// `run` without what `visitor` may not know.
pub(super) fn shown_to(visitor: &Visitor, mut run: Outcome) -> Outcome {
    if visitor.role == Role::Operator {
        return run;
    }
    run.context = Value::Null;
    if visitor.role == Role::Approver {
        run.task.clear();
        run.questions.clear();
        (run.conversation, run.output, run.error, run.outage) = Default::default();
        return run;
    }
    run.approvals.iter_mut().for_each(|approval| approval.replaces = None);
    // A hook holds these so that a person sees them before the user does.
    for held in
        run.approvals.iter_mut().filter(|it| CallId::parse(&RunId::from(&it.id)).is_some_and(|id| is_hold(id.number)))
    {
        held.arguments = json!({});
        held.warning = None;
    }
    run
}
