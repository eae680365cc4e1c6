//! `workforce test`.

mod junit;

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use workforce::{CaseResult, Cases};

use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::output::{self, BOLD, DIM, ERROR, GOOD, brief, safe};

#[derive(Args)]
pub(crate) struct Options {
    /// Only these workers' cases
    workers: Vec<String>,
    /// Keep the model's replies beside the cases, so that later runs replay them with no key
    #[arg(long)]
    record: bool,
    /// Call the model even where there is a recording
    #[arg(long, conflicts_with = "record")]
    live: bool,
    /// Run each case this often on the live model, and show its pass rate
    #[arg(long, value_name = "N", conflicts_with = "record", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// The percentage of its runs that a repeated case must pass
    #[arg(long, value_name = "PERCENT", default_value = "100", requires = "repeat", value_parser = clap::value_parser!(u8).range(1..=100))]
    pass_rate: u8,
    /// Write a JUnit XML report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

fn print(case: &CaseResult) {
    let (style, mark) = if case.passed { (GOOD, "pass") } else { (ERROR, "FAIL") };
    let on = format!("{}{}", case.models.join(", "), if case.replayed { ", replayed" } else { "" });
    let on = if on.is_empty() { on } else { format!(" ({on})") };
    let on = if case.runs > 1 { format!("{on}, {} of {} passed", case.passes, case.runs) } else { on };
    output::line(format_args!(
        "{style}{mark}{style:#} {BOLD}{}{BOLD:#} {}{DIM}{}{DIM:#}",
        safe(&case.worker),
        brief(&case.name, 100),
        safe(&on)
    ));
    for failure in &case.failures {
        output::line(format_args!("     {}", safe(failure).replace('\n', "\n       ")));
    }
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    global.mention(&global.builder().read()?.diagnostics);
    let mut cases = Cases::new(|| global.builder()).workers(options.workers);
    if options.record {
        cases = cases.record();
    }
    if options.live {
        cases = cases.live();
    }
    if let Some(times) = options.repeat {
        cases = cases.repeat(times, f64::from(options.pass_rate) / 100.0);
    }
    if !global.json {
        cases = cases.on_case(print);
    }
    let report = cases.run().await?;
    report.warnings.iter().for_each(output::warn);
    for path in &report.recorded {
        output::progress(format_args!("Recorded {}", safe(&path.to_string_lossy())));
    }
    for path in &report.migrated {
        let path = path.to_string_lossy();
        output::progress(format_args!(
            "Migrated {} to version 2, as a recording of today's files; commit it",
            safe(&path)
        ));
    }
    if let Some(path) = &options.junit {
        junit::write(path, &report.cases).map_err(Failure::at(path))?;
    }
    let failed = report.cases.iter().filter(|case| !case.passed).count();
    let passed = report.cases.len() - failed;
    if global.json {
        output::json(&json!({"passed": passed, "failed": failed, "cases": report.cases}))
    } else {
        output::line(format_args!("\n{passed} passed, {failed} failed"))
    }
    Ok(Exit::unless(failed > 0))
}
