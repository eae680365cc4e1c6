//! The request of an operation. An argument stays text: it cannot add a path segment, a parameter or a header.

use reqwest::header::{CONTENT_TYPE, HeaderName};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::{BODY, FORM, Operation, Parameter, Place, fill};
use crate::foreign::quote;
use crate::net::{MAX_BODY_BYTES, values};

impl Operation {
    /// The request for a call with these `arguments`.
    pub(crate) fn request(&self, client: &Client, server: &Url, arguments: &Value) -> Result<RequestBuilder, String> {
        let method = Method::from_bytes(self.method.to_uppercase().as_bytes()).map_err(|error| error.to_string())?;
        let mut request = client.request(method, self.url(server, arguments)?);
        for (parameter, value) in self.given(Place::Header, arguments) {
            let name = HeaderName::try_from(&parameter.name);
            let name = name.map_err(|_| format!("{} cannot be sent as a header", quote(&parameter.argument)))?;
            request = request.header(name, values::in_header(&parameter.argument, &joined(value))?);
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
        Ok(request)
    }

    fn given<'a>(&'a self, place: Place, arguments: &'a Value) -> Vec<(&'a Parameter, &'a Value)> {
        let here = self.parameters.iter().filter(|parameter| parameter.place == place);
        here.map(|parameter| (parameter, &arguments[&parameter.argument]))
            .filter(|(_, value)| !value.is_null())
            .collect()
    }

    fn url(&self, server: &Url, arguments: &Value) -> Result<Url, String> {
        let in_path = self.given(Place::Path, arguments);
        let path = fill(&self.path, |name| {
            let value = in_path.iter().find(|(parameter, _)| parameter.name == name).map(|(_, value)| joined(value));
            values::in_path(name, &value.unwrap_or_default())
        })?;
        let mut url = server.clone();
        url.set_path(&format!("{}{path}", server.path().trim_end_matches('/')));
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
