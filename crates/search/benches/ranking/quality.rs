//! nDCG@10 on labelled sets: folders that hold `catalog.jsonl` and `queries.jsonl`.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use workforce_search::{Document, Index, Ranker, Ranking, Subset};

const TOP: usize = 10;

#[derive(Deserialize)]
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) description: String,
    pub(crate) body: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Labelled {
    query: String,
    relevant: Vec<String>,
}

/// The ranking's constants are chosen on the odd lines of each set, so the even lines are also reported alone.
pub(crate) async fn report(sets: &Path, ranker: &Arc<Ranker>) -> Result<(), Box<dyn Error>> {
    let mut folders = fs::read_dir(sets)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    folders.sort_by(|a, b| b.cmp(a));
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        let catalog: Vec<Entry> = read_lines(&folder.join("catalog.jsonl"))?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        measure(&name, &catalog, &read_lines(&folder.join("queries.jsonl"))?, ranker).await?;
    }
    Ok(())
}

pub(crate) async fn measure(
    name: &str,
    catalog: &[Entry],
    queries: &[Labelled],
    ranker: &Arc<Ranker>,
) -> Result<(), String> {
    let documents =
        catalog.iter().map(|entry| Document { id: &entry.id, description: &entry.description, ..Document::default() });
    let bodies = catalog.iter().map_while(|entry| Some([&*entry.id, &*entry.description, entry.body.as_deref()?]));
    let (index, all) = (Index::with_ranker(documents, Some(ranker)).with_bodies(bodies), Subset::all(catalog.len()));
    let (mut lexical, mut hybrid) = (Vec::new(), Vec::new());
    for Labelled { query, relevant } in queries {
        let discount = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
        let gain = |Ranking { hits, .. }| {
            let found = (0..hits.len()).filter(|&rank| relevant.contains(&catalog[hits[rank].document].id));
            found.map(discount).sum::<f64>() / (0..relevant.len().min(TOP)).map(discount).sum::<f64>()
        };
        lexical.push(gain(index.search(query, &all, TOP)));
        hybrid.push(gain(index.find(query, &all, TOP).await));
        ranker.take_warning().map_or(Ok(()), Err)?;
    }
    let columns = |gains: &[f64]| {
        let held_out: Vec<f64> = gains.iter().copied().skip(1).step_by(2).collect();
        format!("{:>8.3} {:>9.3}", mean(gains), mean(&held_out))
    };
    println!("{name:<12} {} {}", columns(&lexical), columns(&hybrid));
    Ok(())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(crate) fn read_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, String> {
    let located = |error: &dyn Error| format!("{}: {error}", path.display());
    let text = fs::read_to_string(path).map_err(|error| located(&error))?;
    serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>().map_err(|error| located(&error))
}
