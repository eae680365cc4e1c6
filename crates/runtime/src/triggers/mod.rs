//! Triggers: listing them, pausing them, and starting their runs.
//!
//! A firing is a run whose key is its trigger and its time or its delivery, so any number of nodes start it once.

mod state;
mod timetable;

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use workforce_core::catalog::triggers::why_off;
use workforce_core::environment;
use workforce_core::run::now;
use workforce_core::store::{RunFilter, Store};
use workforce_core::text::{one_line, suggest};
use workforce_core::wording;
use workforce_roster::{Trigger, digest};

pub use self::state::{Firing, FiringOutcome};
use self::state::{History, Pause};
pub use self::timetable::Timetable;
use crate::scheduler::{Scheduler, TRIGGER_KEY};
use crate::world::LiveWorld;
use crate::{Error, Result, Run, Task};

/// The triggers of a workforce.
#[derive(Clone)]
pub struct Triggers {
    pub(crate) world: Arc<LiveWorld>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) store: Arc<dyn Store>,
}

/// A trigger, and how it stands.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TriggerStatus {
    /// The worker that it starts.
    pub worker: String,
    /// Its name.
    pub name: String,
    /// `schedule` or `webhook`.
    pub kind: &'static str,
    /// Its cron expression.
    pub schedule: Option<String>,
    /// The time zone of that, where it is not UTC.
    pub timezone: Option<String>,
    /// When it fires next, unless it is a webhook, off or paused.
    #[schemars(with = "Option<String>")]
    pub next: Option<Timestamp>,
    /// Its last firing.
    pub last: Option<Firing>,
    /// Its last 50 firings, the latest first.
    pub firings: Vec<Firing>,
    /// Whether a person has paused it.
    pub paused: bool,
    /// Why it is off, if it is.
    pub off: Option<String>,
}

/// A trigger of a worker that can run.
#[derive(Clone)]
pub struct Declared {
    worker: String,
    trigger: Trigger,
    /// Why it is off.
    off: Option<String>,
    secret: Option<String>,
}

/// What comes of a webhook's delivery.
pub enum Delivery {
    /// Its `when` does not hold, for this reason.
    Dropped(String),
    /// It has started this run before.
    Repeated(String),
    /// It starts this task.
    New(Box<Task>),
}

impl Declared {
    /// `worker/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.worker, self.trigger.name)
    }

    /// The secret that its deliveries are signed with, if it is a webhook that is on.
    pub fn secret(&self) -> Option<&str> {
        self.secret.as_deref().filter(|_| self.off.is_none())
    }

    /// The key of the run of one `occasion`.
    fn key(&self, occasion: &str) -> String {
        format!("{TRIGGER_KEY}{}@{occasion}", self.id())
    }

    fn task(&self, occasion: Option<&str>, body: Option<&Value>) -> Task {
        let mut task = Task::new(&self.worker, &self.trigger.task);
        if let Some(body) = body {
            task.text = format!("{}\n\n{}", task.text, wording::as_data("a webhook", &body.to_string()));
        }
        task.key = occasion.map(|occasion| self.key(occasion));
        task.trigger = Some(self.trigger.name.clone());
        task
    }
}

impl Triggers {
    /// The triggers of the workers that `wanted` picks.
    fn declared(&self, wanted: impl Fn(&str) -> bool) -> Vec<Declared> {
        let snapshot = self.world.snapshot();
        let config = &snapshot.catalog.roster.config;
        let mut all = Vec::new();
        for profile in snapshot.catalog.profiles().filter(|profile| wanted(profile.id())) {
            for trigger in &profile.worker.triggers {
                let off = why_off(profile.id(), trigger, config);
                let off = off.map(|(why, line)| format!("{why}; `{line}` under [triggers] turns it on, with trust"));
                let worker = profile.id().to_owned();
                let mut declared = Declared { worker, trigger: trigger.clone(), off, secret: None };
                if let Some(variable) =
                    config.triggers.secrets.get(&declared.id()).filter(|_| trigger.schedule.is_none())
                {
                    declared.secret = environment::variable(variable);
                    let is_unset = declared.secret.is_none();
                    declared.off = declared.off.or(is_unset.then(|| format!("its secret, `{variable}`, is not set")));
                }
                all.push(declared);
            }
        }
        all
    }

    /// The webhook with this name.
    pub fn webhook(&self, worker: &str, name: &str) -> Option<Declared> {
        self.declared(|other| other == worker).into_iter().find(|it| it.trigger.name == name && it.secret.is_some())
    }

    /// The trigger `worker/name`, or with `worker` alone, all of that worker's.
    fn find(&self, id: &str) -> Result<Vec<Declared>> {
        let worker = id.split_once('/').map_or(id, |(worker, _)| worker);
        let mut found = self.declared(|other| other == worker);
        found.retain(|declared| id == worker || declared.id() == id);
        if !found.is_empty() {
            return Ok(found);
        }
        let ids: Vec<String> = self.declared(|_| true).iter().map(Declared::id).collect();
        let help = suggest(id, ids.iter().map(String::as_str));
        Err(Error::NotFound(format!("there is no trigger `{}`: {help}", one_line(id, 200))))
    }

    /// Every trigger, by worker and in the order written.
    pub async fn list(&self) -> Result<Vec<TriggerStatus>> {
        let mut histories = state::all::<History>(&*self.store).await?;
        let pauses = state::all::<Pause>(&*self.store).await?;
        let status = |declared: Declared| {
            let firings = histories.remove(&declared.id()).unwrap_or_default().firings;
            let paused = pauses.get(&declared.id()).is_some_and(|pause| pause.is_paused);
            let Declared { worker, trigger, off, .. } = declared;
            TriggerStatus {
                worker,
                kind: if trigger.schedule.is_some() { "schedule" } else { "webhook" },
                next: trigger.times().filter(|_| off.is_none() && !paused).and_then(|times| times.after(now())),
                name: trigger.name,
                schedule: trigger.schedule,
                timezone: trigger.timezone,
                last: firings.first().cloned(),
                firings,
                paused,
                off,
            }
        };
        Ok(self.declared(|_| true).into_iter().map(status).collect())
    }

    /// Stops a trigger, or all of a worker, from firing, or lets it fire again. What was due meanwhile is not made up.
    pub async fn set_paused(&self, id: &str, is_paused: bool) -> Result<()> {
        for declared in self.find(id)? {
            let pause: Pause = state::read(&*self.store, &declared.id()).await?;
            if pause.is_paused != is_paused {
                state::write(&*self.store, &declared.id(), &Pause { is_paused, since: Some(now()) }).await?;
            }
        }
        Ok(())
    }

    /// The task of a firing by hand, which a person may ask for even while the trigger is off or paused.
    pub fn by_hand(&self, id: &str, body: Option<&Value>) -> Result<Task> {
        match self.find(id)?.as_slice() {
            [declared] => Ok(declared.task(None, body)),
            _ => Err(Error::Invalid(format!("`{id}` has several triggers; name one as WORKER/NAME"))),
        }
    }

    /// What comes of a delivery whose signature has been checked.
    pub async fn delivery(&self, declared: &Declared, delivery: &str, body: &Value) -> Result<Delivery> {
        let occasion = digest(&json!(delivery));
        if let Some(run) = self.run_with(declared.key(&occasion)).await? {
            return Ok(Delivery::Repeated(run));
        }
        if state::read::<Pause>(&*self.store, &declared.id()).await?.is_paused {
            return Err(Error::Conflict(format!("the trigger `{}` is paused", declared.id())));
        }
        let mut fields = body.as_object().cloned().unwrap_or_default();
        fields.entry("body").or_insert_with(|| body.clone());
        Ok(match declared.trigger.when.as_ref().map_or(Ok(true), |when| when.holds(&fields.into())) {
            Ok(true) => Delivery::New(Box::new(declared.task(Some(&occasion), Some(body)))),
            Ok(false) => Delivery::Dropped("`when` is false".to_owned()),
            Err(why) => Delivery::Dropped(format!("`when` cannot be worked out: {why}")),
        })
    }

    /// Starts the task of a delivery, or of a firing by hand.
    pub async fn start(&self, task: Task) -> Result<Run> {
        let id = format!("{}/{}", task.worker, task.trigger.as_deref().unwrap_or_default());
        let run = self.scheduler.start(task).await?;
        let mut history: History = state::read(&*self.store, &id).await?;
        history.add(Firing::started(now(), run.id()));
        state::write(&*self.store, &id, &history).await?;
        Ok(run)
    }

    async fn run_with(&self, key: String) -> Result<Option<String>> {
        let filter = RunFilter { key: Some(key), owner: Some(String::new()), ..RunFilter::default() };
        Ok(self.store.runs(&filter).await?.first().map(|run| run.id.to_string()))
    }
}
