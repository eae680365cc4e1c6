//! What a remote says that it can do, within bounds, and the way to ask for it.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use workforce_core::remote::{Health, PausedTask, RemoteClient, RemoteWorker};
use workforce_core::text::one_line;
use workforce_core::tool::ToolContext;

use super::http::{Answer, Fault};

/// The most workers that one remote adds.
pub(super) const MAX_WORKERS: usize = 5000;
pub(super) const MAX_EXAMPLES: usize = 16;
const MAX_ID_CHARS: usize = 128;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_TAGS: usize = 32;
const MAX_TAG_CHARS: usize = 64;
const MAX_EXAMPLE_CHARS: usize = 256;

/// One worker at one address.
#[derive(Clone)]
pub(super) struct Offer {
    pub listing: WorkerListing,
    pub route: Arc<dyn Route>,
}

/// Sends a task once, to one address.
#[async_trait]
pub(super) trait Route: Send + Sync {
    async fn send(&self, task: &str, context: &ToolContext) -> Result<Answer, Fault>;

    /// Continues a task that has asked for input, with `answer` or else by looking at it again.
    async fn resume(&self, _task: &PausedTask, _answer: Option<&str>) -> Result<Answer, Fault> {
        Err(Fault::refused("its protocol has no way to continue a task"))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct WorkerListing {
    pub id: String,
    pub description: String,
    pub tags: Vec<String>,
    pub examples: Vec<String>,
    pub input: Option<Value>,
    pub health: Health,
}

impl WorkerListing {
    pub(super) fn worker(
        self,
        protocol: &'static str,
        is_node: bool,
        client: Arc<dyn RemoteClient>,
    ) -> Arc<RemoteWorker> {
        let Self { id, description, tags, examples, input, health } = self;
        Arc::new(RemoteWorker { id, description, tags, examples, input, protocol, health, is_node, client })
    }
}

/// The items of a list, and none for `null` or any other value.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn description(text: &str) -> String {
    one_line(text, MAX_DESCRIPTION_CHARS)
}

pub(super) fn tags<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    distinct(values, MAX_TAGS, MAX_TAG_CHARS)
}

pub(super) fn examples<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    distinct(values, MAX_EXAMPLES, MAX_EXAMPLE_CHARS)
}

fn distinct<'a>(values: impl IntoIterator<Item = &'a Value>, most: usize, chars: usize) -> Vec<String> {
    let mut kept = Vec::new();
    for text in values.into_iter().filter_map(Value::as_str).map(|text| one_line(text, chars)) {
        if !text.is_empty() && !kept.contains(&text) {
            kept.push(text);
        }
        if kept.len() == most {
            break;
        }
    }
    kept
}

/// One part of a worker's id: it holds nothing that patterns, targets or paths give a meaning.
pub(super) fn checked_id(id: &str) -> Result<&str, String> {
    let is_valid = (1..=MAX_ID_CHARS).contains(&id.chars().count())
        && id.chars().all(|next| next.is_alphanumeric() || matches!(next, '-' | '_'));
    if is_valid { Ok(id) } else { Err(format!("must be 1 to {MAX_ID_CHARS} letters, digits, `-` and `_`")) }
}

/// A name of the remote's own choosing, made fit for an id.
pub(super) fn id_from(name: &str) -> Option<String> {
    let id = name.trim().replace(|next: char| !next.is_alphanumeric() && !"_.".contains(next), "-");
    id.split('.').all(|part| checked_id(part).is_ok()).then_some(id).filter(|id| id.len() <= 4 * MAX_ID_CHARS)
}
