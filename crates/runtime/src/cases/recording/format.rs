//! `cases.recorded.json`: what it holds, and how it is read and written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use workforce_core::failure::Failure;
use workforce_core::model::Usage;
use workforce_core::model::{AssistantMessage, Purpose, Reply};
use workforce_core::remote::Shortfall;
use workforce_core::tool::BoxError;
use workforce_models::OFFLINE;

use super::fingerprint::Fingerprint;
use crate::Error;
use crate::Workforce;

pub(super) const FILE: &str = "cases.recorded.json";
const VERSION: u32 = 2;

/// The replies and results of the cases of one worker.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::cases) struct Recording {
    version: u32,
    /// What `--model` said when it was recorded.
    pub(in crate::cases) model: Option<String>,
    /// The digest of all the workers, skills and resources of the tree.
    #[serde(default)]
    pub(super) tree: String,
    /// The tools whose calls waited for a person whatever the settings said, as commands do with no sandbox.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) always_waiting: BTreeSet<String>,
    /// By their requests, so that a case can be renamed or moved.
    #[serde(default)]
    pub(super) cases: BTreeMap<String, RecordedCase>,
    /// The replies of version 1, by the digest of what each answered. They stay while a case could not be migrated.
    #[serde(default, rename = "replies", skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) unordered: BTreeMap<String, UnorderedReply>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct RecordedCase {
    /// Why it could not be migrated from version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) stale: Option<String>,
    /// By the chain of delegates that leads to each.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) runs: BTreeMap<String, RecordedRun>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct RecordedRun {
    /// In the order that they were given, among those of one kind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) replies: Vec<RecordedReply>,
    /// What its tools returned, by the number of the call.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) results: BTreeMap<String, RecordedResult>,
}

/// What a reply was asked for. Each kind is counted apart, since the length of our wording decides when a summary is due.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ReplyKind {
    #[default]
    Turn,
    Summary,
    Routing,
}

impl From<&Purpose> for ReplyKind {
    fn from(purpose: &Purpose) -> Self {
        match purpose {
            Purpose::Summary => Self::Summary,
            Purpose::Routing { .. } => Self::Routing,
            _ => Self::Turn,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RecordedReply {
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) kind: ReplyKind,
    pub(super) model: String,
    /// What the model was shown for the first time in this run, when it gave this reply.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) shown: Fingerprint,
    /// How many of the calls just before it had failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) failed_calls: usize,
    message: AssistantMessage,
    #[serde(default, skip_serializing_if = "is_default")]
    truncated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    has_unreadable_call: bool,
    usage: Usage,
}

impl RecordedReply {
    pub(super) fn new(model: &str, reply: &Reply) -> Self {
        let mut message = reply.message.clone();
        // Only the provider reads this, and a replay calls none.
        message.provider_data = None;
        Self {
            model: model.to_owned(),
            message,
            truncated: reply.truncated,
            refusal: reply.refusal.clone(),
            has_unreadable_call: reply.has_unreadable_call,
            usage: reply.usage,
            ..Self::default()
        }
    }

    pub(super) fn reply(&self) -> Reply {
        let mut reply = Reply::default();
        reply.message = self.message.clone();
        reply.usage = self.usage;
        reply.truncated = self.truncated;
        reply.refusal = self.refusal.clone();
        reply.has_unreadable_call = self.has_unreadable_call;
        reply
    }
}

/// What one call of a tool returned.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RecordedResult {
    Text(String),
    /// A remote worker's answer, which a limit cut short.
    Truncated(String),
    Error {
        message: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failure: Option<Failure>,
    },
    /// The tool only reads, so a replay calls it again and compares the result with this.
    Digest(String),
}

impl RecordedResult {
    pub(super) fn new(outcome: &Result<String, BoxError>) -> Self {
        let error = match outcome {
            Ok(text) => return Self::Text(text.clone()),
            Err(error) => error,
        };
        match error.downcast_ref() {
            Some(Shortfall::Truncated(text)) => Self::Truncated(text.clone()),
            Some(Shortfall::Failed { failure, message }) => {
                Self::Error { message: message.clone(), failure: Some(*failure) }
            }
            _ => Self::Error { message: error.to_string(), failure: None },
        }
    }

    /// What the tool returned, unless only its digest is kept.
    pub(super) fn outcome(self) -> Option<Result<String, BoxError>> {
        Some(match self {
            Self::Text(text) => Ok(text),
            Self::Truncated(text) => Err(Shortfall::Truncated(text).into()),
            Self::Error { message, failure: Some(failure) } => Err(Shortfall::Failed { failure, message }.into()),
            Self::Error { message, failure: None } => Err(message.into()),
            Self::Digest(_) => return None,
        })
    }

    /// The words of an error are ours, and may change, so all errors have one digest.
    pub(super) fn digested(&self) -> Self {
        match self {
            Self::Text(text) | Self::Truncated(text) => Self::Digest(super::fingerprint::short_digest(text)),
            Self::Error { .. } => Self::Digest("error".to_owned()),
            Self::Digest(_) => self.clone(),
        }
    }
}

/// A reply as version 1 kept it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct UnorderedReply {
    pub(super) worker: String,
    pub(super) model: String,
    pub(super) message: AssistantMessage,
    pub(super) usage: Usage,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A fault with the recording at `path`.
fn in_file<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| Error::Invalid(format!("{}: {error}", path.display()))
}

impl Recording {
    pub(in crate::cases) fn blank(model: Option<String>) -> Self {
        Self { version: VERSION, model, ..Self::default() }
    }

    /// The recording beside `cases`, if there is one.
    pub(in crate::cases) fn read(cases: &Path) -> Result<Option<Self>, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }

        let path = cases.with_file_name(FILE);
        let bytes = match fs::read(&path) {
            Err(fault) if fault.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(in_file(&path))?,
        };
        let text = &*workforce_roster::decode(&bytes).map_err(|error| in_file(&path)(format!("it {error}")))?;
        let damaged = |fault| in_file(&path)(format!("it is damaged ({fault}); run with --record to make it again"));
        if serde_json::from_str::<Header>(text).map_err(damaged)?.version > VERSION {
            return Err(in_file(&path)("a later version of Workforce recorded it; upgrade, or run with --record"));
        }
        serde_json::from_str(text).map(Some).map_err(damaged)
    }

    pub(super) fn needs_migration(&self) -> bool {
        self.version < VERSION
    }

    /// Writes it beside `cases`, with the secrets that `team` knows of hidden.
    pub(super) fn write(&mut self, cases: &Path, team: &Workforce) -> Result<PathBuf, Error> {
        let path = cases.with_file_name(FILE);
        // A forgotten `--model` must not throw away replies that were paid for.
        let earlier = Self::read(cases).ok().flatten().map(|earlier| earlier.models()).unwrap_or_default();
        if let Some(model) = earlier.first().filter(|_| self.model.is_none() && self.models().is_empty()) {
            let why = format!("it was recorded on `{model}`, and `offline` would replace that; pass --model {model}");
            return Err(in_file(&path)(why));
        }
        self.version = VERSION;
        let mut json = serde_json::to_value(&*self).map_err(in_file(&path))?;
        team.host().world.snapshot().redact(&mut json);
        workforce_roster::write_atomically(&path, format!("{json:#}\n").as_bytes()).map_err(in_file(&path))?;
        Ok(path)
    }

    /// The language models whose replies it holds.
    pub(super) fn models(&self) -> Vec<String> {
        let runs = self.cases.values().flat_map(|case| case.runs.values());
        let ordered = runs.flat_map(|run| &run.replies).map(|reply| &reply.model);
        let models: BTreeSet<&String> = ordered.chain(self.unordered.values().map(|reply| &reply.model)).collect();
        models.into_iter().filter(|model| *model != OFFLINE).cloned().collect()
    }
}
