//! Asks the configured registries, and those that they refer to and the operator trusts.

use std::collections::{BTreeMap, HashSet};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::Url;
use workforce_roster::{Registry, pattern_matches};

use super::registry::{Search, ask, endpoint, token};
use super::route::Route;
use super::text;
use crate::net::{Guard, configured_client, is_loopback, redacted};

/// The most referrals that one search follows, at all depths together.
const MAX_REFERRALS: usize = 16;
/// The most pages that one registry is asked for in one search.
const MAX_PAGES: usize = 20;

pub(super) struct Federation {
    pub(super) registries: BTreeMap<String, Registry>,
    pub(super) referrals: Vec<String>,
    pub(super) hops: u32,
    pub(super) guard: Guard,
    /// The same guard, allowing loopback.
    pub(super) local_guard: Guard,
}

/// An entry as one registry listed it.
pub(super) struct Listed {
    pub(super) entry: Value,
    pub(super) source: String,
    pub(super) route: Route,
}

#[derive(Default)]
pub(super) struct Gathered {
    pub(super) listed: Vec<Listed>,
    pub(super) problems: Vec<String>,
    pub(super) unfollowed: Vec<String>,
}

struct Stop {
    name: String,
    url: Url,
    client: reqwest::Client,
    route: Route,
    hop: u32,
}

#[derive(Default)]
struct Answer {
    results: Vec<Value>,
    referrals: Vec<Value>,
    fault: Option<String>,
}

impl Federation {
    pub(super) fn route(&self, is_local: bool) -> Route {
        Route { guard: if is_local { &self.local_guard } else { &self.guard }.clone(), is_local, credential: None }
    }

    /// Up to `search.page_size` entries from each registry: whatever has come by `deadline`.
    pub(super) async fn gather(&self, search: &Search, deadline: Instant) -> Gathered {
        let mut gathered = Gathered::default();
        let mut seen = HashSet::new();
        let mut asking = FuturesUnordered::new();
        for (name, registry) in &self.registries {
            match self.configured(name, registry) {
                Ok(stop) => {
                    seen.insert(redacted(&stop.url));
                    asking.push(stop.visit(search, deadline));
                }
                Err(why) => gathered.problems.push(format!("the registry `{name}`: {why}")),
            }
        }
        let mut followed = 0;
        while let Some((stop, answer)) = asking.next().await {
            for url in answer.referrals.iter().filter_map(|referral| endpoint(text(&referral["url"])).ok()) {
                let address = redacted(&url);
                if seen.contains(&address) {
                    continue;
                }
                match self.referred(&url, &stop, followed) {
                    Ok(next) => {
                        followed += 1;
                        seen.insert(address);
                        asking.push(next.visit(search, deadline));
                    }
                    Err(why) => gathered.unfollowed.push(format!("{address}: {why}")),
                }
            }
            gathered.problems.extend(answer.fault.map(|why| format!("the registry `{}`: {why}", stop.name)));
            let source = redacted(&stop.url).trim_end_matches("/search").to_owned();
            let listed = |entry| Listed { entry, source: source.clone(), route: stop.route.clone() };
            gathered.listed.extend(answer.results.into_iter().map(listed));
        }
        gathered.problems.sort();
        gathered.unfollowed.sort();
        gathered.unfollowed.dedup();
        gathered
    }

    fn configured(&self, name: &str, registry: &Registry) -> Result<Stop, String> {
        let url = endpoint(&registry.url)?;
        let credential = token(registry.token_env.as_deref())?.map(|token| (url.origin(), token));
        let route = Route { credential, ..self.route(is_loopback(&url)) };
        Ok(Stop { name: name.to_owned(), url, client: configured_client(), route, hop: 0 })
    }

    fn referred(&self, url: &Url, from: &Stop, followed: usize) -> Result<Stop, String> {
        if !self.referrals.iter().any(|pattern| trusts(pattern, url)) {
            return Err("`ard.referrals` does not list it".to_owned());
        }
        if from.hop >= self.hops {
            return Err(format!("`ard.hops` is {}", self.hops));
        }
        if followed >= MAX_REFERRALS {
            return Err(format!("one search follows at most {MAX_REFERRALS} referrals"));
        }
        let guard = &from.route.guard;
        let route = self.route(from.route.is_local && is_loopback(url));
        Ok(Stop {
            name: redacted(url),
            url: guard.check(url.as_str())?,
            client: guard.client(),
            route,
            hop: from.hop + 1,
        })
    }
}

/// An origin and a path are matched apart, so that a `*` in a host cannot match part of a path.
fn trusts(pattern: &str, url: &Url) -> bool {
    let (scheme, rest) = pattern.split_once("://").map_or((None, pattern), |(scheme, rest)| (Some(scheme), rest));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let authority = authority.to_ascii_lowercase();
    let path = path.trim_end_matches('/');
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let any_port = scheme.is_none() || url.port().is_none();
    scheme.is_none_or(|scheme| pattern_matches(scheme, url.scheme()))
        && (pattern_matches(&authority, &with_port) || any_port && pattern_matches(&authority, host))
        && (pattern_matches(path, url.path()) || pattern_matches(&format!("{path}/*"), url.path()))
}

impl Stop {
    async fn visit(self, search: &Search, deadline: Instant) -> (Stop, Answer) {
        let mut answer = Answer::default();
        let outcome = timeout_at(deadline, self.read_pages(search.clone(), &mut answer)).await;
        answer.fault = outcome.unwrap_or_else(|_| Err("it did not answer in time".to_owned())).err();
        answer.results.truncate(search.page_size);
        (self, answer)
    }

    async fn read_pages(&self, mut search: Search, answer: &mut Answer) -> Result<(), String> {
        let mut tokens = HashSet::new();
        for _ in 0..MAX_PAGES {
            let page = ask(&self.client, &self.url, self.route.token(&self.url), &search).await?;
            answer.results.extend(page.results);
            answer.referrals.extend(page.referrals);
            search.page_token = page.page_token.filter(|token| tokens.insert(token.clone()));
            if search.page_token.is_none() || answer.results.len() >= search.page_size {
                return Ok(());
            }
        }
        Err(format!("it had more results after the limit of {MAX_PAGES} pages"))
    }
}
