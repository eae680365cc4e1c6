//! A model behind an HTTP API.

mod clients;
mod endpoint;
mod exchange;
mod failure;
mod formats;
mod pace;
mod price_table;
mod quirks;
mod remedy;
mod retry;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use workforce_core::model::{Model, ModelError, OnProgress, Progress, Reply, Request};
use workforce_roster::Format;
use workforce_roster::ModelSettings;

use self::clients::Clients;
pub(super) use self::endpoint::{Address, Endpoint};
use self::failure::Kind;
use self::formats::Call;
use self::pace::{Pace, RoundId};
use self::price_table::PriceTable;
use self::quirks::Quirks;
use crate::providers::remote::remedy::Remedy;

const DEFAULT_RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// How many waits in a row a call sits out while a rate limit lets nothing at all through.
const DEFAULT_PATIENCE: u32 = 10;
/// Ends a call that a rate limit refuses every time, while it lets others through.
const MAX_RATE_REFUSALS: u32 = 100;

/// What the models of one [`Providers`](super::Providers) share.
#[derive(Default)]
pub(super) struct Shared {
    clients: Clients,
    quirks: Quirks,
    pub(super) prices: PriceTable,
}

/// One model of one provider.
pub(super) struct Remote {
    endpoint: Endpoint,
    shared: Arc<Shared>,
    pace: Arc<Pace>,
    /// The settings that it has warned of. Each run makes its own models, so each run is warned once.
    warned_of: Mutex<Vec<&'static str>>,
}

/// How one call has fared so far.
struct Tries {
    first_round: RoundId,
    failures: u32,
    rate_refusals: u32,
}

impl Remote {
    pub(super) fn new(endpoint: Endpoint, shared: Arc<Shared>) -> Self {
        Self { pace: Pace::of(&endpoint), endpoint, shared, warned_of: Mutex::default() }
    }

    fn patience(&self) -> u32 {
        self.endpoint.retries.unwrap_or(DEFAULT_PATIENCE)
    }

    /// The wait before the next try after a failure of this `kind`, or the remark that ends the error if there is none.
    fn next_wait(&self, kind: &Kind, round: RoundId, tries: &mut Tries) -> Result<Duration, String> {
        let (wait, is_last) = match *kind {
            Kind::Transient(Some(asked)) | Kind::RateLimited(Some(asked)) if asked > retry::MAX_WAIT => {
                let longest = retry::MAX_WAIT.as_secs();
                return Err(format!(
                    " (Retry-After asks for {} s, and the longest wait is {longest} s)",
                    asked.as_secs()
                ));
            }
            Kind::Transient(asked) => {
                let backoff = retry::backoff(FIRST_BACKOFF, tries.failures).mul_f64(0.5 + fastrand::f64() / 2.0);
                tries.failures += 1;
                (asked.unwrap_or(backoff), tries.failures > self.endpoint.retries.unwrap_or(DEFAULT_RETRIES))
            }
            Kind::RateLimited(asked) => {
                let wait = self.pace.refused(round, asked);
                tries.rate_refusals += 1;
                let is_stalled = self.pace.is_stalled(tries.first_round, self.patience());
                (wait, is_stalled || tries.rate_refusals > MAX_RATE_REFUSALS)
            }
            _ => return Err(self.advice(kind)),
        };
        match tries.failures + tries.rate_refusals {
            _ if !is_last => Ok(wait),
            1 => Err(String::new()),
            count => Err(format!(" (tried {count} times)")),
        }
    }

    /// What to do about a failure that no retry would mend.
    fn advice(&self, kind: &Kind) -> String {
        let provider = &self.endpoint.provider;
        match (kind, &self.endpoint.key) {
            (Kind::BadKey, Some(key)) => {
                format!(" (set {} to a valid key for {})", key.variable, self.endpoint.origin())
            }
            (Kind::BadKey, None) => {
                format!(" (no key was sent; name its variable in `api_key_env` under [providers.{provider}])")
            }
            (Kind::QuotaSpent, _) => {
                " (the account's quota is spent; add credit or raise its limit with the provider, or use another model)"
                    .to_owned()
            }
            (Kind::Invalid(objection), _) if objection.contains("/v1/responses") => {
                " (use `openai-responses/`, or `format = \"responses\"` on a provider of your own)".to_owned()
            }
            _ => String::new(),
        }
    }

    fn warn_of_left_out(&self, wanted: ModelSettings, sent: ModelSettings, progress: OnProgress<'_>) {
        let settings = [
            ("temperature", wanted.temperature != sent.temperature),
            ("max_tokens", wanted.max_tokens != sent.max_tokens),
            ("effort", wanted.effort != sent.effort),
        ];
        for (name, _) in settings.into_iter().filter(|(_, is_left_out)| *is_left_out) {
            let mut warned_of = self.warned_of.lock();
            if !warned_of.contains(&name) {
                warned_of.push(name);
                let model = &self.endpoint.name;
                progress(Progress::Warning(&format!("{model} does not take this `{name}`, so it is left out")));
            }
        }
    }
}

#[async_trait]
impl Model for Remote {
    fn name(&self) -> &str {
        &self.endpoint.name
    }

    async fn reply(&self, request: &Request, progress: OnProgress<'_>) -> Result<Reply, ModelError> {
        let Self { endpoint, shared, pace, .. } = self;
        let name = &endpoint.name;
        let client =
            shared.clients.get(&endpoint.url).map_err(|cause| ModelError::Setup(format!("{name}: {cause}")))?;
        let mut attachments = request.messages.iter().flat_map(|message| message.attachments());
        let has_attachments = attachments.clone().next().is_some();
        if let Some(pdf) = attachments.find(|file| file.is_pdf()).filter(|_| endpoint.format == Format::Ollama) {
            let help = "use another provider's model, or put the file among the resources, which are read as text";
            return Err(ModelError::Failed(format!("{name} cannot read PDFs such as `{}`; {help}", pdf.name)));
        }
        price_table::load_in_background(endpoint);

        let wanted = request.settings.or(endpoint.settings);
        let mut call = Call::new(endpoint, request, wanted, shared.quirks.of(endpoint));
        let known_quirks = call.quirks.len();
        let mut tries = Tries { first_round: pace.next_round(), failures: 0, rate_refusals: 0 };
        loop {
            let round = pace.admit(tries.first_round, self.patience()).await.ok_or_else(|| {
                ModelError::Unavailable(format!("{name}: HTTP 429: the provider's rate limit lets no request through"))
            })?;
            let on_accepted = |headers: &HeaderMap| {
                if let Some(wait) = retry::until_allowance_returns(headers) {
                    pace.used_up(round, wait);
                }
                self.warn_of_left_out(wanted, call.settings, progress);
            };
            let failure = match exchange::attempt(client, &call, on_accepted, progress).await {
                Ok(reply) => {
                    pace.succeeded(round);
                    if call.quirks.len() > known_quirks {
                        shared.quirks.remember(endpoint, &call.quirks);
                    }
                    return Ok(reply);
                }
                Err(failure) => failure,
            };

            let said = endpoint.printable(&failure.reason);
            let reason = format!("{name}: {said}");
            let remedy = match &failure.kind {
                Kind::Overflow => return Err(ModelError::ContextOverflow(reason)),
                Kind::Filtered => {
                    let mut reply = Reply::default();
                    reply.refusal = Some(said);
                    return Ok(reply);
                }
                Kind::Invalid(objection) => remedy::remedy(&call, objection),
                _ => None,
            };
            let wait = match remedy {
                Some(Remedy::Quirk(quirk)) => {
                    call.add_quirk(quirk);
                    Duration::ZERO
                }
                Some(Remedy::DropReasoning) => {
                    call.drops_reasoning = true;
                    Duration::ZERO
                }
                None => self.next_wait(&failure.kind, round, &mut tries).map_err(|remark| match failure.kind {
                    Kind::Transient(_) | Kind::RateLimited(_) => ModelError::Unavailable(format!("{reason}{remark}")),
                    Kind::Invalid(_) if has_attachments => ModelError::Failed(format!(
                        "{reason}{remark} (the request had images or PDFs, which this model may not take)"
                    )),
                    _ => ModelError::Failed(format!("{reason}{remark}")),
                })?,
            };
            progress(Progress::Retry(&reason, wait));
            tokio::time::sleep(wait).await;
        }
    }
}
