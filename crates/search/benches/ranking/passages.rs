//! How often the passages that a search finds hold the answer to a question.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use workforce_roster::{LoadOptions, Loader};
use workforce_search::{Document, IndexedText, PassageHit, PassageIndex, Ranker, Subset};

use crate::quality::read_lines;

/// How many passages may follow a request.
const SHOWN: usize = 3;

#[derive(Deserialize)]
struct Article {
    title: String,
    paragraphs: Vec<String>,
}

#[derive(Deserialize)]
struct Question {
    question: String,
    /// The article that it is about.
    title: Option<String>,
    /// None for a request that is off topic.
    answer: Option<String>,
}

/// Counts of requests.
#[derive(Default)]
struct Tally {
    answerable: u32,
    first_answers: u32,
    shown_answers: u32,
    off_topic: u32,
    off_topic_shown: u32,
}

impl Tally {
    fn add_answerable(&mut self, hits: &[PassageHit], answers: impl Fn(&PassageHit) -> bool) {
        self.answerable += 1;
        self.first_answers += u32::from(hits.first().is_some_and(&answers));
        self.shown_answers += u32::from(hits.iter().any(|hit| hit.matches_well && answers(hit)));
    }

    fn add_off_topic(&mut self, hits: &[PassageHit]) {
        self.off_topic += 1;
        self.off_topic_shown += u32::from(hits.iter().any(|hit| hit.matches_well));
    }

    fn print(&self, name: &str, mode: &str) {
        let first = f64::from(self.first_answers) / f64::from(self.answerable);
        let shown = f64::from(self.shown_answers) / f64::from(self.answerable);
        let noise = f64::from(self.off_topic_shown) / f64::from(self.off_topic);
        println!("{name:<8} {mode:<8} {first:>13.3} {shown:>13.3} {noise:>16.3}");
    }
}

/// `sets` has a folder for each language, with `documents.jsonl` and `questions.jsonl`. `package` is this crate's folder.
pub(crate) async fn report(sets: &Path, package: &Path, ranker: &Arc<Ranker>) -> Result<(), Box<dyn Error>> {
    println!("{:<17} {:>13} {:>13} {:>16}", "passages", "answer first", "answer shown", "off topic shown");
    let mut folders = fs::read_dir(sets)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    folders.sort();
    for (mode, model) in [("lexical", None), ("hybrid", Some(ranker))] {
        for folder in folders.iter().filter(|folder| folder.is_dir()) {
            articles(folder, model).await?.print(&folder.file_name().unwrap_or_default().to_string_lossy(), mode);
        }
        shop(package, model).await?.print("shop", mode);
        ranker.take_warning().map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// Each question is asked twice. With its own article out of reach, it is off topic.
async fn articles(folder: &Path, ranker: Option<&Arc<Ranker>>) -> Result<Tally, String> {
    let articles: Vec<Article> = read_lines(&folder.join("documents.jsonl"))?;
    let index_article = |article: &Article| {
        let document = Document { id: &article.title, ..Document::default() };
        Arc::new(IndexedText::new(document, article.paragraphs.join("\n\n").into()))
    };
    let index = PassageIndex::new(articles.iter().map(index_article).collect(), ranker);
    let all = Subset::all(articles.len());
    let mut tally = Tally::default();
    for Question { question, title, answer } in read_lines(&folder.join("questions.jsonl"))? {
        let is_own = |document: usize| Some(&articles[document].title) == title.as_ref();
        let answers =
            |hit: &PassageHit| is_own(hit.document) && answer.as_ref().is_some_and(|it| hit.text.contains(it));
        tally.add_answerable(&index.best_passages(&question, &all, SHOWN).await, answers);
        let others = Subset::of(articles.len(), all.iter().filter(|&document| !is_own(document)));
        tally.add_off_topic(&index.best_passages(&question, &others, SHOWN).await);
    }
    Ok(tally)
}

/// Customers' requests, against all resources of the example team.
async fn shop(package: &Path, ranker: Option<&Arc<Ranker>>) -> Result<Tally, Box<dyn Error>> {
    let options = LoadOptions { root: package.join("../../workforce"), ..LoadOptions::default() };
    let mut texts = Vec::new();
    for resource in &Loader::new(options).load()?.roster.resources {
        let name = resource.id.rsplit('/').next().unwrap_or_default();
        let document = Document { id: name, description: &resource.description, ..Document::default() };
        texts.push(Arc::new(IndexedText::new(document, resource.body.clone())));
    }
    let all = Subset::all(texts.len());
    let index = PassageIndex::new(texts, ranker);
    let mut tally = Tally::default();
    for Question { question, answer, .. } in read_lines(&package.join("benches/ranking/shop.jsonl"))? {
        let hits = index.best_passages(&question, &all, SHOWN).await;
        match answer {
            Some(answer) => tally.add_answerable(&hits, |hit| hit.text.contains(&answer)),
            None => tally.add_off_topic(&hits),
        }
    }
    Ok(tally)
}
