use workforce_search::{Document, Index, Ranking, Subset};

use crate::index_of;

fn search(descriptions: &[&str], query: &str) -> Ranking {
    index_of(descriptions).search(query, &Subset::all(descriptions.len()), usize::MAX)
}

fn order(ranking: &Ranking) -> Vec<usize> {
    ranking.hits.iter().map(|hit| hit.document).collect()
}

#[test]
fn a_score_follows_the_bm25_formula() {
    // One of two documents holds the term, twice, and is 1.5 times the average length.
    let expected = 2.0_f32.ln() * 2.0 * 2.5 / (2.0 + 1.5 * (0.25 + 0.75 * 1.5));
    assert!((search(&["tea tea pot", "mug"], "tea").hits[0].score - expected).abs() < 1e-6);
}

#[test]
fn every_field_is_searched_and_the_id_counts_most() {
    let tea = ["tea".to_owned()];
    let blank = Document::default();
    let index = Index::build([
        Document { description: "tea", ..blank },
        Document { tags: &tea, ..blank },
        Document { examples: &tea, ..blank },
        Document { id: "tea", ..blank },
        blank,
    ]);
    assert_eq!(order(&index.search("tea", &Subset::all(5), 9)), [3, 0, 1, 2]);
}

#[test]
fn a_query_that_fits_nothing_returns_nothing() {
    for query in ["", "?!", "what is the", "zebra", "I need help with a zebra", "I need help. It is a zebra."] {
        assert_eq!(search(&["What help is the customer in need of?"], query), Ranking::default(), "{query}");
    }
    assert_eq!(search(&[], "tea"), Ranking::default());
    assert_eq!(search(&[""], "tea"), Ranking::default());
}

#[test]
fn phrasing_separates_matches_and_matches_when_alone() {
    let documents = ["cancel order", "show order", "show invoice"];
    assert_eq!(order(&search(&documents, "show my order")), [1, 0]);
    assert_eq!(order(&search(&documents, "show me")), [1, 2]);
}

#[test]
fn meeting_one_need_beats_sharing_a_word_with_each() {
    let documents = ["track invoice", "track parcel", "print invoice", "print parcel"];
    assert_eq!(order(&search(&documents, "Track my parcel. Print the invoice.")), [1, 2, 0, 3]);
}

#[test]
fn the_last_of_many_sentences_still_counts() {
    assert_eq!(order(&search(&["mug", "tea"], &("Zebra. ".repeat(100) + "Tea."))), [1]);
}

#[test]
fn fit_is_the_share_of_the_query_whatever_the_size_of_the_index() {
    for others in [0, 3, 200] {
        let mut documents = vec!["green tea"];
        documents.extend(vec!["black tea pot"; others]);
        assert_eq!(search(&documents, "green tea tea").hits[0].fit, 1.0);
        assert_eq!(search(&documents, "brew the green tea slowly").hits[0].fit, 0.5);
    }
}

#[test]
fn other_scripts_are_found() {
    let documents = ["退款需要五个工作日", "配送について", "Délai de livraison", "возврат денег"];
    for (document, query) in ["我想退款", "配送はいつ", "delai", "Возврат"].into_iter().enumerate() {
        assert_eq!(order(&search(&documents, query)), [document], "{query}");
    }
}

#[tokio::test]
async fn a_hurried_search_finds_by_words_and_ends_up_as_any_other() {
    let examples: Vec<Vec<String>> =
        (0..300).map(|own| (0..10).map(|number| format!("topic{own} request{number} please")).collect()).collect();
    let documents = || examples.iter().map(|examples| Document { examples, ..Document::default() });
    let (hurried, all) = (Index::build(documents()).hurried(true), Subset::all(examples.len()));
    assert_eq!(order(&hurried.find("topic7", &all, 1).await), [7]);
    // Only what is learnt copes with a typo.
    assert_eq!(order(&Index::build(documents()).find("topicc217", &all, 1).await), [217]);
    assert_eq!(order(&hurried.find("topicc217", &all, 1).await), [217]);
}
