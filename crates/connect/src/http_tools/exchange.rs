//! What a declared call and an API's operation share: headers from the settings, sending, and reading the answer.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, LOCATION};
use reqwest::{RequestBuilder, Response};
use workforce_core::model::{Attachment, MAX_ATTACHMENT_BYTES};
use workforce_core::tool::ToolContext;
use workforce_roster::expand_variables;
use workforce_roster::template::{Piece, pieces};
use workforce_tools::declared::OutputFilter;

use crate::net::{describe, redacted, values};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Text of the settings, with its `${NAME}`s read from the environment.
pub(super) fn expand(text: &str) -> Result<String, String> {
    let lookup = |name: &str| std::env::var(name).ok().map(|value| value.trim().to_owned());
    expand_variables(text, lookup).map_err(|name| format!("the variable `{name}` is not set"))
}

/// Fills `templates` in. A header whose value is not given, as `{user}` is not in the operator's run, is left out.
pub(super) fn headers(
    templates: &BTreeMap<String, String>,
    value_of: impl Fn(&str) -> Option<String>,
) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, template) in templates {
        let fill = |piece| match piece {
            Piece::Text(text) => expand(text).map(Some),
            Piece::Value(name) => Ok(value_of(name)),
        };
        let filled: Option<String> = pieces(template, |_| true).into_iter().map(fill).collect::<Result<_, _>>()?;
        if let Some(text) = filled {
            let mut value = values::in_header(name, &text)?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| format!("`{name}` cannot name a header"))?, value);
        }
    }
    Ok(headers)
}

/// `body` as text, in the encoding that `headers` name.
pub(super) fn decode(body: &[u8], headers: &HeaderMap) -> String {
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let label = content_type.split_once("charset=").and_then(|(_, rest)| rest.split(';').next()).unwrap_or_default();
    let encoding = encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes());
    encoding.unwrap_or(encoding_rs::UTF_8).decode(body).0.into_owned()
}

/// Makes the call. The answer is text, or an image or a PDF, which is attached.
pub(super) async fn send(
    request: RequestBuilder,
    seconds: Option<f64>,
    filter: &OutputFilter,
    context: &ToolContext,
) -> Result<String, String> {
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(DEFAULT_TIMEOUT);
    let failed = |error: reqwest::Error| filter.limited(None).apply(&describe(&error));
    let mut response = request.timeout(timeout).send().await.map_err(failed)?;
    let body = read_enough(&mut response, filter.needs()).await.map_err(failed)?;
    let status = response.status();
    if status.is_success() && Attachment::recognises(&body) {
        context.attach(Attachment::new("", body).map_err(|error| error.to_string())?);
        return Ok(status.to_string());
    }
    let text = filter.apply(&decode(&body, response.headers()));
    let location = response.headers().get(LOCATION).and_then(|to| response.url().join(to.to_str().ok()?).ok());
    match location {
        _ if status.is_success() => Ok(if text.is_empty() { status.to_string() } else { text }),
        Some(to) if status.is_redirection() => {
            Err(filter.apply(&format!("it answered {status}, and the redirect to {} is not followed", redacted(&to))))
        }
        _ => Err(format!("it answered {status}: {text}")),
    }
}

/// The whole of a body that can be attached, and the first `most` bytes of any other.
async fn read_enough(response: &mut Response, most: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > most && (body.len() > MAX_ATTACHMENT_BYTES || !Attachment::recognises(&body)) {
            break;
        }
    }
    Ok(body)
}
