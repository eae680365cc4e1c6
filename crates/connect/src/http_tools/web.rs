//! `webFetch`: a page of the web, as Markdown.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use htmd::HtmlToMarkdown;
use htmd::options::{NestingDepthLimit, Options};
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION};
use serde_json::{Value, json};
use url::Url;
use workforce_core::model::{Attachment, MAX_ATTACHMENT_BYTES};
use workforce_core::tool::names::WEB_FETCH;
use workforce_core::tool::{BoxError, Tool, ToolContext, ToolSpec};
use workforce_core::wording;
use workforce_roster::{Config, Patterns, pdf_text};

use super::exchange::decode;
use crate::net::{Guard, MAX_BODY_BYTES, describe, read_body, redacted};

const DESCRIPTION: &str = "Read a web page, a PDF or JSON at a public address, as text.";
const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
/// Half of what a result may have, since the fence's escapes can make a page longer.
const PAGE_BYTES: usize = 32 * 1024;
/// The converter recurses.
const MAX_NESTING: usize = 128;
const UNREAD_TAGS: [&str; 8] = ["script", "style", "noscript", "template", "svg", "iframe", "nav", "img"];

struct WebFetch {
    guard: Guard,
    hosts: Option<Patterns>,
}

/// The tool, unless the guard's settings cannot be read.
pub fn web_fetch(config: &Config) -> Option<Arc<dyn Tool>> {
    let hosts = config.tools.web_hosts.as_ref().map(|hosts| hosts.iter().map(|host| host.to_lowercase()).collect());
    Some(Arc::new(WebFetch { guard: Guard::new(&config.network, false).ok()?, hosts }))
}

impl WebFetch {
    /// The address to ask for `url`. Many links say `http` for a site that has `https`.
    fn check(&self, url: &Url) -> Result<Url, String> {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        if self.hosts.as_ref().is_some_and(|hosts| !hosts.matches(host)) {
            return Err(format!("the address {} is refused: `web_hosts` under [tools] lacks its host", redacted(url)));
        }
        let secure = url.as_str().replacen("http://", "https://", usize::from(url.scheme() == "http"));
        self.guard.check(url.as_str()).or_else(|refusal| self.guard.check(&secure).map_err(|_| refusal))
    }

    /// The guard's client follows redirects within an origin. Each other one is checked here.
    async fn get(&self, mut url: Url) -> Result<(Url, Response), String> {
        for _ in 0..=MAX_REDIRECTS {
            let request = self.guard.client().get(self.check(&url)?).header(ACCEPT, "text/markdown, text/html, */*");
            let response = request.send().await.map_err(|error| describe(&error))?;
            let status = response.status();
            url.set_path(response.url().path());
            if status.is_success() {
                return Ok((url, response));
            }
            let location = response.headers().get(LOCATION).filter(|_| status.is_redirection());
            let next = location.and_then(|location| url.join(location.to_str().ok()?).ok());
            url = next.ok_or_else(|| format!("{} answered {status}", redacted(&url)))?;
        }
        Err(format!("more than {MAX_REDIRECTS} redirects led to {}", redacted(&url)))
    }

    async fn fetch(&self, address: &str, offset: usize, context: &ToolContext) -> Result<String, String> {
        let url = Url::parse(address.trim()).map_err(|error| format!("the address is not a URL: {error}"))?;
        let (url, response) = self.get(url).await?;
        let headers = response.headers().clone();
        let body = read_body(response, MAX_ATTACHMENT_BYTES).await?;
        if Attachment::recognises(&body) && !body.starts_with(b"%PDF") {
            context.attach(Attachment::new(url.path(), body).map_err(|error| error.to_string())?);
            return Ok(format!("{} is an image.", redacted(&url)));
        }
        let text = tokio::task::spawn_blocking(move || as_text(body, &headers)).await;
        page(&redacted(&url), &text.map_err(|error| error.to_string())??, offset)
    }
}

fn as_text(body: Vec<u8>, headers: &HeaderMap) -> Result<String, String> {
    if body.starts_with(b"%PDF") {
        return pdf_text(body);
    }
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let text = decode(&body, headers);
    if text.contains('\0') {
        return Err("it is not text, an image or a PDF".to_owned());
    }
    if !content_type.to_ascii_lowercase().contains("html") {
        return Ok(text);
    }
    if text.len() > MAX_BODY_BYTES {
        return Err(format!("the page is over the limit of {} MiB", MAX_BODY_BYTES >> 20));
    }
    let options = Options { nesting_depth_limit: NestingDepthLimit::Error(MAX_NESTING), ..Options::default() };
    let converter = HtmlToMarkdown::builder().options(options).skip_tags(UNREAD_TAGS.into()).build();
    converter.convert(text.as_str()).map_err(|error| format!("the page cannot be read: {error}"))
}

fn page(source: &str, text: &str, offset: usize) -> Result<String, String> {
    if offset > text.len() {
        return Err(format!("offset {offset} is past the end, which is at {}", text.len()));
    }
    let end = text.floor_char_boundary(offset + PAGE_BYTES);
    let fenced = wording::as_data(source, &text[text.floor_char_boundary(offset)..end]);
    Ok(if end < text.len() { format!("{fenced}\n{}", wording::page_cut(end, text.len(), WEB_FETCH)) } else { fenced })
}

#[async_trait]
impl Tool for WebFetch {
    fn spec(&self) -> ToolSpec {
        let properties = json!({"url": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}});
        let parameters = json!({"type": "object", "properties": properties, "required": ["url"]});
        ToolSpec::new(WEB_FETCH, DESCRIPTION, parameters).read_only()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let offset = arguments["offset"].as_f64().unwrap_or_default() as usize;
        let fetching = self.fetch(arguments["url"].as_str().unwrap_or_default(), offset, context);
        let fetched = tokio::time::timeout(TIME_LIMIT, fetching).await;
        Ok(fetched.map_err(|_| format!("the page was not read within {TIME_LIMIT:?}"))??)
    }
}
