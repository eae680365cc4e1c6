//! What the team has used, and where it falls short.

use axum::Json;
use axum::extract::Query;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use workforce_runtime::insight::{self, By, Diff, Gaps, UsageRow};

use crate::problem::ApiResult;
use crate::shared::State;

#[derive(Deserialize, JsonSchema)]
pub(super) struct UsageQuery {
    /// The earliest time that counts, in RFC 3339.
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
    /// `worker`, `model`, `user` or `day`.
    #[schemars(with = "Option<String>")]
    by: Option<By>,
    /// Whether each row has its `days`.
    #[serde(default)]
    daily: bool,
    /// Keeps this many rows, those with the most tokens, and adds the others up under the key `*`.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct GapsQuery {
    /// The earliest time that counts, in RFC 3339.
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
    /// The most items in each list.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Against {
    /// The git revision to compare with: `HEAD` by default.
    revision: Option<String>,
    /// The most workers, and the most requests.
    limit: Option<usize>,
}

pub(super) async fn usage(shared: State, Query(query): Query<UsageQuery>) -> ApiResult<Json<Vec<UsageRow>>> {
    let store = &*shared.host().runs.store;
    let rows =
        insight::usage(store, query.by.unwrap_or_default(), query.since.unwrap_or_default(), query.daily).await?;
    Ok(Json(match query.limit {
        Some(most) => insight::largest(rows, most),
        None => rows,
    }))
}

pub(super) async fn gaps(shared: State, Query(query): Query<GapsQuery>) -> ApiResult<Json<Gaps>> {
    let host = shared.host();
    let world = host.world.current().await?;
    let mut gaps = insight::gaps(&*host.runs.store, &world, query.since.unwrap_or_default()).await?;
    let most = query.limit.unwrap_or(usize::MAX);
    gaps.unused.truncate(most);
    gaps.unanswered.truncate(most);
    gaps.unanswered.iter_mut().for_each(|group| group.requests.truncate(most));
    Ok(Json(gaps))
}

pub(super) async fn diff(shared: State, Query(query): Query<Against>) -> ApiResult<Json<Diff>> {
    let mut diff = Diff::of_running(&shared.host().world, query.revision.as_deref().unwrap_or("HEAD")).await?;
    diff.workers.truncate(query.limit.unwrap_or(usize::MAX));
    diff.requests.truncate(query.limit.unwrap_or(usize::MAX));
    Ok(Json(diff))
}
