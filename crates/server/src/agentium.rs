//! Agentium's discovery cards, and running an agent by its card.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event as Sent, KeepAlive, Sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::{StreamExt, TryStreamExt, future, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use workforce_core::{Profile, Status};
use workforce_runtime::inside::Until;
use workforce_runtime::{EventKind, Task};

use crate::problem::{Answer, parse};
use crate::published::{DEFAULT_VERSION, Published, segment};
use crate::runner::Started;
use crate::server::{Shared, State};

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
    let (engine, reach, worker) = (shared.engine(), published.reach_of(profile), &profile.worker);
    let tools = if profile.thinks() { reach.tool_specs() } else { Vec::new() };
    let models = engine.models_of(profile);
    let first = models.first().map_or("unknown", String::as_str);
    let (provider, model) =
        first.split_once('/').unwrap_or((if first == "offline" { "workforce" } else { "unknown" }, first));
    // A worker has neither a memory manager nor a semantic cache, so `memory` and `caching` are never claimed.
    let capabilities = [
        ("tools", !tools.is_empty()),
        ("structured_output", profile.output.is_some()),
        ("handoff", !reach.delegates().is_empty()),
        ("cost_tracking", first != "offline" && engine.has_price(first)),
        ("context_compaction", profile.thinks()),
        ("checkpointing", engine.is_durable()),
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

async fn cards(shared: State) -> Answer<Json<Vec<Value>>> {
    let published = shared.published().await?;
    Ok(Json(published.reach.delegates().into_iter().map(|profile| card(&shared, &published, profile)).collect()))
}

async fn one_card(shared: State, Path(id): Path<String>) -> Answer<Json<Value>> {
    let published = shared.published().await?;
    Ok(Json(card(&shared, &published, published.worker(&id)?)))
}

async fn described(shared: State) -> Answer<Json<Vec<Value>>> {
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

async fn registry(shared: State) -> Answer<Json<Value>> {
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

async fn start(shared: &Shared, id: &str, body: &Bytes) -> Answer<Started> {
    shared.published().await?.worker(id)?;
    let Asked { input, session_id } = parse(body)?;
    let task = session_id
        .iter()
        .fold(Task::new(id, input), |task, session| task.conversation(format!("{CHANNEL}:{id}:{session}")));
    shared.runner.start_for(CHANNEL, task).await
}

async fn run(shared: State, Path(id): Path<String>, body: Bytes) -> Answer {
    let outcome = start(&shared, &id, &body).await?.outcome(None).await?;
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
    });
    let status = match (outcome.status, &outcome.output) {
        (Status::Completed, Some(output)) if !output.is_string() => {
            answer["structured"] = output.clone();
            StatusCode::OK
        }
        (Status::Completed, _) => StatusCode::OK,
        (Status::Failed | Status::Cancelled, _) => {
            answer["error"] = outcome.to_string().into();
            StatusCode::INTERNAL_SERVER_ERROR
        }
        _ => StatusCode::ACCEPTED,
    };
    Ok((status, Json(answer)).into_response())
}

async fn stream(shared: State, Path(id): Path<String>, body: Bytes) -> Answer {
    let follower = shared.follower();
    let run = start(&shared, &id, &body).await?.id;
    // How much of the present reply has been sent, so that a model which does not stream is heard all the same.
    let mut streamed = String::new();
    let chunks = follower.follow(run, 0, Until::Settled).try_filter(|event| future::ready(event.depth() == 0)).try_filter_map(move |event| {
        future::ok(match event.kind {
            EventKind::Text { text, .. } => {
                streamed += &text;
                Some(json!({"type": "text", "text": text}))
            }
            EventKind::Retrying { .. } => {
                streamed.clear();
                None
            }
            EventKind::Replied { text, .. } => {
                let rest = text.strip_prefix(&std::mem::take(&mut streamed)).filter(|rest| !rest.is_empty());
                rest.map(|rest| json!({"type": "text", "text": rest}))
            }
            EventKind::Waiting => Some(json!({"type": "finish", "finishReason": "waiting"})),
            EventKind::Ended { error: Some(error), .. } => Some(json!({"type": "error", "error": error})),
            EventKind::Ended { status, .. } => {
                Some(json!({"type": "finish", "finishReason": if status == Status::Completed { "stop" } else { status.as_str() }}))
            }
            _ => None,
        })
    });
    let lines = chunks.map_ok(|chunk| chunk.to_string()).chain(stream::once(future::ok("[DONE]".to_owned())));
    Ok(Sse::new(lines.map_ok(|line| Sent::default().data(line))).keep_alive(KeepAlive::default()).into_response())
}
