//! Approving and denying. A decision's idempotency key is stored with it, so a retry finds it on any node.

use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::Deserialize;
use workforce_core::{Step, child_run_id, is_within, top_run_id};
use workforce_runtime::inside::{self, Decision};
use workforce_runtime::{Error, Result, Run};

use super::runs::{Driven, Waiting, answer, idempotency_key};
use crate::problem::parse;
use crate::server::{Shared, State};

pub(super) async fn approve(
    shared: State,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
) -> Driven {
    let decision = Decision { approved: true, reason: None, key: idempotency_key(&headers)? };
    answer(shared.runner.drive(decide_once(&shared, &id, decision)).await?, waiting.wait).await
}

/// A refusal of what a run waits on.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Denial {
    /// What the model is told.
    #[serde(default)]
    reason: String,
}

pub(super) async fn deny(
    shared: State,
    Path(id): Path<String>,
    Query(waiting): Query<Waiting>,
    headers: HeaderMap,
    body: Bytes,
) -> Driven {
    let Denial { reason } = parse(&body)?;
    let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
    let decision = Decision { approved: false, reason, key: idempotency_key(&headers)? };
    answer(shared.runner.drive(decide_once(&shared, &id, decision)).await?, waiting.wait).await
}

/// Makes `decision`, unless its key has made it already. The run is then given as it stands.
async fn decide_once(shared: &Shared, id: &str, decision: Decision) -> Result<Run> {
    let Some(key) = &decision.key else { return inside::decide(&shared.team, id, decision).await };
    let _alone = shared.deciding.lock().await;
    let top = top_run_id(id);
    let steps = shared.engine().ledger.store.steps_within(top, 0).await?;
    let earlier = steps.iter().find_map(|record| match &record.step {
        Step::Decided { call, approved, key: Some(used), .. } if used == key => {
            Some((child_run_id(&record.run, *call), *approved))
        }
        _ => None,
    });
    match earlier {
        None => inside::decide(&shared.team, id, decision).await,
        Some((call, approved)) if approved == decision.approved && is_within(&call, id) => {
            inside::rejoin(&shared.team, top).await
        }
        Some((call, _)) => Err(Error::Conflict(format!(
            "the idempotency key `{key}` was used for another decision, on the call {call}"
        ))),
    }
}
