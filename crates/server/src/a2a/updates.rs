//! A run's events, as a task's updates.

use std::sync::Arc;

use a2a::{A2AError, Part, StreamResponse, TaskArtifactUpdateEvent, TaskStatusUpdateEvent};
use futures::stream::{
    BoxStream, {self},
};
use futures::{Stream, StreamExt, TryStreamExt, future};
use serde_json::Value;
use workforce_core::run::{RunRecord, Status};
use workforce_runtime::runs::{Follower, Until};
use workforce_runtime::{Event, EventKind, Question, Workforce};

use super::task::{artifact, context_of, internal, metadata_of, part_of, question_of, status_of, task_of};
use crate::shared::Shared;
use crate::streams::spawned;

pub(super) type Updates = BoxStream<'static, Result<StreamResponse, A2AError>>;

struct Translator {
    run: RunRecord,
    /// Whether the answer is text, which can be sent as it comes.
    streams: bool,
    /// What the client's copy of the artifact holds of the present reply.
    sent: String,
    /// The latest piece, held back because the last one must be marked as such.
    held: String,
    /// Whether the output limit cut the last reply, so that the next one continues it.
    is_cut: bool,
}

/// The task as it is in `run`, then what happens after the position `after`.
pub(super) async fn updates(
    shared: &Arc<Shared>,
    follower: Follower,
    run: RunRecord,
    after: u64,
    until: Until,
) -> Result<Updates, A2AError> {
    let world = shared.host().world.current().await.map_err(internal)?;
    let streams = world.profile(&run.worker).is_some_and(|profile| profile.output.is_none());
    let question = question_of(&shared.team, &run).await?;
    let first = StreamResponse::Task(task_of(&run, question.as_ref(), None));
    let events = with_questions(shared.team.clone(), follower.follow(run.id.clone(), after, until));
    let mut translator = Translator { run, streams, sent: String::new(), held: String::new(), is_cut: false };
    let rest = spawned(events)
        .map_err(internal)
        .map_ok(move |(event, question)| stream::iter(translator.translate(event, question)).map(Ok))
        .try_flatten();
    Ok(stream::once(future::ok(first)).chain(rest).boxed())
}

/// Pairs the event of a top run's waiting with its question, which a run at any depth may have asked.
fn with_questions(
    team: Workforce,
    events: impl Stream<Item = workforce_runtime::Result<Event>>,
) -> impl Stream<Item = workforce_runtime::Result<(Event, Option<Question>)>> {
    events.and_then(move |event| {
        let team = team.clone();
        async move {
            let waits = event.kind == EventKind::Waiting && event.depth() == 0;
            let questions = if waits { team.outcome(&event.run).await?.questions } else { Vec::new() };
            Ok((event, questions.into_iter().next()))
        }
    })
}

impl Translator {
    fn chunk(&self, part: Part, append: bool, is_last: bool) -> StreamResponse {
        let task_id = self.run.id.to_string();
        let context_id = context_of(&self.run);
        let artifact = artifact(part);
        let append = Some(append);
        let last_chunk = Some(is_last);
        StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
            task_id,
            context_id,
            artifact,
            append,
            last_chunk,
            metadata: None,
        })
    }

    fn status(&mut self, status: Status, event: &Event, question: Option<&Question>) -> StreamResponse {
        self.run.status = status;
        self.run.needs_person = status == Status::Waiting;
        self.run.changed_at = event.at;
        let task_id = self.run.id.to_string();
        let context_id = context_of(&self.run);
        let status = status_of(&self.run, question);
        StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
            task_id,
            context_id,
            status,
            metadata: metadata_of(&self.run),
        })
    }

    /// The rest of the answer, or all of it again if what was sent is not how it starts.
    fn last_chunk(&self, output: &Value) -> StreamResponse {
        match output.as_str().and_then(|text| text.strip_prefix(&self.sent)).filter(|_| !self.sent.is_empty()) {
            Some(rest) => self.chunk(Part::text(rest), true, true),
            None => self.chunk(part_of(output), false, true),
        }
    }

    /// Empties the client's copy of the artifact, since the words so far are not the answer.
    fn retract(&mut self, is_last: bool) -> Option<StreamResponse> {
        self.held.clear();
        let sent = std::mem::take(&mut self.sent);
        (!sent.is_empty()).then(|| self.chunk(Part::text(""), false, is_last))
    }

    fn translate(&mut self, event: Event, question: Option<Question>) -> Vec<StreamResponse> {
        match &event.kind {
            _ if event.depth() > 0 => Vec::new(),
            EventKind::Text { text, .. } if self.streams => {
                let piece = std::mem::replace(&mut self.held, text.clone());
                let chunk = (!piece.is_empty()).then(|| self.chunk(Part::text(&piece), !self.sent.is_empty(), false));
                self.sent += &piece;
                chunk.into_iter().collect()
            }
            EventKind::Replied { calls: 0, truncated, .. } => {
                self.is_cut = *truncated;
                Vec::new()
            }
            EventKind::Corrected { .. } if self.is_cut => Vec::new(),
            EventKind::Replied { .. }
            | EventKind::Corrected { .. }
            | EventKind::Retrying { .. }
            | EventKind::Discarded { .. } => self.retract(false).into_iter().collect(),
            EventKind::Waiting => vec![self.status(Status::Waiting, &event, question.as_ref())],
            EventKind::Resumed => vec![self.status(Status::Running, &event, None)],
            EventKind::Ended { status, output, error, failure, truncated, .. } => {
                self.run.error.clone_from(error);
                self.run.failure = *failure;
                self.run.truncated = *truncated;
                let answer = match output {
                    Some(output) => Some(self.last_chunk(output)),
                    None => self.retract(true),
                };
                answer.into_iter().chain([self.status(*status, &event, None)]).collect()
            }
            _ => Vec::new(),
        }
    }
}
