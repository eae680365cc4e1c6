//! A tool that the settings declare with a `url`.

use async_trait::async_trait;
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value};
use url::Url;
use workforce_core::tool::{BoxError, Review, Tool, ToolContext, ToolSpec};
use workforce_roster::CustomTool;
use workforce_roster::template::Piece;
use workforce_tools::declared::{OutputFilter, spec_of, value_of, wait_of};

use super::exchange::{self, expand};
use crate::net::{configured_client, values};

pub(super) struct HttpTool {
    spec: ToolSpec,
    tool: CustomTool,
    filter: OutputFilter,
}

impl HttpTool {
    pub(super) fn new(name: &str, tool: &CustomTool, filter: &OutputFilter) -> Self {
        Self { spec: spec_of(name, tool), filter: filter.limited(tool.max_output), tool: tool.clone() }
    }

    fn url(&self, value_of: impl Fn(&str) -> Option<String>) -> Result<Url, String> {
        let template = self.tool.url.as_deref().unwrap_or_default();
        let (place, query) = template.split_once('?').unwrap_or((template, ""));
        let in_path = |piece| match piece {
            Piece::Text(text) => expand(text),
            Piece::Value(name) => values::in_path(name, &value_of(name).unwrap_or_default()),
        };
        let place: String = self.tool.pieces(place).into_iter().map(in_path).collect::<Result<_, _>>()?;
        let mut url = Url::parse(&place).map_err(|error| format!("its `url` is not an address: {error}"))?;

        // A parameter whose value is not given is left out.
        let mut pairs = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let in_query = |piece| match piece {
                Piece::Text(text) => expand_escaped(text).map(Some),
                Piece::Value(name) => Ok(value_of(name).map(|value| values::escaped(&value))),
            };
            let filled: Option<String> = self.tool.pieces(pair).into_iter().map(in_query).collect::<Result<_, _>>()?;
            pairs.extend(filled);
        }
        if !pairs.is_empty() {
            url.set_query(Some(&pairs.join("&")));
        }
        Ok(url)
    }

    /// The arguments that have no place in the address or the headers go in a JSON body, or else in the query.
    fn request(&self, arguments: &Value, context: &ToolContext) -> Result<RequestBuilder, String> {
        let value = |name: &str| value_of(name, arguments, context);
        let mut url = self.url(value)?;
        let method = self.tool.method.as_deref().and_then(|name| name.parse().ok()).unwrap_or(Method::GET);
        let mut rest: Map<String, Value> = arguments.as_object().cloned().unwrap_or_default();
        rest.retain(|name, _| self.tool.takes(name) && !self.tool.places(name));
        let has_body = method != Method::GET && method != Method::DELETE;
        for (name, argument) in rest.iter().filter(|(_, argument)| !has_body && !argument.is_null()) {
            url.query_pairs_mut()
                .append_pair(name, &argument.as_str().map_or_else(|| argument.to_string(), Into::into));
        }
        let request = configured_client().request(method, url).headers(exchange::headers(&self.tool.headers, value)?);
        Ok(if has_body { request.json(&rest) } else { request })
    }
}

fn expand_escaped(text: &str) -> Result<String, String> {
    let lookup = |name: &str| std::env::var(name).ok().map(|value| values::escaped(value.trim()));
    workforce_roster::expand_variables(text, lookup).map_err(|name| format!("the variable `{name}` is not set"))
}

#[async_trait]
impl Tool for HttpTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn review(&self, _: &Value) -> Review {
        Review { wait: wait_of(&self.spec), ..Review::default() }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let request = self.request(&arguments, context)?;
        Ok(exchange::send(request, self.tool.timeout, &self.filter, context).await?)
    }
}
