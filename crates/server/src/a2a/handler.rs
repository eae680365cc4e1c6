//! The protocol's methods, over the journal.

use std::cell::Cell;
use std::sync::Arc;

use a2a::*;
use a2a_server::{RequestHandler, ServiceParams};
use async_trait::async_trait;
use axum::http::StatusCode;
use workforce_core::{RunFilter, RunRecord, Status, new_run_id};
use workforce_runtime::Error;
use workforce_runtime::inside::{Follower, Until};

use super::task::{CHANNEL, context_of, state_of, task_of, text_of, unfinished};
use super::updates::{Updates, updates};
use crate::access::Role;
use crate::problem::Problem;
use crate::runner::Started;
use crate::server::Shared;
use crate::sessions;

const DEFAULT_PAGE_SIZE: i32 = 50;
const MAX_PAGE_SIZE: i32 = 100;

/// What the bindings have no way to carry in or out.
pub(super) struct Asked {
    pub(super) worker: String,
    pub(super) role: Role,
    /// Set when the queue is full, which HTTP must say with a status and `Retry-After`.
    pub(super) overloaded: Cell<Option<Problem>>,
}

tokio::task_local! {
    pub(super) static ASKED: Asked;
}

pub(super) struct Handler(pub(super) Arc<Shared>);

type Outcome<T> = Result<T, A2AError>;

pub(super) fn internal(fault: impl std::fmt::Display) -> A2AError {
    tracing::error!("an A2A request failed: {fault}");
    A2AError::internal(crate::problem::CAUSE_WITHHELD)
}

fn worker() -> String {
    ASKED.try_with(|asked| asked.worker.clone()).unwrap_or_default()
}

fn role() -> Role {
    ASKED.try_with(|asked| asked.role).unwrap_or(Role::Anonymous)
}

/// A context is a conversation with the worker that is asked.
fn conversation(context: &str) -> Outcome<String> {
    sessions::conversation(role(), CHANNEL, &worker(), "`contextId`", context)
        .map_err(|problem| A2AError::invalid_params(problem.message))
}

fn history_length(given: Option<i32>) -> Outcome<Option<usize>> {
    given.map(usize::try_from).transpose().map_err(|_| A2AError::invalid_params("historyLength cannot be negative"))
}

/// What a message leads to.
enum Sent {
    New(Started),
    /// A task that waits for the operator, and goes on waiting.
    Waiting(Box<RunRecord>),
}

impl Handler {
    async fn run(&self, id: &str) -> Outcome<RunRecord> {
        let run = self.0.runner.accepted_on(CHANNEL, id).await.map_err(internal)?;
        run.filter(|run| run.worker == worker()).ok_or_else(|| A2AError::task_not_found(id))
    }

    async fn send(&self, request: &SendMessageRequest) -> Outcome<Sent> {
        let (message, text) = (&request.message, text_of(&request.message)?);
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
                Status::Waiting => Ok(Sent::Waiting(Box::new(run))),
                status => Err(A2AError::unsupported_operation(format!(
                    "the task is {status}; send a message with its contextId alone to go on"
                ))),
            };
        }
        let context = given(&message.context_id).unwrap_or_else(new_run_id);
        let task = workforce_runtime::Task::new(worker(), text).conversation(conversation(&context)?);
        self.0.runner.start_for(CHANNEL, task).await.map(Sent::New).map_err(|problem| match problem.status {
            StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND => A2AError::invalid_params(problem.message),
            StatusCode::CONFLICT => {
                A2AError::unsupported_operation("this context's last task is not finished; wait for it, or cancel it")
            }
            StatusCode::SERVICE_UNAVAILABLE => {
                let error = A2AError::internal(&problem.message);
                let _ = ASKED.try_with(|asked| asked.overloaded.set(Some(problem)));
                error
            }
            _ => internal(problem.message),
        })
    }

    /// The updates of a task from this moment on.
    async fn attach(&self, follower: Follower, id: &str, until: Until) -> Outcome<Updates> {
        let steps = self.0.engine().ledger.store.steps(id).await.map_err(internal)?;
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
    async fn send_message(&self, _: &ServiceParams, request: SendMessageRequest) -> Outcome<SendMessageResponse> {
        let configuration = request.configuration.as_ref();
        let length = history_length(configuration.and_then(|configuration| configuration.history_length))?;
        let run = match self.send(&request).await? {
            Sent::Waiting(run) => *run,
            Sent::New(started) if configuration.is_some_and(|given| given.return_immediately == Some(true)) => {
                self.run(&started.id).await?
            }
            Sent::New(started) => self.run(&started.outcome(None).await.map_err(internal)?.run).await?,
        };
        Ok(SendMessageResponse::Task(task_of(&run, length)))
    }

    async fn send_streaming_message(&self, _: &ServiceParams, request: SendMessageRequest) -> Outcome<Updates> {
        let follower = self.0.follower();
        match self.send(&request).await? {
            Sent::Waiting(run) => self.attach(follower, &run.id, Until::Settled).await,
            Sent::New(started) => {
                // It may be over by now, and its updates are told from the start all the same.
                let run = self.run(&started.id).await?;
                let run = RunRecord { updated_at: run.started_at, ..unfinished(run, Status::Running) };
                updates(&self.0, follower, run, 0, Until::Settled).await
            }
        }
    }

    async fn get_task(&self, _: &ServiceParams, request: GetTaskRequest) -> Outcome<Task> {
        let length = history_length(request.history_length)?;
        Ok(task_of(&self.run(&request.id).await?, length))
    }

    async fn list_tasks(&self, _: &ServiceParams, request: ListTasksRequest) -> Outcome<ListTasksResponse> {
        let (length, page_size) =
            (history_length(request.history_length)?, request.page_size.unwrap_or(DEFAULT_PAGE_SIZE));
        if !(1..=MAX_PAGE_SIZE).contains(&page_size) {
            return Err(A2AError::invalid_params(format!("pageSize must be from 1 to {MAX_PAGE_SIZE}")));
        }
        // A token names the last task of its page, so that tasks which start meanwhile shift nothing.
        let place = |run: &RunRecord| (run.updated_at.as_millisecond(), run.id.clone());
        let read =
            |token: &str| token.split_once('_').and_then(|(at, id)| Some((at.parse::<i64>().ok()?, id.to_owned())));
        let token = request.page_token.as_deref().filter(|token| !token.is_empty());
        let before = token
            .map(|token| read(token).ok_or_else(|| A2AError::invalid_params("that pageToken was not given out here")))
            .transpose()?;

        let context =
            request.context_id.as_deref().filter(|context| !context.is_empty()).map(conversation).transpose()?;
        // Callers cannot be told apart, so a task is listed only to one that holds its context's id.
        if context.is_none() && role() != Role::Operator {
            return Ok(ListTasksResponse {
                tasks: Vec::new(),
                next_page_token: String::new(),
                page_size,
                total_size: 0,
            });
        }
        let filter = RunFilter {
            channel: Some(CHANNEL.to_owned()),
            worker: Some(worker()),
            conversation: context,
            ..RunFilter::default()
        };
        let mut runs = self.0.engine().ledger.store.runs(&filter).await.map_err(internal)?;
        let state = request.status.filter(|state| *state != TaskState::Unspecified);
        let since = request.status_timestamp_after.map_or(i64::MIN, |at| at.timestamp_millis());
        runs.retain(|run| state.as_ref().is_none_or(|state| *state == state_of(run.status)) && place(run).0 >= since);
        runs.sort_by_cached_key(|run| std::cmp::Reverse(place(run)));

        let rest = &runs[before.map_or(0, |before| runs.partition_point(|run| place(run) >= before))..];
        let page = &rest[..rest.len().min(page_size as usize)];
        let task = |run| {
            let task = task_of(run, length);
            Task { artifacts: task.artifacts.filter(|_| request.include_artifacts == Some(true)), ..task }
        };
        let next = page.last().filter(|_| page.len() < rest.len()).map(place).map(|(at, id)| format!("{at}_{id}"));
        let total_size = runs.len().try_into().unwrap_or(i32::MAX);
        Ok(ListTasksResponse {
            tasks: page.iter().map(task).collect(),
            next_page_token: next.unwrap_or_default(),
            page_size,
            total_size,
        })
    }

    async fn cancel_task(&self, _: &ServiceParams, request: CancelTaskRequest) -> Outcome<Task> {
        if self.run(&request.id).await?.status.is_finished() {
            return Err(A2AError::task_not_cancelable(&request.id));
        }
        match self.0.team.cancel(&request.id).await {
            Ok(_) => Ok(task_of(&self.run(&request.id).await?, None)),
            Err(Error::Conflict(_)) => Err(A2AError::task_not_cancelable(&request.id)),
            Err(fault) => Err(internal(fault)),
        }
    }

    async fn subscribe_to_task(&self, _: &ServiceParams, request: SubscribeToTaskRequest) -> Outcome<Updates> {
        self.attach(self.0.follower(), &request.id, Until::Finished).await
    }

    async fn create_push_config(
        &self,
        _: &ServiceParams,
        _: TaskPushNotificationConfig,
    ) -> Outcome<TaskPushNotificationConfig> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn get_push_config(
        &self,
        _: &ServiceParams,
        _: GetTaskPushNotificationConfigRequest,
    ) -> Outcome<TaskPushNotificationConfig> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn list_push_configs(
        &self,
        _: &ServiceParams,
        _: ListTaskPushNotificationConfigsRequest,
    ) -> Outcome<ListTaskPushNotificationConfigsResponse> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn delete_push_config(&self, _: &ServiceParams, _: DeleteTaskPushNotificationConfigRequest) -> Outcome<()> {
        Err(A2AError::push_notification_not_supported())
    }

    async fn get_extended_agent_card(&self, _: &ServiceParams, _: GetExtendedAgentCardRequest) -> Outcome<AgentCard> {
        Err(A2AError::unsupported_operation("this agent has no extended card"))
    }
}
