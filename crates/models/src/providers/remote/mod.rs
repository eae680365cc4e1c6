//! A model behind an HTTP API, reached through genai.

mod clients;
mod error_body;
mod failure;
mod frames;
mod reasoning;
mod request;
mod retry;
mod secrets;
mod settings;
mod stream;

use std::sync::Arc;

use async_trait::async_trait;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;
use workforce_core::{Model, ModelError, OnProgress, Progress, Reply, Request};

pub(super) use self::clients::Clients;
use self::failure::Kind;
pub(super) use self::settings::Settings;

/// One model of one provider.
pub(super) struct Remote {
    settings: Settings,
    clients: Arc<Clients>,
}

impl Remote {
    pub(super) fn new(settings: Settings, clients: Arc<Clients>) -> Self {
        Self { settings, clients }
    }
}

#[async_trait]
impl Model for Remote {
    fn name(&self) -> &str {
        &self.settings.name
    }

    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Result<Reply, ModelError> {
        let Self { settings, clients } = self;
        let name = &settings.name;
        let client = clients.get(&settings.url).map_err(|cause| ModelError::Setup(format!("{name}: {cause}")))?;
        // genai logs error bodies, which may echo the key, so it runs with no subscriber. `progress` keeps the caller's.
        let subscriber = tracing::dispatcher::get_default(Dispatch::clone);
        let on_text = |text: &str| tracing::dispatcher::with_default(&subscriber, || progress(Progress::Text(text)));
        let mut retried = 0;
        loop {
            let attempt = stream::attempt(client, settings, request, &on_text).with_subscriber(Dispatch::none());
            let failure = match error_body::bounded(attempt).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let reason = format!("{name}: {}", secrets::printable(&failure.reason, settings));
            let wait = match failure.kind {
                Kind::Overflow => return Err(ModelError::ContextOverflow(reason)),
                Kind::Lasting => return Err(ModelError::Failed(reason)),
                Kind::Passing(asked) => retry::wait(asked, retried, settings.retries)
                    .map_err(|remark| ModelError::Failed(format!("{reason}{remark}")))?,
            };
            progress(Progress::Retry(&reason, wait));
            tokio::time::sleep(wait).await;
            retried += 1;
        }
    }
}
