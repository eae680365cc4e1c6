//! The operations of an API that the settings name.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::RequestBuilder;
use serde_json::Value;
use url::Url;
use workforce_core::text::suggest;
use workforce_core::tool::{BoxError, GrantedTool, Review, Tool, ToolContext, ToolSpec};
use workforce_roster::template::USER;
use workforce_roster::{Code, Diagnostic, OpenApi, Roster, pattern_matches};
use workforce_tools::declared::{OutputFilter, wait_of};

use super::exchange::{self, expand};
use crate::net::{configured_client, values};
use crate::openapi::{self, Credential, Operation};

const MAX_OPERATIONS: usize = 10_000;
/// Of the 64 characters that a tool's name may have, some are kept for the number of a repeated one.
const MAX_NAME_CHARS: usize = 60;
/// Stands for the document's server when `url` replaces that.
const NO_SERVER: &str = "http://unused.invalid";

pub(super) fn tools(
    name: &str,
    settings: &OpenApi,
    roster: &Roster,
    filter: &OutputFilter,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<GrantedTool> {
    let place = |key: &str| roster.config.places.key(&format!("openapi.{name}.{key}"));
    let prefix = format!("{name}__");
    let ids = RefCell::new(BTreeSet::new());
    let includes = |id: &str| {
        ids.borrow_mut().insert(id.to_owned());
        settings.include.as_ref().is_none_or(|wanted| wanted.iter().any(|pattern| pattern_matches(pattern, id)))
    };
    let server = |address: &str| {
        let url = Url::parse(if settings.url.is_some() { NO_SERVER } else { address });
        url.map_err(|_| "the document names no server by a whole address, so give one as `url`".to_owned())
    };
    let options = openapi::Options {
        server: &server,
        includes: &includes,
        fixed_headers: settings.headers.keys().map(|header| header.to_ascii_lowercase()).collect(),
        max_operations: MAX_OPERATIONS,
        max_name_chars: MAX_NAME_CHARS - prefix.len(),
    };
    let Some(document) = roster.api_documents.get(name) else { return Vec::new() };
    let document = document.as_ref().map_err(|why| format!("`{}` {why}", settings.spec.display()));
    let read = match document.and_then(|text| openapi::read(text.as_bytes(), &options)) {
        Ok(read) => read,
        Err(why) => {
            diagnostics.push(place("spec").error(Code::InvalidValue, format!("the API `{name}` is off: {why}"), ""));
            return Vec::new();
        }
    };
    for (operation, why) in &read.left_out {
        let message = format!("the operation `{operation}` is not offered: {why}");
        diagnostics.push(place("spec").warning(Code::UnknownTool, message, "name the ones to offer under `include`"));
    }
    let ids = ids.into_inner();
    for pattern in settings.include.iter().flatten().filter(|it| !ids.iter().any(|id| pattern_matches(it, id))) {
        let help = suggest(pattern, ids.iter().map(String::as_str).filter(|id| !id.is_empty()));
        diagnostics.push(place("include").warning(
            Code::EmptyPattern,
            format!("`{pattern}` matches no operation"),
            help,
        ));
    }
    let settings = Arc::new(settings.clone());
    let tool = |mut operation: Operation| {
        operation.spec.name.insert_str(0, &prefix);
        operation.spec = operation.spec.declared(matches!(operation.method, "get" | "head"));
        GrantedTool::lazy(Arc::new(OperationTool { operation, settings: settings.clone(), filter: filter.clone() }))
    };
    read.operations.into_iter().map(tool).collect()
}

struct OperationTool {
    operation: Operation,
    settings: Arc<OpenApi>,
    filter: OutputFilter,
}

impl OperationTool {
    fn request(&self, arguments: &Value, context: &ToolContext) -> Result<RequestBuilder, String> {
        let mut server = match &self.settings.url {
            Some(url) => Url::parse(&expand(url)?).map_err(|error| format!("its `url` is not an address: {error}"))?,
            None => self.operation.server.clone(),
        };
        let token = self.settings.token_env.as_ref().map(|name| expand(&format!("${{{name}}}"))).transpose()?;
        let credential = token.as_deref().map(|token| (&self.operation.credential, token));
        if let Some((Credential::Query(name), token)) = credential {
            server.query_pairs_mut().append_pair(name, token);
        }
        let user = |name: &str| context.caller.user.clone().filter(|_| name == USER);
        let request = self.operation.request(&configured_client(), &server, arguments)?;
        let request = request.headers(exchange::headers(&self.settings.headers, user)?);
        Ok(match credential {
            Some((Credential::Bearer, token)) => request.bearer_auth(token),
            Some((Credential::Header(name), token)) => request.header(name, values::in_header("token_env", token)?),
            _ => request,
        })
    }
}

#[async_trait]
impl Tool for OperationTool {
    fn spec(&self) -> ToolSpec {
        self.operation.spec.clone()
    }

    async fn review(&self, _: &Value) -> Review {
        Review { wait: wait_of(&self.operation.spec), ..Review::default() }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let request = self.request(&arguments, context)?;
        Ok(exchange::send(request, self.settings.timeout, &self.filter, context).await?)
    }
}
