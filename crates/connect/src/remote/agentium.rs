//! The agents of a server of Agentium cards.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use workforce_core::remote::Health;
use workforce_core::tool::ToolContext;

use super::http::{Answer, Cause, Endpoint, Fault, as_text, reason};
use super::offer::{
    MAX_WORKERS, Offer, Route, WorkerListing, items, {self},
};
use crate::net::MAX_CATALOG_BYTES;

pub(super) async fn offers(name: &str, endpoint: Endpoint) -> Result<Vec<Offer>, Fault> {
    let cards =
        endpoint.json_within(endpoint.get(&[".well-known", "agent-cards.json"], &[]), MAX_CATALOG_BYTES).await?;
    let Value::Array(cards) = cards else {
        return Err(endpoint.fault(Cause::Refused, "is not an Agentium server", "its cards are not a list"));
    };
    let endpoint = Arc::new(endpoint);
    let offer = |card: &Value| {
        let agent = card["name"].as_str()?;
        let listing = WorkerListing {
            id: format!("{name}.{}", offer::id_from(agent)?),
            description: offer::description(card["description"].as_str().unwrap_or(agent)),
            tags: offer::tags(items(&card["capabilities"])),
            health: Health::Active,
            ..WorkerListing::default()
        };
        Some(Offer { listing, route: Arc::new(Agent { endpoint: endpoint.clone(), name: agent.to_owned() }) })
    };
    Ok(cards.iter().filter_map(offer).take(MAX_WORKERS).collect())
}

/// It is called by its name below the configured address. A card's own `url` is never followed.
struct Agent {
    endpoint: Arc<Endpoint>,
    name: String,
}

#[async_trait]
impl Route for Agent {
    async fn send(&self, task: &str, _: &ToolContext) -> Result<Answer, Fault> {
        let endpoint = &self.endpoint;
        let run = endpoint.json(endpoint.post(&["agents", &self.name, "run"], &json!({"input": task}))).await?;
        let status = run["status"].as_str().filter(|status| !matches!(*status, "completed" | "succeeded"));
        match (status, &run["structured"], run["text"].as_str()) {
            (Some(status), ..) => {
                let words = format!("`{status}` {}", reason(&run));
                Err(endpoint.fault(Cause::Refused, "did not complete the task", &words).reported_in(&run))
            }
            (None, Value::Null, Some(text)) => Ok(Answer::new(text.to_owned(), &run)),
            (None, Value::Null, None) => Err(endpoint.fault(Cause::Lost, "answered with no `text`", &reason(&run))),
            (None, structured, _) => Ok(Answer::new(as_text(structured), &run)),
        }
    }
}
