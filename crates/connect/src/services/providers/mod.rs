//! Where records come from.

mod config;
mod path;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use jiff::Timestamp;
use workforce_core::tool::BoxError;
use workforce_core::unwind::catch_failure;

use super::{Confidence, Places, Record};

/// Finds services in one source.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// The source's name, which no other provider has.
    fn name(&self) -> &str;

    /// How sure its records are.
    fn confidence(&self) -> Confidence;

    /// Everything that the source has now. After an error, what it gave before is kept.
    async fn discover(&self) -> Result<Findings, BoxError>;
}

/// What a provider found, and what it could not read. It can be collected from records.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    records: Vec<Record>,
    problems: Vec<Problem>,
}

impl Findings {
    /// Adds a record.
    pub fn add(&mut self, record: Record) {
        self.records.push(record);
    }

    /// Says that `origin` could not be read, so that the records which it gave before are kept.
    pub fn unreadable(&mut self, origin: &str, message: impl Into<String>) {
        self.problem(Some(origin), None, message.into());
    }

    fn problem(&mut self, origin: Option<&str>, entry: Option<&str>, message: String) {
        let origin = origin.map(str::to_owned);
        let entry = entry.map(str::to_owned);
        self.problems.push(Problem { source: String::new(), origin, entry, message });
    }
}

impl FromIterator<Record> for Findings {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        Self { records: records.into_iter().collect(), problems: Vec::new() }
    }
}

/// A source, a file or an entry that could not be read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Problem {
    /// The name of the provider.
    pub source: String,
    /// The file, unless the whole provider failed.
    pub origin: Option<String>,
    /// The entry's name, unless the whole file failed.
    pub entry: Option<String>,
    /// The cause.
    pub message: String,
}

impl Problem {
    /// Whether `record` came from what could not be read.
    pub(super) fn covers(&self, record: &Record) -> bool {
        self.source == record.source
            && (self.origin.is_none() || self.origin == record.origin)
            && self.entry.as_ref().is_none_or(|entry| *entry == record.name)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = self.entry.as_ref().map(|entry| format!(", server `{entry}`")).unwrap_or_default();
        write!(formatter, "{}{entry}: {}", self.origin.as_ref().unwrap_or(&self.source), self.message)
    }
}

/// The sources that have a provider built in. They read files and folders, and start nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuiltInSource {
    /// The ARES registry.
    Ares,
    /// Claude Code's local, project and user servers.
    ClaudeCode,
    /// Claude Desktop's settings.
    ClaudeDesktop,
    /// Cursor's project and user servers.
    Cursor,
    /// VS Code's workspace and user servers.
    VsCode,
    /// Programs on `PATH` that are named as MCP servers are.
    Path,
}

impl BuiltInSource {
    /// The provider that reads this source in `places`.
    pub fn provider(self, places: &Places) -> impl Provider + use<> {
        BuiltIn { source: self, places: places.clone() }
    }

    pub(super) fn providers(places: &Places) -> Vec<Arc<dyn Provider>> {
        let all = [Self::Ares, Self::ClaudeCode, Self::ClaudeDesktop, Self::Cursor, Self::VsCode, Self::Path];
        all.into_iter().map(|source| Arc::new(source.provider(places)) as _).collect()
    }
}

struct BuiltIn {
    source: BuiltInSource,
    places: Places,
}

#[async_trait]
impl Provider for BuiltIn {
    fn name(&self) -> &str {
        match self.source {
            BuiltInSource::Ares => "ares",
            BuiltInSource::ClaudeCode => "claude-code",
            BuiltInSource::ClaudeDesktop => "claude-desktop",
            BuiltInSource::Cursor => "cursor",
            BuiltInSource::VsCode => "vscode",
            BuiltInSource::Path => "path",
        }
    }

    fn confidence(&self) -> Confidence {
        match self.source {
            BuiltInSource::Ares => Confidence::MAX,
            BuiltInSource::Path => Confidence::MEDIUM,
            _ => Confidence::HIGH,
        }
    }

    async fn discover(&self) -> Result<Findings, BoxError> {
        let source = self.source;
        let places = self.places.clone();
        let read =
            move || if source == BuiltInSource::Path { path::probe(&places) } else { config::read(source, &places) };
        Ok(tokio::task::spawn_blocking(read).await?)
    }
}

/// Asks `providers` at the same time, and gives what they say in their order.
pub(super) async fn ask_all(providers: &[Arc<dyn Provider>], limit: Duration) -> (Vec<Record>, Vec<Problem>) {
    let answers =
        join_all(providers.iter().map(|provider| tokio::time::timeout(limit, catch_failure(provider.discover()))));
    let mut records = Vec::new();
    let mut problems = Vec::new();
    for (provider, answer) in providers.iter().zip(answers.await) {
        let findings =
            answer.unwrap_or_else(|_| Err(format!("it did not answer within {limit:?}"))).unwrap_or_else(|why| {
                let mut failed = Findings::default();
                failed.problem(None, None, why);
                failed
            });
        let source = provider.name().to_owned();
        let confidence = provider.confidence();
        let last_seen = Timestamp::now();
        records.extend(findings.records.into_iter().map(|record| Record {
            source: source.clone(),
            confidence,
            last_seen,
            ..record
        }));
        problems.extend(findings.problems.into_iter().map(|problem| Problem { source: source.clone(), ..problem }));
    }
    (records, problems)
}
