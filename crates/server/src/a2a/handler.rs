//! The protocol's methods, over the journal.

use std::cell::Cell;
use std::sync::Arc;

use a2a::*;
use a2a_server::{RequestHandler, ServiceParams};
use async_trait::async_trait;
use axum::http::StatusCode;
use jiff::Timestamp;
use workforce_core::reach::World;
use workforce_core::run::{RunId, RunRecord, Status};
use workforce_core::store::{ChangeRange, RunFilter};
use workforce_runtime::Error;
use workforce_runtime::runs::{Decision, Follower, Until, Verdict};

use super::task::{CHANNEL, content_of, context_of, in_state, internal, question_of, task_of, unfinished};
use super::updates::{Updates, updates};
use crate::problem::Problem;
use crate::role::{Role, Visitor};
use crate::runner::Started;
use crate::sessions;
use crate::shared::Shared;

const DEFAULT_PAGE_SIZE: i32 = 50;
const MAX_PAGE_SIZE: i32 = 100;

/// What the bindings have no way to carry in or out.
pub(super) struct Asked {
    pub(super) worker: String,
    pub(super) visitor: Visitor,
    /// Set when the queue is full or the user is at a limit, which HTTP must say with a status and `Retry-After`.
    pub(super) overloaded: Cell<Option<Problem>>,
}

tokio::task_local! {
    pub(super) static ASKED: Asked;
}

pub(super) struct Handler(pub(super) Arc<Shared>);

type A2aResult<T> = Result<T, A2AError>;

fn worker() -> String {
    ASKED.try_with(|asked| asked.worker.clone()).unwrap_or_default()
}

fn visitor() -> Visitor {
    ASKED.try_with(|asked| asked.visitor.clone()).unwrap_or_default()
}

fn history_length(given: Option<i32>) -> A2aResult<Option<usize>> {
    given.map(usize::try_from).transpose().map_err(|_| A2AError::invalid_params("historyLength cannot be negative"))
}

/// What a message leads to.
enum Sent {
    /// A task that has started, or has got its answer.
    Started(Started),
    /// A task that waits for the operator, and goes on waiting.
    Waiting(Box<RunRecord>),
}

impl Handler {
    /// A context is a conversation with the worker that is asked.
    async fn conversation(&self, context: &str) -> A2aResult<String> {
        let found = sessions::conversation(&self.0, &visitor(), CHANNEL, &worker(), "`contextId`", context).await;
        found.map_err(|problem| A2AError::invalid_params(problem.message))
    }

    async fn world(&self) -> A2aResult<Arc<World>> {
        self.0.host().world.current().await.map_err(internal)
    }

    async fn run(&self, id: &str) -> A2aResult<RunRecord> {
        let run = self.0.runner.accepted_on(CHANNEL, id).await.map_err(internal)?;
        let world = self.world().await?;
        run.filter(|run| visitor().owns(run) && world.is_same_worker(&run.worker, run.setup.seq, &worker()))
            .ok_or_else(|| A2AError::task_not_found(id))
    }

    async fn task(&self, run: &RunRecord, history_length: Option<usize>) -> A2aResult<Task> {
        Ok(task_of(run, question_of(&self.0.team, run).await?.as_ref(), history_length))
    }

    async fn send(&self, request: &SendMessageRequest) -> A2aResult<Sent> {
        let message = &request.message;
        let (text, attachments) = content_of(&request.message)?;
        if request
            .configuration
            .as_ref()
            .is_some_and(|configuration| configuration.task_push_notification_config.is_some())
        {
            return Err(A2AError::push_notification_not_supported());
        }
        let given = |id: &Option<String>| id.clone().filter(|id| !id.is_empty());
        if let Some(id) = given(&message.task_id) {
            let run = self.run(&id).await?;
            return match run.status {
                _ if given(&message.context_id).is_some_and(|context| context != context_of(&run)) => {
                    Err(A2AError::invalid_params("that task belongs to another contextId"))
                }
                Status::Waiting if !attachments.is_empty() => Err(A2AError::content_type_not_supported()),
                Status::Waiting => self.answer(run, text, &message.message_id).await,
                status => Err(A2AError::unsupported_operation(format!(
                    "the task is {status}; send a message with its contextId alone to go on"
                ))),
            };
        }
        let context = given(&message.context_id).unwrap_or_else(|| RunId::random().to_string());
        let task = workforce_runtime::Task::new(worker(), text).conversation(self.conversation(&context).await?);
        let task = attachments.into_iter().fold(task, workforce_runtime::Task::attach);
        self.0.runner.start_for(&visitor(), CHANNEL, task).await.map(Sent::Started).map_err(refusal)
    }

    /// Gives `text` to the question of `run`. With none, the task waits for the operator, whom no message stands in for.
    async fn answer(&self, run: RunRecord, text: String, message_id: &str) -> A2aResult<Sent> {
        let Some(question) = question_of(&self.0.team, &run).await? else { return Ok(Sent::Waiting(Box::new(run))) };
        // A message that is sent again must not answer the next question.
        let decision =
            Decision { id: run.id.clone(), verdict: Verdict::Answer(text), key: Some(message_id.to_owned()), by: None };
        let host = self.0.host();
        let decide = async {
            let is_repeated = host.runs.is_repeated(&decision).await?;
            let id = if is_repeated { run.id } else { question.id.into() };
            host.scheduler.decide(Decision { id, ..decision }).await
        };
        self.0.runner.drive(decide).await.map(Sent::Started).map_err(refusal)
    }

    /// The updates of a task from this moment on.
    async fn attach(&self, follower: Follower, id: &str, until: Until) -> A2aResult<Updates> {
        let steps = self.0.host().runs.store.steps(&id.into()).await.map_err(internal)?;
        let run = self.run(id).await?;
        // The task is told as it stood at the last of those steps, so that whatever came after is still sent.
        let status = steps.last().map_or(run.status, |last| last.step.status());
        let run = unfinished(run, status);
        if run.status.is_finished() {
            return Err(A2AError::unsupported_operation(format!(
                "the task is {}, and has no more updates",
                run.status
            )));
        }
        updates(&self.0, follower, run, steps.last().map_or(0, |last| last.position), until).await
    }
}

#[async_trait]
impl RequestHandler for Handler {
    async fn send_message(&self, _: &ServiceParams, request: SendMessageRequest) -> A2aResult<SendMessageResponse> {
        let configuration = request.configuration.as_ref();
        let length = history_length(configuration.and_then(|configuration| configuration.history_length))?;
        let run = match self.send(&request).await? {
            Sent::Waiting(run) => *run,
            Sent::Started(started) if configuration.is_some_and(|given| given.return_immediately == Some(true)) => {
                self.run(&started.id).await?
            }
            Sent::Started(started) => self.run(&started.outcome(None).await.map_err(internal)?.run).await?,
        };
        Ok(SendMessageResponse::Task(self.task(&run, length).await?))
    }

    async fn send_streaming_message(&self, _: &ServiceParams, request: SendMessageRequest) -> A2aResult<Updates> {
        let follower = self.0.follower();
        match self.send(&request).await? {
            Sent::Waiting(run) => self.attach(follower, &run.id, Until::Settled).await,
            Sent::Started(started) => {
                // It may be over by now, and its updates are told from the start all the same.
                let run = self.run(&started.id).await?;
                let run = RunRecord { changed_at: run.started_at, ..unfinished(run, Status::Running) };
                updates(&self.0, follower, run, started.after, Until::Settled).await
            }
        }
    }

    async fn get_task(&self, _: &ServiceParams, request: GetTaskRequest) -> A2aResult<Task> {
        let length = history_length(request.history_length)?;
        self.task(&self.run(&request.id).await?, length).await
    }

    async fn list_tasks(&self, _: &ServiceParams, request: ListTasksRequest) -> A2aResult<ListTasksResponse> {
        let length = history_length(request.history_length)?;
        let page_size = request.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
        if !(1..=MAX_PAGE_SIZE).contains(&page_size) {
            return Err(A2AError::invalid_params(format!("pageSize must be from 1 to {MAX_PAGE_SIZE}")));
        }
        // A token names the last task of its page, so that tasks which start meanwhile shift nothing.
        let read = |token: &str| {
            let (at, id) = token.split_once('_')?;
            Some((Timestamp::from_millisecond(at.parse().ok()?).ok()?, RunId::from(id)))
        };
        let token = request.page_token.as_deref().filter(|token| !token.is_empty());
        let before = token
            .map(|token| read(token).ok_or_else(|| A2AError::invalid_params("that pageToken was not given out here")))
            .transpose()?;

        let context = match request.context_id.as_deref().filter(|context| !context.is_empty()) {
            Some(context) => Some(self.conversation(context).await?),
            None => None,
        };
        // Callers who share a token cannot be told apart, so a task is listed only to one that holds its context's id.
        let visitor = visitor();
        let may_list = context.is_some() || matches!(visitor.role, Role::User | Role::Operator);
        let owner = (visitor.role != Role::Operator || context.is_some()).then(|| visitor.owner().to_owned());
        let since =
            request.status_timestamp_after.and_then(|at| Timestamp::from_millisecond(at.timestamp_millis()).ok());
        let filter = RunFilter {
            channel: Some(CHANNEL.to_owned()),
            workers: self.world().await?.ids_of(&worker()),
            owner,
            conversation: context,
            by_change: Some(ChangeRange { since, before }),
            // One more than a page says whether there is another.
            limit: Some(page_size as usize + 1),
            ..RunFilter::default()
        };
        let mut response =
            ListTasksResponse { tasks: Vec::new(), next_page_token: String::new(), page_size, total_size: 0 };
        let state = request.status.unwrap_or(TaskState::Unspecified);
        let Some(filter) = in_state(filter, &state).filter(|_| may_list) else { return Ok(response) };

        let store = &self.0.host().runs.store;
        let runs = store.runs(&filter).await.map_err(internal)?;
        let page = &runs[..runs.len().min(page_size as usize)];
        for run in page {
            let task = self.task(run, length).await?;
            let artifacts = task.artifacts.filter(|_| request.include_artifacts == Some(true));
            response.tasks.push(Task { artifacts, ..task });
        }
        if let Some(last) = page.last().filter(|_| page.len() < runs.len()) {
            response.next_page_token = format!("{}_{}", last.changed_at.as_millisecond(), last.id);
        }
        response.total_size = store.count_runs(&filter).await.map_err(internal)?.try_into().unwrap_or(i32::MAX);
        Ok(response)
    }

    async fn cancel_task(&self, _: &ServiceParams, request: CancelTaskRequest) -> A2aResult<Task> {
        if self.run(&request.id).await?.status.is_finished() {
            return Err(A2AError::task_not_cancelable(&request.id));
        }
        match self.0.team.cancel(&request.id).await {
            Ok(_) => self.task(&self.run(&request.id).await?, None).await,
            Err(Error::Conflict(_)) => Err(A2AError::task_not_cancelable(&request.id)),
            Err(error) => Err(internal(error)),
        }
    }

    async fn subscribe_to_task(&self, _: &ServiceParams, request: SubscribeToTaskRequest) -> A2aResult<Updates> {
        self.attach(self.0.follower(), &request.id, Until::Finished).await
    }

    async fn create_push_config(
        &self,
        _: &ServiceParams,
        _: TaskPushNotificationConfig,
    ) -> A2aResult<TaskPushNotificationConfig> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn get_push_config(
        &self,
        _: &ServiceParams,
        _: GetTaskPushNotificationConfigRequest,
    ) -> A2aResult<TaskPushNotificationConfig> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn list_push_configs(
        &self,
        _: &ServiceParams,
        _: ListTaskPushNotificationConfigsRequest,
    ) -> A2aResult<ListTaskPushNotificationConfigsResponse> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn delete_push_config(&self, _: &ServiceParams, _: DeleteTaskPushNotificationConfigRequest) -> A2aResult<()> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn get_extended_agent_card(&self, _: &ServiceParams, _: GetExtendedAgentCardRequest) -> A2aResult<AgentCard> {
        Err(A2AError::unsupported_operation("this agent has no extended card"))
    }
}

fn refusal(problem: Problem) -> A2AError {
    match problem.status {
        StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND => A2AError::invalid_params(problem.message),
        StatusCode::CONFLICT => {
            A2AError::unsupported_operation("this context's last task is not finished; wait for it, or cancel it")
        }
        StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
            let error = A2AError::internal(&problem.message);
            let _ = ASKED.try_with(|asked| asked.overloaded.set(Some(problem)));
            error
        }
        _ => internal(problem.message),
    }
}
