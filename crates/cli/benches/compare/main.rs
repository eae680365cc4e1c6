//! Measures Workforce beside its peers, and prints a table. `cargo bench -p workforce-cli [-- NAME...]`, on Linux.
#![allow(clippy::unwrap_used)]

mod catalogs;
mod insight;
mod limited;
mod measure;
mod mock;
mod peers;
mod runs;
mod sandbox;
mod serving;
mod tools;
mod trees;
mod triggers;
mod users;
mod waits;

/// The binary's, so that what is measured in this process holds for it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// One line of the table: the work, our figure, the peer's or the baseline, the target, and whether it holds.
struct Row(String, String, String, &'static str, bool);

type Benchmark = (&'static str, fn() -> Vec<Row>);

const BENCHMARKS: &[Benchmark] = &[
    ("cpu", runs::cpu),
    ("start", runs::start),
    ("check", catalogs::check),
    ("discover", catalogs::discover),
    ("serve", serving::capabilities),
    ("load", catalogs::load),
    ("reload", catalogs::reload),
    ("inventory", catalogs::long_inventory),
    ("prompt", catalogs::prompt_tokens),
    ("waiting", runs::waiting),
    ("limited", limited::runs_under_a_rate_limit),
    ("turns", waits::long_conversation),
    ("parked", waits::many_waiting_runs),
    ("outage", waits::outage),
    ("sandbox", sandbox::overhead),
    ("users", users::many_users),
    ("openapi", tools::large_api),
    ("images", tools::images),
    ("schedules", triggers::idle_schedules),
    ("background", triggers::background_delegates),
    ("diff", insight::diff),
    ("reports", insight::reports),
    ("console", insight::console),
    ("examples", insight::saved_examples),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    // What is measured by the process runs in one of its own.
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--mock"] => return mock::serve(),
        ["--runs", state] => return runs::in_turn(state),
        ["--waiting"] => return runs::all_at_once(),
        _ => {}
    }
    println!("| work | Workforce | peer or baseline | target | met |\n|---|---|---|---|---|");
    for (_, benchmark) in
        BENCHMARKS.iter().filter(|(name, _)| arguments.is_empty() || arguments.iter().any(|wanted| wanted == name))
    {
        for Row(work, ours, theirs, target, met) in benchmark() {
            println!("| {work} | {ours} | {theirs} | {target} | {} |", if met { "yes" } else { "no" });
        }
    }
}
