//! The three calls that a task needs, in each version and binding.

use a2a::jsonrpc::methods;
use a2a::{Message, Part, Role};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use workforce_core::remote::PausedTask;

use super::card::Interface;
use crate::remote::http::{Cause, Endpoint, Fault, READ_TIMEOUT, reason};

#[derive(Clone)]
pub(super) struct Agent {
    pub endpoint: Endpoint,
    pub interface: Interface,
}

impl Agent {
    /// Asks for an answer at once, so that the task's id is known and it can be cancelled.
    pub(super) async fn send_message(&self, text: &str, continued: Option<&PausedTask>) -> Result<Value, Fault> {
        let message = Message::new(Role::User, vec![Part::text(text)]);
        let id = &message.message_id;
        let (mut message, configuration) = match (self.interface.is_legacy, self.interface.is_rest) {
            (false, _) => (json!(message), json!({"returnImmediately": true})),
            (true, false) => (
                json!({"kind": "message", "messageId": id, "role": "user", "parts": [{"kind": "text", "text": text}]}),
                json!({"blocking": false}),
            ),
            (true, true) => {
                (json!({"messageId": id, "role": "ROLE_USER", "content": [{"text": text}]}), json!({"blocking": false}))
            }
        };
        if let Some(task) = continued {
            message["taskId"] = json!(task.id);
            if let Some(context) = &task.context {
                message["contextId"] = json!(context);
            }
        }
        let params = json!({"message": message, "configuration": configuration});
        self.call(if self.interface.is_rest {
            self.endpoint.post(&self.path(&["message:send"]), &params)
        } else {
            self.rpc(methods::SEND_MESSAGE, "message/send", params)
        })
        .await
    }

    pub(super) async fn get_task(&self, id: &str) -> Result<Value, Fault> {
        self.call(if self.interface.is_rest {
            self.endpoint.get(&self.path(&["tasks", id]), &[])
        } else {
            self.rpc(methods::GET_TASK, "tasks/get", json!({"id": id})).timeout(READ_TIMEOUT)
        })
        .await
    }

    pub(super) async fn cancel_task(&self, id: &str) -> Result<Value, Fault> {
        let request = if self.interface.is_rest {
            self.endpoint.post(&self.path(&["tasks", &format!("{id}:cancel")]), &json!({}))
        } else {
            self.rpc(methods::CANCEL_TASK, "tasks/cancel", json!({"id": id}))
        };
        self.call(request.timeout(READ_TIMEOUT)).await
    }

    fn path<'a>(&'a self, segments: &[&'a str]) -> Vec<&'a str> {
        let prefix = if self.interface.is_legacy { Some("v1") } else { self.interface.tenant.as_deref() };
        prefix.into_iter().chain(segments.iter().copied()).collect()
    }

    fn rpc(&self, method: &str, legacy_method: &str, mut params: Value) -> RequestBuilder {
        if let Some(tenant) = &self.interface.tenant {
            params["tenant"] = json!(tenant);
        }
        let method = if self.interface.is_legacy { legacy_method } else { method };
        self.endpoint.post(&[], &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value, Fault> {
        let request =
            if self.interface.is_legacy { request } else { request.header(a2a::SVC_PARAM_VERSION, a2a::VERSION) };
        let mut reply = self.endpoint.json(request).await?;
        if self.interface.is_rest {
            return Ok(reply);
        }
        let result = reply.get_mut("result").map(Value::take).filter(|result| !result.is_null());
        result.ok_or_else(|| match reply["error"]["code"].as_i64() {
            Some(code) => self.endpoint.fault(Cause::Refused, &format!("answered with error {code}"), &reason(&reply)),
            None => self.endpoint.fault(Cause::Lost, "did not answer in JSON-RPC", &reason(&reply)),
        })
    }
}
