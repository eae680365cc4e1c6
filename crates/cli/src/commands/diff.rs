//! `workforce diff`.

use clap::{Args, ValueEnum};
use workforce::Moment;
use workforce_runtime::insight::{Baseline, Change, Diff, Kind, Power, WorkerDiff};

use crate::args::Global;
use crate::failure::{Done, Exit};
use crate::output::{self, brief};

/// A comment on a pull request may have 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 60_000;

#[derive(Args)]
pub(crate) struct Options {
    /// The git revision to compare the files with
    #[arg(default_value = "HEAD", value_name = "REF")]
    revision: String,
    /// Compare with a moment of the inventory: an event's `seq`, a date or a time
    #[arg(long, conflicts_with = "revision", value_name = "MOMENT")]
    at: Option<Moment>,
    /// `markdown` is fit to post on a pull request
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also rank the last 1,000 stored requests. They are your users' words, so mind where the output goes
    #[arg(long)]
    stored: bool,
    /// Exit with 1 if a worker gains something, or a call no longer waits for approval
    #[arg(long)]
    fail_on_gain: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Markdown,
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    let baseline = options.at.map_or(Baseline::Revision(options.revision), Baseline::Moment);
    let diff = Diff::of(|| global.builder(), &baseline, options.stored).await?;
    global.mention(&diff.diagnostics);
    if global.json {
        output::json(&diff);
    } else {
        output::line(render(&diff, options.format));
    }
    Ok(Exit::unless(options.fail_on_gain && diff.has_gain()))
}

/// `text` as a code span on one line, in which nothing is a link, a mention or markup.
fn code(text: &str) -> String {
    format!("`{}`", brief(text, 300).replace('`', "'"))
}

fn power_line(power: &Power, is_gained: bool) -> String {
    let what = match (power.kind, is_gained) {
        (Kind::Approval, true) => "now waits for approval of".to_owned(),
        (Kind::Approval, false) => "NO LONGER waits for approval of".to_owned(),
        (kind, _) => format!("{} the {kind:?}", if is_gained { "gains" } else { "loses" }).to_lowercase(),
    };
    let via: Vec<String> = power.via.iter().map(|worker| code(worker)).collect();
    let via = if via.is_empty() { String::new() } else { format!(", through {}", via.join(" → ")) };
    format!("  - {what} {}{via}", code(&power.id))
}

fn worker_lines(worker: &WorkerDiff) -> Vec<String> {
    let (freed, lost): (Vec<_>, Vec<_>) = worker.lost.iter().partition(|power| power.kind == Kind::Approval);
    let mut lines = vec![format!("- {} is {}", code(&worker.id), format!("{:?}", worker.change).to_lowercase())];
    lines.extend(freed.into_iter().map(|power| power_line(power, false)));
    lines.extend(worker.gained.iter().map(|power| power_line(power, true)));
    lines.extend(lost.into_iter().filter(|_| worker.change != Change::Removed).map(|power| power_line(power, false)));
    lines
}

fn render(diff: &Diff, format: Format) -> String {
    let heading = |title: &str| if format == Format::Markdown { format!("### {title}\n") } else { format!("{title}:") };
    let mut lines = Vec::new();
    if !diff.workers.is_empty() {
        lines.push(heading("Workers"));
        lines.extend(diff.workers.iter().flat_map(worker_lines));
        lines.push(String::new());
    }
    if !diff.requests.is_empty() {
        lines.push(heading("Requests that go elsewhere"));
    }
    for moved in &diff.requests {
        let [before, after] = [&moved.before, &moved.after].map(|id| id.as_deref().map_or("nobody".to_owned(), code));
        let asked = moved.asked.as_deref().map(|worker| format!(", asked of {}", code(worker))).unwrap_or_default();
        lines.push(format!("- {}{asked}: {before} → {after}", code(&moved.request)));
    }

    let mut text = String::new();
    for (number, line) in lines.iter().enumerate() {
        if format == Format::Markdown && text.len() + line.len() > MAX_MARKDOWN_BYTES {
            return format!("{text}\n{} more lines are left out. `workforce diff` prints them.", lines.len() - number);
        }
        text = text + line + "\n";
    }
    if text.is_empty() { "No worker and no routing changes.".to_owned() } else { text.trim_end().to_owned() }
}
