//! Build and query times, on documents whose words follow Zipf's law over a vocabulary of 30,000:
//! `cargo bench -p workforce-search`.

mod resources;
mod writer;

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use workforce_search::{BoxError, Document, Embedder, Index, Patience, Ranker, Subset};

use crate::writer::Writer;

/// Gives random vectors of the default model's size at once, so that only the search is timed.
struct Noise;

#[async_trait::async_trait]
impl Embedder for Noise {
    fn name(&self) -> &str {
        "noise"
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, BoxError> {
        let mut rng = Rng::new();
        Ok(texts.iter().map(|_| (0..384).map(|_| rng.f32() - 0.5).collect()).collect())
    }
}

fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [language, megabytes] = &arguments[..]
        && let Ok(megabytes) = megabytes.parse()
    {
        return resources::measure(language, megabytes);
    }
    resources::report()?;
    descriptions()
}

fn descriptions() -> std::io::Result<()> {
    let mut writer = Writer::new(&["", "", "s", "ing", "ed", "ation"], &[]);
    let texts: Vec<_> = (0..100_000).map(|_| (writer.text(3, "-"), writer.text(20, " "))).collect();
    let documents =
        |len: usize| texts[..len].iter().map(|(id, description)| Document { id, description, ..Document::default() });
    println!("\n{:<52} {:>9} {:>9}", "milliseconds", "median", "p95");
    for (len, runs) in [(10_000, 21), (texts.len(), 5)] {
        time(&format!("build {len} documents of 23 words"), 0..runs, |_| Index::build(documents(len)));
    }

    let index = Index::with_ranker(documents(texts.len()), Some(&Ranker::new(Arc::new(Noise), None, Patience::Full)));
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.block_on(index.warm());
    let half = Subset::of(texts.len(), (0..texts.len()).filter(|_| writer.rng.bool()));
    for (scope, within) in [("all", Subset::all(texts.len())), ("half", half)] {
        for (shape, sentences) in [("8 words", 1), ("3 sentences of 8 words", 3)] {
            let query = |_| (0..sentences).map(|_| writer.text(8, " ") + ". ").collect::<String>();
            let queries: Vec<_> = (0..1000).map(query).collect();
            time(&format!("search {scope} of {}, {shape}", texts.len()), &queries, |query| {
                index.search(query, &within, 20)
            });
            time("  the same, hybrid", &queries[..100], |query| runtime.block_on(index.find(query, &within, 20)));
        }
    }
    Ok(())
}

fn time<I, T>(label: &str, inputs: impl IntoIterator<Item = I>, work: impl Fn(I) -> T) {
    let (median, p95) = percentiles(inputs, work);
    println!("{label:<52} {median:>9.3} {p95:>9.3}");
}

/// The median and the 95th percentile of the milliseconds that `work` takes.
fn percentiles<I, T>(inputs: impl IntoIterator<Item = I>, work: impl Fn(I) -> T) -> (f64, f64) {
    let measure = |input| {
        let start = Instant::now();
        let _result = black_box(work(input));
        start.elapsed().as_secs_f64() * 1000.0
    };
    let mut times: Vec<f64> = inputs.into_iter().map(measure).collect();
    times.sort_by(f64::total_cmp);
    (times[times.len() / 2], times[times.len() * 95 / 100])
}
