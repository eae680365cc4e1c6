//! Build and query times, on documents whose words follow Zipf's law over a vocabulary of 30,000:
//! `cargo bench -p workforce-search`.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use workforce_search::{BoxError, Document, Embedder, Index, Patience, Ranker, Subset};

const VOCABULARY: usize = 30_000;

struct Writer {
    rng: Rng,
    words: Vec<String>,
}

impl Writer {
    fn new() -> Self {
        let mut rng = Rng::with_seed(1);
        let endings = ["", "", "s", "ing", "ed", "ation"];
        let word =
            |n: usize| (0..rng.usize(4..8)).map(|_| rng.lowercase()).collect::<String>() + endings[n % endings.len()];
        let words = (0..VOCABULARY).map(word).collect();
        Self { rng, words }
    }

    fn text(&mut self, words: usize, separator: &str) -> String {
        // The ten commonest ranks of a language are stop words, so the law starts after them.
        let rank = |_| (10.0 * (VOCABULARY as f64 / 10.0).powf(self.rng.f64())) as usize - 10;
        (0..words).map(rank).map(|rank| self.words[rank].as_str()).collect::<Vec<_>>().join(separator)
    }
}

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
    let mut writer = Writer::new();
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
    let measure = |input| {
        let start = Instant::now();
        let _result = black_box(work(input));
        start.elapsed().as_secs_f64() * 1000.0
    };
    let mut times: Vec<f64> = inputs.into_iter().map(measure).collect();
    times.sort_by(f64::total_cmp);
    println!("{label:<52} {:>9.3} {:>9.3}", times[times.len() / 2], times[times.len() * 95 / 100]);
}
