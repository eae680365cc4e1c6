//! One A2A agent, of version 1.0 or 0.3.
//!
//! The official client reads bodies without a bound and speaks only 1.0, so requests are made of the official types and
//! sent from here.

mod card;
mod task;
mod wire;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use url::Url;
use workforce_core::remote::RemoteClient;
use workforce_core::tool::{BoxError, ToolContext};
use workforce_roster::NetworkSettings;

use self::wire::Agent;
use super::http::{Answer, Cause, Endpoint, Fault, TASK_TIMEOUT, performed, within};
use super::offer::{Offer, Route};
use crate::net::{Guard, is_loopback};

/// What sends tasks to the agent of `card`, and the addresses that it will call, for the caller's guard.
///
/// `token` goes to those addresses.
///
/// # Errors
///
/// If the card offers no interface that is spoken here.
pub fn a2a_client(
    card: &Value,
    client: reqwest::Client,
    token: Option<String>,
) -> Result<(Arc<dyn RemoteClient>, Vec<String>), String> {
    let interface = card::interface(card, |_| true)?;
    let addresses = vec![interface.url.to_string()];
    let endpoint = Endpoint::new(client, interface.url.clone(), token);
    Ok((Arc::new(Found(Agent { endpoint, interface })), addresses))
}

struct Found(Agent);

#[async_trait]
impl RemoteClient for Found {
    async fn perform(&self, task: &str, context: &ToolContext) -> Result<String, BoxError> {
        let answer = within(TASK_TIMEOUT, self.0.send(task, context)).await;
        // A service from a registry is called as a tool, and has no run that could wait for it.
        if let Ok(Answer { paused: Some(paused), .. }) = &answer {
            let _ = self.0.cancel_task(&paused.id).await;
            let advice = "send the whole task again with what it asks for";
            return Err(format!("it needs more input (`input-required`); {advice}: {}", paused.question).into());
        }
        performed(answer)
    }
}

/// The agent at one of the `configured` addresses of the remote `name`.
pub(super) async fn offer(
    name: &str,
    at: Endpoint,
    configured: &[String],
    network: &NetworkSettings,
) -> Result<Offer, Fault> {
    let card = card::fetch(&at).await?;
    let origins: Vec<_> = configured.iter().filter_map(|url| Some(Url::parse(url).ok()?.origin())).collect();
    let is_configured = |url: &Url| origins.contains(&url.origin());
    let unusable = |why: String| at.fault(Cause::Refused, "has a card that cannot be used", &why);
    let interface = card::interface(&card, is_configured).map_err(unusable)?;
    let endpoint = if is_configured(&interface.url) {
        Endpoint { url: interface.url.clone(), ..at.clone() }
    } else {
        let guard = Guard::new(network, is_loopback(&at.url)).map_err(unusable)?;
        Endpoint::new(guard.client(), guard.check(interface.url.as_str()).map_err(unusable)?, None)
    };
    Ok(Offer { listing: card::listing(name, &card), route: Arc::new(Agent { endpoint, interface }) })
}
