//! `workforce inventory`.

use clap::{Args, Subcommand};
use serde_json::json;
use workforce::{InventoryEvent, InventoryKind, Moment, TextVersion, WorkerVersion};
use workforce_core::inventory::PlannedEvent;
use workforce_core::store::EventFilter;
use workforce_runtime::world::History;

use super::runs::with_runs;
use super::with_team;
use crate::args::Global;
use crate::failure::{Done, Exit};
use crate::output::{self, BOLD, counted, local_time, safe};

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Print the events, the earliest first
    Log {
        /// Only this worker's, under any id that it has had. With --kind, only this id's
        #[arg(long, visible_alias = "id", value_name = "ID")]
        worker: Option<String>,
        /// Only those after this `seq`
        #[arg(long, value_name = "SEQ", default_value_t = 0)]
        after: u64,
        #[command(flatten)]
        kinds: Kinds,
    },
    /// Print what a worker was told and could use, from the state alone
    Show {
        /// Its id, then or now
        worker: String,
        /// An event's `seq`, a time, or a date for the end of that day [default: now]
        #[arg(long, value_name = "TIME|SEQ")]
        at: Option<Moment>,
    },
    /// Print the text that had a digest
    Cat {
        /// The digest, or its first digits
        digest: String,
    },
    /// Show what `sync` would append, and change nothing
    Plan(Kinds),
    /// Append the difference between the files and the inventory
    Sync(Kinds),
}

#[derive(Args)]
pub(crate) struct Kinds {
    /// Print the events of skills, resources and settings too
    #[arg(long)]
    all: bool,
    /// Print only those of `worker`, `skill`, `resource` or `settings`
    #[arg(long, value_parser = kind, conflicts_with = "all")]
    kind: Option<InventoryKind>,
}

fn kind(word: &str) -> Result<InventoryKind, serde_json::Error> {
    serde_json::from_value(word.into())
}

impl Kinds {
    /// The one kind to print, or `None` for all.
    fn only(&self) -> Option<InventoryKind> {
        self.kind.or((!self.all).then_some(InventoryKind::Worker))
    }

    fn has(&self, kind: InventoryKind) -> bool {
        self.only().is_none_or(|only| only == kind)
    }
}

pub(super) async fn run(global: &Global, action: Action) -> Done {
    match action {
        Action::Log { worker, after, kinds } => {
            let filter = EventFilter { after, kind: kinds.only(), id: worker, ..EventFilter::default() };
            with_runs(global, async |state| {
                let events = History(&*state.store).log(filter).await?;
                print_events(global, &events);
                if events.is_empty() && !global.json {
                    output::line("No events.");
                }
                Ok(Exit::Success)
            })
            .await
        }
        Action::Show { worker, at } => {
            with_runs(global, async |state| {
                print_worker(global, &History(&*state.store).worker_at(&worker, at.unwrap_or(Moment::Now)).await?);
                Ok(Exit::Success)
            })
            .await
        }
        Action::Cat { digest } => {
            with_runs(global, async |state| {
                let text = History(&*state.store).text(&digest).await?;
                if global.json {
                    output::json(&text)
                } else {
                    output::verbatim(&text)
                }
                Ok(Exit::Success)
            })
            .await
        }
        Action::Sync(kinds) => {
            with_team(global, async |team| {
                let appended = &team.host().world.appended_on_open;
                let shown: Vec<_> = appended.iter().filter(|event| kinds.has(event.kind)).cloned().collect();
                print_events(global, &shown);
                mention_others(global, shown.len(), appended.len());
                Ok(Exit::Success)
            })
            .await
        }
        Action::Plan(kinds) => {
            let (planned, snapshot) = global.builder().plan().await?;
            global.mention(&snapshot.diagnostics);
            let shown: Vec<_> = planned.iter().filter(|event| kinds.has(event.kind)).collect();
            print_plan(global, &shown);
            mention_others(global, shown.len(), planned.len());
            Ok(Exit::Success)
        }
    }
}

fn short(digest: &str) -> String {
    digest.trim_start_matches("sha256:").chars().take(12).collect()
}

/// What an event is about. A worker goes by its id alone.
fn subject(kind: InventoryKind, id: &str, from: Option<&str>) -> String {
    match from {
        Some(from) => format!("{from} -> {id}"),
        None if kind == InventoryKind::Worker || id == kind.as_str() => id.to_owned(),
        None => format!("{} {id}", kind.as_str()),
    }
}

fn authorship(actor: Option<&str>, commit: Option<&str>, dirty: bool) -> String {
    let by = actor.map(|actor| format!("by {actor}"));
    let at =
        commit.map(|commit| format!("at {}{}", short(commit), if dirty { ", with uncommitted changes" } else { "" }));
    by.into_iter().chain(at).collect::<Vec<_>>().join(" ")
}

fn print_events(global: &Global, events: &[InventoryEvent]) {
    let row = |event: &InventoryEvent| {
        [
            event.seq.to_string(),
            local_time(event.at),
            event.event.as_str().to_owned(),
            subject(event.kind, &event.id, event.from.as_deref()),
            short(&event.digest),
            event.origin.clone(),
            authorship(event.actor.as_deref(), event.commit.as_deref(), event.dirty),
        ]
    };
    if global.json { output::json(&events) } else { output::table("", events.iter().map(row)) }
}

fn print_plan(global: &Global, events: &[&PlannedEvent]) {
    let row = |event: &&PlannedEvent| {
        let subject = subject(event.kind, &event.id, event.from.as_deref());
        [event.event.as_str().to_owned(), subject, short(&event.digest), event.origin.clone()]
    };
    let object = |event: &&PlannedEvent| {
        let mut object = json!(event);
        if event.kind == InventoryKind::Worker {
            object["worker"] = json!(event.id);
        }
        object
    };
    if global.json {
        output::json(&events.iter().map(object).collect::<Vec<_>>());
    } else {
        output::table("", events.iter().map(row));
    }
}

fn mention_others(global: &Global, shown: usize, all: usize) {
    match all - shown {
        _ if global.json => {}
        0 if all == 0 => output::line("The inventory is up to date."),
        0 => {}
        others => output::line(format_args!("{} of other kinds; --all lists them.", counted(others, "event"))),
    }
}

fn print_worker(global: &Global, worker: &WorkerVersion) {
    if global.json {
        return output::json(worker);
    }
    let by = authorship(worker.actor.as_deref(), worker.commit.as_deref(), worker.dirty);
    let as_of = format!("as of event {}, {} {by}", worker.seq, local_time(worker.at));
    output::line(format_args!("{BOLD}{}{BOLD:#} {}", safe(&worker.id), safe(as_of.trim_end())));
    if worker.partial {
        output::line("Release 0.1 recorded no grants, skills or resources, so this is only what its file named.");
    }
    let texts = |versions: &[TextVersion]| -> Vec<String> {
        versions.iter().map(|version| format!("{} ({})", version.id, short(&version.digest))).collect()
    };
    let model = match &worker.model_override {
        Some(models) => format!("{}, but the server was given {models}", worker.model),
        None => worker.model.clone(),
    };
    for (heading, items) in [
        ("Model", vec![model]),
        ("Tools", worker.tools.clone()),
        ("Approval", worker.approve.clone()),
        ("Delegates", worker.delegates.clone()),
        ("Skills", texts(&worker.skills)),
        ("Resources", texts(&worker.resources)),
    ] {
        let items = if items.is_empty() { "none".to_owned() } else { items.join(", ") };
        output::line(format_args!("{BOLD}{heading:<10}{BOLD:#} {}", safe(&items)));
    }
    output::line(format_args!("\n{BOLD}Instructions{BOLD:#}\n{}", safe(&worker.instructions)));
}
