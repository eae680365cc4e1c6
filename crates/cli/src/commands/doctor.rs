//! `workforce doctor`.

use clap::Args;
use serde_json::json;
use workforce_runtime::doctor::{Doctor, Finding, Status};

use crate::args::Global;
use crate::failure::Exit;
use crate::output::{
    DIM, ERROR, GOOD, WARNING, safe, {self},
};

#[derive(Args)]
pub(crate) struct Options {
    /// Make one tiny call to each model in use, which its provider bills
    #[arg(long)]
    live: bool,
}

fn print(finding: &Finding) {
    let (style, status) = match finding.status {
        Status::Ok => (GOOD, "ok"),
        Status::Warning => (WARNING, "warning"),
        Status::Error => (ERROR, "error"),
    };
    let subject = finding.subject.as_ref().map(|subject| format!(" {subject}")).unwrap_or_default();
    let found = safe(&format!("{}{subject}: {}", finding.check, finding.message)).replace('\n', "\n         ");
    output::line(format_args!("{style}{status:8}{style:#} {found}"));
    if let Some(help) = &finding.help {
        output::line(format_args!("         {DIM}help:{DIM:#} {}", safe(help)));
    }
}

pub(super) async fn run(global: &Global, options: Options) -> Exit {
    let doctor = Doctor { live: options.live, command: &|words| global.command(words) };
    let findings = doctor.examine(global.builder()).await;
    let has_errors = findings.iter().any(|finding| finding.status == Status::Error);
    if global.json {
        output::json(&json!({"ok": !has_errors, "checks": findings}));
    } else {
        findings.iter().for_each(print);
    }
    Exit::unless(has_errors)
}
