//! A model that says what a test tells it to.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use workforce_core::model::{Model, ModelError, OnProgress, Progress, Reply, Request, ToolCall};

type Outcome = Result<Reply, ModelError>;
type Answer = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

/// A model for tests: it gives the replies that it was handed, in order, and records what it was asked.
///
/// Clones share the script and the record, so keep one to assert on.
///
/// ```
/// use serde_json::json;
/// # use workforce_models::Scripted;
///
/// let model = Scripted::new()
///     .call("delegate", json!({"worker": "billing", "task": "How long does a refund take?"}))
///     .say("Five days, says billing.")
///     .for_worker("billing")
///     .say("Five days.");
/// assert!(model.requests().is_empty());
/// ```
#[derive(Clone)]
pub struct Scripted {
    name: String,
    /// Whose queue the next reply joins. `None` is the shared one.
    worker: Option<String>,
    answer: Option<Answer>,
    script: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    shared: VecDeque<Outcome>,
    own: HashMap<String, VecDeque<Outcome>>,
    requests: Vec<Request>,
}

impl Scripted {
    /// An empty script, named `scripted`.
    pub fn new() -> Self {
        Self { name: "scripted".into(), worker: None, answer: None, script: Arc::default() }
    }

    /// A script that asks `answer` whenever no queued reply is left.
    pub fn with(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self { answer: Some(Arc::new(answer)), ..Self::new() }
    }

    /// Gives it another name, such as one that has a price.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Puts the replies added after this in that worker's own queue. Workers with none use the shared queue.
    pub fn for_worker(self, id: impl Into<String>) -> Self {
        Self { worker: Some(id.into()), ..self }
    }

    /// Adds a reply of words.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.reply(Reply::text(text))
    }

    /// Adds a reply of one tool call.
    pub fn call(self, tool: impl Into<String>, arguments: Value) -> Self {
        self.reply(Reply::calls([ToolCall::new("", tool, arguments)]))
    }

    /// Adds any reply. To call the model itself, write `Model::reply(&model, ..)`.
    pub fn reply(self, reply: Reply) -> Self {
        self.push(Ok(reply))
    }

    /// Adds a failure.
    pub fn fail(self, error: ModelError) -> Self {
        self.push(Err(error))
    }

    /// Every request so far, in order.
    pub fn requests(&self) -> Vec<Request> {
        self.script().requests.clone()
    }

    fn push(self, outcome: Outcome) -> Self {
        match &self.worker {
            Some(worker) => self.script().own.entry(worker.clone()).or_default().push_back(outcome),
            None => self.script().shared.push_back(outcome),
        }
        self
    }

    fn next(&self, request: &Request) -> Outcome {
        let worker = &request.caller.worker;
        let (queued, number) = {
            let Script { shared, own, requests } = &mut *self.script();
            requests.push(request.clone());
            (own.get_mut(worker).unwrap_or(shared).pop_front(), requests.len())
        };
        // The lock is free by now, so `answer` may read `requests`.
        queued.or_else(|| self.answer.as_ref().map(|answer| Ok(answer(request)))).unwrap_or_else(|| {
            let asker = if worker.is_empty() { String::new() } else { format!(", from `{worker}`") };
            Err(ModelError::Failed(format!("{}: the script has no reply left for request {number}{asker}", self.name)))
        })
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock()
    }
}

impl Default for Scripted {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Scripted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scripted").field("name", &self.name).finish_non_exhaustive()
    }
}

#[async_trait]
impl Model for Scripted {
    fn name(&self) -> &str {
        &self.name
    }

    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Outcome {
        let reply = self.next(request)?;
        reply.message.text.split_inclusive(' ').for_each(|word| progress(Progress::Text(word)));
        Ok(reply)
    }
}
