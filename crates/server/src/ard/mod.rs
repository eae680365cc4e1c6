//! An ARD registry of the published workers and skills.

mod entries;
mod filter;
mod search;

use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use workforce_connect::ard::Signer;
use workforce_roster::{Config, digest};
use workforce_runtime::{Error, Result};

pub(crate) use self::entries::Entries;
use self::entries::{Host, skill_file};
use crate::access::Base;
use crate::problem::{ApiResult, Problem};
use crate::shared::{Shared, State};

const MAX_PAGE_SIZE: usize = 100;
const LISTED_BY_DEFAULT: usize = 20;

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/.well-known/ard.json", get(manifest))
        .route("/.well-known/ai-catalog.json", get(manifest))
        .route("/.well-known/did.json", get(did_document))
        .route("/ard/search", post(search::search))
        .route("/ard/explore", post(search::explore))
        .route("/ard/agents", get(list))
        .route("/ard/agents/{identifier}", get(one))
        .route("/ard/skills/{name}/SKILL.md", get(skill))
}

/// The key that signs trust manifests, if one is configured.
pub(crate) fn signer(config: &Config) -> Result<Option<Signer>> {
    let Some(name) = &config.serve.signing_key_env else { return Ok(None) };
    let signer = std::env::var(name).map_err(|_| "it is not set".to_owned()).and_then(|key| Signer::from_key(&key));
    signer.map(Some).map_err(|why| {
        Error::Invalid(format!("{name}, which `signing_key_env` under [serve] names, holds no signing key: {why}"))
    })
}

/// One page of an answer. Its token holds the offset and a mark of the request, so it fits no other.
struct Page {
    offset: usize,
    size: usize,
    mark: String,
}

impl Page {
    fn new(size: Option<usize>, default_size: usize, token: Option<&str>, request: &Value) -> ApiResult<Self> {
        let size = size.unwrap_or(default_size).min(MAX_PAGE_SIZE);
        let mark = digest(request).chars().rev().take(8).collect::<String>();
        if size == 0 {
            return Err(Problem::invalid(format!("`pageSize` must be from 1 to {MAX_PAGE_SIZE}")));
        }
        let read =
            |token| String::from_utf8(URL_SAFE_NO_PAD.decode(token).ok()?).ok()?.strip_prefix(&mark)?.parse().ok();
        let offset = token.filter(|token| !token.is_empty()).map_or(Some(0), read);
        Ok(Self {
            offset: offset.ok_or_else(|| Problem::invalid("that `pageToken` was not given for this request"))?,
            size,
            mark,
        })
    }

    fn end(&self) -> usize {
        self.offset.saturating_add(self.size)
    }

    /// This page of `all` under `key`, with the next one's token if there is more.
    fn of(&self, key: &str, all: &[impl Serialize]) -> Value {
        let mut page = json!({key: all.iter().skip(self.offset).take(self.size).collect::<Vec<_>>()});
        if self.end() < all.len() {
            page["pageToken"] = URL_SAFE_NO_PAD.encode(format!("{}{}", self.mark, self.end())).into();
        }
        page
    }
}

/// One document that is valid in both versions of the specification.
async fn manifest(shared: State, Base(base): Base) -> ApiResult<Json<Value>> {
    let entries = Entries::of(&shared, &*shared.published().await?, &base);
    let mut host = json!({"displayName": entries.host.name});
    if shared.signer.is_some() {
        host["identifier"] = entries.host.did.as_str().into();
    }
    Ok(Json(json!({"specVersion": "1.0", "host": host, "entries": entries.all})))
}

async fn did_document(shared: State, Base(base): Base) -> ApiResult<Json<Value>> {
    let signer = shared.signer.as_ref().ok_or_else(|| Problem::not_found("this server has no signing key"))?;
    Ok(Json(signer.did_document(&Host::new(shared.published().await?.config(), &base).did)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListQuery {
    filter: Option<String>,
    order_by: Option<String>,
    page_size: Option<usize>,
    page_token: Option<String>,
}

async fn list(shared: State, Base(base): Base, Query(listing): Query<ListQuery>) -> ApiResult<Json<Value>> {
    let ListQuery { filter, order_by, page_size, page_token } = listing;
    let page = Page::new(page_size, LISTED_BY_DEFAULT, page_token.as_deref(), &json!([filter, order_by]))?;
    let clauses = filter::clauses(filter.as_deref().unwrap_or_default())?;
    let entries = Entries::of(&shared, &*shared.published().await?, &base);
    let mut kept: Vec<&Value> =
        entries.all.iter().filter(|entry| clauses.iter().all(|clause| clause.keeps(entry))).collect();
    // The sort is stable, so sorting by the last field first leaves the first one deciding.
    for order in order_by.iter().flat_map(|fields| fields.rsplit(',')).filter(|order| !order.trim().is_empty()) {
        let (field, direction) = order.trim().split_once(' ').unwrap_or((order.trim(), "asc"));
        let field = if field == "createdAt" { "updatedAt" } else { field };
        let direction = direction.trim().to_lowercase();
        if !["identifier", "displayName", "type", "updatedAt"].contains(&field)
            || !["asc", "desc"].contains(&direction.as_str())
        {
            return Err(Problem::invalid(
                "`orderBy` takes identifier, displayName, type or updatedAt, then ASC or DESC",
            ));
        }
        let rising = |a: &&Value, b: &&Value| a[field].as_str().cmp(&b[field].as_str());
        kept.sort_by(|a, b| if direction == "asc" { rising(a, b) } else { rising(b, a) });
    }
    let mut answer = page.of("items", &kept);
    answer["total"] = kept.len().into();
    Ok(Json(answer))
}

async fn one(shared: State, Base(base): Base, Path(identifier): Path<String>) -> ApiResult<Json<Value>> {
    if !identifier.starts_with("urn:air:") || identifier.split(':').filter(|part| !part.is_empty()).count() < 4 {
        return Err(Problem::invalid("an identifier has the form urn:air:<publisher>:<name>"));
    }
    let entries = Entries::of(&shared, &*shared.published().await?, &base);
    let found = entries.all.iter().find(|entry| entry["identifier"] == identifier);
    found.cloned().map(Json).ok_or_else(|| Problem::not_found("no entry has that identifier"))
}

async fn skill(shared: State, Path(name): Path<String>) -> ApiResult {
    let published = shared.published().await?;
    let skill = published.reach.skill(&name).ok_or_else(|| Problem::not_found("there is no such skill"))?;
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], skill_file(skill)).into_response())
}
