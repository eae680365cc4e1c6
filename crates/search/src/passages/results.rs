//! The scores of one search, read as documents or as passages.

use std::fmt;
use std::sync::Arc;

use super::index::{PassageIndex, Selection};
use crate::analyzer::Analyzer;
use crate::bm25::{Matches, best};
use crate::meaning::Similarity;
use crate::query::Word;
use crate::{Document, IndexedText, Ranking, Subset};

/// What the words of a document's summary add to each of its passages, beside 1 for the passage's own.
const SUMMARY_WEIGHT: f32 = 0.6;
/// The part of a passage's closeness in meaning that comes from its document's summary.
const SUMMARY_SHARE: f32 = 0.3;

/// A passage does not match well with less than this part of the best passage's score.
const LEAST_OF_BEST: f32 = 0.4;
/// How much of a sentence of the request a passage must cover, if it shares several words or one that it is about.
const LEAST_COVERAGE: f32 = 0.2;
/// The same, if it shares one word and only mentions it.
const LEAST_COVERAGE_BY_MENTION: f32 = 0.5;
/// The likeness in meaning at which a passage matches well, whatever its words.
const CLOSE_LIKENESS: f32 = 0.3;

/// One passage that matches a query.
#[derive(Clone, Debug, PartialEq)]
pub struct PassageHit {
    /// The number of its document.
    pub document: usize,
    /// The byte of the document's body at which it starts.
    pub offset: usize,
    /// The headings above it, and then `text`. It has 1,500 characters at most.
    pub excerpt: String,
    /// The passage, below its table's header if it has one.
    pub text: String,
    /// Its score, above 0. Scores compare only within one search.
    pub score: f32,
    /// As [`Hit::fit`](crate::Hit::fit), for the passage together with its document's id, description and tags.
    pub fit: f32,
    /// Whether it is likely enough to bear on the request to be shown unasked.
    pub matches_well: bool,
}

/// What a search of a [`PassageIndex`] found.
pub struct PassageResults<'a> {
    index: &'a PassageIndex,
    matches: Matches<'a, PassageIndex>,
    similarity: Option<Similarity>,
    /// By unit. A summary has 0, unless its document has no passages.
    scores: Vec<f32>,
    /// The best score of each document's units.
    document_scores: Vec<f32>,
    best_score: f32,
}

impl PassageIndex {
    /// Scores the documents of `within` and their passages, by meaning too if there is a ranker and its vectors can be
    /// had. Documents outside `within` affect no score and no count.
    pub async fn search(&self, query: &str, within: &Subset) -> PassageResults<'_> {
        let selection = self.select(within);
        let similarity = match self.table() {
            Some(table) => Similarity::measure(table, self.identity, query, &selection.rows).await,
            None => None,
        };
        PassageResults::new(self, query, within, &selection, similarity)
    }

    /// As [`search`](Self::search), by words alone.
    pub fn search_by_words(&self, query: &str, within: &Subset) -> PassageResults<'_> {
        PassageResults::new(self, query, within, &self.select(within), None)
    }

    /// The `top` documents of `within`. See [`PassageResults::documents`].
    pub async fn find(&self, query: &str, within: &Subset, top: usize) -> Ranking {
        self.search(query, within).await.documents(top)
    }

    /// The `top` passages of the documents of `within`. See [`PassageResults::passages`].
    pub async fn best_passages(&self, query: &str, within: &Subset, top: usize) -> Vec<PassageHit> {
        self.search(query, within).await.passages(top)
    }
}

/// The passage of `markdown` that best matches `query` by words, if any matches.
pub fn best_passage(markdown: &str, query: &str) -> Option<PassageHit> {
    let text = IndexedText::new(Document::default(), markdown.into());
    PassageIndex::new(vec![Arc::new(text)], None).search_by_words(query, &Subset::all(1)).best_passage_of(0)
}

impl<'a> PassageResults<'a> {
    pub(super) fn new(
        index: &'a PassageIndex,
        query: &str,
        within: &Subset,
        selection: &Selection,
        similarity: Option<Similarity>,
    ) -> Self {
        let matches = Matches::new(index, query, &selection.units);
        let mut scores = matches.scores();
        let similarity = similarity.filter(|it| it.has_close_match() || scores.iter().any(|&score| score > 0.0));
        let mut document_scores = vec![0.0; index.texts.len()];
        for document in index.documents_in(within) {
            let units = index.units_of(document);
            let scores = &mut scores[units.clone()];
            match &similarity {
                Some(similarity) => join_by_meaning(scores, similarity, |at| index.row_of(document, units.start + at)),
                None => join_by_words(scores),
            }
            document_scores[document] = scores.iter().copied().fold(0.0, f32::max);
        }
        let best_score = document_scores.iter().copied().fold(0.0, f32::max);
        Self { index, matches, similarity, scores, document_scores, best_score }
    }

    /// The `top` documents. Each ranks by its best passage together with its id, description and tags.
    pub fn documents(&self, top: usize) -> Ranking {
        let mut ranking = best(&self.document_scores, top);
        for hit in &mut ranking.hits {
            hit.fit = self.best_unit(hit.document).map_or(0.0, |unit| self.fit(hit.document, unit));
        }
        ranking
    }

    /// The `top` passages, best first. Several may be of one document.
    pub fn passages(&self, top: usize) -> Vec<PassageHit> {
        let mut scores = self.scores.clone();
        for document in 0..self.document_scores.len() {
            scores[self.index.units_of(document).start] = 0.0;
        }
        best(&scores, top).hits.iter().filter_map(|hit| self.hit(hit.document)).collect()
    }

    /// The best passage of `document`, if the document matches and its body is not empty. Where only the id,
    /// description or tags match, that is its first passage.
    pub fn best_passage_of(&self, document: usize) -> Option<PassageHit> {
        self.hit(self.best_unit(document)?)
    }

    fn best_unit(&self, document: usize) -> Option<usize> {
        let best = self.document_scores.get(document).filter(|&&score| score > 0.0)?;
        self.index.units_of(document).find(|&unit| self.scores[unit] == *best)
    }

    fn hit(&self, unit: usize) -> Option<PassageHit> {
        let document = self.index.document_of(unit);
        let text = &self.index.texts[document];
        let passage = &text.passages[unit.checked_sub(self.index.units_of(document).start + 1)?];
        let score = self.scores[unit];
        let is_close = self.likeness(document, unit) >= CLOSE_LIKENESS;
        Some(PassageHit {
            document,
            offset: passage.range.start,
            excerpt: passage.excerpt(&text.body),
            text: passage.text(&text.body),
            score,
            fit: self.fit(document, unit),
            matches_well: score >= LEAST_OF_BEST * self.best_score
                && (is_close || self.covers_a_need(document, unit, &passage.headings)),
        })
    }

    fn likeness(&self, document: usize, unit: usize) -> f32 {
        let Some(similarity) = &self.similarity else { return 0.0 };
        let of = |unit| similarity.likeness(self.index.row_of(document, unit));
        of(unit).max(of(self.index.units_of(document).start))
    }

    fn fit(&self, document: usize, unit: usize) -> f32 {
        let by_words = self.matches.fit(&[unit, self.index.units_of(document).start]);
        Similarity::raise_fit(by_words, self.likeness(document, unit))
    }

    /// Whether the passage holds enough of the request, or of one of its sentences, with rare words counting for more.
    /// People wrap a question in greetings and stories, so the whole request alone would be too much to ask.
    fn covers_a_need(&self, document: usize, unit: usize, headings: &str) -> bool {
        let summary = self.index.units_of(document).start;
        let reading = self.index.texts[document].units[unit - summary].reading;
        let heading_terms = Analyzer::with_shared(|analyzer| analyzer.terms_in(headings, reading));
        let words = &self.matches.query.words;
        let is_subject = |&word: &usize| !words[word].phrasing && words[word].counts_in(reading.language);
        let is_held = |&word: &usize| self.matches.holds(word, unit) || self.matches.holds(word, summary);
        let in_heading = |word: &Word| word.terms(reading.stemmers).any(|(term, _)| heading_terms.contains(&term));

        let held: Vec<usize> = (0..words.len()).filter(is_subject).filter(is_held).collect();
        let is_topic = |&word: &usize| self.matches.holds(word, summary) || in_heading(&words[word]);
        let least =
            if held.len() > 1 || held.iter().any(is_topic) { LEAST_COVERAGE } else { LEAST_COVERAGE_BY_MENTION };
        self.matches.query.sentences.iter().any(|sentence| {
            let subjects = || sentence.iter().copied().filter(is_subject);
            let all: f32 = subjects().map(|word| self.matches.rarity(word)).sum();
            let covered: f32 = subjects().filter(is_held).map(|word| self.matches.rarity(word)).sum();
            covered > least * all
        })
    }
}

impl fmt::Debug for PassageResults<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PassageResults").field("best_score", &self.best_score).finish_non_exhaustive()
    }
}

/// Moves the score of a document's summary, which is the first of `scores`, onto the passages that match.
fn join_by_words(scores: &mut [f32]) {
    let of_summary = SUMMARY_WEIGHT * std::mem::take(&mut scores[0]);
    if of_summary > 0.0 {
        scores.iter_mut().filter(|score| **score > 0.0).for_each(|score| *score += of_summary);
        fall_back_on_summary(scores, of_summary);
    }
}

/// As [`join_by_words`], with closeness in meaning. `row` gives the vector for a place in `scores`.
fn join_by_meaning(scores: &mut [f32], similarity: &Similarity, row: impl Fn(usize) -> usize) {
    let of_summary = SUMMARY_WEIGHT * std::mem::take(&mut scores[0]);
    let summary_closeness = similarity.closeness(row(0));
    let summary_matches = of_summary > 0.0 || similarity.matches(row(0));
    for (at, score) in scores.iter_mut().enumerate().skip(1) {
        if summary_matches || *score > 0.0 || similarity.matches(row(at)) {
            let closeness = (1.0 - SUMMARY_SHARE) * similarity.closeness(row(at)) + SUMMARY_SHARE * summary_closeness;
            *score = similarity.score(closeness, *score + of_summary);
        }
    }
    if summary_matches {
        fall_back_on_summary(scores, similarity.score(summary_closeness, of_summary));
    }
}

/// Where no passage matches, the first one stands for the document, or the summary itself if there is none.
fn fall_back_on_summary(scores: &mut [f32], of_summary: f32) {
    if scores.iter().all(|&score| score == 0.0) {
        scores[usize::from(scores.len() > 1)] = of_summary;
    }
}
