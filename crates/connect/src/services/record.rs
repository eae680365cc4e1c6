//! One source's word that a service exists.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use workforce_roster::{McpServer, Transport, digest};

use super::identity::{Identity, identify};

/// How sure a source is, from 0 to 100.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Confidence(u8);

impl Confidence {
    /// 60: a guess.
    pub const LOW: Self = Self(60);
    /// 80: a program with a telling name.
    pub const MEDIUM: Self = Self(80);
    /// 95: another program's settings.
    pub const HIGH: Self = Self(95);
    /// 100: a registry, or the service itself.
    pub const MAX: Self = Self(100);

    /// The number.
    pub fn percent(self) -> u8 {
        self.0
    }
}

/// How a service is started or reached. It may hold secrets, so it is never printed, stored or sent in an event.
#[derive(Clone, PartialEq)]
pub(super) struct Definition(pub(super) Arc<McpServer>);

impl fmt::Debug for Definition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}

/// One source's word that a service exists. Its arguments, environment, headers and full address are not serialised.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(skip)]
    pub(super) definition: Option<Definition>,
    pub(super) service: String,
    pub(super) name: String,
    pub(super) source: String,
    pub(super) confidence: Confidence,
    pub(super) origin: Option<String>,
    pub(super) endpoint: String,
    pub(super) transport: Transport,
    pub(super) digest: String,
    pub(super) tags: BTreeSet<String>,
    pub(super) unresolved: Option<String>,
    pub(super) last_seen: Timestamp,
}

impl Record {
    /// A program that speaks MCP on stdio.
    pub fn program(name: &str, command: &str, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self::of(name, McpServer { command: Some(command.to_owned()), args, ..McpServer::default() })
    }

    /// A server that speaks MCP over HTTP.
    pub fn url(name: &str, url: &str) -> Self {
        Self::of(name, McpServer { url: Some(url.to_owned()), ..McpServer::default() })
    }

    pub(super) fn of(name: &str, server: McpServer) -> Self {
        let Identity { id, endpoint } = identify(&server);
        let McpServer { command, args, env, cwd, url, headers, transport, .. } = &server;
        let cwd = cwd.as_ref().map(|cwd| cwd.to_string_lossy());
        Self {
            service: id,
            name: name.to_owned(),
            source: String::new(),
            confidence: Confidence::MAX,
            origin: None,
            endpoint,
            transport: if command.is_some() { Transport::Stdio } else { transport.unwrap_or(Transport::Http) },
            digest: digest(&json!([command, args, env, cwd, url, headers])),
            tags: BTreeSet::new(),
            unresolved: None,
            last_seen: Timestamp::now(),
            definition: Some(Definition(Arc::new(server))),
        }
    }

    /// Adds a variable to a program's environment.
    #[must_use]
    pub fn with_env(self, name: &str, value: &str) -> Self {
        self.redefined(|server| server.env.insert(name.to_owned(), value.to_owned()))
    }

    /// Adds a header to what an address is sent.
    #[must_use]
    pub fn with_header(self, name: &str, value: &str) -> Self {
        self.redefined(|server| server.headers.insert(name.to_owned(), value.to_owned()))
    }

    /// Adds a tag.
    #[must_use]
    pub fn with_tag(mut self, tag: &str) -> Self {
        self.tags.insert(tag.to_owned());
        self
    }

    /// Names the file, or other part of its source, that it comes from.
    #[must_use]
    pub fn with_origin(self, origin: &str) -> Self {
        Self { origin: Some(origin.to_owned()), ..self }
    }

    /// Sets the confidence of a registration. A provider's records take the provider's.
    #[must_use]
    pub fn with_confidence(self, confidence: Confidence) -> Self {
        Self { confidence, ..self }
    }

    fn redefined<T>(self, change: impl FnOnce(&mut McpServer) -> T) -> Self {
        let Some(Definition(server)) = &self.definition else { return self };
        let mut server = McpServer::clone(server);
        change(&mut server);
        let Self { definition, digest, .. } = Self::of(&self.name, server);
        Self { definition, digest, ..self }
    }

    /// The id of the service that it describes.
    pub fn service_id(&self) -> &str {
        &self.service
    }

    /// What its source calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of its provider, or `register`.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// How sure its source is.
    pub fn confidence(&self) -> Confidence {
        self.confidence
    }

    /// The file that it comes from.
    pub fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    /// The program and package, or the origin of the address.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// `stdio`, `http` or `sse`.
    pub fn transport(&self) -> &'static str {
        match self.transport {
            Transport::Stdio => "stdio",
            Transport::Http => "http",
            Transport::Sse => "sse",
        }
    }

    /// The digest of its command, arguments, environment and folder, or of its address and headers.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Why only the program that it was written for can start it, if that is so.
    pub fn unresolved(&self) -> Option<&str> {
        self.unresolved.as_deref()
    }

    /// When its source last gave it.
    pub fn last_seen(&self) -> Timestamp {
        self.last_seen
    }

    /// What to start or call, with the `settings` of the server that refers to it on top.
    pub(super) fn server(&self, settings: &McpServer) -> Result<McpServer, String> {
        match (&self.unresolved, &self.definition) {
            (Some(why), _) => Err(why.clone()),
            (None, Some(Definition(server))) => {
                let mut server = McpServer::clone(server);
                server.env.extend(settings.env.clone());
                let cwd = settings.cwd.clone().or(server.cwd);
                let transport = settings.transport.or(server.transport);
                Ok(McpServer { cwd, transport, timeout: settings.timeout, ..server })
            }
            (None, None) => Err("its source has not said how to reach it since this process began".to_owned()),
        }
    }
}
