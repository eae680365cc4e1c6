//! Watching runs, model calls and tool calls: a `tracing` span for each, and a measure for whoever counts them.
//!
//! Nothing here knows an exporter. With no subscriber and no observer, a watch is a clock reading and two checks.

mod gen_ai;
mod watch;

use std::sync::Weak;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::RwLock;
use workforce_core::model::Usage;

pub(crate) use self::watch::{ModelWatch, Recorder, RunWatch, ToolWatch};

/// What was measured.
#[derive(Clone, Copy, Debug)]
pub enum Work<'a> {
    /// A run, from its start or resumption until it ends or waits.
    Run,
    /// A call of one model, with its retries.
    Model {
        /// The model's name.
        model: &'a str,
        /// What the call used.
        usage: Usage,
    },
    /// A tool call.
    Tool {
        /// The tool's name, which is never one that a model made up.
        tool: &'a str,
    },
}

/// One piece of work that has stopped.
#[derive(Clone, Copy, Debug)]
pub struct Measure<'a> {
    /// What it was.
    pub work: Work<'a>,
    /// Whose it was.
    pub worker: &'a str,
    /// How it stopped, as one word of a fixed few.
    pub outcome: &'static str,
    /// How long it took.
    pub time: Duration,
}

/// Something that counts work. It is called on the run's own task, so it must not block.
pub trait Observer: Send + Sync {
    /// Takes one measure.
    fn observe(&self, measure: Measure<'_>);
}

/// The observers of one workforce.
#[derive(Default)]
pub struct Telemetry {
    observers: RwLock<Vec<Weak<dyn Observer>>>,
    in_flight: AtomicUsize,
}

impl Telemetry {
    /// Tells `observer` of all work from now on, for as long as it lives.
    pub fn attach(&self, observer: Weak<dyn Observer>) {
        let mut observers = self.observers.write();
        observers.retain(|earlier| earlier.strong_count() > 0);
        observers.push(observer);
    }

    /// How many runs this process is driving, counting delegates.
    pub fn runs_in_flight(&self) -> usize {
        self.in_flight.load(Ordering::Relaxed)
    }

    fn report(&self, measure: Measure<'_>) {
        let observers = self.observers.read();
        observers.iter().filter_map(Weak::upgrade).for_each(|observer| observer.observe(measure));
    }
}
