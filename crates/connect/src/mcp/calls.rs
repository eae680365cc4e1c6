//! One `tools/call`, which may stop for a person's answer.
//!
//! A stateless server returns its questions, and is called again with the answers. An older one asks while its call stays
//! open, so that call is held in this process meanwhile.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};

use super::elicitation::{Inquiry, declined};

/// Beyond this many, the call that has been held the longest is cancelled.
const MAX_HELD_CALLS: usize = 256;
/// A server may ask to be called again, with nothing to answer.
const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_millis(250);

type Pending = BoxFuture<'static, Result<CallToolResponse, ServiceError>>;
/// A form, and where its response goes.
type Asked = (Value, oneshot::Sender<Value>);

/// How far a call has come.
pub(crate) enum Exchange {
    Done(Value),
    Asks(Box<Inquiry>),
}

#[derive(Default)]
pub(super) struct Calls {
    in_flight: Mutex<Vec<mpsc::UnboundedSender<Asked>>>,
    held: Mutex<VecDeque<(String, Pending, oneshot::Sender<Value>)>>,
}

impl Calls {
    /// The response to a form that an older server sent. It does not say for which call, and another call may be another
    /// user's, so it is declined unless just one is in flight.
    pub(super) async fn ask(&self, form: Value) -> Value {
        let (responder, response) = oneshot::channel();
        {
            let mut in_flight = self.in_flight.lock();
            in_flight.retain(|call| !call.is_closed());
            let [only] = &in_flight[..] else { return declined() };
            let _ = only.send((form, responder));
        }
        response.await.unwrap_or_else(|_| declined())
    }

    /// Makes a call, or goes on with the one whose questions are `answered`. `None` means that it is no longer held.
    pub(super) async fn call(
        &self,
        peer: &Peer<RoleClient>,
        tool: &str,
        arguments: &Map<String, Value>,
        mut answered: Inquiry,
    ) -> Result<Option<Exchange>, ServiceError> {
        let (sender, mut forms) = mpsc::unbounded_channel();
        {
            let mut in_flight = self.in_flight.lock();
            in_flight.retain(|call| !call.is_closed());
            in_flight.push(sender);
        }
        loop {
            let mut pending = match answered.held_call.take() {
                Some(id) => match self.release(&id, answered.responses.into_values().next()) {
                    Some(pending) => pending,
                    None => return Ok(None),
                },
                None => send(peer.clone(), tool, arguments, answered),
            };
            let response = tokio::select! {
                response = &mut pending => response?,
                Some(asked) = forms.recv() => return Ok(Some(self.hold(pending, asked))),
            };
            let needed = match response {
                CallToolResponse::Complete(result) => return Ok(Some(Exchange::Done(json!(result)))),
                CallToolResponse::InputRequired(needed) => needed,
                _ => return Err(ServiceError::UnexpectedResponse),
            };
            let mut forms = BTreeMap::new();
            for (key, request) in needed.input_requests.into_iter().flatten() {
                let mut request = json!(request);
                if request["params"]["requestedSchema"].is_null() {
                    return Err(ServiceError::UnexpectedResponse);
                }
                forms.insert(key, request["params"].take());
            }
            answered = Inquiry::new(forms, needed.request_state, None);
            if !answered.open.is_empty() {
                return Ok(Some(Exchange::Asks(Box::new(answered))));
            }
            tokio::time::sleep(PAUSE_BETWEEN_ROUNDS).await;
        }
    }

    fn hold(&self, pending: Pending, (form, responder): Asked) -> Exchange {
        let id = uuid::Uuid::new_v4().to_string();
        let mut held = self.held.lock();
        held.push_back((id.clone(), pending, responder));
        if held.len() > MAX_HELD_CALLS {
            held.pop_front();
        }
        Exchange::Asks(Box::new(Inquiry::new([(id.clone(), form)].into(), None, Some(id))))
    }

    fn release(&self, id: &str, response: Option<Value>) -> Option<Pending> {
        let mut held = self.held.lock();
        let position = held.iter().position(|(held_id, ..)| held_id == id)?;
        let (_, pending, responder) = held.remove(position)?;
        let _ = responder.send(response.unwrap_or_else(declined));
        Some(pending)
    }
}

fn send(peer: Peer<RoleClient>, tool: &str, arguments: &Map<String, Value>, answered: Inquiry) -> Pending {
    let mut request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments.clone());
    request.input_responses = Some(answered.responses).filter(|responses| !responses.is_empty());
    request.request_state = answered.request_state;
    Box::pin(async move { peer.call_tool_once(request).await })
}
