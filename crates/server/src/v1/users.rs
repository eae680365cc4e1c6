//! A user's memories, and erasing a user.

use axum::extract::{Path, Query};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Deserialize;
use workforce_core::memory::Memory;
use workforce_core::store::Erased;

use super::views::user_meant;
use crate::problem::{ApiResult, Problem};
use crate::role::Visitor;
use crate::shared::State;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Whose {
    /// The user, whom the operator must name.
    user: Option<String>,
}

impl Whose {
    fn user(self, visitor: &Visitor) -> ApiResult<String> {
        user_meant(visitor, self.user)?.ok_or_else(|| Problem::invalid("name the `user`"))
    }
}

pub(super) async fn memories(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Query(whose): Query<Whose>,
) -> ApiResult<Json<Vec<Memory>>> {
    Ok(Json(shared.team.memories(&whose.user(&visitor)?).await?))
}

pub(super) async fn delete_memory(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    Query(whose): Query<Whose>,
) -> ApiResult<Json<Vec<Memory>>> {
    let user = whose.user(&visitor)?;
    shared.team.delete_memory(&user, &id).await?;
    Ok(Json(shared.team.memories(&user).await?))
}

pub(super) async fn forget(shared: State, Path(user): Path<String>) -> ApiResult<Json<Erased>> {
    Ok(Json(shared.team.forget_user(&user).await?))
}
