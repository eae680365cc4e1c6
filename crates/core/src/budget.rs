//! Limits on a run and on the tree under it, and the meters that enforce them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use workforce_roster::{Config, Limits, Price, Worker};

use crate::{Profile, Usage};

/// The most model calls in one turn, unless the app says otherwise.
pub const DEFAULT_STEPS: u32 = 50;
/// How deep delegation may go, unless the app says otherwise.
pub const DEFAULT_DEPTH: u32 = 5;
/// The most runs under one top run, unless the app says otherwise.
pub const DEFAULT_RUNS: u32 = 100;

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

    /// Limits money, by the prices in `workforce.toml`.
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
pub struct Bounds {
    /// For each run.
    pub worker: Budget,
    /// For a top run and all that it delegates.
    pub tree: Budget,
    /// How deep delegation may go.
    pub depth: Option<u32>,
    /// How many runs there may be under a top run.
    pub runs: Option<u32>,
}

impl Bounds {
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
    let cached = usage.cached_tokens.min(usage.input_tokens);
    let per_million = (usage.input_tokens - cached) as f64 * price.input
        + cached as f64 * price.cached_input.unwrap_or(price.input)
        + usage.output_tokens as f64 * price.output;
    per_million / 1e6
}

/// Counts what a run and everything under it consume. A run's `steps` limit counts its own calls alone.
pub struct Meter {
    limits: Limits,
    /// Whose limits they are, and the file that set its own. `None` on the meter of a whole tree.
    worker: Option<(String, Arc<Worker>)>,
    spent: Mutex<Spent>,
    parent: Option<Arc<Meter>>,
}

#[derive(Default)]
struct Spent {
    usage: Usage,
    runs: u32,
}

impl Meter {
    /// The meter of a whole tree, which has used `usage` in `runs` runs under its top one.
    pub fn tree(bounds: &Bounds, usage: Usage, runs: u32) -> Arc<Self> {
        Arc::new(Self { limits: bounds.tree.0, worker: None, spent: Mutex::new(Spent { usage, runs }), parent: None })
    }

    /// The meter of one run under this meter. `usage` is what it has used so far, which this meter already counts.
    pub fn run(self: &Arc<Self>, profile: &Profile, bounds: &Bounds, usage: Usage) -> Arc<Self> {
        Arc::new(Self {
            limits: lower_limits(profile.seat.limits, bounds.worker.0),
            worker: Some((profile.id().to_owned(), profile.seat.clone())),
            spent: Mutex::new(Spent { usage, runs: 0 }),
            parent: Some(self.clone()),
        })
    }

    fn upwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |meter| meter.parent.as_deref())
    }

    fn top(&self) -> &Self {
        self.upwards().last().unwrap_or(self)
    }

    fn spent(&self) -> MutexGuard<'_, Spent> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a run at `depth` may start another.
    pub fn may_delegate(&self, depth: usize, bounds: &Bounds) -> bool {
        !bounds.is_too_deep(depth) && self.top().spent().runs < bounds.runs.unwrap_or(DEFAULT_RUNS)
    }

    /// Whether the whole tree has a limit on model calls.
    pub fn limits_tree_steps(&self) -> bool {
        self.top().limits.steps.is_some()
    }

    /// Learns that the tree has taken at least this many runs and model calls, some of them on other meters.
    pub fn has_taken(&self, runs: u32, steps: u32) {
        let mut spent = self.top().spent();
        (spent.runs, spent.usage.steps) = (spent.runs.max(runs), spent.usage.steps.max(steps));
    }

    /// Takes one of the tree's runs.
    pub fn take_run(&self, bounds: &Bounds) -> Result<(), String> {
        let most = bounds.runs.unwrap_or(DEFAULT_RUNS);
        let mut spent = self.top().spent();
        if spent.runs >= most {
            return Err(format!("the limit of {most} runs under one top run was reached (`runs` under [limits])"));
        }
        spent.runs += 1;
        Ok(())
    }

    /// Says which limit leaves no room for another model call.
    pub fn check(&self) -> Result<(), String> {
        self.out_of_steps().map_or_else(|| self.check_beyond_own_steps(), Err)
    }

    /// Says so if this run has made all the model calls that it may.
    pub fn out_of_steps(&self) -> Option<String> {
        let most = self.limits.steps.filter(|&most| self.spent().usage.steps >= most)?;
        Some(self.exceeded("steps", format!("{most} model calls"), |own| own.steps == Some(most)))
    }

    /// As [`check`](Self::check), for a delegate's summing up, which comes after its own steps.
    pub fn check_beyond_own_steps(&self) -> Result<(), String> {
        self.upwards().try_for_each(|meter| {
            let (used, limits) = (meter.spent().usage, meter.limits);
            if let Some(error) = meter.out_of_steps().filter(|_| meter.worker.is_none()) {
                return Err(error);
            }
            if let Some(most) = limits.tokens.filter(|&most| used.tokens() >= most) {
                let amount = format!("{most} tokens, having used {}", used.tokens());
                return Err(meter.exceeded("tokens", amount, |own| own.tokens == Some(most)));
            }
            match limits.cost.filter(|&most| used.cost >= most) {
                Some(most) => {
                    let amount = format!("{most} in cost, having spent {:.4}", used.cost);
                    Err(meter.exceeded("cost", amount, |own| own.cost == Some(most)))
                }
                None => Ok(()),
            }
        })
    }

    /// Takes one model call, before it is made, so that runs in parallel cannot overshoot together.
    pub fn take_step(&self, is_summing_up: bool) -> Result<(), String> {
        if is_summing_up {
            self.check_beyond_own_steps()?
        } else {
            self.check()?
        }
        self.spent().usage.steps += 1;
        self.top().spent().usage.steps += 1;
        Ok(())
    }

    /// Counts the tokens and cost of a call that [`take_step`](Self::take_step) allowed.
    pub fn spend(&self, usage: Usage) {
        self.upwards().for_each(|meter| meter.spent().usage += Usage { steps: 0, ..usage });
    }

    /// Whether any limit on money applies here.
    pub fn limits_cost(&self) -> bool {
        self.upwards().any(|meter| meter.limits.cost.is_some())
    }

    /// How long this run may work in all, and what to say when that is up. A top run has the tree's limit too.
    pub fn time_limit(&self) -> Option<(Duration, String)> {
        let tree = self.parent.as_deref().filter(|parent| parent.worker.is_none());
        let limits = [Some(self), tree].into_iter().flatten().filter_map(|meter| Some((meter.limits.seconds?, meter)));
        let (most, meter) = limits.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let message = meter.exceeded("seconds", format!("{most} seconds"), |own| own.seconds == Some(most));
        Some((Duration::try_from_secs_f64(most).ok()?, message))
    }

    fn exceeded(&self, key: &str, amount: String, set_by: impl Fn(&Limits) -> bool) -> String {
        let app = "in workforce.toml, or in the app's builder";
        match &self.worker {
            Some((worker, file)) if set_by(&file.limits) => {
                let key = format!("limits.{key}");
                let key = file.places.spelling(&key);
                format!("`{worker}` reached its limit of {amount}; raise `{key}` in {}", file.path.display())
            }
            Some((worker, _)) => {
                format!("`{worker}` reached the limit of {amount}; raise `{key}` under [limits] {app}")
            }
            None => format!(
                "the run and its delegates reached the limit of {amount}; raise `{key}` under [limits.tree] {app}"
            ),
        }
    }
}
