//! Outside nodes: registering, heartbeats, and reporting a result.

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde_json::{Value, json};
use workforce_connect::remote::{Function, NodeError, NodeState, Sender};
use workforce_core::run::now;

use super::directory::is_ours;
use crate::agentfield::Directory;
use crate::problem::{ApiResult, Problem, parse};
use crate::role::{Role, Visitor};
use crate::shared::{Shared, State};

impl From<NodeError> for Problem {
    fn from(error: NodeError) -> Self {
        match error {
            NodeError::Invalid(why) => Self::invalid(why),
            NodeError::Unknown(why) => Self::not_found(why),
            NodeError::Taken(why) => Self::new(StatusCode::CONFLICT, why),
            NodeError::Store(error) => error.into(),
        }
    }
}

fn sender(role: Role) -> Sender {
    if role == Role::Operator { Sender::Operator } else { Sender::Caller }
}

pub(super) async fn register(
    shared: State,
    Extension(Visitor { role, .. }): Extension<Visitor>,
    body: Bytes,
) -> ApiResult<(StatusCode, Json<Value>)> {
    let (body, world): (Value, _) = (parse(&body)?, shared.host().world.current().await?);
    if body["id"].as_str().is_some_and(|id| is_ours(&world, id.trim())) {
        return Err(Problem::new(StatusCode::CONFLICT, "that id is not free for a node; choose another"));
    }
    let node = shared.host().world.clients.nodes.register(&body, &shared.guard()?, sender(role)).await?;
    let answer =
        json!({"success": true, "message": "Node registered", "node_id": node.id, "resolved_base_url": node.base_url});
    Ok((StatusCode::CREATED, Json(answer)))
}

async fn record_heartbeat(
    shared: &Shared,
    role: Role,
    id: &str,
    lifecycle: Option<&str>,
    body: &Value,
) -> ApiResult<Json<Value>> {
    shared.host().world.clients.nodes.heartbeat(id, lifecycle, sender(role), body["instance_id"].as_str()).await?;
    Ok(Json(json!({"success": true, "message": "heard", "timestamp": now()})))
}

pub(super) async fn heartbeat(
    shared: State,
    Extension(Visitor { role, .. }): Extension<Visitor>,
    Path(id): Path<String>,
    body: Bytes,
) -> ApiResult<Json<Value>> {
    let body: Value = parse(&body)?;
    let lifecycle = ["status", "lifecycle_status", "phase"].iter().find_map(|key| body[key].as_str());
    record_heartbeat(&shared, role, &id, lifecycle, &body).await
}

pub(super) async fn shutdown(
    shared: State,
    Extension(Visitor { role, .. }): Extension<Visitor>,
    Path(id): Path<String>,
    body: Bytes,
) -> ApiResult<Json<Value>> {
    record_heartbeat(&shared, role, &id, Some("offline"), &parse(&body)?).await
}

pub(super) async fn remove(
    shared: State,
    Extension(Visitor { role, .. }): Extension<Visitor>,
    Path(id): Path<String>,
) -> ApiResult<Json<Value>> {
    if role != Role::Operator {
        return Err(Problem::new(StatusCode::FORBIDDEN, "only the operator's token removes a node"));
    }
    shared.host().world.clients.nodes.remove(&id).await?;
    Ok(Json(json!({"success": true, "message": "Node removed", "node_id": id})))
}

fn described(state: &NodeState) -> Value {
    let NodeState { node, health, lifecycle, last_heartbeat, .. } = state;
    let all = |functions: &[Function]| -> Vec<Value> {
        let one = |it: &Function| json!({"id": it.id, "description": it.description, "tags": it.tags, "input_schema": it.input_schema, "output_schema": it.output_schema});
        functions.iter().map(one).collect()
    };
    json!({
        "id": node.id, "team_id": node.team_id, "base_url": node.base_url, "version": node.version,
        "deployment_type": node.deployment_type, "health_status": health, "lifecycle_status": lifecycle,
        "last_heartbeat": last_heartbeat, "reasoners": all(&node.reasoners), "skills": all(&node.skills),
    })
}

pub(super) async fn list(shared: State) -> ApiResult<Json<Value>> {
    let nodes: Vec<Value> =
        Directory::of(&shared).nodes(&*shared.published().await?).await?.iter().map(described).collect();
    Ok(Json(json!({"count": nodes.len(), "nodes": nodes})))
}

pub(super) async fn read(shared: State, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let nodes = Directory::of(&shared).nodes(&*shared.published().await?).await?;
    nodes
        .iter()
        .find(|state| state.node.id == id)
        .map(described)
        .map(Json)
        .ok_or_else(|| Problem::not_found("there is no such node"))
}

pub(super) async fn report(
    shared: State,
    Extension(Visitor { role, .. }): Extension<Visitor>,
    Path(id): Path<String>,
    body: Bytes,
) -> ApiResult<Json<Value>> {
    let body: Value = parse(&body)?;
    if shared.host().world.clients.nodes.report(&id, &body, sender(role)) {
        Ok(Json(json!({"execution_id": id, "status": body["status"]})))
    } else {
        Err(Problem::not_found("no execution of that id waits for a node"))
    }
}
