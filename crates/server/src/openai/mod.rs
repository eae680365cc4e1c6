//! The published workers as models of OpenAI's Chat Completions API, so that any chat front end can talk to them.

mod pending;
mod reply;
mod request;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::Path;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde_json::{Value, json};
use workforce_core::catalog::Profile;
use workforce_core::run::RunId;
use workforce_runtime::runs::{Decision, Until, Verdict};

use self::pending::{Chat, Pending};
use self::reply::{Replier, text_of};
use self::request::ChatRequest;
use crate::problem::Problem;
use crate::problem::{ApiResult, parse};
use crate::published::Published;
use crate::role::{Role, Visitor};
use crate::runner::Started;
use crate::shared::{Shared, State};

const CHANNEL: &str = "openai";

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/openai/v1/models", get(models))
        .route("/openai/v1/models/{id}", get(one_model))
        .route("/openai/v1/chat/completions", post(complete))
}

fn model(published: &Published, worker: &Profile) -> Value {
    let created = published.since.as_second();
    json!({"id": worker.id(), "object": "model", "created": created, "owned_by": "workforce", "description": worker.worker.description})
}

async fn models(shared: State) -> ApiResult<Json<Value>> {
    let published = shared.published().await?;
    let models: Vec<_> = published.reach.delegates().into_iter().map(|worker| model(&published, worker)).collect();
    Ok(Json(json!({"object": "list", "data": models})))
}

async fn one_model(shared: State, Path(id): Path<String>) -> ApiResult<Json<Value>> {
    let published = shared.published().await?;
    Ok(Json(model(&published, published.worker(&id)?)))
}

/// What a request leads to.
enum Turn {
    Driven(Started),
    /// The run of the request before, which has not come further, or has news for the user.
    Earlier(String),
}

async fn complete(shared: State, Extension(mut visitor): Extension<Visitor>, body: Bytes) -> ApiResult {
    let request: ChatRequest = parse(&body)?;
    let answers_in_json =
        shared.published().await?.worker(&request.model)?.output.is_some() || request.schema().is_some();
    if visitor.role == Role::Operator {
        visitor.name.clone_from(&request.user);
    }
    let chat = Chat { owner: visitor.owner().to_owned(), worker: request.model.clone(), lines: request.lines()? };
    let follower = shared.follower();
    let turn = take_turn(&shared, &visitor, &request, &chat).await?;
    let (run, after) = match &turn {
        Turn::Driven(started) => (started.id.clone(), started.after),
        Turn::Earlier(run) => (run.clone(), u64::MAX),
    };
    let id = RunId::from(&run);
    let replier =
        Replier { shared: shared.0.clone(), chat, run, sends_usage: request.wants_usage(), is_live: !answers_in_json };
    match turn {
        _ if request.stream == Some(true) => Ok(replier.streamed(follower.follow(id, after, Until::Settled))),
        Turn::Driven(started) => replier.whole(started.outcome(None).await?).await,
        Turn::Earlier(run) => replier.whole(shared.team.outcome(&run).await?).await,
    }
}

async fn take_turn(shared: &Shared, visitor: &Visitor, request: &ChatRequest, chat: &Chat) -> ApiResult<Turn> {
    let mut lines = chat.lines.clone();
    let last = lines.len() - 1;
    match chat.pending(shared).await? {
        Some(Pending { run, question: Some(id) }) if run.questions.iter().any(|question| question.id == id) => {
            if request.brings_files() {
                return Err(Problem::invalid("this message answers a question, so it cannot have attachments"));
            }
            let answer = Decision::new(&id, Verdict::Answer(lines.swap_remove(last).1));
            return shared.runner.drive(shared.host().scheduler.decide(answer)).await.map(Turn::Driven);
        }
        // Starting anew would make its calls a second time.
        Some(Pending { run, question: None }) if !run.status.is_finished() => return Ok(Turn::Earlier(run.run)),
        // It has been decided since, and the model must know what came of it.
        Some(Pending { run, question: None }) => {
            lines[last - 1].1 = text_of(&run).unwrap_or_else(|failed| failed.message)
        }
        // The user has gone back to a question that was answered, which starts a new branch of the chat.
        Some(_) | None => {}
    }
    shared.runner.start_for(visitor, CHANNEL, request.task(lines)?).await.map(Turn::Driven)
}
