//! What a tool says of a call before it runs, and the versions of files that keep a write from losing a change.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Whether a call waits for a person, by its tool's own word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wait {
    /// Only if an `approve` names the tool.
    #[default]
    IfNamed,
    /// It has effects, so it waits unless `unattended` names the tool.
    UnlessUnattended,
    /// Whatever the settings say.
    Always,
}

/// What a person must answer before a call can run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// The words.
    pub text: String,
    /// Answers to offer. Any other is taken too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// Whether another program asks it, and may go on without the answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_remote: bool,
    /// What the tool needs to go on once it has the answer.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub state: serde_json::Value,
}

/// The error of a tool that cannot go on without a person's answer. It is called again once there is one.
#[derive(Debug, thiserror::Error)]
#[error("it needs an answer: {}", .0.text)]
pub struct NeedsAnswer(pub Question);

/// A tool's view of a call that has not run yet.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// Whether it waits for a person.
    pub wait: Wait,
    /// What that person should know.
    pub warning: Option<String>,
    /// The present text of the file that it would replace, which is empty if there is no such file.
    pub replaces: Option<String>,
    /// What a person must answer first.
    pub question: Option<Question>,
    /// The present versions of the files that it would change, by path.
    pub file_versions: BTreeMap<String, String>,
}

/// The versions of files that a call goes by, by path.
#[derive(Clone, Debug, Default)]
pub struct FileVersions {
    /// As the run last read or wrote them.
    pub last_seen: BTreeMap<String, String>,
    /// As they were when the call was put to a person.
    pub when_held: BTreeMap<String, String>,
    recorded: Arc<Mutex<BTreeMap<String, String>>>,
}

impl FileVersions {
    /// Notes that the call has read or written this version of a file.
    pub fn record(&self, path: &str, version: &str) {
        self.recorded.lock().insert(path.to_owned(), version.to_owned());
    }

    /// What the call has noted.
    pub fn recorded(&self) -> BTreeMap<String, String> {
        self.recorded.lock().clone()
    }
}
