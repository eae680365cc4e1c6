//! An execution, as AgentField reports it, and finding one by its id.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use serde_json::Value;
use workforce_core::failure::Failure;
use workforce_core::run::{RunId, RunRecord, Status, now};
use workforce_runtime::Result;

use crate::agentfield::Shared;
use crate::role::{Role, Visitor};

#[derive(Clone, Serialize)]
pub(super) struct Execution {
    pub(super) execution_id: String,
    run_id: String,
    pub(super) status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure: Option<Failure>,
    pub(super) truncated: bool,
    started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) completed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) duration_ms: Option<u64>,
    webhook_registered: bool,
    /// The user that it is for.
    #[serde(skip)]
    user: Option<String>,
}

impl Execution {
    pub(super) fn of_skill(visitor: &Visitor) -> Self {
        Self { user: visitor.name.clone(), ..Self::begun(RunId::random().to_string()) }
    }

    fn begun(id: String) -> Self {
        let result = None;
        let error = None;
        let completed_at = None;
        let duration_ms = None;
        let run_id = id.clone();
        let status = "running";
        let started_at = now();
        Self {
            execution_id: id,
            run_id,
            status,
            result,
            error,
            failure: None,
            truncated: false,
            started_at,
            completed_at,
            duration_ms,
            webhook_registered: false,
            user: None,
        }
    }

    pub(super) fn ended(self, outcome: Result<Value, String>) -> Self {
        let status = if outcome.is_ok() { "succeeded" } else { "failed" };
        let at = now();
        let duration_ms = u64::try_from(at.duration_since(self.started_at).as_millis()).ok();
        Self {
            status,
            error: outcome.as_ref().err().cloned(),
            failure: outcome.is_err().then_some(Failure::Other),
            result: outcome.ok(),
            completed_at: Some(at),
            duration_ms,
            ..self
        }
    }

    pub(super) fn of_run(run: RunRecord) -> Self {
        let status = match run.status {
            Status::Completed => "succeeded",
            Status::Interrupted => "queued",
            _ if run.is_under_way() => "running",
            other => other.as_str(),
        };
        let is_json = run.channel.as_deref() == Some(NODE_CHANNEL);
        let unwrapped = |output: Value| {
            output.as_str().filter(|_| is_json).and_then(|text| serde_json::from_str(text).ok()).unwrap_or(output)
        };
        let (completed_at, duration_ms) = run.status.is_finished().then_some((run.updated_at, run.worked_ms)).unzip();
        let result = run.output.map(unwrapped);
        let error = run.error;
        let started_at = run.started_at;
        Self {
            status,
            result,
            error,
            failure: run.failure,
            truncated: run.truncated,
            started_at,
            completed_at,
            duration_ms,
            ..Self::begun(run.id.to_string())
        }
    }
}

/// What is known of executions beyond the journal. It is lost at a restart.
#[derive(Default)]
pub(crate) struct Executions(Mutex<Remembered>);

#[derive(Default)]
pub(super) struct Remembered {
    /// A skill's execution is no run: nothing about it is worth a journal.
    of_skills: HashMap<String, Execution>,
    pub(super) with_webhook: std::collections::HashSet<String>,
    order: VecDeque<(String, usize)>,
    bytes: usize,
}

impl Executions {
    pub(super) fn remembered(&self) -> MutexGuard<'_, Remembered> {
        self.0.lock()
    }

    pub(super) fn note(&self, id: &str, bytes: usize, change: impl FnOnce(&mut Remembered)) {
        let mut all = self.remembered();
        while all.order.len() >= SKILL_EXECUTIONS_KEPT.0 || all.bytes > SKILL_EXECUTIONS_KEPT.1 {
            let Some((oldest, bytes)) = all.order.pop_front() else { break };
            all.of_skills.remove(&oldest);
            all.with_webhook.remove(&oldest);
            all.bytes -= bytes;
        }
        all.order.push_back((id.to_owned(), bytes));
        all.bytes += bytes;
        change(&mut all);
    }

    pub(super) fn keep(&self, execution: Execution) {
        let id = execution.execution_id.clone();
        let bytes = execution.result.as_ref().map_or(0, |result| result.to_string().len());
        self.note(&id, bytes, |all| drop(all.of_skills.insert(id.clone(), execution)));
    }
}

pub(super) async fn find(shared: &Shared, visitor: &Visitor, id: &str) -> Result<Option<Execution>> {
    let (of_skill, webhook_registered) = {
        let executions = shared.memo.get_or_init(Executions::default);
        let all = executions.remembered();
        (all.of_skills.get(id).cloned(), all.with_webhook.contains(id))
    };
    let is_ours = |run: &RunRecord| visitor.owns(run) && matches!(run.channel.as_deref(), Some(CHANNEL | NODE_CHANNEL));
    let found = match of_skill {
        Some(execution) => Some(execution).filter(|it| visitor.role == Role::Operator || it.user == visitor.name),
        None => shared.host().runs.store.run(&id.into()).await?.filter(is_ours).map(Execution::of_run),
    };
    Ok(found.map(|execution| Execution { webhook_registered, ..execution }))
}

pub(super) const CHANNEL: &str = "agentfield";

/// The channel of a node's reasoner, whose answer is JSON that the run holds as text.
pub(super) const NODE_CHANNEL: &str = "agentfield-node";

/// How many skills' executions are remembered, and how many bytes of their results.
const SKILL_EXECUTIONS_KEPT: (usize, usize) = (10_000, 64 * 1024 * 1024);
