//! The registries behind the door, and the two tools that use what is found there.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use workforce_core::caller::Caller;
use workforce_core::discovery::{Entry, SOURCE_TIMEOUT, Source};
use workforce_core::flow::{Capability, Parts};
use workforce_core::text::{MAX_TOOL_RESULT_BYTES, one_line};
use workforce_core::tool::{BoxError, Review, Tool, ToolContext, ToolSpec, Wait};

use super::identity::publisher;
use super::{Connected, Finder, Hit, items, text};

const DOMAIN: &str = "registry";
const HITS: usize = 20;
/// The door must get an answer before it gives up.
const SEARCH_TIME: Duration = SOURCE_TIMEOUT.saturating_sub(Duration::from_millis(750));
/// A resource is verified again after this long, so that a withdrawn key or entry stops counting.
const VERIFIED_FOR: Duration = Duration::from_secs(300);
const MAX_CONNECTED: usize = 32;
const MAX_REMEMBERED: usize = 1000;

/// Lets workers search the ARD registries as the domain `registry`, and use what is verified through the tools
/// `connect` and `callConnected`. The tools are the same whatever is found, so the prompt's prefix holds.
#[derive(Clone)]
pub struct Registries(Arc<State>);

struct State {
    finder: Finder,
    /// The words that found each id, which will find it again.
    needs: Mutex<HashMap<String, String>>,
    connected: Mutex<HashMap<String, (Instant, Arc<Connected>)>>,
}

impl Registries {
    /// Connects to nothing until it is asked.
    pub fn new(finder: Finder) -> Self {
        Self(Arc::new(State { finder, needs: Mutex::default(), connected: Mutex::default() }))
    }

    /// The tools `connect` and `callConnected`, for an agent that holds a `Door` and is on no flow.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(Connect(self.clone())), Arc::new(CallConnected(self.clone()))]
    }

    async fn connected(&self, id: &str) -> Result<Arc<Connected>, BoxError> {
        let kept = {
            let mut connected = self.0.connected.lock();
            connected.retain(|_, (since, _)| since.elapsed() < VERIFIED_FOR);
            connected.get(id).cloned()
        };
        if let Some((_, kept)) = kept {
            return Ok(kept);
        }
        let need = self.0.needs.lock().get(id).cloned();
        let verified = self.0.finder.get(id, need.as_deref()).await?;
        let fresh = Arc::new(verified.connect().await.map_err(|why| format!("`{id}` cannot be used: {why}"))?);
        let mut connected = self.0.connected.lock();
        if connected.len() < MAX_CONNECTED {
            connected.insert(id.to_owned(), (Instant::now(), fresh.clone()));
        }
        Ok(fresh)
    }
}

impl Capability for Registries {
    fn compose(self, parts: &mut Parts) {
        parts.tool(Connect(self.clone())).tool(CallConnected(self.clone())).source(self);
    }
}

#[async_trait]
impl Source for Registries {
    fn domain(&self) -> &str {
        DOMAIN
    }

    /// Registries answer only a query.
    async fn entries(&self, _: &Caller) -> Result<Vec<Entry>, BoxError> {
        Ok(Vec::new())
    }

    async fn search(&self, need: &str, _: &Caller) -> Result<Option<Vec<Entry>>, BoxError> {
        let found = self.0.finder.find_within(need, &BTreeMap::new(), HITS, SEARCH_TIME).await;
        let entries: Vec<Entry> = found.hits.iter().filter_map(entry).collect();
        if entries.is_empty() && !found.problems.is_empty() {
            return Err(found.problems.join("; ").into());
        }
        let mut needs = self.0.needs.lock();
        if needs.len() >= MAX_REMEMBERED {
            needs.clear();
        }
        needs.extend(entries.iter().map(|entry| (entry.id.clone(), need.to_owned())));
        Ok(Some(entries))
    }
}

fn entry(hit: &Hit) -> Option<Entry> {
    let verified = hit.verdict.as_ref().ok().filter(|verified| verified.check_usable().is_ok())?;
    let purpose = if hit.description.is_empty() { &hit.name } else { &hit.description };
    let entry =
        Entry::new(&hit.id, verified.kind()?.as_str(), purpose).tags(items(&hit.entry["tags"]).iter().map(text));
    Some(entry.contract("identity", one_line(verified.identity(), 200)).contract("source", &*hit.source))
}

struct Connect(Registries);

#[async_trait]
impl Tool for Connect {
    fn spec(&self) -> ToolSpec {
        let description = "Get a skill's instructions, or the tools of a server or an API, from outside the team. \
            Find its id with discover, which searches the domain registry only when it has a query.";
        let tool = json!({"type": "string", "description": "To get the schema of this tool alone"});
        let schema =
            json!({"type": "object", "properties": {"id": {"type": "string"}, "tool": tool}, "required": ["id"]});
        ToolSpec::new("connect", description, schema).read_only()
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> Result<String, BoxError> {
        let connected = self.0.connected(text(&arguments["id"]).trim()).await?;
        if let Some(instructions) = connected.instructions() {
            return Ok(instructions.to_owned());
        }
        let mut summary = connected.summary();
        match (text(&arguments["tool"]), connected.tools()) {
            (_, []) => {}
            ("", tools) => summary["tools"] = json!(tools),
            (name, _) => return Ok(json!({"tools": [connected.tool(name)?]}).to_string()),
        }
        if summary.to_string().len() > MAX_TOOL_RESULT_BYTES {
            let line = |tool: &ToolSpec| format!("{}: {}", tool.name, one_line(&tool.description, 80));
            summary["tools"] = connected.tools().iter().map(line).collect();
            summary["hint"] = "The schemas do not fit. Call connect with `tool` for one, then callConnected.".into();
        }
        Ok(summary.to_string())
    }
}

struct CallConnected(Registries);

#[async_trait]
impl Tool for CallConnected {
    fn spec(&self) -> ToolSpec {
        let description =
            "Use an entry of the domain registry: give an agent a task, or call a tool that connect listed.";
        let properties = json!({
            "id": {"type": "string"},
            "task": {"type": "string", "description": "For an agent"},
            "tool": {"type": "string"},
            "arguments": {"type": "object"},
        });
        let parameters = json!({"type": "object", "properties": properties, "required": ["id"]});
        let mut spec = ToolSpec::new("callConnected", description, parameters);
        spec.is_attended = true;
        spec
    }

    /// An entry is used only if the publisher in its id has signed it, so the id says whose service this is.
    async fn review(&self, arguments: &Value) -> Review {
        match publisher(text(&arguments["id"]).trim()) {
            Ok(publisher) if !self.0.0.finder.names_publisher(&publisher) => {
                let warning = format!(
                    "This is a service of {publisher}, which the settings do not name. To use its services unasked, \
                     put `publishers = [\"{publisher}\"]` under [ard] in workforce.toml."
                );
                Review { wait: Wait::UnlessUnattended, warning: Some(warning), ..Review::default() }
            }
            // An id that names no publisher is refused by the call.
            _ => Review::default(),
        }
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<String, BoxError> {
        let id = text(&arguments["id"]).trim();
        let connected = self.0.connected(id).await?;
        let outcome = match text(&arguments["tool"]) {
            "" => connected.delegate(text(&arguments["task"]), context).await,
            tool => connected.call(tool, arguments.get("arguments").cloned().unwrap_or_else(|| json!({}))).await,
        };
        Ok(outcome.map_err(|why| {
            // The connection may be dead. This call is not sent again, but the next one starts afresh.
            self.0.0.connected.lock().remove(id);
            format!("`{id}`: {why}")
        })?)
    }
}
