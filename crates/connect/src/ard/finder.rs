//! Searching, merging and verifying.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tokio::time::Instant;
use workforce_core::discovery::MAX_PURPOSE_CHARS;
use workforce_core::text::one_line;
use workforce_roster::{Config, pattern_matches};

use super::federation::{Federation, Gathered, Listed};
use super::identity::publisher;
use super::keys::key_set;
use super::registry::{MAX_PAGE_SIZE, Search};
use super::verify::{Policy, Verifier};
use super::{Refused, RegistryError, Verified, skill, text};
use crate::net::Guard;

const DEFAULT_HOPS: u32 = 2;
const FIND_TIMEOUT: Duration = Duration::from_secs(30);

type Filter = BTreeMap<String, Vec<String>>;

/// Searches the configured ARD registries, and verifies what they list. It is cheap to clone.
#[derive(Clone)]
pub struct Finder(Arc<Settings>);

struct Settings {
    federation: Federation,
    policy: Policy,
    root: PathBuf,
}

/// What a search found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Found {
    /// One for each identifier, by score.
    pub hits: Vec<Hit>,
    /// The registries that failed, each with its reason. The others still count.
    pub problems: Vec<String>,
    /// The referrals that were not followed, each with its reason.
    pub unfollowed: Vec<String>,
}

/// One entry of a registry. Its name, description and type are the registry's word: no signature covers them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// Its identifier.
    pub id: String,
    /// Its display name.
    pub name: String,
    /// Its media type.
    pub media_type: String,
    /// What it is for, on one line.
    pub description: String,
    /// The address of the registry that listed it.
    pub source: String,
    /// How relevant that registry finds it, from 0 to 100. It says nothing of trust.
    pub score: u8,
    /// The entry as it was listed.
    pub entry: Value,
    /// Whether it may be used.
    pub verdict: Result<Verified, Refused>,
}

/// The finder that `config` describes, for the tree at `root`. It reads SPIFFE bundles, and connects to nothing.
pub fn finder(config: &Config, project: &Path, root: &Path) -> Result<Finder, String> {
    let read_bundle = |(domain, path): (&String, &PathBuf)| {
        let wrong = |why: String| format!("the SPIFFE bundle {}: {why}", path.display());
        let bytes = std::fs::read(project.join(path)).map_err(|error| wrong(error.to_string()))?;
        let keys = key_set(&serde_json::from_slice(&bytes).map_err(|error| wrong(error.to_string()))?);
        if keys.is_empty() {
            Err(wrong("it has no `jwt-svid` key".to_owned()))
        } else {
            Ok((domain.to_ascii_lowercase(), keys))
        }
    };
    let policy = Policy {
        publishers: config.ard.publishers.clone(),
        attestations: config.ard.attestations.clone(),
        bundles: config.ard.spiffe_bundles.iter().map(read_bundle).collect::<Result<_, _>>()?,
    };
    let federation = Federation {
        registries: config.registries.clone(),
        referrals: config.ard.referrals.clone(),
        hops: config.ard.hops.unwrap_or(DEFAULT_HOPS),
        guard: Guard::new(&config.network, false)?,
        local_guard: Guard::new(&config.network, true)?,
    };
    Ok(Finder(Arc::new(Settings { federation, policy, root: root.to_owned() })))
}

impl Finder {
    /// At most `limit` hits for `need`, and never more than 100, each verified or refused. `filter` holds the values
    /// that an entry may have, by dotted path, such as `type` or `tags`.
    pub async fn find(&self, need: &str, filter: &BTreeMap<String, Vec<String>>, limit: usize) -> Found {
        self.find_within(need, filter, limit, FIND_TIMEOUT).await
    }

    /// Registries get half of `time`, so that a slow one leaves enough to verify what the others list.
    pub(super) async fn find_within(&self, need: &str, filter: &Filter, limit: usize, time: Duration) -> Found {
        let start = Instant::now();
        let limit = limit.min(MAX_PAGE_SIZE);
        let gathered = self.gather(need, filter, limit, start + time / 2).await;
        self.judge(gathered, limit, start + time).await
    }

    /// Finds and verifies the entry `id`. Registries search by text, so `need` helps when its name says little.
    pub async fn get(&self, id: &str, need: Option<&str>) -> Result<Verified, RegistryError> {
        publisher(id).map_err(RegistryError)?;
        let name: Vec<&str> = id.split(':').skip(3).collect();
        let by_id = Filter::from([("identifier".to_owned(), vec![id.to_owned()])]);
        let name = name.join(" ");
        let no_filter = Filter::new();
        let mut problems = Vec::new();
        let mut refusal = None;
        // A registry may refuse to filter by identifier.
        let searches = need.into_iter().chain([&*name]).flat_map(|need| [(need, &by_id), (need, &no_filter)]);
        let (searches, deadline): (Vec<_>, _) = (searches.collect(), Instant::now() + FIND_TIMEOUT);
        for (need, filter) in searches {
            let mut gathered = self.gather(need, filter, MAX_PAGE_SIZE, deadline).await;
            gathered.listed.retain(|listed| listed.entry["identifier"] == id);
            let mut found = self.judge(gathered, 1, Instant::now() + FIND_TIMEOUT).await;
            match found.hits.pop().map(|hit| hit.verdict) {
                Some(Ok(verified)) => return Ok(verified),
                Some(Err(refused)) => refusal = Some(refused),
                None => problems = found.problems,
            }
        }
        Err(RegistryError(match refusal {
            Some(refused) => format!("`{id}` is refused: {refused}"),
            None => [vec![format!("no registry lists `{id}`")], problems].concat().join("; "),
        }))
    }

    /// Whether `ard.publishers` names `publisher`. A bare `*` admits every publisher, and names none.
    pub(super) fn names_publisher(&self, publisher: &str) -> bool {
        let mut patterns = self.0.policy.publishers.iter().flatten().filter(|pattern| pattern.contains('.'));
        patterns.any(|pattern| pattern_matches(&pattern.to_ascii_lowercase(), publisher))
    }

    /// Verifies an entry that came from elsewhere.
    pub async fn verify(&self, entry: &Value) -> Result<Verified, Refused> {
        let route = self.0.federation.route(false);
        Verifier::new(&self.0.policy).verify(entry, &route, Instant::now() + FIND_TIMEOUT).await
    }

    /// Writes a skill into `org/skills` of the tree, with its origin, and gives its folder. It overwrites nothing.
    pub fn install(&self, verified: &Verified) -> Result<PathBuf, RegistryError> {
        skill::install(verified, &self.0.root)
            .map_err(|why| RegistryError(format!("`{}` cannot be installed: {why}", verified.id)))
    }

    async fn gather(&self, need: &str, filter: &Filter, page_size: usize, deadline: Instant) -> Gathered {
        let problem = if self.0.federation.registries.is_empty() {
            "no registry is configured and trusted: name one under `[registries]` in workforce.toml"
        } else if need.trim().is_empty() {
            "a search needs some words"
        } else {
            let text = need.to_owned();
            let filter = filter.clone();
            let search = Search { text, filter, federation: "referrals", page_size, page_token: None };
            return self.0.federation.gather(&search, deadline).await;
        };
        Gathered { problems: vec![problem.to_owned()], ..Gathered::default() }
    }

    /// Every copy is verified before any is dropped, so that no score lets a refused one push a good one out.
    async fn judge(&self, gathered: Gathered, limit: usize, deadline: Instant) -> Found {
        let verifier = &Verifier::new(&self.0.policy);
        let mut hits = join_all(gathered.listed.into_iter().map(|listed| hit(listed, verifier, deadline))).await;
        hits.sort_by_cached_key(|hit| (hit.verdict.is_err(), Reverse(hit.score), hit.id.clone(), hit.source.clone()));
        let mut seen = HashSet::new();
        hits.retain(|hit| seen.insert(hit.id.clone()));
        hits.truncate(limit);
        hits.sort_by_key(|hit| Reverse(hit.score));
        Found { hits, problems: gathered.problems, unfollowed: gathered.unfollowed }
    }
}

async fn hit(Listed { entry, source, route }: Listed, verifier: &Verifier<'_>, deadline: Instant) -> Hit {
    let verdict = verifier.verify(&entry, &route, deadline).await;
    let line = |key: &str| one_line(text(&entry[key]), MAX_PURPOSE_CHARS);
    Hit {
        id: text(&entry["identifier"]).to_owned(),
        name: line("displayName"),
        media_type: line("type"),
        description: line("description"),
        score: entry["score"].as_f64().unwrap_or_default().clamp(0.0, 100.0).round() as u8,
        source,
        entry,
        verdict,
    }
}
