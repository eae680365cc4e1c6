//! Prices and context windows, from the table that the genai-prices crate carries.

use std::collections::HashMap;
use std::sync::Once;

use genai_prices::{Calculator, PriceRequest, UsageKey};
use parking_lot::Mutex;
use reqwest::Url;
use workforce_core::model::Usage;
use workforce_roster::Format;

use super::clients::is_loopback;
use super::formats::OLLAMA_CONTEXT_TOKENS;
use super::{Address, Endpoint};

/// The built-in providers that sell models, each with the table's id for it.
const SELLERS: [(&str, &str); 4] =
    [("openai", "openai"), ("anthropic", "anthropic"), ("gemini", "google"), ("openrouter", "openrouter")];
/// Parts of the names of models that only their makers host.
const HOSTED_FAMILIES: [&str; 6] = ["gpt-", "claude", "gemini", "o1", "o3", "o4"];

/// Remembers what the table has on each model, by address and name, since finding it runs regular expressions.
#[derive(Default)]
pub(crate) struct PriceTable(Mutex<HashMap<(Url, String), Option<Entry>>>);

#[derive(Clone, Copy)]
struct Entry {
    seller: &'static str,
    context_tokens: Option<u64>,
}

impl PriceTable {
    /// What `usage` costs in US dollars, at today's prices.
    pub(crate) fn cost(&self, address: &Address, model: &str, usage: &Usage) -> Option<f64> {
        let entry = self.entry(address, model)?;
        let (cache_reads, cache_writes) = usage.cache_reads_and_writes();
        let counts = genai_prices::Usage::from([
            (UsageKey::INPUT_TOKENS, usage.input_tokens as f64),
            (UsageKey::CACHE_READ_TOKENS, cache_reads as f64),
            (UsageKey::CACHE_WRITE_TOKENS, cache_writes as f64),
            (UsageKey::OUTPUT_TOKENS, usage.output_tokens as f64),
            (UsageKey::OUTPUT_REASONING_TOKENS, usage.reasoning_tokens.min(usage.output_tokens) as f64),
        ]);
        let price = genai_prices::calculate(&PriceRequest::new(model, &counts).with_provider_id(entry.seller));
        price.ok().map(|price| price.total_price)
    }

    pub(crate) fn context_tokens(&self, address: &Address, model: &str) -> Option<u64> {
        if address.format == Format::Ollama {
            return Some(OLLAMA_CONTEXT_TOKENS);
        }
        self.entry(address, model)?.context_tokens
    }

    fn entry(&self, address: &Address, model: &str) -> Option<Entry> {
        if is_local_model(&address.provider, &address.url, model) {
            return None;
        }
        *self.0.lock().entry((address.url.clone(), model.to_owned())).or_insert_with(|| find(address, model))
    }
}

/// Decodes the table while the first request is under way, so that neither it nor its reply waits for that.
pub(super) fn load_in_background(endpoint: &Endpoint) {
    static STARTED: Once = Once::new();
    if !STARTED.is_completed() && !is_local_model(&endpoint.provider, &endpoint.url, &endpoint.model) {
        // If no thread can be started, the first lookup decodes it.
        STARTED.call_once(|| drop(std::thread::Builder::new().spawn(Calculator::bundled)));
    }
}

/// Whether this machine runs the model itself, and is not a gateway to a seller. No seller's price applies then.
fn is_local_model(provider: &str, url: &Url, model: &str) -> bool {
    let is_hosted = HOSTED_FAMILIES.iter().any(|family| model.contains(family)) && !model.contains("gpt-oss");
    provider == "ollama" || (is_loopback(url) && provider != "openrouter" && !is_hosted)
}

/// The seller is known by its address. At an address that the table lacks, a built-in provider is taken for a gateway.
fn find(address: &Address, model: &str) -> Option<Entry> {
    let table = Calculator::bundled();
    let seller = table.find_provider(None, Some(address.url.as_str())).ok()?.or_else(|| {
        let (_, id) = SELLERS.iter().find(|(provider, _)| *provider == address.provider)?;
        table.find_provider(Some(id), None).ok()?
    })?;
    let no_usage = genai_prices::Usage::new();
    let matched = table.calculate(&PriceRequest::new(model, &no_usage).with_provider_id(seller.id())).ok()?;
    // A reseller may have no entry of its own, and is then matched to the maker's.
    let mut models = seller.models().chain(table.providers().flat_map(|provider| provider.models()));
    let context_tokens =
        models.find(|listed| listed.id() == matched.model_id).and_then(|listed| listed.context_window());
    Some(Entry { seller: seller.id(), context_tokens })
}
