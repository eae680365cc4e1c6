//! Agentium's discovery cards, and running an agent by its card.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event as Sent, KeepAlive, Sse};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use workforce_core::catalog::Profile;
use workforce_core::run::Status;
use workforce_runtime::{EventKind, Outcome, Task};

use crate::problem::{ApiResult, CAUSE_WITHHELD, parse};
use crate::published::{DEFAULT_VERSION, Published, segment};
use crate::role::Visitor;
use crate::runner::Started;
use crate::sessions;
use crate::shared::{Shared, State};
use crate::streams::spawned;

const CHANNEL: &str = "agentium";

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/.well-known/agent-cards.json", get(cards))
        .route("/agents", get(described))
        .route("/agents/{id}/card", get(one_card))
        .route("/agents/{id}/run", post(run))
        .route("/agents/{id}/stream", post(stream))
        .route("/registry", get(registry))
}

fn card(shared: &Shared, published: &Published, profile: &Arc<Profile>) -> Value {
    let host = shared.host();
    let reach = published.reach_of(profile);
    let worker = &profile.worker;
    let tools = if profile.thinks() { reach.tool_specs() } else { Vec::new() };
    let models = host.world.models_of(profile);
    let first = models.first().map_or("unknown", String::as_str);
    let (provider, model) =
        first.split_once('/').unwrap_or((if first == "offline" { "workforce" } else { "unknown" }, first));
    // Agentium's `memory` and `caching` mean its own manager and its semantic cache, so they are never claimed.
    let capabilities = [
        ("tools", !tools.is_empty()),
        ("structured_output", profile.output.is_some()),
        ("handoff", !reach.delegates().is_empty()),
        ("cost_tracking", first != "offline" && host.world.has_price(first)),
        ("context_compaction", profile.thinks()),
        ("checkpointing", host.world.is_durable()),
        ("streaming", true),
    ];
    let mut card = json!({
        "name": worker.id,
        "description": worker.description,
        "model": model,
        "provider": provider,
        "url": format!("/agents/{}", segment(&worker.id)),
        "capabilities": capabilities.iter().filter(|(_, has)| *has).map(|(name, _)| name).collect::<Vec<_>>(),
        "tools": tools.iter().map(|tool| json!({"name": tool.name, "description": tool.description})).collect::<Vec<_>>(),
        "hasStructuredOutput": profile.output.is_some(),
        "outputSchema": if profile.output.is_some() { "structured" } else { "text" },
        "version": worker.version.as_deref().unwrap_or(DEFAULT_VERSION),
    });
    if profile.input.is_some() || profile.output.is_some() {
        let holds_json =
            |schema| json!({"type": "string", "contentMediaType": "application/json", "contentSchema": schema});
        card["inputSchema"] = worker.input.as_ref().map_or_else(|| json!({"type": "string"}), holds_json);
    }
    card
}

async fn cards(shared: State) -> ApiResult<Json<Vec<Value>>> {
    let published = shared.published().await?;
    Ok(Json(published.reach.delegates().into_iter().map(|profile| card(&shared, &published, profile)).collect()))
}

async fn one_card(shared: State, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let published = shared.published().await?;
    Ok(Json(card(&shared, &published, published.worker(&id)?)))
}

async fn described(shared: State) -> ApiResult<Json<Vec<Value>>> {
    let short = |card: &Value| {
        let mut short: Value = ["name", "description", "model", "provider", "hasStructuredOutput", "capabilities"]
            .iter()
            .map(|key| (*key, card[key].clone()))
            .collect();
        short["tools"] = card["tools"].as_array().into_iter().flatten().map(|tool| tool["name"].clone()).collect();
        short
    };
    Ok(Json(cards(shared).await?.iter().map(short).collect()))
}

async fn registry(shared: State) -> ApiResult<Json<Value>> {
    let published = shared.published().await?;
    let agents: Vec<&str> = published.reach.delegates().into_iter().map(|profile| profile.id()).collect();
    Ok(Json(json!({"agents": agents, "teams": [], "workflows": []})))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    input: String,
    session_id: Option<String>,
}

async fn start(shared: &Shared, visitor: &Visitor, id: &str, body: &Bytes) -> ApiResult<Started> {
    shared.published().await?.worker(id)?;
    let Asked { input, session_id } = parse(body)?;
    let mut task = Task::new(id, input);
    if let Some(session) = session_id {
        task = task.conversation(sessions::conversation(shared, visitor, CHANNEL, id, "`sessionId`", &session).await?);
    }
    shared.runner.start_for(visitor, CHANNEL, task).await
}

async fn run(shared: State, Extension(visitor): Extension<Visitor>, Path(id): Path<String>, body: Bytes) -> ApiResult {
    let outcome = start(&shared, &visitor, &id, &body).await?.outcome(None).await?;
    // Arguments and results may name what the caller cannot reach, so only the tools are told.
    let calls =
        shared.team.events(&outcome.run).await?.into_iter().filter(|event| event.depth() == 0).filter_map(|event| {
            match event.kind {
                EventKind::ToolCalled { call, tool, .. } => {
                    Some(json!({"toolCallId": call.to_string(), "toolName": tool}))
                }
                _ => None,
            }
        });
    let usage = &outcome.usage;
    let mut answer = json!({
        "text": outcome.text(),
        "toolCalls": calls.collect::<Vec<_>>(),
        "usage": {"promptTokens": usage.input_tokens, "completionTokens": usage.output_tokens, "totalTokens": usage.tokens()},
        "runId": outcome.run,
        "status": outcome.status,
        "questions": outcome.questions,
        "truncated": outcome.truncated,
    });
    let status = match (outcome.status, &outcome.output) {
        (Status::Completed, Some(output)) if !output.is_string() => {
            answer["structured"] = output.clone();
            StatusCode::OK
        }
        (Status::Completed, _) => StatusCode::OK,
        (Status::Failed | Status::Cancelled, _) => {
            answer["error"] = outcome.to_string().into();
            answer["failure"] = json!(outcome.failure);
            StatusCode::INTERNAL_SERVER_ERROR
        }
        _ => StatusCode::ACCEPTED,
    };
    Ok((status, Json(answer)).into_response())
}

/// The chunks that tell where a run has come to.
fn chunks(outcome: &Outcome) -> Vec<Value> {
    let finish = |reason: &str| json!({"type": "finish", "finishReason": reason, "truncated": outcome.truncated});
    match outcome.status {
        Status::Completed => {
            let reason = if outcome.truncated { "length" } else { "stop" };
            vec![json!({"type": "text", "text": outcome.text()}), finish(reason)]
        }
        Status::Failed => vec![json!({"type": "error", "error": outcome.error, "failure": outcome.failure})],
        status => {
            let asked = outcome.questions.first().map(|asked| json!({"type": "text", "text": asked.question}));
            asked.into_iter().chain([finish(status.as_str())]).collect()
        }
    }
}

/// A client joins every `text` chunk, and the protocol cannot take one back. A reply may yet be refused, retried or
/// followed by a tool call, so only the run's answer is sent.
async fn stream(
    shared: State,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    body: Bytes,
) -> ApiResult {
    let started = start(&shared, &visitor, &id, &body).await?;
    let lines = spawned(stream::once(started.outcome(None))).flat_map(|outcome| {
        let chunks = outcome.as_ref().map(chunks).unwrap_or_else(|error| {
            tracing::error!("an Agentium request failed: {error}");
            vec![json!({"type": "error", "error": CAUSE_WITHHELD})]
        });
        stream::iter(chunks.into_iter().map(|chunk| chunk.to_string()).chain(["[DONE]".to_owned()]))
    });
    let events = lines.map(|line| Ok::<_, Infallible>(Sent::default().data(line)));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}
