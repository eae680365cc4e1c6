//! The share of requests whose worker comes first, on folders that hold `workers.jsonl` and `requests.jsonl`.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use workforce_search::{Document, Index, Ranker, Ranking, Subset};

use crate::quality::read_lines;

#[derive(Deserialize)]
struct Worker {
    id: String,
    examples: Vec<String>,
}

#[derive(Deserialize)]
struct Request {
    request: String,
    worker: Option<String>,
}

fn documents(workers: &[Worker]) -> impl Iterator<Item = Document<'_>> {
    workers.iter().map(|worker| Document { id: &worker.id, examples: &worker.examples, ..Document::default() })
}

/// The constants are chosen on the odd lines of each set, so the even lines are reported apart.
pub(crate) async fn report(sets: &Path, ranker: &Arc<Ranker>) -> Result<(), Box<dyn Error>> {
    println!("\n{:<24} {:>6} {:>15} {:>19}", "routing", "first", "weak, in scope", "weak, out of scope");
    let mut requests_of_all = Vec::new();
    for set in ["clinc", "banking"] {
        let workers: Vec<Worker> = read_lines(&sets.join(set).join("workers.jsonl"))?;
        let requests: Vec<Request> = read_lines(&sets.join(set).join("requests.jsonl"))?;
        let (index, all) = (Index::with_ranker(documents(&workers), Some(ranker)), Subset::all(workers.len()));
        for (half, skipped) in [("chosen on", 0), ("held out", 1)] {
            let (mut by_words, mut hybrid) = (Vec::new(), Vec::new());
            for request in requests.iter().skip(skipped).step_by(2) {
                by_words.push((request, index.search(&request.request, &all, 1)));
                hybrid.push((request, index.find(&request.request, &all, 1).await));
            }
            ranker.take_warning().map_or(Ok(()), Err)?;
            print_row(&format!("{set}, words, {half}"), &workers, &by_words);
            print_row(&format!("{set}, hybrid, {half}"), &workers, &hybrid);
        }
        requests_of_all.extend(requests.into_iter().map(|request| request.request));
    }
    print_speed(&requests_of_all);
    Ok(())
}

fn print_row(name: &str, workers: &[Worker], results: &[(&Request, Ranking)]) {
    let share = |in_scope: bool, counts: &dyn Fn(&Request, &Ranking) -> bool| {
        let among: Vec<_> = results.iter().filter(|(request, _)| request.worker.is_some() == in_scope).collect();
        among.iter().filter(|(request, ranking)| counts(request, ranking)).count() as f64 / among.len().max(1) as f64
    };
    let is_right = |request: &Request, ranking: &Ranking| {
        ranking.hits.first().map(|hit| &workers[hit.document].id) == request.worker.as_ref()
    };
    let is_weak = |_: &Request, ranking: &Ranking| ranking.hits.first().is_none_or(|hit| hit.is_weak);
    println!(
        "{name:<26} {:.3} {:>13.3} {:>19.3}",
        share(true, &is_right),
        share(true, &is_weak),
        share(false, &is_weak)
    );
}

fn print_speed(requests: &[String]) {
    let worker = |number: usize| {
        let example = |place: usize| format!("{} w{number}", requests[(number * 10 + place) % requests.len()]);
        Worker { id: format!("w{number}"), examples: (0..10).map(example).collect() }
    };
    let (workers, all): (Vec<_>, _) = ((0..1000).map(worker).collect(), Subset::all(1000));
    let start = Instant::now();
    let index = Index::build(documents(&workers));
    index.search("ready", &all, 1);
    let ready = start.elapsed();
    let start = Instant::now();
    let matched: usize = requests.iter().map(|request| index.search(request, &all, 10).hits.len()).sum();
    let each = start.elapsed() / requests.len() as u32;
    println!("1,000 workers with ten examples each: ready in {ready:.2?}, {each:.2?} a request, {matched} hits");
}
