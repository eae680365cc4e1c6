//! A model's replies, kept beside the cases and found again by what was asked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;
use workforce_core::{AssistantMessage, Model, ModelError, OnProgress, Reply, Request, Usage};
use workforce_models::OFFLINE;
use workforce_runtime::inside::Intercept;

use crate::failure::Failure;

const FILE: &str = "cases.recorded.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Tape {
    version: u32,
    /// What `--model` said when it was recorded.
    pub(super) model: Option<String>,
    /// By the digest of the prompt, tools and messages that each answered.
    replies: Mutex<BTreeMap<String, Recorded>>,
    #[serde(skip)]
    is_recording: bool,
    #[serde(skip)]
    stale_for: Mutex<Option<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Recorded {
    worker: String,
    model: String,
    message: AssistantMessage,
    usage: Usage,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tape {
    pub(super) fn blank(model: Option<String>) -> Self {
        Self { version: VERSION, model, replies: Mutex::default(), is_recording: true, stale_for: Mutex::default() }
    }

    /// The recording beside `cases`, if there is one.
    pub(super) fn read(cases: &Path) -> Result<Option<Self>, Failure> {
        let path = cases.with_file_name(FILE);
        let text = match fs::read_to_string(&path) {
            Err(fault) if fault.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(Failure::at(&path))?,
        };
        match serde_json::from_str::<Self>(text.trim_start_matches('\u{feff}')) {
            Ok(tape) if tape.version == VERSION => Ok(Some(tape)),
            Ok(_) => Err(Failure::at(&path)("a later version of Workforce recorded it; upgrade, or run with --record")),
            Err(fault) => {
                Err(Failure::at(&path)(format!("it is damaged ({fault}); run with --record to make it again")))
            }
        }
    }

    pub(super) fn write(&self, cases: &Path) -> Result<PathBuf, Failure> {
        let path = cases.with_file_name(FILE);
        // A forgotten `--model` must not throw away replies that were paid for.
        let earlier = Self::read(cases).ok().flatten().map(|tape| tape.models()).unwrap_or_default();
        if let Some(model) = earlier.first().filter(|_| self.model.is_none() && self.models().is_empty()) {
            let why = format!("it was recorded on `{model}`, and `offline` would replace that; pass --model {model}");
            return Err(Failure::at(&path)(why));
        }
        let text = serde_json::to_string_pretty(self).map_err(Failure::at(&path))? + "\n";
        workforce_roster::write_atomically(&path, text.as_bytes()).map_err(Failure::at(&path))?;
        Ok(path)
    }

    /// The language models whose replies it holds.
    pub(super) fn models(&self) -> Vec<String> {
        let models: BTreeSet<String> = locked(&self.replies).values().map(|reply| reply.model.clone()).collect();
        models.into_iter().filter(|model| model != OFFLINE).collect()
    }

    pub(super) fn replays(&self) -> bool {
        !self.is_recording
    }

    /// Says so if a model was asked, since the last look, for something that the recording lacks.
    pub(super) fn take_staleness(&self) -> Option<String> {
        locked(&self.stale_for).take().map(|worker| {
            format!(
                "the recording is stale: `{worker}` is sent something that {FILE} has no reply to, so a file or the case \
                 has changed\nrun `workforce test --record` with the model again, or `--live` to pass the recording over"
            )
        })
    }

    pub(super) fn intercept(self: &Arc<Self>) -> Box<Intercept> {
        let tape = self.clone();
        Box::new(move |name, make| {
            let real = tape.is_recording.then(make).transpose()?;
            Ok(Arc::new(Taped { name: name.to_owned(), real, tape: tape.clone() }))
        })
    }
}

struct Taped {
    name: String,
    real: Option<Arc<dyn Model>>,
    tape: Arc<Tape>,
}

#[async_trait]
impl Model for Taped {
    fn name(&self) -> &str {
        &self.name
    }

    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Result<Reply, ModelError> {
        let (key, worker) = (
            workforce_roster::digest(&json!([request.system, request.tools, request.messages])),
            request.caller.worker.clone(),
        );
        // What is asked twice while recording gets the first reply both times, as it will in a replay.
        let known = locked(&self.tape.replies).get(&key).cloned();
        let recorded = match (known, &self.real) {
            (Some(recorded), _) => recorded,
            (None, Some(real)) => {
                let Reply { message, usage, .. } = real.reply(request, progress).await?;
                let recorded = Recorded { worker, model: self.name.clone(), message, usage };
                locked(&self.tape.replies).entry(key).or_insert(recorded).clone()
            }
            (None, None) => {
                locked(&self.tape.stale_for).get_or_insert(worker);
                return Err(ModelError::Failed("the recording is stale".to_owned()));
            }
        };
        let mut reply = Reply::default();
        (reply.message, reply.usage) = (recorded.message, recorded.usage);
        Ok(reply)
    }
}
