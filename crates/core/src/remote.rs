//! What other programs add to a world: remote workers, and the tools of MCP servers.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::tool::{BoxError, GrantedTool, Question, Review, Tool, ToolContext, ToolSpec};
use crate::wording;

/// The one tool of a remote worker's run, which sends the task.
pub const REMOTE_TOOL: &str = "remote";

/// What is known of other programs at one moment. A part that has not changed is the same `Arc`.
#[derive(Clone, Default)]
pub struct RemoteState {
    /// Remote workers, in groups by where they come from.
    pub remotes: Vec<Arc<[Arc<RemoteWorker>]>>,
    /// The tools of each MCP server that is up, by the server's name.
    pub toolsets: BTreeMap<String, Arc<[Arc<GrantedTool>]>>,
    /// What those servers say of their tools.
    pub instructions: BTreeMap<String, Arc<str>>,
}

impl PartialEq for RemoteState {
    fn eq(&self, other: &Self) -> bool {
        self.remotes.len() == other.remotes.len()
            && self.remotes.iter().zip(&other.remotes).all(|(a, b)| Arc::ptr_eq(a, b))
            && self.instructions == other.instructions
            && self.toolsets.len() == other.toolsets.len()
            && self.toolsets.values().zip(other.toolsets.values()).all(|(a, b)| Arc::ptr_eq(a, b))
    }
}

/// Whether something that another program runs can be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Health {
    /// It answers.
    Active,
    /// It answers late, or says that it is unwell.
    Degraded,
    /// It does not answer, and so is withheld.
    Inactive,
    /// It has not been tried.
    #[default]
    Unknown,
}

impl Health {
    /// The name that is printed.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Degraded => "degraded",
            Self::Inactive => "inactive",
            Self::Unknown => "unknown",
        }
    }
}

/// How a remote task fell short of a whole answer. A [`RemoteClient`] returns it as its error, and the run ends likewise.
#[derive(Debug, thiserror::Error)]
pub enum Shortfall {
    /// A limit cut this answer short.
    #[error("{}", wording::delegate_cut_short(.0))]
    Truncated(String),
    /// It failed, and the other program named the kind of failure.
    #[error("{message}")]
    Failed {
        /// The kind.
        failure: Failure,
        /// The cause and the place.
        message: String,
    },
    /// The task has stopped until the other program gets more input.
    #[error("it needs more input: {}", .0.question)]
    InputRequired(PausedTask),
}

/// A task that waits in another program. This is stored, as the arguments of the call that continues it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PausedTask {
    /// The origin of the server that has it.
    pub origin: String,
    /// Its id there.
    pub id: String,
    /// The id of its context there.
    pub context: Option<String>,
    /// What it asks for.
    pub question: String,
}

/// Gets a task done by another program.
#[async_trait]
pub trait RemoteClient: Send + Sync + 'static {
    /// Sends `task`, which is JSON if the worker has an input schema, and gives the answer. This is never repeated for
    /// one call. The future is dropped when the run is cancelled.
    async fn perform(&self, task: &str, context: &ToolContext) -> Result<String, BoxError>;

    /// Sends `answer` to a task that asked for input, or with none, looks whether the task has gone on without it.
    async fn resume(&self, task: &PausedTask, _answer: Option<&str>) -> Result<String, BoxError> {
        Err(format!("the task {} cannot be continued, since its worker no longer speaks A2A", task.id).into())
    }
}

/// A worker that another program runs. It is discovered and delegated to as any other is.
#[derive(Clone)]
pub struct RemoteWorker {
    /// Its id. A local worker with the same one wins.
    pub id: String,
    /// What it says that it is for.
    pub description: String,
    /// Its tags.
    pub tags: Vec<String>,
    /// Requests that it should get.
    pub examples: Vec<String>,
    /// The schema of its task, unless that is text.
    pub input: Option<Value>,
    /// `a2a`, `agentium` or `agentfield`.
    pub protocol: &'static str,
    /// Whether it can be used.
    pub health: Health,
    /// Whether it registered itself, so that only flows which opt in may reach it.
    pub is_node: bool,
    /// What sends it a task.
    pub client: Arc<dyn RemoteClient>,
}

pub(crate) struct RemoteTool(pub(crate) Arc<dyn RemoteClient>);

#[async_trait]
impl Tool for RemoteTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(REMOTE_TOOL, "Send the task to the program that runs this worker.", json!({"type": "object"}))
    }

    async fn review(&self, arguments: &Value) -> Review {
        let paused = PausedTask::deserialize(arguments).ok();
        let question = paused.map(|task| Question { text: task.question, is_remote: true, ..Question::default() });
        Review { question, ..Review::default() }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        match PausedTask::deserialize(&arguments) {
            Ok(paused) => self.0.resume(&paused, context.answer.as_deref()).await,
            Err(_) => self.0.perform(arguments["task"].as_str().unwrap_or_default(), context).await,
        }
    }
}
