//! Calls an operation. An argument stays text: it cannot add a path segment, a parameter or a header.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use serde_json::Value;
use url::{Url, form_urlencoded};
use workforce_core::schema::Schema;
use workforce_core::text::one_line;

use super::{BODY, FORM, Operation, Parameter, Place, fill};
use crate::ard::quote;
use crate::net::{Guard, MAX_BODY_BYTES, describe, read_body};

const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ERROR_CHARS: usize = 2000;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

impl Operation {
    /// No token is sent: a description can name any route, so its author would choose what the token does.
    pub(super) async fn call(&self, arguments: &Value, guard: &Guard) -> Result<String, String> {
        // A schema in a dialect that does not compile is left for the server to check.
        if let Ok(schema) = Schema::new(self.spec.parameters.clone()) {
            schema.check(arguments).map_err(|why| format!("wrong arguments for `{}`: {why}", self.spec.name))?;
        }
        let method = Method::from_bytes(self.method.to_uppercase().as_bytes()).map_err(|error| error.to_string())?;
        let mut request = guard.client().request(method, self.url(arguments)?).timeout(CALL_TIMEOUT);
        for (parameter, value) in self.given(Place::Header, arguments) {
            let wrong = || format!("{} cannot be sent as a header", quote(&parameter.argument));
            let name = HeaderName::try_from(&parameter.name).map_err(|_| wrong())?;
            request = request.header(name, HeaderValue::try_from(joined(value)).map_err(|_| wrong())?);
        }
        if let (Some(media_type), Some(body)) = (&self.body_type, arguments.get(BODY)) {
            let body = match body {
                _ if media_type.contains("json") => body.to_string(),
                Value::Object(_) if media_type == FORM => {
                    form_urlencoded::Serializer::new(String::new()).extend_pairs(exploded("", body)).finish()
                }
                _ => plain(body),
            };
            if body.len() > MAX_BODY_BYTES {
                return Err(format!("the body is larger than the limit of {MAX_BODY_BYTES} bytes"));
            }
            request = request.header(CONTENT_TYPE, media_type).body(body);
        }
        let response = request.send().await.map_err(|error| describe(&error))?;
        let status = response.status();
        let body = String::from_utf8(read_body(response, MAX_BODY_BYTES).await?)
            .unwrap_or_else(|binary| format!("[{} bytes that are not text]", binary.as_bytes().len()));
        match status.is_success() {
            true if body.is_empty() => Ok(status.to_string()),
            true => Ok(body),
            false => Err(format!("`{}` answered {status}: {}", self.spec.name, one_line(&body, MAX_ERROR_CHARS))),
        }
    }

    fn given<'a>(&'a self, place: Place, arguments: &'a Value) -> Vec<(&'a Parameter, &'a Value)> {
        let here = self.parameters.iter().filter(|parameter| parameter.place == place);
        here.map(|parameter| (parameter, &arguments[&parameter.argument]))
            .filter(|(_, value)| !value.is_null())
            .collect()
    }

    fn url(&self, arguments: &Value) -> Result<Url, String> {
        let in_path = self.given(Place::Path, arguments);
        let path = fill(&self.path, |name| {
            let value = in_path.iter().find(|(parameter, _)| parameter.name == name).map(|(_, value)| joined(value));
            // No escaping keeps a segment of dots from being read as a step up.
            let value = value.filter(|value| !matches!(&**value, "" | "." | ".."));
            let value = value.ok_or_else(|| format!("{} needs a value other than `.` and `..`", quote(name)))?;
            Ok(utf8_percent_encode(&value, RESERVED).to_string())
        })?;
        let mut url = self.server.clone();
        url.set_path(&format!("{}{path}", self.server.path().trim_end_matches('/')));
        for (Parameter { name, explodes, .. }, value) in self.given(Place::Query, arguments) {
            let pairs = match value {
                Value::Array(_) if *explodes => exploded(name, value),
                _ => vec![(name.clone(), joined(value))],
            };
            url.query_pairs_mut().extend_pairs(pairs);
        }
        Ok(url)
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn joined(value: &Value) -> String {
    value.as_array().map_or_else(|| plain(value), |values| values.iter().map(plain).collect::<Vec<_>>().join(","))
}

fn exploded(name: &str, value: &Value) -> Vec<(String, String)> {
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(name, value)| exploded(name, value)).collect(),
        Value::Array(values) => values.iter().map(|value| (name.to_owned(), plain(value))).collect(),
        _ => vec![(name.to_owned(), plain(value))],
    }
}
