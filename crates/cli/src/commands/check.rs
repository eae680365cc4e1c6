//! `workforce check`.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde::Serialize;
use workforce::{Diagnostic, Error, Severity};
use workforce_roster::{apply_fixes, is_fixable, render};
use workforce_runtime::world::Snapshot;

use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::follow::stop_signal;
use crate::output::{
    BOLD, DIM, GOOD, WARNING, counted, safe, {self},
};

/// On a terminal, warnings of one kind are summarised when there are more than this.
const MOST_OF_A_KIND: usize = 10;
const SHOWN_OF_A_SUMMARISED_KIND: usize = 3;

#[derive(Args, Clone, Copy)]
pub(crate) struct Options {
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Apply the safe repairs to the files, and change nothing else in them
    #[arg(long, conflicts_with = "watch")]
    fix: bool,
    /// How to print the problems
    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
    /// Check again after every save
    #[arg(long)]
    watch: bool,
    /// Look for changes this often, in milliseconds, where the file system sends no events
    #[arg(long, value_name = "MS", requires = "watch")]
    poll: Option<u64>,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Format {
    /// With source lines
    Human,
    /// One line each, with none left out
    Short,
    /// As GitHub Actions annotations
    Github,
}

#[derive(Default, Serialize)]
struct Report {
    workers: usize,
    skills: usize,
    resources: usize,
    problems: Vec<Diagnostic>,
}

impl Report {
    fn of(read: Result<Snapshot, Error>) -> Result<Self, Failure> {
        match read {
            Ok(snapshot) => {
                let workers = snapshot.catalog.profiles().len();
                let roster = &snapshot.catalog.roster;
                Ok(Self {
                    workers,
                    skills: roster.skills.len(),
                    resources: roster.resources.len(),
                    problems: snapshot.lint(),
                })
            }
            Err(Error::Load(problems)) => Ok(Self { problems, ..Self::default() }),
            Err(other) => Err(other.into()),
        }
    }

    fn count(&self, severity: Severity) -> usize {
        self.problems.iter().filter(|problem| problem.severity() == severity).count()
    }

    fn print(&self, global: &Global, format: Format) {
        if global.json {
            return output::json(self);
        }
        match format {
            Format::Human => self.print_for_people(global),
            Format::Short => self.problems.iter().for_each(|problem| output::line(safe(&problem.to_string()))),
            Format::Github => self.problems.iter().for_each(|problem| output::line(annotation(problem))),
        }
        let loaded =
            [counted(self.workers, "worker"), counted(self.skills, "skill"), counted(self.resources, "resource")]
                .join(", ");
        match (self.count(Severity::Error), self.count(Severity::Warning)) {
            (0, 0) => output::line(format_args!("{loaded}: {GOOD}no problems{GOOD:#}")),
            (errors, warnings) => {
                output::line(format_args!(
                    "{loaded}: {BOLD}{}, {}{BOLD:#}",
                    counted(errors, "error"),
                    counted(warnings, "warning")
                ));
            }
        }
    }

    fn print_for_people(&self, global: &Global) {
        let summarises = std::io::stdout().is_terminal();
        let mut kinds: BTreeMap<&str, Vec<&Diagnostic>> = BTreeMap::new();
        for warning in self.problems.iter().filter(|problem| summarises && problem.severity() == Severity::Warning) {
            kinds.entry(warning.code()).or_default().push(warning);
        }
        kinds.retain(|_, warnings| warnings.len() > MOST_OF_A_KIND);
        let is_shown = |problem: &&Diagnostic| {
            let first_few = kinds.get(problem.code()).map(|all| &all[..SHOWN_OF_A_SUMMARISED_KIND]);
            problem.severity() != Severity::Warning || first_few.is_none_or(|few| few.contains(problem))
        };
        self.problems
            .iter()
            .filter(is_shown)
            .for_each(|problem| output::line(format_args!("{}\n", render(problem, true).trim_end())));
        for (code, warnings) in &kinds {
            let more = warnings.len() - SHOWN_OF_A_SUMMARISED_KIND;
            output::line(format_args!(
                "{WARNING}warning[{code}]{WARNING:#}: {more} more of this kind; --format short lists them all"
            ));
        }
        let fixable = self.problems.iter().filter(|problem| is_fixable(problem)).count();
        if fixable > 0 {
            output::line(format_args!("`{}` mends {fixable} of these.", safe(&global.command("check --fix"))));
        }
    }
}

fn annotation(problem: &Diagnostic) -> String {
    let data = |text: &str| safe(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = match problem.severity() {
        Severity::Error => "error",
        Severity::Note => "notice",
        _ => "warning",
    };
    let path = problem.path();
    let file = property(&path.strip_prefix(".").unwrap_or(path).to_string_lossy());
    let help = problem.help().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    let line = problem.line();
    let column = problem.column();
    let code = problem.code();
    format!(
        "::{level} file={file},line={line},col={column},title={code}::{}",
        data(&format!("{}{help}", problem.message()))
    )
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    if options.watch {
        return watch(global, options).await;
    }
    // The process is about to end, which frees a catalog faster than dropping it does.
    let read = || global.builder().read().inspect(|snapshot| std::mem::forget(snapshot.catalog.clone()));
    let mut report = Report::of(read())?;
    if options.fix {
        for path in apply_fixes(&report.problems).map_err(Failure::said)? {
            output::progress(format_args!("{GOOD}mended{GOOD:#} {}", safe(&path.to_string_lossy())));
        }
        report = Report::of(read())?;
    }
    report.print(global, options.format);
    Ok(Exit::unless(report.count(Severity::Error) > 0 || (options.strict && report.count(Severity::Warning) > 0)))
}

async fn watch(global: &Global, options: Options) -> Done {
    let stop = stop_signal();
    let own = global.clone();
    let _watcher = global.builder().read_on_save(options.poll.map(Duration::from_millis), move |read| {
        match Report::of(read) {
            // One object a line, since there will be more.
            Ok(report) if own.json => output::json_line(&report),
            Ok(report) => report.print(&own, options.format),
            Err(error) => drop(error.report()),
        }
        output::progress(format_args!(
            "{DIM}Checked at {}. Watching; Ctrl-C stops.{DIM:#}\n",
            output::local_time(jiff::Timestamp::now())
        ));
    })?;
    stop.await;
    Ok(Exit::Success)
}
