//! Scores a query with BM25.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::index::{Index, Posting};
use crate::query::{Query, Term};
use crate::subset::Subset;

/// BM25's k1: how slowly repeats of a term stop adding to a score.
const SATURATION: f32 = 1.5;
/// BM25's b: how much a long document is marked down.
const LENGTH_PENALTY: f32 = 0.75;
/// The part of a score that comes from the document's best sentence of the query, rather than from the whole. A request
/// often holds several needs, and meeting one of them fully beats sharing a stray word with each.
pub(crate) const BEST_SENTENCE_SHARE: f32 = 0.6;
/// The part of a score that comes from the document read with its body, where the index has bodies.
const BODY_SHARE: f32 = 0.5;

/// The answer to a search.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking {
    /// The best documents, best first. Equal scores are ordered by document number.
    pub hits: Vec<Hit>,
    /// How many documents of the subset match at all, including those beyond `hits`.
    pub matched: usize,
}

/// One document that matches a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// Its number: its place among the documents that the index was built from.
    pub document: usize,
    /// Its score, above 0. Scores compare only within one ranking.
    pub score: f32,
    /// The share of the query's distinct terms that it holds, above 0 and at most 1; words of phrasing, such as
    /// "need", count for less. Closeness in meaning makes up a part of the rest. It depends on no other document, so it
    /// compares across indexes of any size.
    pub fit: f32,
}

impl Index {
    /// The `top` documents of `within` that best match `query`.
    ///
    /// The scores are exactly those of an index built from `within` alone. A document matches when it shares a term
    /// with the query. Words of phrasing, such as "need" or "show", make a match only when the query has no others.
    pub fn search(&self, query: &str, within: &Subset, top: usize) -> Ranking {
        self.rank(query, within, top, |_, _| {})
    }

    /// As [`search`](Self::search), with the scores passed through `adjust` before the best are taken. It is also
    /// given what the bodies would add to the documents that do not match.
    pub(crate) fn rank(
        &self,
        query: &str,
        within: &Subset,
        top: usize,
        adjust: impl FnOnce(&mut [f32], &[f32]),
    ) -> Ranking {
        let query = Query::parse(query);
        let mut scores = Scorer::new(self, within).score(&query);
        let mut of_bodies =
            self.bodies.as_ref().map(|bodies| Scorer::new(bodies, within).score(&query)).unwrap_or_default();
        for (score, body) in scores.iter_mut().zip(&mut of_bodies) {
            *body *= BODY_SHARE;
            if *score > 0.0 {
                *score = (1.0 - BODY_SHARE) * *score + *body;
            }
        }
        adjust(&mut scores, &of_bodies);
        let mut ranking = best(&scores, top);
        let postings: Vec<_> = query.whole.iter().map(|term| (self.postings(&term.text), term.weight())).collect();
        for hit in &mut ranking.hits {
            hit.fit = fit(hit.document, &postings);
        }
        ranking
    }
}

/// BM25 with the statistics of one subset.
struct Scorer<'a> {
    index: &'a Index,
    /// None when the subset holds the whole index.
    filter: Option<&'a Subset>,
    documents: f32,
    damping_per_length: f32,
}

impl<'a> Scorer<'a> {
    fn new(index: &'a Index, within: &'a Subset) -> Self {
        let statistics = within.statistics(index);
        let documents = statistics.documents as f32;
        Self {
            index,
            filter: (statistics.documents < index.lengths.len()).then_some(within),
            documents,
            damping_per_length: SATURATION * LENGTH_PENALTY * documents / statistics.total_length.max(1) as f32,
        }
    }

    /// Each document's score, by number: 0 for one that does not match.
    fn score(&self, query: &Query) -> Vec<f32> {
        let mut scores = vec![0.0; self.index.lengths.len()];
        self.add_terms(&query.whole, &mut scores);
        if query.sentences.len() > 1 {
            let mut best = vec![0.0_f32; scores.len()];
            let mut current = best.clone();
            for sentence in &query.sentences {
                self.add_terms(sentence, &mut current);
                for (best, current) in best.iter_mut().zip(&mut current) {
                    *best = best.max(std::mem::take(current));
                }
            }
            for (score, best) in scores.iter_mut().zip(best) {
                *score += BEST_SENTENCE_SHARE * (best - *score);
            }
        }
        scores
    }

    fn add_terms(&self, terms: &[Term], scores: &mut [f32]) {
        for term in terms {
            let postings = self.visible(self.index.postings(&term.text));
            let ceiling = term.weight() * rarity(self.documents, postings.len() as f32) * (SATURATION + 1.0);
            for &Posting { document, frequency } in postings.iter() {
                let length = self.index.lengths[document as usize] as f32;
                let damping = SATURATION * (1.0 - LENGTH_PENALTY) + self.damping_per_length * length;
                let score = &mut scores[document as usize];
                if !term.phrasing || *score > 0.0 {
                    *score += ceiling * frequency / (frequency + damping);
                }
            }
        }
    }

    fn visible(&self, postings: &'a [Posting]) -> Cow<'a, [Posting]> {
        let Some(subset) = self.filter else { return Cow::Borrowed(postings) };
        // Write always and advance sometimes: a branch on membership is often mispredicted.
        let mut visible = postings.to_vec();
        let mut kept = 0;
        for &posting in postings {
            visible[kept] = posting;
            kept += usize::from(subset.contains(posting.document as usize));
        }
        visible.truncate(kept);
        Cow::Owned(visible)
    }
}

/// BM25's inverse document frequency.
pub(crate) fn rarity(documents: f32, holders: f32) -> f32 {
    ((documents - holders + 0.5) / (holders + 0.5)).ln_1p()
}

/// The `top` highest of `scores`, with their fit left at 0.
fn best(scores: &[f32], top: usize) -> Ranking {
    // The bits of positive floats order as the floats do. The heap's root is the worst hit that is kept.
    let mut kept = BinaryHeap::new();
    let mut threshold = 0.0;
    for (document, &score) in scores.iter().enumerate() {
        if score > threshold {
            kept.push((Reverse(score.to_bits()), document));
            if kept.len() > top {
                threshold = kept.pop().map_or(threshold, |(Reverse(bits), _)| f32::from_bits(bits));
            }
        }
    }
    let hit = |(Reverse(bits), document)| Hit { document, score: f32::from_bits(bits), fit: 0.0 };
    Ranking {
        hits: kept.into_sorted_vec().into_iter().map(hit).collect(),
        matched: scores.iter().map(|&score| u32::from(score > 0.0)).sum::<u32>() as usize,
    }
}

/// The share of the terms' weight that `document` holds.
fn fit(document: usize, terms: &[(&[Posting], f32)]) -> f32 {
    let (mut held, mut all) = (0.0, 0.0);
    for (postings, weight) in terms {
        all += weight;
        if postings.binary_search_by_key(&document, |posting| posting.document as usize).is_ok() {
            held += weight;
        }
    }
    if held > 0.0 { held / all } else { 0.0 }
}
