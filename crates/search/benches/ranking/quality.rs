//! nDCG@10 on labelled sets: folders that hold `catalog.jsonl` and `queries.jsonl`.

use std::error::Error;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use workforce_search::{Document, Index, Subset};

const TOP: usize = 10;

#[derive(Deserialize)]
struct Entry {
    id: String,
    description: String,
}

#[derive(Deserialize)]
struct Labelled {
    query: String,
    relevant: Vec<String>,
}

/// The ranking's constants are chosen on the odd lines of each set, so the even lines are also reported alone.
pub(crate) fn report(sets: &Path) -> Result<(), Box<dyn Error>> {
    let mut folders = fs::read_dir(sets)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    folders.sort();
    println!("{:<12} {:>8} {:>9}", "nDCG@10", "all", "held out");
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        let gains = gains(&read_lines(&folder.join("catalog.jsonl"))?, &read_lines(&folder.join("queries.jsonl"))?);
        let held_out: Vec<f64> = gains.iter().copied().skip(1).step_by(2).collect();
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        println!("{name:<12} {:>8.3} {:>9.3}", mean(&gains), mean(&held_out));
    }
    Ok(())
}

fn gains(catalog: &[Entry], queries: &[Labelled]) -> Vec<f64> {
    let index = Index::build(catalog.iter().map(|entry| Document {
        id: &entry.id,
        description: &entry.description,
        ..Document::default()
    }));
    let all = Subset::all(catalog.len());
    let discount = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    let gain = |Labelled { query, relevant }: &Labelled| {
        let hits = index.search(query, &all, TOP).hits;
        let found = (0..hits.len()).filter(|&rank| relevant.contains(&catalog[hits[rank].document].id));
        found.map(discount).sum::<f64>() / (0..relevant.len().min(TOP)).map(discount).sum::<f64>()
    };
    queries.iter().map(gain).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn read_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, String> {
    let located = |error: &dyn Error| format!("{}: {error}", path.display());
    let text = fs::read_to_string(path).map_err(|error| located(&error))?;
    serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>().map_err(|error| located(&error))
}
