//! `workforce discover`.

use std::collections::BTreeSet;

use clap::Args;
use workforce::{Discovered, Entry, Query, Workforce};

use crate::args::{Global, OnBehalf};
use crate::failure::Failure;
use crate::failure::{Done, Exit};
use crate::output::{
    BOLD, DIM, brief, safe, {self},
};

#[derive(Args)]
pub(crate) struct Options {
    /// What is needed, in plain words. Without it, everything is listed
    query: Option<String>,
    /// Get what this worker would. Without it, the operator's view
    #[arg(long = "as", value_name = "WORKER")]
    worker: Option<String>,
    #[command(flatten)]
    on_behalf: OnBehalf,
    /// One domain: workers, skills or resources
    #[arg(long)]
    domain: Option<String>,
    /// `full` adds each entry's contract
    #[arg(long, default_value = "brief", value_parser = ["brief", "full"])]
    detail: String,
    /// Keep the entries that have this tag, or any other that is given
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Entries for each domain, up to 200 [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Entries to skip in each domain
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    let team = global.builder().wait_for_vectors().open_copy(options.on_behalf.user.as_deref()).await?;
    global.mention(&team.diagnostics());
    let done = search(global, &team, options).await;
    team.close().await;
    done
}

async fn search(global: &Global, team: &Workforce, options: Options) -> Done {
    let mut query = if options.detail == "full" { Query::all().full() } else { Query::all() };
    (query.query, query.domain, query.tags) = (options.query, options.domain, options.tags);
    (query.limit, query.offset) = (options.limit, options.offset);
    let found = match &options.worker {
        Some(worker) => team.discover_for(&options.on_behalf.task(worker, ""), &query).await?,
        None if !options.on_behalf.flags().is_empty() => return Err(Failure::said("--user and --context need --as")),
        None => team.discover(&query).await?,
    };
    let host = team.host();
    let news: BTreeSet<_> =
        host.world.take_notices().into_iter().chain(host.world.clients.remotes.problems()).collect();
    news.iter().for_each(output::warn);
    if global.json {
        output::json(&found);
    } else {
        print(&found, query.offset);
    }
    Ok(Exit::Success)
}

fn print(found: &Discovered, offset: usize) {
    found.problem.iter().for_each(output::warn);
    if found.domains.is_empty() && found.problem.is_none() {
        output::line("This worker has no `discover` tool.");
    }
    for listing in &found.domains {
        output::line(format_args!("{BOLD}{}{BOLD:#}", safe(&listing.domain)));
        listing.problem.iter().for_each(output::warn);
        if listing.entries.iter().all(|entry| entry.contract.is_none() && entry.excerpt.is_none()) {
            output::table("  ", listing.entries.iter().map(|entry| [entry.id.clone(), entry.purpose.clone()]));
        } else {
            listing.entries.iter().for_each(print_with_details);
        }
        match listing.more {
            0 if listing.entries.is_empty() => output::line(format_args!("  {DIM}nothing{DIM:#}")),
            0 => {}
            more => {
                output::line(format_args!("  {DIM}and {more} more: --offset {}{DIM:#}", offset + listing.entries.len()))
            }
        }
    }
}

fn print_with_details(entry: &Entry) {
    output::table("  ", [[entry.id.clone(), entry.purpose.clone()]]);
    let excerpt = entry.offset.zip(entry.excerpt.as_ref()).map(|(offset, text)| format!("at {offset}: {text}"));
    let fit = entry.fit.map(|fit| format!("fit: {fit}"));
    let contract = entry.contract.iter().flatten().map(|(field, value)| format!("{field}: {value}"));
    for detail in excerpt.into_iter().chain(fit).chain(contract) {
        output::line(format_args!("      {DIM}{}{DIM:#}", brief(&detail, 400)));
    }
}
