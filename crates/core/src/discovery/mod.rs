//! The door: one `discover` tool in front of every domain.

pub(crate) mod collection;
pub(crate) mod indexes;
mod query;
mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::{join_all, try_join_all};
use serde_json::{Value, json};
use workforce_search::Ranker;

pub use self::collection::MAX_PURPOSE_CHARS;
use self::collection::{Collection, Fetched};
pub use self::indexes::skill_purpose;
pub use self::query::{DEFAULT_LIMIT, Detail, Discovered, Listing, MAX_LIMIT, Query};
pub use self::source::{Entry, Source};
use crate::caller::Caller;
use crate::text::{MAX_TOOL_RESULT_BYTES, one_line, quoted};
use crate::tool::{BoxError, Tool, ToolContext, ToolSpec};
use crate::unwind::catch_failure;
use crate::wording;

/// The domain of workers.
pub const WORKERS: &str = "workers";
/// The domain of skills.
pub const SKILLS: &str = "skills";
/// The domain of resources.
pub const RESOURCES: &str = "resources";
/// The domain of a worker's own tools, which exists only when they do not fit its prompt.
pub const TOOLS: &str = "tools";
/// The domain of a user's memories, which a worker has if it holds `remember`.
pub const MEMORIES: &str = "memories";
/// The domains that come and go with what a worker holds.
pub const HELD_DOMAINS: [&str; 2] = [TOOLS, MEMORIES];
/// The built-in domains, in the order that they are listed.
pub const BUILT_IN_DOMAINS: [&str; 3] = [WORKERS, SKILLS, RESOURCES];

/// How long a source may take, unless the app says otherwise.
pub const SOURCE_TIMEOUT: Duration = Duration::from_secs(5);

/// The `discover` tool over some sources, with no workforce behind it. It is a [`Tool`], so any agent can hold it.
#[derive(Clone, Default)]
pub struct Door {
    pub(crate) collections: Vec<(&'static str, Arc<dyn Collection + Send + Sync>)>,
    pub(crate) sources: BTreeMap<String, Vec<Arc<dyn Source>>>,
    /// Domains that are real, though this door may not show them.
    pub(crate) known: Arc<BTreeSet<String>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) ranker: Option<Arc<Ranker>>,
}

impl Door {
    /// A door with nothing behind it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts a source behind it.
    pub fn source(mut self, source: impl Source) -> Self {
        self.sources.entry(source.domain().to_owned()).or_default().push(Arc::new(source));
        self
    }

    /// Sets how long a source may take before its domain reports a problem. The default is five seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Reads the sources now, and answers `query`.
    pub async fn discover(&self, query: &Query) -> Discovered {
        self.answer(query, &Caller::default()).await
    }

    /// The domains in scope, in the order that they are listed.
    pub(crate) fn domains(&self) -> Vec<&str> {
        let mut names: Vec<&str> =
            self.collections.iter().map(|(name, _)| *name).chain(self.sources.keys().map(String::as_str)).collect();
        names.sort_by_key(|name| BUILT_IN_DOMAINS.iter().position(|built_in| built_in == name).unwrap_or(usize::MAX));
        names
    }

    pub(crate) async fn answer(&self, query: &Query, caller: &Caller) -> Discovered {
        let in_scope = self.domains();
        let asked = match query.domain.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
            None => in_scope,
            Some(name) if in_scope.contains(&name) || BUILT_IN_DOMAINS.contains(&name) || self.known.contains(name) => {
                vec![name]
            }
            Some(name) => {
                let own = in_scope.into_iter().filter(|name| !BUILT_IN_DOMAINS.contains(name));
                let real = quoted(BUILT_IN_DOMAINS.into_iter().chain(own), ", ");
                let problem = wording::unknown_domain(&one_line(name, 80), &real);
                return Discovered { problem: Some(problem), ..Discovered::default() };
            }
        };
        let domains = join_all(asked.into_iter().map(|name| self.list(name, query, caller))).await;
        Discovered { domains, ..Discovered::default() }
    }

    async fn list(&self, domain: &str, query: &Query, caller: &Caller) -> Listing {
        let page = match self.collections.iter().find(|(name, _)| *name == domain) {
            Some((_, collection)) => Ok(collection::page(collection.as_ref(), query).await),
            None => self.fetch(domain, query, caller).await,
        };
        let domain = domain.to_owned();
        match page {
            Ok((entries, more)) => Listing { domain, more, entries, problem: None },
            Err(why) => Listing { domain, problem: Some(one_line(&why, MAX_PURPOSE_CHARS)), ..Listing::default() },
        }
    }

    async fn fetch(&self, domain: &str, query: &Query, caller: &Caller) -> Result<(Vec<Entry>, usize), String> {
        let timeout = self.timeout.unwrap_or(SOURCE_TIMEOUT);
        let read = async |source: &Arc<dyn Source>| {
            let ranked = match query.need() {
                Some(need) => source.search(need, caller).await?,
                None => None,
            };
            Ok(if let Some(ranked) = ranked {
                (ranked, Vec::new())
            } else {
                (Vec::new(), source.entries(caller).await?)
            })
        };
        let reads: Vec<_> =
            self.sources.get(domain).into_iter().flatten().map(|source| catch_failure(read(source))).collect();
        let late = |_| format!("the source did not answer within {timeout:?}");
        let (ranked, unranked): (Vec<_>, Vec<_>) =
            tokio::time::timeout(timeout, try_join_all(reads)).await.map_err(late)??.into_iter().unzip();
        Ok(collection::page_of_fetched(ranked.concat(), &Fetched::new(unranked.concat(), self.ranker.clone()), query)
            .await)
    }
}

/// The `discover` tool of a door with these domains.
pub(crate) fn discover_spec(domains: &[&str]) -> ToolSpec {
    let parameters = json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": wording::DISCOVER_QUERY},
            "domain": {"type": "string", "description": wording::DISCOVER_DOMAIN},
            "tags": {"type": "array", "items": {"type": "string"}},
            "detail": {"type": "string", "enum": ["brief", "full"]},
            "limit": {"type": "integer", "minimum": 0},
            "offset": {"type": "integer", "minimum": 0},
        },
    });
    ToolSpec::new("discover", wording::discover(domains), parameters).read_only()
}

#[async_trait]
impl Tool for Door {
    fn spec(&self) -> ToolSpec {
        discover_spec(&self.domains())
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let answer = self.answer(&serde_json::from_value(arguments)?, &context.caller).await;
        Ok(answer.into_json_within(MAX_TOOL_RESULT_BYTES))
    }
}
