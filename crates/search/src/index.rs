//! An inverted index of short documents.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use crate::analyzer::{Analyzer, Term};
use crate::bm25::{Corpus, Hit, Matches, Posting, Ranking, best, new_identity, rarity};
use crate::document::{Document, ID_WEIGHT};
use crate::examples::{Examples, Verdict};
use crate::language::{Language, Languages};
use crate::meaning::{EmbeddedText, Mode, Ranker, Similarity, Table};
use crate::subset::Subset;

/// Bodies are some forty times the size of descriptions, so a larger collection goes without them.
const MOST_BODIES: usize = 1000;
const MOST_BODY_BYTES: usize = 16 << 10;
/// The part of a score that comes from the document read with its body, where the index has bodies.
const BODY_SHARE: f32 = 0.5;

/// A document that holds less of a request than this, and no more than about one rare word of it, is a weak match.
const WEAK_FIT: f32 = 0.2;
const WEAK_WORDS: f32 = 1.2;
/// One that holds this much of it is no weak match, however unlike its examples the request is.
const SURE_FIT: f32 = 0.75;
/// The first hit is clear when it scores this many times the second, or, by their examples, this much more.
const CLEAR_LEAD: f32 = 1.5;
/// What the words of a document's whole text add to what its examples say, for each rare word.
const TEXT_SHARE: f32 = 0.1;
/// The score of a document that only its examples make a match.
const FAINT_SCORE: f32 = 0.01;

/// An immutable BM25 index. It holds raw counts only, so that each search can take its statistics from its own subset.
#[derive(Default)]
pub struct Index {
    identity: u64,
    /// Each list ascends by document.
    postings: HashMap<Term, Vec<Posting>>,
    lengths: Vec<u32>,
    stemmers: Languages,
    languages: Vec<Option<Language>>,
    table: Option<Arc<Table>>,
    examples: Examples,
    /// The same documents, with their bodies.
    bodies: Option<Box<Self>>,
}

impl Index {
    /// Indexes `documents`, numbering them from 0 in order.
    pub fn build<'a>(documents: impl IntoIterator<Item = Document<'a>>) -> Self {
        Self::with_ranker(documents, None)
    }

    /// As [`build`](Self::build). With a `ranker`, the documents are embedded when that is first needed.
    pub fn with_ranker<'a>(documents: impl IntoIterator<Item = Document<'a>>, ranker: Option<&Arc<Ranker>>) -> Self {
        let mut index = Self { identity: new_identity(), ..Self::default() };
        let mut analyzer = Analyzer::default();
        let mut embedded = Vec::new();
        for (number, document) in (0..u32::MAX).zip(documents) {
            index.add(number, document, &mut analyzer);
            index.examples.add(number as usize, document);
            embedded.extend(ranker.map(|_| EmbeddedText::of(document)));
        }
        index.table = ranker.map(|ranker| Table::new(ranker.clone(), embedded));
        if let Some(ranker) = ranker {
            index.examples.embed_with(ranker);
        }
        index.postings.values_mut().for_each(Vec::shrink_to_fit);
        index
    }

    fn add(&mut self, number: u32, document: Document<'_>, analyzer: &mut Analyzer) {
        let reading = analyzer.read_document(document);
        let length = analyzer.for_each_term(reading, |term, in_id| {
            let frequency = if in_id { ID_WEIGHT as f32 } else { 1.0 };
            let postings = self.postings.entry(term).or_default();
            match postings.last_mut() {
                Some(last) if last.document == number => last.frequency += frequency,
                _ => postings.push(Posting { document: number, frequency }),
            }
        });
        self.lengths.push(length);
        self.languages.push(reading.language);
        self.stemmers = self.stemmers | reading.stemmers;
    }

    /// Adds each document's id, description and long text, in order. A body makes no match, but it orders those that
    /// match. This does nothing in an index of more than 1,000 documents.
    #[must_use]
    pub fn with_bodies<'a>(mut self, texts: impl IntoIterator<Item = [&'a str; 3]>) -> Self {
        if self.lengths.len() <= MOST_BODIES {
            let join = |[id, description, body]: [&'a str; 3]| {
                (id, format!("{description} {}", &body[..body.floor_char_boundary(MOST_BODY_BYTES)]))
            };
            let texts: Vec<_> = texts.into_iter().take(self.lengths.len()).map(join).collect();
            let documents = texts.iter().map(|(id, description)| Document { id, description, ..Document::default() });
            self.bodies = (!texts.is_empty()).then(|| Box::new(Self::build(documents)));
        }
        self
    }

    /// With `is_hurried`, [`find`](Self::find) ranks by plain words while many examples are still being learnt.
    #[must_use]
    pub fn hurried(mut self, is_hurried: bool) -> Self {
        self.examples.is_hurried = is_hurried;
        self
    }

    /// The `top` documents of `within` that best match `query`.
    ///
    /// The scores are exactly those of an index built from `within` alone. A document matches when it shares a term
    /// with the query. Words of phrasing, such as "need" or "show", make a match only when the query has no others.
    pub fn search(&self, query: &str, within: &Subset, top: usize) -> Ranking {
        let verdicts = self.examples.lesson(within).map(|lesson| lesson.judge(query));
        self.rank(query, within, top, None, verdicts.unwrap_or_default())
    }

    /// As [`search`](Self::search), and by meaning too if the index has a ranker and its vectors can be had.
    ///
    /// A document then also matches when it is close enough in meaning. As before, documents outside `within` affect
    /// no score.
    pub async fn find(&self, query: &str, within: &Subset, top: usize) -> Ranking {
        let similarity = match &self.table {
            Some(table) => Similarity::measure(table, self.identity, query, within).await,
            None => None,
        };
        let verdicts = match self.examples.lesson(within) {
            Some(lesson) => lesson.best_verdicts(query, similarity.is_some()).await.unwrap_or_default(),
            None => Vec::new(),
        };
        self.rank(query, within, top, similarity, verdicts)
    }

    /// Fills the vectors, and returns when that is done or the embedder has failed. Dropping this does not stop it.
    pub async fn warm(&self) {
        if let Some(table) = &self.table {
            table.filled().await;
            self.examples.warm().await;
        }
    }

    /// How [`find`](Self::find) ranks at present.
    pub fn mode(&self) -> Mode {
        let own = self.table.as_ref().map_or(Mode::Lexical, |table| table.mode());
        self.examples.mode().map_or(own, |mode| mode.min(own))
    }

    fn rank(
        &self,
        query: &str,
        within: &Subset,
        top: usize,
        similarity: Option<Similarity>,
        mut verdicts: Vec<Verdict>,
    ) -> Ranking {
        let matches = Matches::new(self, query, within);
        let mut scores = matches.scores();
        let with_bodies = self.bodies.as_deref().map(|it| Matches::new(it, query, within).scores()).unwrap_or_default();
        for (score, with_body) in scores.iter_mut().zip(&with_bodies).filter(|(score, _)| **score > 0.0) {
            *score = (1.0 - BODY_SHARE) * *score + BODY_SHARE * with_body;
        }
        let rare_word = rarity(within.len() as f32, 1.0);
        verdicts.iter_mut().for_each(|verdict| verdict.score += TEXT_SHARE * scores[verdict.document] / rare_word);
        // Meaning and examples change the scores, and a weak match is told by its words.
        let by_words = (similarity.is_some() || !verdicts.is_empty()).then(|| scores.clone());
        let similarity = similarity.filter(|it| it.has_close_match() || scores.iter().any(|&score| score > 0.0));
        if let Some(similarity) = &similarity {
            for document in within.iter().take_while(|&document| document < self.lengths.len()) {
                let score = &mut scores[document];
                if *score > 0.0 {
                    *score = similarity.score(similarity.closeness(document), *score);
                } else if similarity.matches(document) {
                    let of_body = BODY_SHARE * with_bodies.get(document).copied().unwrap_or_default();
                    *score = similarity.score(similarity.closeness(document), of_body);
                }
            }
        }
        reorder(&mut scores, &verdicts);

        let verdict_on =
            |document| verdicts.binary_search_by_key(&document, |it| it.document).ok().map(|at| &verdicts[at]);
        let mut ranking = best(&scores, top);
        for hit in &mut ranking.hits {
            let likeness = similarity.as_ref().map_or(0.0, |similarity| similarity.likeness(hit.document));
            let fit = matches.fit(&[hit.document]);
            let verdict = verdict_on(hit.document);
            hit.fit = Similarity::raise_fit(fit, likeness).max(if verdict.is_some_and(|it| it.fits) {
                WEAK_FIT
            } else {
                0.0
            });
            hit.is_weak = match verdict {
                Some(verdict) => !verdict.fits && fit < SURE_FIT,
                None => {
                    let of_words = by_words.as_ref().unwrap_or(&scores)[hit.document];
                    let has_few_words = fit < WEAK_FIT && of_words < WEAK_WORDS * rare_word;
                    has_few_words && similarity.as_ref().is_none_or(|similarity| similarity.is_far(hit.document))
                }
            };
        }
        let is_ahead = |first: &Hit, other: &Hit| match verdict_on(first.document).zip(verdict_on(other.document)) {
            Some((first, other)) => first.score >= other.score + CLEAR_LEAD,
            None => first.score >= other.score * CLEAR_LEAD,
        };
        let is_clear = |(first, others): (&Hit, &[Hit])| !first.is_weak && others.iter().all(|it| is_ahead(first, it));
        ranking.is_clear = ranking.hits.split_first().is_some_and(is_clear);
        ranking
    }
}

/// Deals the scores of the documents that have `verdicts` out again, in the order of those.
fn reorder(scores: &mut [f32], verdicts: &[Verdict]) {
    let mut matching: Vec<&Verdict> = verdicts.iter().collect();
    matching.sort_by(|a, b| b.score.total_cmp(&a.score));
    // Its examples alone make a match of the best, and of no other.
    let best = matching.first().filter(|it| it.fits).map(|it| it.document);
    matching.retain(|it| Some(it.document) == best || scores[it.document] > 0.0);
    let mut places: Vec<f32> = matching.iter().map(|it| scores[it.document]).collect();
    places.sort_by(|a, b| b.total_cmp(a));
    let mut last = f32::INFINITY;
    for (verdict, place) in matching.into_iter().zip(places) {
        // Equal scores would be ordered by number.
        last = if place > 0.0 { place } else { FAINT_SCORE }.min(last.next_down());
        scores[verdict.document] = last;
    }
}

impl Corpus for Index {
    const SATURATION: f32 = 1.5;
    const LENGTH_PENALTY: f32 = 0.75;

    fn identity(&self) -> u64 {
        self.identity
    }

    fn lengths(&self) -> &[u32] {
        &self.lengths
    }

    fn languages(&self) -> Languages {
        self.stemmers
    }

    fn language_of(&self, document: usize) -> Option<Language> {
        self.languages[document]
    }

    fn postings(&self, term: Term) -> Cow<'_, [Posting]> {
        Cow::Borrowed(self.postings.get(&term).map_or(&[], Vec::as_slice))
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("documents", &self.lengths.len()).field("terms", &self.postings.len()).finish()
    }
}
