//! Prints ranking quality, by words and with the default model: `cargo bench -p workforce-search --features embeddings
//! --bench ranking`. With the argument `routing`, it measures that alone.
//!
//! It needs labelled sets in `retrieval/` and `passages/`, and skills in `corpus/skills/`, under `$WORKFORCE_SHARED` or
//! under `shared` beside the repository. The queries of `skills.jsonl` and `shop.jsonl` are model-labelled.

mod passages;
mod quality;
mod routing;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use workforce_roster::{LoadOptions, Loader};
use workforce_search::embeddings::{DEFAULT_MODEL, Local};
use workforce_search::{Patience, Ranker};

use crate::quality::{Entry, measure, read_lines};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let shared = std::env::var_os("WORKFORCE_SHARED").map_or_else(|| here.join("../../../shared"), PathBuf::from);
    if !shared.is_dir() {
        println!("skipped, as there is no {}", shared.display());
        return Ok(());
    }
    let model = Arc::new(Local::named(DEFAULT_MODEL));
    let ranker = Ranker::new(model, Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("vectors")), Patience::Full);
    routing::report(&shared.join("routing"), &ranker).await?;
    if std::env::args().any(|argument| argument == "routing") {
        return Ok(());
    }
    passages::report(&shared.join("passages"), here, &ranker).await?;
    println!("\n{:<12} {:>8} {:>9} {:>8} {:>9}", "nDCG@10", "lexical", "held out", "hybrid", "held out");
    let queries = read_lines(&here.join("benches/ranking/skills.jsonl"))?;
    let mut skills = skills(shared.join("corpus/skills"))?;
    measure("skills", &skills, &queries, &ranker).await?;
    skills.iter_mut().for_each(|skill| skill.body = None);
    measure("  no bodies", &skills, &queries, &ranker).await?;
    quality::report(&shared.join("retrieval"), &ranker).await
}

fn skills(folder: PathBuf) -> Result<Vec<Entry>, Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    let options = LoadOptions { root: root.path().to_owned(), skills: vec![folder], ..LoadOptions::default() };
    let roster = Loader::new(options).load()?.roster;
    Ok(roster
        .skills
        .iter()
        .map(|skill| Entry {
            id: skill.name.to_string(),
            description: skill.description.to_string(),
            body: Some(skill.body.to_string()),
        })
        .collect())
}
