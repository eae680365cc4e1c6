//! The meters that hold a run, and the tree under it, to their limits.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use workforce_roster::{Limits, Worker};

use crate::budget::{DEFAULT_RUNS, RunLimits, lower_limits};
use crate::catalog::Profile;
use crate::model::Usage;

/// A limit leaves no room. The text names the limit, and where to raise it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct LimitReached(String);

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
    pub fn tree(limits: &RunLimits, usage: Usage, runs: u32) -> Arc<Self> {
        Arc::new(Self { limits: limits.tree.0, worker: None, spent: Mutex::new(Spent { usage, runs }), parent: None })
    }

    /// The meter of one run under this meter. `usage` is what it has used so far, which this meter already counts.
    pub fn run(self: &Arc<Self>, profile: &Profile, limits: &RunLimits, usage: Usage) -> Arc<Self> {
        Arc::new(Self {
            limits: lower_limits(profile.policy.limits, limits.worker.0),
            worker: Some((profile.id().to_owned(), profile.policy.clone())),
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
        self.spent.lock()
    }

    /// Whether a run at `depth` may start another.
    pub fn may_delegate(&self, depth: usize, limits: &RunLimits) -> bool {
        !limits.is_too_deep(depth) && self.top().spent().runs < limits.runs.unwrap_or(DEFAULT_RUNS)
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
    pub fn take_run(&self, limits: &RunLimits) -> Result<(), LimitReached> {
        let most = limits.runs.unwrap_or(DEFAULT_RUNS);
        let mut spent = self.top().spent();
        if spent.runs >= most {
            return Err(LimitReached(format!(
                "the limit of {most} runs under one top run was reached (`runs` under [limits])"
            )));
        }
        spent.runs += 1;
        Ok(())
    }

    /// Says which limit leaves no room for another model call.
    pub fn check(&self) -> Result<(), LimitReached> {
        self.out_of_steps().map_or_else(|| self.check_beyond_own_steps(), Err)
    }

    /// Says so if this run has made all the model calls that it may.
    pub fn out_of_steps(&self) -> Option<LimitReached> {
        let most = self.limits.steps.filter(|&most| self.spent().usage.steps >= most)?;
        Some(self.exceeded("steps", format!("{most} model calls"), |own| own.steps == Some(most)))
    }

    /// As [`check`](Self::check), for a delegate's summing up, which comes after its own steps.
    pub fn check_beyond_own_steps(&self) -> Result<(), LimitReached> {
        self.upwards().try_for_each(|meter| {
            let used = meter.spent().usage;
            let limits = meter.limits;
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
    pub fn take_step(&self, is_summing_up: bool) -> Result<(), LimitReached> {
        if is_summing_up {
            self.check_beyond_own_steps()?
        } else {
            self.check()?
        }
        self.spent().usage.steps += 1;
        self.top().spent().usage.steps += 1;
        Ok(())
    }

    /// Gives back the step of a call that reached no provider.
    pub fn return_step(&self) {
        for meter in [self, self.top()] {
            let steps = &mut meter.spent().usage.steps;
            *steps = steps.saturating_sub(1);
        }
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
    pub fn time_limit(&self) -> Option<(Duration, LimitReached)> {
        let tree = self.parent.as_deref().filter(|parent| parent.worker.is_none());
        let limits = [Some(self), tree].into_iter().flatten().filter_map(|meter| Some((meter.limits.seconds?, meter)));
        let (most, meter) = limits.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let message = meter.exceeded("seconds", format!("{most} seconds"), |own| own.seconds == Some(most));
        Some((Duration::try_from_secs_f64(most).ok()?, message))
    }

    fn exceeded(&self, key: &str, amount: String, set_by: impl Fn(&Limits) -> bool) -> LimitReached {
        let app = "in workforce.toml, or in the app's builder";
        let message = match &self.worker {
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
        };
        LimitReached(message)
    }
}
