//! `POST /ard/search` and `POST /ard/explore`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;
use workforce_connect::ard::{
    Search, {self},
};
use workforce_roster::{Config, Registry};
use workforce_search::Subset;

use super::entries::{Entries, REGISTRY_TYPE, urn};
use super::filter::{Paths, values};
use super::{MAX_PAGE_SIZE, Page};
use crate::access::Base;
use crate::problem::{ApiResult, Problem, parse};
use crate::published::DEFAULT_DOMAIN;
use crate::shared::State;

const DEFAULT_PAGE_SIZE: usize = 10;
const DEFAULT_BUCKETS: usize = 20;
const MAX_FACETS: usize = 32;
const UPSTREAM_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    text: Option<String>,
    filter: Option<Paths>,
    /// No entry of ours has a prefixed key, so there is nothing for a context to expand.
    #[serde(rename = "@context")]
    _context: Option<Value>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Federation {
    #[default]
    Auto,
    Referrals,
    None,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Asked {
    query: Query,
    federation: Option<Federation>,
    page_size: Option<usize>,
    page_token: Option<String>,
}

impl Query {
    fn need(&self) -> Option<&str> {
        self.text.as_deref().filter(|text| !text.trim().is_empty())
    }

    /// The best `most` entries that match, with scores from 1 to 100.
    async fn matches<'a>(&self, entries: &'a Entries, most: usize) -> Vec<(&'a Value, u64)> {
        let all = &entries.all;
        let kept = |&number: &usize| self.filter.as_ref().is_none_or(|filter| filter.keeps(&entries.all[number]));
        let within = Subset::of(all.len(), (0..all.len()).filter(kept));
        let Some(need) = self.need() else {
            return within.iter().take(most).map(|number| (&all[number], 100)).collect();
        };
        let hits = entries.index.find(need, &within, most.min(all.len())).await.hits;
        // The best hit scores by how much of the query it covers, so that scores compare between registries.
        let scale = hits.first().map_or(0.0, |best| 100.0 * best.fit / best.score);
        hits.iter().map(|hit| (&all[hit.document], ((hit.score * scale).round() as u64).clamp(1, 100))).collect()
    }
}

/// An upstream's hits. It is asked for its own alone, so registries that name each other make no loop.
async fn upstream(registry: &Registry, query: &Query) -> Vec<Value> {
    let text = query.text.clone().unwrap_or_default();
    let filter = query.filter.as_ref().map(|paths| paths.0.clone()).unwrap_or_default();
    let search = Search { text, filter, federation: "none", page_size: MAX_PAGE_SIZE, page_token: None };
    match tokio::time::timeout(UPSTREAM_TIMEOUT, ard::search(registry, &search))
        .await
        .unwrap_or_else(|_| Err("it was too slow".to_owned()))
    {
        Ok(page) => page.results.into_iter().filter(|hit| hit["identifier"].is_string()).take(MAX_PAGE_SIZE).collect(),
        Err(why) => {
            tracing::warn!("an upstream registry was left out of a search: {why}");
            Vec::new()
        }
    }
}

/// A registry's address, less anything that may be a credential.
fn public_address(registry: &Registry) -> Option<Url> {
    let mut url = Url::parse(&registry.url).ok()?;
    url.set_username("").and(url.set_password(None)).ok()?;
    url.set_query(None);
    Some(url)
}

fn referrals(config: &Config) -> Vec<Value> {
    let referral = |(name, registry): (&String, &Registry)| {
        let url = public_address(registry)?;
        let identifier =
            urn(url.domain().filter(|host| host.contains('.')).unwrap_or(DEFAULT_DOMAIN), "registry", name);
        let base = url.as_str().trim_end_matches('/').trim_end_matches("/search");
        Some(
            json!({"identifier": identifier, "displayName": name, "type": REGISTRY_TYPE, "url": format!("{base}/search")}),
        )
    };
    config.registries.iter().filter_map(referral).collect()
}

pub(super) async fn search(shared: State, Base(base): Base, body: Bytes) -> ApiResult<Json<Value>> {
    let Asked { query, federation, page_size, page_token } = parse(&body)?;
    let need = query.need().ok_or_else(|| Problem::invalid("`query.text` is required"))?;
    let asked = json!([need, query.filter.as_ref().map(|paths| &paths.0)]);
    let page = Page::new(page_size, DEFAULT_PAGE_SIZE, page_token.as_deref(), &asked)?;
    let published = shared.published().await?;
    let federation = federation.unwrap_or_default();
    let entries = Entries::of(&shared, &published, &base);

    let hit = |entry: Value, score: u64, source: &str| {
        let Value::Object(mut fields) = entry else { return None };
        fields.insert("score".into(), score.min(100).into());
        fields.entry("source").or_insert_with(|| source.into());
        Some(Value::Object(fields))
    };
    let own = query.matches(&entries, page.end().saturating_add(1)).await;
    let mut hits: Vec<Value> =
        own.into_iter().filter_map(|(entry, score)| hit(entry.clone(), score, &format!("{base}/ard"))).collect();
    let upstreams: Vec<&Registry> =
        published.config().registries.values().filter(|_| federation == Federation::Auto).collect();
    for (registry, theirs) in
        upstreams.iter().zip(join_all(upstreams.iter().map(|registry| upstream(registry, &query))).await)
    {
        let source = public_address(registry).map(String::from).unwrap_or_default();
        // Another registry's copy never takes the place of an entry of ours.
        let is_ours = |theirs: &Value| entries.all.iter().any(|own| own["identifier"] == theirs["identifier"]);
        let score = |theirs: &Value| theirs["score"].as_f64().unwrap_or_default().round() as u64;
        hits.extend(
            theirs
                .into_iter()
                .filter(|theirs| !is_ours(theirs))
                .filter_map(|theirs| hit(theirs.clone(), score(&theirs), &source)),
        );
    }
    hits.sort_by_key(|hit| std::cmp::Reverse(hit["score"].as_u64()));
    let mut seen = HashSet::new();
    hits.retain(|hit| seen.insert(hit["identifier"].to_string()));

    let mut answer = page.of("results", &hits);
    if federation == Federation::Referrals {
        answer["referrals"] = referrals(published.config()).into();
    }
    Ok(Json(answer))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Exploring {
    query: Option<Query>,
    result_type: Facets,
}

#[derive(Deserialize)]
struct Facets {
    facets: Vec<Facet>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Facet {
    field: String,
    limit: Option<usize>,
    min_count: Option<usize>,
}

impl Facet {
    fn count(&self, matched: &[(&Value, u64)]) -> Value {
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for value in
            matched.iter().flat_map(|(entry, _)| values(entry, &self.field).into_iter().collect::<BTreeSet<_>>())
        {
            *counts.entry(value).or_default() += 1;
        }
        let mut buckets: Vec<_> =
            counts.into_iter().filter(|(_, count)| *count >= self.min_count.unwrap_or(1)).collect();
        buckets.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let others = buckets.split_off(buckets.len().min(self.limit.unwrap_or(DEFAULT_BUCKETS)));
        let buckets: Vec<Value> =
            buckets.iter().map(|(value, count)| json!({"value": value, "count": count})).collect();
        json!({"buckets": buckets, "otherCount": others.iter().map(|(_, count)| count).sum::<usize>()})
    }
}

pub(super) async fn explore(shared: State, Base(base): Base, body: Bytes) -> ApiResult<Json<Value>> {
    let Exploring { query, result_type: Facets { facets } } = parse(&body)?;
    if !(1..=MAX_FACETS).contains(&facets.len()) {
        return Err(Problem::invalid(format!("`resultType.facets` must hold 1 to {MAX_FACETS} facets")));
    }
    let entries = Entries::of(&shared, &*shared.published().await?, &base);
    let matched = query.unwrap_or_default().matches(&entries, usize::MAX).await;
    let facets: Map<String, Value> = facets.iter().map(|facet| (facet.field.clone(), facet.count(&matched))).collect();
    Ok(Json(json!({"resultType": "facets", "facets": facets})))
}
