//! Searching documents by their passages.

use std::sync::Arc;

use fastrand::Rng;
use workforce_search::{Document, IndexedText, PassageIndex, Subset, best_passage};

use crate::texts_of;

const BIKES: [(&str, &str); 2] = [
    (
        "What it costs to rent a bike, and the deposit.",
        "# Renting\n\n## Prices\n\nA city bike is 12 euros a day, and a tandem is 20.\n\n\
         ## Deposit\n\nWe hold 100 euros on your card until the day that you bring the bike back.\n\n\
         ## Children\n\nHelmets and child seats are free. Write to us to reserve one.\n",
    ),
    (
        "What to do when a bike breaks down or is stolen.",
        "# Trouble\n\n## Flat tyres\n\nCall us, and a mechanic comes within the hour, at any time of day.\n\n\
         ## Theft\n\nReport a stolen bike to the police, and bring us both keys.\n",
    ),
];

fn index(documents: &[(impl AsRef<str>, impl AsRef<str>)]) -> PassageIndex {
    PassageIndex::new(texts_of(documents), None)
}

#[tokio::test]
async fn a_document_is_found_by_its_content() {
    let index = index(&BIKES);
    let ranking = index.find("mechanics", &Subset::all(2), 5).await;
    assert_eq!((ranking.matched, ranking.hits[0].document, ranking.hits[0].fit), (1, 1, 1.0));

    let hits = index.best_passages("mechanics", &Subset::all(2), 5).await;
    assert_eq!(hits.len(), 1);
    assert_eq!(hits[0].text, "Call us, and a mechanic comes within the hour, at any time of day.");
    assert_eq!(hits[0].excerpt, format!("# Trouble\n## Flat tyres\n\n{}", hits[0].text));
    assert!(BIKES[1].1[hits[0].offset..].starts_with(&hits[0].text));
}

#[test]
fn a_description_matches_alone_and_the_first_passage_stands_for_it() {
    let index = index(&[("Invoices.", ""), ("Old invoices.", "# A\n\nOne.\n\n# B\n\nTwo."), ("Tea.", "Three.")]);
    let found = index.search_by_words("invoice", &Subset::all(3));
    assert_eq!(found.documents(5).hits.iter().map(|hit| hit.document).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(found.passages(5).iter().map(|hit| &*hit.text).collect::<Vec<_>>(), ["One."]);
    assert_eq!([0, 1, 2, 3].map(|document| found.best_passage_of(document).is_some()), [false, true, false, false]);
}

#[test]
fn a_description_decides_between_equal_passages() {
    let index = index(&[("Lamps.", "The warranty is a year."), ("Kettles.", "The warranty is a month.")]);
    let best = &index.search_by_words("kettle warranty", &Subset::all(2)).passages(1)[0];
    assert_eq!((best.document, best.fit), (1, 1.0));
}

#[test]
fn a_passage_matches_well_if_it_answers_the_request() {
    let index = index(&BIKES);
    let shown = |request| {
        let hits = index.search_by_words(request, &Subset::all(2)).passages(3);
        hits.into_iter().filter(|hit| hit.matches_well).map(|hit| hit.text).collect::<Vec<_>>().join("\n")
    };
    for (request, answer) in [
        ("How much is a tandem?", "tandem is 20"),
        ("Hello! My wife and I are visiting next weekend. Do you have helmets for children? Thanks a lot!", "free"),
        ("so annoying, got a flat tyre near the old harbour just now and no idea what to do", "mechanic"),
        ("I was wondering how big the deposit would be", "100 euros"),
    ] {
        assert!(shown(request).contains(answer), "{request}");
    }
    for request in ["Write a poem about the sea.", "What time is it in Tokyo?", "Have a nice day!", "990", "Hi"] {
        assert_eq!(shown(request), "", "{request}");
    }
}

#[test]
fn one_text_has_a_best_passage_or_none() {
    assert_eq!(
        best_passage(BIKES[1].1, "theft").unwrap().text,
        "Report a stolen bike to the police, and bring us both keys."
    );
    assert_eq!(best_passage(BIKES[1].1, "zebra"), None);
    assert_eq!(best_passage("", "theft"), None);
}

#[test]
fn the_body_is_shared_and_not_copied() {
    let body: Arc<str> = BIKES[0].1.into();
    let _text = IndexedText::new(Document::default(), body.clone());
    assert_eq!(Arc::strong_count(&body), 2);
}

fn text(rng: &mut Rng, most_words: usize) -> String {
    let words = [
        "tea",
        "teas.",
        "pot",
        "the",
        "need",
        "退款",
        "\n\n# ",
        "\n\n",
        "Rechnung",
        "Rechnungen",
        "und die der",
        "but",
        "le des pour",
        "счета",
        "счет",
    ];
    (0..rng.usize(..most_words)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_subset_ranks_exactly_as_an_index_of_its_members() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let documents: Vec<_> = (0..rng.usize(..20)).map(|_| (text(&mut rng, 4), text(&mut rng, 30))).collect();
        let texts = texts_of(&documents);
        let members: Vec<_> = (0..texts.len()).filter(|_| rng.bool()).collect();
        let within = Subset::of(texts.len(), members.iter().copied());
        let alone = PassageIndex::new(members.iter().map(|&member| texts[member].clone()).collect(), None);
        let whole = PassageIndex::new(texts, None);
        for _ in 0..5 {
            let query = text(&mut rng, 6);
            let expected = alone.search_by_words(&query, &Subset::all(members.len()));
            let found = whole.search_by_words(&query, &within);

            let mut ranking = expected.documents(5);
            ranking.hits.iter_mut().for_each(|hit| hit.document = members[hit.document]);
            assert_eq!(found.documents(5), ranking, "seed {seed}");
            let mut passages = expected.passages(5);
            passages.iter_mut().for_each(|hit| hit.document = members[hit.document]);
            assert_eq!(found.passages(5), passages, "seed {seed}");

            assert!(ranking.hits.iter().all(|hit| hit.fit > 0.0 && hit.fit <= 1.0), "seed {seed}");
            let of_first_document = ranking.hits.iter().find_map(|hit| found.best_passage_of(hit.document));
            assert!(of_first_document.is_none() || of_first_document.as_ref() == passages.first(), "seed {seed}");
        }
    }
}
