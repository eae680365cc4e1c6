//! Limits on a run and on the tree under it.

use std::time::Duration;

use workforce_roster::{Config, Limits, Price};

use crate::model::Usage;

/// The most model calls in one turn, unless the app says otherwise.
pub const DEFAULT_STEPS: u32 = 50;
/// How deep delegation may go, unless the app says otherwise.
pub const DEFAULT_DEPTH: u32 = 5;
/// The most runs under one top run, unless the app says otherwise.
pub const DEFAULT_RUNS: u32 = 100;
/// Anthropic and OpenAI both charge a quarter more for a token that they write to the cache.
const CACHE_WRITE_FACTOR: f64 = 1.25;

/// Limits on model calls, tokens, money and time. One that is not set does not apply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget(pub(crate) Limits);

impl Budget {
    /// No limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits model calls.
    pub fn steps(self, steps: u32) -> Self {
        Self(Limits { steps: Some(steps), ..self.0 })
    }

    /// Limits tokens, read and written together.
    pub fn tokens(self, tokens: u64) -> Self {
        Self(Limits { tokens: Some(tokens), ..self.0 })
    }

    /// Limits money, by the built-in prices and those in `workforce.toml`.
    pub fn cost(self, cost: f64) -> Self {
        Self(Limits { cost: Some(cost), ..self.0 })
    }

    /// Limits working time. A wait for approval does not count.
    pub fn time(self, time: Duration) -> Self {
        Self(Limits { seconds: Some(time.as_secs_f64()), ..self.0 })
    }
}

/// The limits that the app sets. Where both the builder and `workforce.toml` set one, the lower holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunLimits {
    /// For each run.
    pub worker: Budget,
    /// For a top run and all that it delegates.
    pub tree: Budget,
    /// How deep delegation may go.
    pub depth: Option<u32>,
    /// How many runs there may be under a top run.
    pub runs: Option<u32>,
}

impl RunLimits {
    /// Whether a run at `depth` is too deep to start another.
    pub fn is_too_deep(&self, depth: usize) -> bool {
        depth >= self.depth.unwrap_or(DEFAULT_DEPTH) as usize
    }

    /// These bounds together with those of `config`.
    pub fn with(self, config: &Config) -> Self {
        let worker = lower_limits(self.worker.0, config.limits);
        Self {
            worker: Budget(Limits { steps: worker.steps.or(Some(DEFAULT_STEPS)), ..worker }),
            tree: Budget(lower_limits(self.tree.0, config.tree_limits)),
            depth: lower(self.depth, config.depth),
            runs: lower(self.runs, config.runs),
        }
    }
}

fn lower<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(|a, b| if b < a { b } else { a })
}

pub(crate) fn lower_limits(a: Limits, b: Limits) -> Limits {
    Limits {
        steps: lower(a.steps, b.steps),
        tokens: lower(a.tokens, b.tokens),
        cost: lower(a.cost, b.cost),
        seconds: lower(a.seconds, b.seconds),
    }
}

/// What `usage` costs at `price`.
pub fn cost(usage: &Usage, price: &Price) -> f64 {
    let (reads, writes) = usage.cache_reads_and_writes();
    let per_million = (usage.input_tokens - reads - writes) as f64 * price.input
        + reads as f64 * price.cached_input.unwrap_or(price.input)
        + writes as f64 * price.cache_write.unwrap_or(price.input * CACHE_WRITE_FACTOR)
        + usage.output_tokens as f64 * price.output;
    per_million / 1e6
}
