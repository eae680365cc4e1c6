//! What the team has used, and where it falls short.

use axum::Json;
use axum::extract::Query;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use workforce_runtime::insight::{self, By, Gaps, UsageRow};

use crate::problem::ApiResult;
use crate::shared::State;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Since {
    /// The earliest time that counts, in RFC 3339.
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct UsageQuery {
    /// The earliest time that counts, in RFC 3339.
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
    /// `worker`, `model`, `user` or `day`.
    #[schemars(with = "Option<String>")]
    by: Option<By>,
}

pub(super) async fn usage(shared: State, Query(query): Query<UsageQuery>) -> ApiResult<Json<Vec<UsageRow>>> {
    let store = &*shared.host().runs.store;
    Ok(Json(insight::usage(store, query.by.unwrap_or_default(), query.since.unwrap_or_default()).await?))
}

pub(super) async fn gaps(shared: State, Query(query): Query<Since>) -> ApiResult<Json<Gaps>> {
    let host = shared.host();
    Ok(Json(insight::gaps(&*host.runs.store, &host.world.current().await?, query.since.unwrap_or_default()).await?))
}
