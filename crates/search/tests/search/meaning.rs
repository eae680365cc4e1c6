//! Ranking by meaning, with an embedder that knows a few topics.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::RwLock;
use workforce_search::{BoxError, Document, Embedder, Index, Mode, PassageIndex, Patience, Ranker, Ranking, Subset};

use crate::texts_of;

const TOPICS: [&[&str]; 3] = [&["refund", "money"], &["parcel", "package"], &["password", "login"]];
const SHOP: [&str; 3] = ["Gives a refund.", "Tracks a parcel.", "Resets a password."];

#[derive(Default)]
struct Topics {
    seen: Mutex<Vec<String>>,
    broken: AtomicBool,
    gate: RwLock<()>,
}

#[async_trait::async_trait]
impl Embedder for Topics {
    fn name(&self) -> &str {
        "topics"
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, BoxError> {
        let _open = self.gate.read().await;
        if self.broken.load(Ordering::Relaxed) {
            return Err("it is unplugged".into());
        }
        self.seen.lock().unwrap().extend_from_slice(texts);
        let vector = |text: &String| {
            TOPICS.map(|words| words.iter().filter(|word| text.contains(**word)).count() as f32).to_vec()
        };
        Ok(texts.iter().map(vector).collect())
    }
}

fn index(texts: &[&str], ranker: &Arc<Ranker>) -> Index {
    Index::with_ranker(texts.iter().map(|description| Document { description, ..Document::default() }), Some(ranker))
}

fn patient(texts: &[&str]) -> Index {
    index(texts, &Ranker::new(Arc::new(Topics::default()), None, Patience::Full))
}

fn documents(ranking: Ranking) -> Vec<usize> {
    ranking.hits.iter().map(|hit| hit.document).collect()
}

/// Fills an index as a new process would, and says which entries were embedded.
async fn embedded(texts: &[&str], cache: &Path) -> Vec<String> {
    let topics = Arc::new(Topics::default());
    let index = index(texts, &Ranker::new(topics.clone(), Some(cache.to_owned()), Patience::Full));
    assert_eq!(documents(index.find("my package", &Subset::all(texts.len()), 5).await), [1]);
    topics.seen.lock().unwrap().iter().filter(|text| texts.contains(&text.as_str())).cloned().collect()
}

#[tokio::test]
async fn a_match_by_meaning_has_a_fit_and_an_unrelated_request_has_no_match() {
    let (index, all) = (patient(&SHOP), Subset::all(3));
    let ranking = index.find("my money", &all, 5).await;
    assert_eq!((ranking.matched, ranking.hits[0].document), (1, 0));
    assert!(ranking.hits[0].fit > 0.9);
    assert_eq!(index.find("volcanoes", &all, 5).await, Ranking::default());
    assert_eq!(documents(index.find("resets", &all, 5).await), [2]);
    assert_eq!(index.find("My money. My login.", &all, 5).await.matched, 2);
}

#[tokio::test]
async fn documents_outside_the_subset_affect_nothing() {
    let more = patient(&[&SHOP[..], &["money money refund", "package"]].concat());
    for query in ["money", "a refund for my package"] {
        let alone = patient(&SHOP).find(query, &Subset::all(3), 1).await;
        assert_eq!(alone.hits.len(), 1);
        assert_eq!(more.find(query, &Subset::of(5, 0..3), 1).await, alone);
    }
}

#[tokio::test]
async fn words_answer_while_the_vectors_are_filled() {
    let topics = Arc::new(Topics::default());
    let (index, all) = (index(&SHOP, &Ranker::new(topics.clone(), None, Patience::Brief)), Subset::all(3));
    let closed = topics.gate.write().await;
    assert_eq!(documents(index.find("money for a parcel", &all, 5).await), [1]);
    assert_eq!(index.mode(), Mode::Warming);
    drop(closed);
    index.warm().await;
    assert_eq!(index.mode(), Mode::Hybrid);
    assert_eq!(documents(index.find("money for a parcel", &all, 5).await), [1, 0]);
}

#[tokio::test]
async fn a_failing_embedder_warns_once_and_leaves_words() {
    let topics = Arc::new(Topics::default());
    let ranker = Ranker::new(topics.clone(), None, Patience::Full);
    let (index, all) = (index(&SHOP, &ranker), Subset::all(3));
    index.warm().await;
    topics.broken.store(true, Ordering::Relaxed);
    assert_eq!(index.find("refund", &all, 5).await, index.search("refund", &all, 5));
    assert!(ranker.take_warning().unwrap().contains("it is unplugged"));
    assert_eq!(documents(index.find("parcel", &all, 5).await), [1]);
    assert_eq!((ranker.take_warning(), index.mode()), (None, Mode::Lexical));
}

#[tokio::test]
async fn only_what_is_changed_or_damaged_is_embedded_again() {
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(embedded(&SHOP, cache.path()).await, SHOP);
    let file = fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&file).unwrap();
    bytes[17] ^= 1;
    bytes.pop();
    fs::write(&file, bytes).unwrap();
    assert_eq!(embedded(&SHOP, cache.path()).await, [SHOP[0], SHOP[2]]);
    assert_eq!(embedded(&["Pays money.", SHOP[1], SHOP[2]], cache.path()).await, ["Pays money."]);
    assert_eq!(embedded(&SHOP, &file.join("no folder")).await, SHOP);
}

#[test]
fn a_body_orders_matches_and_makes_none() {
    let texts = [["", "Databases.", "Backups."], ["", "Databases.", "Indexes."], ["", "Cooking.", "Indexes."]];
    let index = crate::index_of(&texts.map(|[_, description, _]| description)).with_bodies(texts);
    assert_eq!(documents(index.search("database indexes", &Subset::all(3), 5)), [1, 0]);
}

const HELP: &str = "# One\n\nGives a refund.\n\n# Two\n\nTracks a parcel.\n";

#[tokio::test]
async fn a_passage_is_found_by_its_meaning_within_the_subset() {
    let ranker = Ranker::new(Arc::new(Topics::default()), None, Patience::Full);
    let documents = [("Help.", HELP), ("Resets a password.", ""), ("Hidden.", "A package, and money.")];
    let index = PassageIndex::new(texts_of(&documents), Some(&ranker));
    let within = Subset::of(3, 0..2);

    let hits = index.best_passages("my package", &within, 5).await;
    assert_eq!(hits.iter().map(|hit| &*hit.text).collect::<Vec<_>>(), ["Tracks a parcel."]);
    assert!(hits[0].matches_well && hits[0].fit > 0.9);
    assert_eq!(index.mode(), Mode::Hybrid);
    assert_eq!(index.find("my login", &within, 5).await.hits[0].document, 1);
    assert_eq!(index.find("volcanoes", &within, 5).await, Ranking::default());

    let alone = PassageIndex::new(texts_of(&documents[..2]), Some(&ranker));
    assert_eq!(alone.best_passages("my package", &Subset::all(2), 5).await, hits);
}

#[tokio::test]
async fn only_a_changed_passage_is_embedded_again() {
    let topics = Arc::new(Topics::default());
    let ranker = Ranker::new(topics.clone(), None, Patience::Full);
    // A description has the same vector in both kinds of index.
    index(&["Help."], &ranker).warm().await;
    topics.seen.lock().unwrap().clear();
    for body in [HELP, &HELP.replace("Tracks", "Finds")] {
        PassageIndex::new(texts_of(&[("Help.", body)]), Some(&ranker)).warm().await;
    }
    let expected = ["# One\n\nGives a refund.", "# Two\n\nTracks a parcel.", "# Two\n\nFinds a parcel."];
    assert_eq!(*topics.seen.lock().unwrap(), expected);
}

#[tokio::test]
async fn a_huge_text_is_embedded_in_part_and_crowds_out_no_other() {
    let topics = Arc::new(Topics::default());
    let ranker = Ranker::new(topics.clone(), None, Patience::Full);
    let huge: String = (0..12_000).map(|number| format!("# Part\n\nItem {number}.\n\n")).collect();
    let index = PassageIndex::new(texts_of(&[("Stock.", &*huge), ("Help.", HELP)]), Some(&ranker));
    let all = Subset::all(2);
    assert_eq!(index.best_passages("my package", &all, 1).await[0].text, "Tracks a parcel.");
    assert_eq!(index.best_passages("11999", &all, 1).await[0].text, "Item 11999.");
    assert_eq!(topics.seen.lock().unwrap().iter().filter(|text| text.starts_with('#')).count(), 10_000);
}
