//! What the journal keeps of the hooks' outcomes.

use serde::{Deserialize, Serialize};
use serde_json::json;
use workforce_roster::digest;

use crate::model::{Message, Request};

/// A wait that a hook asks for is decided as a call is, by a number that no call has. One for the result of a call has
/// the call's number added to this.
const RESULT_HOLDS: u32 = 1_000_000;
/// One for a model's request or reply has its place in the journal added to this.
const MODEL_HOLDS: u32 = 2_000_000;

/// What an approval names as its tool when a hook holds a model's request or reply. No tool can have this name.
pub const MODEL_CALL: &str = "model call";

/// The number of the wait for the result of `call`.
pub fn hold_of_result(call: u32) -> u32 {
    RESULT_HOLDS + call
}

/// The number of the wait for a request or a reply, in a run that has taken `steps`.
pub fn hold_of_model(steps: usize) -> u32 {
    MODEL_HOLDS + steps as u32
}

/// Whether `number` is that of a wait which a hook asked for, and not of a call.
pub fn is_hold(number: u32) -> bool {
    number > RESULT_HOLDS
}

/// What names a request, so that an outcome is used only for the one that the hooks saw.
pub fn fingerprint(request: &Request) -> String {
    digest(&json!(request.messages))
}

/// How the hooks changed a model's request. Only the difference is kept, since a history is long.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rewrite {
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<String>,
    /// How many messages there are now.
    length: usize,
    /// Those that differ, by their places.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    messages: Vec<(usize, Message)>,
    /// The tools that were taken away.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_tools: Vec<String>,
}

impl Rewrite {
    /// What makes `before` into `after`, as far as a hook may change it.
    pub fn between(before: &Request, after: Request) -> Self {
        let names = before.tools.iter().map(|tool| tool.name.clone());
        let messages = after.messages.iter().cloned().enumerate();
        Self {
            hidden_tools: names.filter(|name| after.tools.iter().all(|kept| kept.name != *name)).collect(),
            length: after.messages.len(),
            messages: messages.filter(|(place, message)| before.messages.get(*place) != Some(message)).collect(),
            system: Some(after.system).filter(|system| *system != before.system),
        }
    }

    /// Makes the change.
    pub fn apply(&self, request: &mut Request) {
        if let Some(system) = &self.system {
            request.system.clone_from(system);
        }
        request.messages.truncate(self.length);
        for (place, message) in &self.messages {
            match request.messages.get_mut(*place) {
                Some(old) => *old = message.clone(),
                None => request.messages.push(message.clone()),
            }
        }
        request.tools.retain(|tool| !self.hidden_tools.contains(&tool.name));
    }
}
