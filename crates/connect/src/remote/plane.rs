//! The reasoners of an AgentField control plane.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use workforce_core::remote::Health;
use workforce_core::tool::ToolContext;

use super::function::{Function, Intake, answer_in, has_ended, succeeded};
use super::http::{Answer, Cause, Endpoint, Fault, poll};
use super::offer::{MAX_WORKERS, Offer, Route, checked_id, items};
use crate::net::MAX_CATALOG_BYTES;

const MAX_PAGES: usize = 20;

pub(super) async fn offers(name: &str, mut endpoint: Endpoint) -> Result<Vec<Offer>, Fault> {
    let path = endpoint.url.path().trim_end_matches('/');
    let path = format!("{}/api/v1", path.strip_suffix("/api/v1").unwrap_or(path));
    endpoint.url.set_path(&path);
    endpoint.is_api_key = true;
    let endpoint = Arc::new(endpoint);
    let mut offers = Vec::new();
    let mut seen = 0;
    for _ in 0..MAX_PAGES {
        let offset = seen.to_string();
        let query =
            [("include_input_schema", "true"), ("include_examples", "true"), ("limit", "500"), ("offset", &offset)];
        let page =
            endpoint.json_within(endpoint.get(&["discovery", "capabilities"], &query), MAX_CATALOG_BYTES).await?;
        let Some(agents) = page.get("capabilities").map(items) else {
            return Err(endpoint.fault(
                Cause::Refused,
                "is not an AgentField plane",
                "its answer lacks `capabilities`",
            ));
        };
        seen += agents.len();
        let room = MAX_WORKERS - offers.len();
        offers.extend(agents.iter().flat_map(|agent| reasoners(name, agent, &endpoint)).take(room));
        if page["pagination"]["has_more"] != true || agents.is_empty() || offers.len() == MAX_WORKERS {
            break;
        }
    }
    Ok(offers)
}

/// One that cannot be read is left out, and the others still count.
fn reasoners<'a>(name: &'a str, agent: &'a Value, endpoint: &'a Arc<Endpoint>) -> impl Iterator<Item = Offer> + 'a {
    items(&agent["reasoners"]).iter().filter_map(move |reasoner| {
        let node = checked_id(agent["agent_id"].as_str()?).ok()?;
        let function = Function::read(reasoner, &Value::Null).ok()?;
        let health = serde_json::from_value(agent["health_status"].clone()).unwrap_or(Health::Unknown);
        let target = format!("{node}.{}", function.id);
        let route = Arc::new(Reasoner { endpoint: endpoint.clone(), target, intake: function.intake() });
        Some(Offer { listing: function.listing(&format!("{name}.{node}"), health), route })
    })
}

struct Reasoner {
    endpoint: Arc<Endpoint>,
    target: String,
    intake: Intake,
}

#[async_trait]
impl Route for Reasoner {
    /// A plane ends a synchronous call after 90 seconds, so this takes the asynchronous pair of routes.
    async fn send(&self, task: &str, _: &ToolContext) -> Result<Answer, Fault> {
        let endpoint = &*self.endpoint;
        let body = json!({"input": self.intake.input(task)?});
        let accepted = endpoint.json(endpoint.post(&["execute", "async", &self.target], &body)).await?;
        let Some(id) = accepted["execution_id"].as_str() else {
            return Err(endpoint.fault(Cause::Lost, "took the task, but gave no `execution_id`", ""));
        };
        let ask = || async { Ok(Some(endpoint.json(endpoint.get(&["executions", id], &[])).await?).filter(has_ended)) };
        Ok(answer_in(&succeeded(poll(ask).await?, endpoint)?))
    }
}
