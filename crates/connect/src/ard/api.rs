//! An API that a registry listed.

use std::time::Duration;

use serde_json::Value;
use url::Url;
use workforce_core::schema::Schema;
use workforce_core::text::one_line;
use workforce_core::tool::ToolSpec;

use super::quote;
use crate::net::{Guard, MAX_BODY_BYTES, describe, read_body};
use crate::openapi::{self, Operation};

const MAX_OPERATIONS: usize = 1000;
/// A tool's name has 64 characters at most, and a repeated one gets a number.
const MAX_NAME_CHARS: usize = 58;
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ERROR_CHARS: usize = 2000;

pub(super) struct Api {
    operations: Vec<Operation>,
    guard: Guard,
}

impl Api {
    /// Reads JSON or YAML that came from `origin`. An operation that cannot be called is left out.
    pub(super) fn read(artifact: &[u8], origin: Option<&str>, guard: &Guard) -> Result<Api, String> {
        let origin = origin.and_then(|origin| Url::parse(origin).ok());
        let server = |address: &str| {
            let url = Url::options().base_url(origin.as_ref()).parse(address);
            guard.check(url.map_err(|_| "it names no server by a whole address")?.as_str())
        };
        let options = openapi::Options {
            server: &server,
            includes: &|_| true,
            fixed_headers: Vec::new(),
            max_operations: MAX_OPERATIONS,
            max_name_chars: MAX_NAME_CHARS,
        };
        let mut read = openapi::read(artifact, &options)?;
        if read.operations.is_empty() {
            return Err(read.left_out.pop().map_or("it describes no operation".to_owned(), |(_, why)| why));
        }
        Ok(Api { operations: read.operations, guard: guard.clone() })
    }

    pub(super) fn tools(&self) -> Vec<ToolSpec> {
        self.operations.iter().map(|operation| operation.spec.clone()).collect()
    }

    /// No token is sent: a description can name any route, so its author would choose what the token does.
    pub(super) async fn call(&self, tool: &str, arguments: &Value) -> Result<String, String> {
        let operation = self.operations.iter().find(|operation| operation.spec.name == tool);
        let operation = operation.ok_or_else(|| format!("it has no operation {}", quote(tool)))?;
        // A schema in a dialect that does not compile is left for the server to check.
        if let Ok(schema) = Schema::new(operation.spec.parameters.clone()) {
            schema.check(arguments).map_err(|why| format!("wrong arguments for `{tool}`: {why}"))?;
        }
        let request = operation.request(&self.guard.client(), &operation.server, arguments)?;
        let response = request.timeout(CALL_TIMEOUT).send().await.map_err(|error| describe(&error))?;
        let status = response.status();
        let body = String::from_utf8(read_body(response, MAX_BODY_BYTES).await?)
            .unwrap_or_else(|binary| format!("[{} bytes that are not text]", binary.as_bytes().len()));
        if !status.is_success() {
            return Err(format!("`{tool}` answered {status}: {}", one_line(&body, MAX_ERROR_CHARS)));
        }
        Ok(if body.is_empty() { status.to_string() } else { body })
    }
}
