//! Connects to a verified entry, over its own protocol.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use url::Url;
use workforce_core::discovery::MAX_PURPOSE_CHARS;
use workforce_core::remote::{RemoteClient, Shortfall};
use workforce_core::text::{one_line, suggest};
use workforce_core::tool::{ToolContext, ToolSpec};
use workforce_roster::Transport;

use super::api::Api;
use super::route::Route;
use super::skill::Skill;
use super::{RegistryError, Verified, items, quote, text};
use crate::ard::kind::Kind;
use crate::mcp::{Connection, connect_url};
use crate::remote::a2a_client;

/// An artifact that has been read, and whose addresses have passed the guard.
enum Resource {
    Agent { client: Arc<dyn RemoteClient>, description: String },
    Mcp { url: Url, transport: Option<Transport> },
    Skill(Skill),
    Api(Api),
}

impl Verified {
    /// Says why a model could not use it, without connecting.
    pub fn check_usable(&self) -> Result<(), RegistryError> {
        self.resource().map(drop).map_err(RegistryError)
    }

    /// Connects to it. An MCP server is reached over HTTP alone: an entry never starts a command.
    pub async fn connect(&self) -> Result<Connected, RegistryError> {
        let route = self.route.clone();
        let (link, tools) = match self.resource().map_err(RegistryError)? {
            Resource::Agent { client, description } => (Link::Agent { client, description }, Vec::new()),
            Resource::Skill(skill) => (Link::Skill(skill.body), Vec::new()),
            Resource::Api(api) => {
                let tools = api.tools();
                (Link::Api(api), tools)
            }
            Resource::Mcp { url, transport } => {
                let bearer = route.token(&url).map(|token| ("Authorization".to_owned(), format!("Bearer {token}")));
                let connection =
                    connect_url(url.as_str(), route.guard.client(), transport, &BTreeMap::from_iter(bearer)).await;
                let connection = connection.map_err(|why| RegistryError(route.scrub(&why)))?;
                let tools = connection.tools().await.map_err(|why| RegistryError(route.scrub(&why)))?;
                (Link::Mcp(Box::new(connection)), tools)
            }
        };
        Ok(Connected { link, tools, route })
    }

    fn resource(&self) -> Result<Resource, String> {
        let card = || serde_json::from_slice(&self.artifact).map_err(|error| format!("its card is not JSON: {error}"));
        match self.kind().ok_or_else(|| format!("its type, {}, is not one to connect to", quote(&self.media_type)))? {
            Kind::Agent => agent(card()?, &self.route),
            Kind::Mcp => server(&card()?, &self.route),
            Kind::Api => Api::read(&self.artifact, self.url.as_deref(), &self.route.guard).map(Resource::Api),
            Kind::Skill => match Skill::read(&self.artifact)? {
                skill if skill.is_for_people() => Err("it sets `disable-model-invocation`".to_owned()),
                skill => Ok(Resource::Skill(skill)),
            },
        }
    }
}

fn agent(mut card: Value, route: &Route) -> Result<Resource, String> {
    // The client chooses among the card's addresses, so it is shown only those that pass, as the guard maps them.
    let mut refusal = None;
    let mut vet = |interface: &mut Value| {
        if let Some(url) = interface.get_mut("url") {
            *url = route.guard.check(text(url)).map_err(|why| refusal = Some(why)).map(String::from).ok().into();
        }
    };
    vet(&mut card);
    for list in ["supportedInterfaces", "additionalInterfaces"] {
        card.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(&mut vet);
    }
    let (_, addresses) = a2a_client(&card, route.guard.client(), None).map_err(|why| refusal.unwrap_or(why))?;
    let tokens = addresses.iter().map(|url| Ok(route.token(&route.guard.check(url)?)));
    let tokens: Option<Vec<String>> = tokens.collect::<Result<_, String>>()?;
    let (client, _) = a2a_client(&card, route.guard.client(), tokens.and_then(|mut tokens| tokens.pop()))?;
    Ok(Resource::Agent { client, description: one_line(text(&card["description"]), MAX_PURPOSE_CHARS) })
}

fn server(card: &Value, route: &Route) -> Result<Resource, String> {
    let mut refusal = "its card has no HTTP address, and a found entry never starts a command".to_owned();
    for remote in items(&card["remotes"]).iter().chain([card]).filter(|remote| remote["url"].is_string()) {
        let transport = match text(&remote["type"]) {
            "streamable-http" | "http" => Some(Transport::Http),
            "sse" => Some(Transport::Sse),
            "" => None,
            _ => continue,
        };
        match route.guard.check(text(&remote["url"])) {
            Ok(url) => return Ok(Resource::Mcp { url, transport }),
            Err(why) => refusal = why,
        }
    }
    Err(refusal)
}

/// One resource from a registry, ready for use.
pub struct Connected {
    link: Link,
    tools: Vec<ToolSpec>,
    route: Route,
}

enum Link {
    Agent { client: Arc<dyn RemoteClient>, description: String },
    Mcp(Box<Connection>),
    Skill(String),
    Api(Api),
}

impl Connected {
    /// The tools of an MCP server, or the operations of an API. Other kinds have none.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }

    /// The body of a skill.
    pub fn instructions(&self) -> Option<&str> {
        if let Link::Skill(body) = &self.link { Some(body) } else { None }
    }

    /// Calls one of its tools.
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<String, RegistryError> {
        self.tool(tool).map_err(RegistryError)?;
        let outcome = match &self.link {
            Link::Mcp(connection) => connection.call(tool, arguments).await,
            Link::Api(api) => api.call(tool, &arguments).await,
            Link::Agent { .. } | Link::Skill(_) => Err(self.usage().to_owned()),
        };
        outcome.map_err(|why| RegistryError(self.route.scrub(&why)))
    }

    /// Gives an agent a task, and waits for its answer.
    pub async fn delegate(&self, task: &str, context: &ToolContext) -> Result<String, RegistryError> {
        let outcome = match &self.link {
            Link::Agent { client, .. } if !task.trim().is_empty() => {
                client.perform(task, context).await.or_else(|error| match error.downcast_ref() {
                    Some(cut @ Shortfall::Truncated(_)) => Ok(cut.to_string()),
                    Some(Shortfall::Failed { failure, message }) => {
                        Err(self.route.scrub(&format!("{message} ({failure})")))
                    }
                    _ => Err(self.route.scrub(&error.to_string())),
                })
            }
            _ => Err(self.usage().to_owned()),
        };
        outcome.map_err(RegistryError)
    }

    pub(super) fn tool(&self, name: &str) -> Result<&ToolSpec, String> {
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| match &self.link {
            Link::Agent { .. } | Link::Skill(_) => self.usage().to_owned(),
            _ => {
                format!("it has no tool {}: {}", quote(name), suggest(name, self.tools.iter().map(|tool| &*tool.name)))
            }
        })
    }

    fn usage(&self) -> &'static str {
        match self.link {
            Link::Agent { .. } => "it is an agent, which takes a `task`",
            Link::Skill(_) => "it is a skill, whose instructions are to be read and followed",
            Link::Mcp(_) | Link::Api(_) => "it has tools, and takes a `tool` with its `arguments`",
        }
    }

    /// What a model is told of an agent or of tools, without the tools.
    pub(super) fn summary(&self) -> Value {
        let mut summary = json!({"hint": format!("Use it with callConnected: {}.", self.usage())});
        if let Link::Agent { description, .. } = &self.link {
            summary["description"] = json!(description);
        }
        summary
    }
}
