//! Calls a node, and waits for its callback if it answers 202.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use workforce_core::remote::{Health, RemoteClient};
use workforce_core::tool::{BoxError, ToolContext};
use workforce_roster::NetworkSettings;

use super::Sender;
use super::registration::Registration;
use crate::net::{Guard, MAX_BODY_BYTES};
use crate::remote::function::{Intake, answer_in, has_ended, succeeded};
use crate::remote::http::{Cause, Endpoint, Fault, TASK_TIMEOUT, performed, within};

/// What the calls to all nodes share.
#[derive(Default)]
pub(super) struct Calls {
    pub guard: Mutex<Option<Guard>>,
    pub accepts_callbacks: AtomicBool,
    /// Guards with no exceptions: without loopback, and with it.
    plain_guards: [OnceLock<Result<Guard, String>>; 2],
    /// By execution, with its node's owner. A call keeps its entry until it ends, so that no other takes the id.
    waiting: Mutex<HashMap<String, (Sender, Callback)>>,
}

type Callback = Option<oneshot::Sender<Value>>;

impl Calls {
    pub(super) fn report(&self, execution: &str, body: &Value, sender: Sender) -> bool {
        let mut waiting = self.waiting.lock();
        let Some((_, slot)) = waiting.get_mut(execution).filter(|(owner, _)| sender.covers(*owner)) else {
            return false;
        };
        if has_ended(body) {
            slot.take().is_some_and(|callback| callback.send(body.clone()).is_ok())
        } else {
            slot.is_some()
        }
    }

    fn wait_for<'a>(&'a self, execution: &'a str, owner: Sender) -> Result<Waiting<'a>, Fault> {
        let mut waiting = self.waiting.lock();
        let Entry::Vacant(entry) = waiting.entry(execution.to_owned()) else {
            return Err(Fault::refused(format!("the execution `{execution}` is already under way")));
        };
        let (callback, report) = oneshot::channel();
        entry.insert((owner, Some(callback)));
        Ok(Waiting { calls: self, execution, report })
    }

    /// The address is checked at each call, since the exceptions may have changed since it registered.
    fn endpoint(&self, registration: &Registration) -> Result<Endpoint, String> {
        let through =
            |guard: &Guard| Ok(Endpoint::new(guard.client(), guard.check(&registration.node.base_url)?, None));
        let configured = self.guard.lock().clone();
        configured.and_then(|guard| through(&guard).ok()).map(Ok).unwrap_or_else(|| {
            let plain = &self.plain_guards[usize::from(registration.loopback)];
            through(plain.get_or_init(|| Guard::new(&NetworkSettings::default(), registration.loopback)).as_ref()?)
        })
    }
}

struct Waiting<'a> {
    calls: &'a Calls,
    execution: &'a str,
    report: oneshot::Receiver<Value>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.calls.waiting.lock().remove(self.execution);
    }
}

/// A registered node, ready to be called.
pub(super) struct Target {
    pub registration: Registration,
    calls: Arc<Calls>,
    /// When the last call ended, and what it said of the node's health.
    last_call: Mutex<(Timestamp, Health)>,
}

impl Target {
    pub(super) fn new(registration: Registration, calls: &Arc<Calls>) -> Arc<Self> {
        Arc::new(Self { registration, calls: calls.clone(), last_call: Mutex::default() })
    }

    /// What a call that failed after `heartbeat` says of its health.
    pub(super) fn failure_since(&self, heartbeat: Timestamp) -> Option<Health> {
        let (at, health) = *self.last_call.lock();
        (at > heartbeat && health != Health::Active).then_some(health)
    }

    /// Gives the report on the execution, with its `result`. `kind` is `reasoners` or `skills`.
    pub(super) async fn call(&self, kind: &str, id: &str, input: &Value, execution: &str) -> Result<Value, Fault> {
        let outcome = within(TASK_TIMEOUT, self.exchange(&[kind, id], input, execution)).await;
        *self.last_call.lock() = (Timestamp::now(), outcome.as_ref().map_or_else(Fault::health, |_| Health::Active));
        outcome.map_err(|error| error.of_worker(&format!("{}.{id}", self.registration.node.id)))
    }

    async fn exchange(&self, path: &[&str], input: &Value, execution: &str) -> Result<Value, Fault> {
        let endpoint = self.calls.endpoint(&self.registration).map_err(|why| Fault::new(Cause::Unreachable, why))?;
        let mut request = endpoint.post(path, input).header("X-Run-ID", execution);
        // The callback may come before the 202 does.
        let mut waiting = None;
        if self.calls.accepts_callbacks.load(Ordering::Relaxed) {
            waiting = Some(self.calls.wait_for(execution, self.registration.owner)?);
            request = request.header("X-Execution-ID", execution);
        }
        let (status, body) = endpoint.exchange(request, MAX_BODY_BYTES).await?;
        if status != StatusCode::ACCEPTED {
            let result: Value = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
            return Ok(json!({"result": result}));
        }
        let unheard = || endpoint.fault(Cause::Refused, "will answer by a callback, which only a server receives", "");
        let report = &mut waiting.as_mut().ok_or_else(unheard)?.report;
        succeeded(report.await.map_err(|_| unheard())?, &endpoint)
    }
}

pub(super) struct Reasoner {
    pub target: Arc<Target>,
    pub id: String,
    pub intake: Intake,
}

#[async_trait]
impl RemoteClient for Reasoner {
    async fn perform(&self, task: &str, context: &ToolContext) -> Result<String, BoxError> {
        let input = self.intake.input(task)?;
        let execution = self.target.call("reasoners", &self.id, &input, &context.run).await;
        performed(execution.map(|execution| answer_in(&execution)))
    }
}
