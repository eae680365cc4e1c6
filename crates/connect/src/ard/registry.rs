//! One search of one registry.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Client;
use serde_json::{Value, json};
use url::Url;
use workforce_core::environment;
use workforce_core::text::one_line;
use workforce_roster::Registry;

use crate::net::{MAX_CATALOG_BYTES, configured_client, describe, read_body, redacted};

/// The most results that the protocol allows on a page.
pub(super) const MAX_PAGE_SIZE: usize = 100;

const SEARCH_TIMEOUT: Duration = Duration::from_secs(10);

/// A request for one page of results.
#[derive(Clone, Debug)]
pub struct Search {
    /// The need, in plain language.
    pub text: String,
    /// Values by dotted path: any value within a path, and every path.
    pub filter: BTreeMap<String, Vec<String>>,
    /// `auto`, `referrals` or `none`.
    pub federation: &'static str,
    /// How many results to ask for.
    pub page_size: usize,
    /// The token of the page before.
    pub page_token: Option<String>,
}

/// One page of a registry's answer.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// Entries, with `score` and `source`. Each is an object with a text `identifier`.
    pub results: Vec<Value>,
    /// Other registries to ask. Each is an object with a text `url`.
    pub referrals: Vec<Value>,
    /// Asks for the next page, if there is one.
    pub page_token: Option<String>,
}

/// One page from one configured registry.
pub async fn search(registry: &Registry, search: &Search) -> Result<Page, String> {
    ask(&configured_client(), &endpoint(&registry.url)?, token(registry.token_env.as_deref())?, search).await
}

/// The token in the variable that a setting names.
pub(super) fn token(variable: Option<&str>) -> Result<Option<String>, String> {
    let Some(name) = variable else { return Ok(None) };
    let token = environment::variable(name);
    token.map(Some).ok_or_else(|| format!("the variable {name}, which `token_env` names, is not set"))
}

/// Where a registry is searched. Settings give its base, and referrals usually the whole path.
pub(super) fn endpoint(address: &str) -> Result<Url, String> {
    let mut url = Url::parse(address).map_err(|error| format!("the registry's address is not a URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("the registry's address {} is not http or https", redacted(&url)));
    }
    let base = url.path().trim_end_matches('/');
    url.set_path(&format!("{}/search", base.strip_suffix("/search").unwrap_or(base)));
    url.set_fragment(None);
    Ok(url)
}

pub(super) async fn ask(client: &Client, url: &Url, token: Option<String>, search: &Search) -> Result<Page, String> {
    let size = search.page_size.clamp(1, MAX_PAGE_SIZE);
    let mut body = json!({"query": {"text": search.text}, "federation": search.federation, "pageSize": size});
    if !search.filter.is_empty() {
        body["query"]["filter"] = json!(search.filter);
    }
    if let Some(page_token) = &search.page_token {
        body["pageToken"] = json!(page_token);
    }
    let mut request = client.post(url.clone()).json(&body).timeout(SEARCH_TIMEOUT);
    if let Some(token) = &token {
        request = request.bearer_auth(token);
    }
    let response = request.send().await.map_err(|error| describe(&error))?;
    let status = response.status();
    let answer: Value = serde_json::from_slice(&read_body(response, MAX_CATALOG_BYTES).await?).unwrap_or_default();
    if !status.is_success() {
        let message = answer["message"].as_str().unwrap_or_default();
        let message = token.map_or(message.to_owned(), |token| message.replace(&token, "[token]"));
        let reason = if message.is_empty() { message } else { format!(": {}", one_line(&message, 300)) };
        return Err(format!("{} answered {status}{reason}", redacted(url)));
    }
    if !answer["results"].is_array() {
        return Err(format!("{} is not an ARD registry: its answer has no `results`", redacted(url)));
    }
    let having = |list: &str, key: &str| -> Vec<Value> {
        let items = answer[list].as_array().into_iter().flatten();
        items.filter(|item| item[key].is_string()).take(MAX_PAGE_SIZE).cloned().collect()
    };
    let page_token = answer["pageToken"].as_str().filter(|token| !token.is_empty()).map(str::to_owned);
    Ok(Page { results: having("results", "identifier"), referrals: having("referrals", "url"), page_token })
}
