//! What model calls consume.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Model calls, tokens and money.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "UsageJson", into = "UsageJson")]
#[non_exhaustive]
pub struct Usage {
    /// Model calls.
    pub steps: u32,
    /// Tokens that the model read, cached ones included.
    pub input_tokens: u64,
    /// The part of `input_tokens` that came from the provider's prompt cache.
    pub cached_tokens: u64,
    /// The part of `input_tokens` that was written to the provider's prompt cache.
    pub cache_write_tokens: u64,
    /// Tokens that the model wrote, reasoning included.
    pub output_tokens: u64,
    /// The part of `output_tokens` that was reasoning.
    pub reasoning_tokens: u64,
    /// The model calls whose price is not known.
    pub unpriced_calls: u32,
    /// What the other calls cost: in US dollars, or in the currency of the prices in `workforce.toml`.
    pub cost: f64,
}

impl Usage {
    /// Input and output tokens together.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// `cost`, or `None` if that is 0 only because a price is not known.
    pub fn known_cost(&self) -> Option<f64> {
        (self.unpriced_calls == 0 || self.cost > 0.0).then_some(self.cost)
    }

    /// The tokens read from the cache and written to it, kept within `input_tokens` whatever a server reported.
    #[doc(hidden)]
    pub fn cache_reads_and_writes(&self) -> (u64, u64) {
        let reads = self.cached_tokens.min(self.input_tokens);
        (reads, self.cache_write_tokens.min(self.input_tokens - reads))
    }
}

/// Model calls, tokens and money.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
struct UsageJson {
    /// Model calls.
    steps: u32,
    /// Tokens read, those of the prompt cache included.
    input_tokens: u64,
    /// Tokens read from the prompt cache.
    cached_tokens: u64,
    /// Tokens written to the prompt cache.
    cache_write_tokens: u64,
    /// Tokens written, reasoning included.
    output_tokens: u64,
    /// Tokens of reasoning.
    reasoning_tokens: u64,
    /// The model calls whose price is not known.
    #[schemars(with = "u32")]
    unpriced_calls: Option<u32>,
    /// What the calls with a known price cost. It is null if no price is known.
    cost: Option<f64>,
}

impl From<Usage> for UsageJson {
    fn from(usage: Usage) -> Self {
        Self {
            steps: usage.steps,
            input_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            output_tokens: usage.output_tokens,
            reasoning_tokens: usage.reasoning_tokens,
            unpriced_calls: Some(usage.unpriced_calls),
            cost: usage.known_cost(),
        }
    }
}

impl From<UsageJson> for Usage {
    fn from(json: UsageJson) -> Self {
        let cost = json.cost.unwrap_or_default();
        // Release 0.1 stored an unknown price as a cost of 0.
        let was_unpriced = cost == 0.0 && (json.input_tokens > 0 || json.output_tokens > 0);
        Self {
            steps: json.steps,
            input_tokens: json.input_tokens,
            cached_tokens: json.cached_tokens,
            cache_write_tokens: json.cache_write_tokens,
            output_tokens: json.output_tokens,
            reasoning_tokens: json.reasoning_tokens,
            unpriced_calls: json.unpriced_calls.unwrap_or(if was_unpriced { json.steps } else { 0 }),
            cost,
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.steps = self.steps.saturating_add(other.steps);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.reasoning_tokens = self.reasoning_tokens.saturating_add(other.reasoning_tokens);
        self.unpriced_calls = self.unpriced_calls.saturating_add(other.unpriced_calls);
        self.cost += other.cost;
    }
}
