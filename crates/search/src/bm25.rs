//! Scores a query with BM25.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::analyzer::Term;
use crate::language::{Language, Languages};
use crate::query::{Query, Word};
use crate::subset::Subset;

/// The part of a score that comes from the document's best sentence of the query, rather than from the whole. A request
/// often holds several needs, and meeting one of them fully beats sharing a stray word with each.
pub(crate) const BEST_SENTENCE_SHARE: f32 = 0.6;

/// The answer to a search.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking {
    /// The best documents, best first. Equal scores are ordered by document number.
    pub hits: Vec<Hit>,
    /// How many documents of the subset match at all, including those beyond `hits`.
    pub matched: usize,
    /// Whether the first hit fits, and is well ahead of the second. That needs two hits to have been asked for.
    pub is_clear: bool,
}

impl Ranking {
    /// The hits, or none if each of them is weak.
    pub fn fitting(&self) -> &[Hit] {
        if self.hits.iter().all(|hit| hit.is_weak) { &[] } else { &self.hits }
    }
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
    /// Whether it fits the request poorly, though it matches.
    pub is_weak: bool,
}

/// How often one term occurs in one document.
#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub(crate) document: u32,
    pub(crate) frequency: f32,
}

/// Numbered documents that can be scored. It holds raw counts only, so that each search can take its statistics from its
/// own subset.
pub(crate) trait Corpus {
    /// BM25's k1: how slowly repeats of a term stop adding to a score.
    const SATURATION: f32;
    /// BM25's b: how much a long document is marked down.
    const LENGTH_PENALTY: f32;

    /// Tells a subset whether what it has cached is for this corpus.
    fn identity(&self) -> u64;
    /// The weighted number of words in each document.
    fn lengths(&self) -> &[u32];
    /// Every language in which some document is stemmed.
    fn languages(&self) -> Languages;
    /// The language whose stop words were left out of `document`, unless that is English.
    fn language_of(&self, document: usize) -> Option<Language>;
    /// The documents that hold `term`, in ascending order.
    fn postings(&self, term: Term) -> Cow<'_, [Posting]>;
}

/// A number that no other corpus has. It is never 0, which empty default indexes share.
pub(crate) fn new_identity() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Where the words of one query occur in one subset of a corpus.
pub(crate) struct Matches<'a, C> {
    corpus: &'a C,
    pub(crate) query: Query,
    /// For each word of the query, the members that hold it in any form.
    postings: Vec<Cow<'a, [Posting]>>,
    documents: f32,
    damping_per_length: f32,
}

impl<'a, C: Corpus> Matches<'a, C> {
    pub(crate) fn new(corpus: &'a C, query: &str, within: &Subset) -> Self {
        let query = Query::parse(query);
        let statistics = within.statistics(corpus.identity(), corpus.lengths());
        let is_whole = statistics.documents == corpus.lengths().len();
        let postings_of = |word| {
            let postings = postings_of_any_form(corpus, word);
            if is_whole { postings } else { Cow::Owned(members(&postings, within)) }
        };
        let postings = query.words.iter().map(postings_of).collect();
        let documents = statistics.documents as f32;
        let damping_per_length = C::SATURATION * C::LENGTH_PENALTY * documents / statistics.total_length.max(1) as f32;
        Self { corpus, query, postings, documents, damping_per_length }
    }

    /// Each document's score, by number: 0 for one that does not match.
    pub(crate) fn scores(&self) -> Vec<f32> {
        let mut scores = vec![0.0; self.corpus.lengths().len()];
        for word in 0..self.query.words.len() {
            self.add_word(word, &mut scores);
        }
        if self.query.sentences.len() > 1 {
            let mut best = vec![0.0_f32; scores.len()];
            let mut current = best.clone();
            for sentence in &self.query.sentences {
                for &word in sentence {
                    self.add_word(word, &mut current);
                }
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

    fn add_word(&self, word: usize, scores: &mut [f32]) {
        let lengths = self.corpus.lengths();
        let phrasing = self.query.words[word].phrasing;
        let ceiling = self.query.words[word].weight() * self.rarity(word) * (C::SATURATION + 1.0);
        for &Posting { document, frequency } in self.postings[word].iter() {
            let length = lengths[document as usize] as f32;
            let damping = C::SATURATION * (1.0 - C::LENGTH_PENALTY) + self.damping_per_length * length;
            let score = &mut scores[document as usize];
            if !phrasing || *score > 0.0 {
                *score += ceiling * frequency / (frequency + damping);
            }
        }
    }

    /// How rare a word of the query is in the subset. One that no member holds counts as if one did.
    pub(crate) fn rarity(&self, word: usize) -> f32 {
        rarity(self.documents, self.postings[word].len().max(1) as f32)
    }

    pub(crate) fn holds(&self, word: usize, document: usize) -> bool {
        self.postings[word].binary_search_by_key(&document, |posting| posting.document as usize).is_ok()
    }

    /// The share of the query's weight that `documents` hold between them. The stop words of the first one's language
    /// are no part of the query.
    pub(crate) fn fit(&self, documents: &[usize]) -> f32 {
        let language = documents.first().and_then(|&document| self.corpus.language_of(document));
        let mut held = 0.0;
        let mut missing = 0.0;
        for (number, word) in self.query.words.iter().enumerate() {
            if documents.iter().any(|&document| self.holds(number, document)) {
                held += word.weight();
            } else if word.counts_in(language) {
                missing += word.weight();
            }
        }
        if held > 0.0 { held / (held + missing) } else { 0.0 }
    }
}

/// A document has terms only in its own languages, so the languages of other documents do not change what it matches.
fn postings_of_any_form<'a>(corpus: &'a impl Corpus, word: &Word) -> Cow<'a, [Posting]> {
    let mut all = Cow::Borrowed(&[][..]);
    for (term, weight) in word.terms(corpus.languages()) {
        let postings = corpus.postings(term);
        if all.is_empty() && weight == 1.0 {
            all = postings;
        } else if !postings.is_empty() {
            all = Cow::Owned(union(&all, &postings, weight));
        }
    }
    all
}

/// Merges two lists, with the frequencies of `added` times `weight`. A document in both keeps the higher one.
fn union(mut known: &[Posting], added: &[Posting], weight: f32) -> Vec<Posting> {
    let mut merged = Vec::with_capacity(known.len() + added.len());
    for &Posting { document, frequency } in added {
        let mut frequency = weight * frequency;
        while let Some((next, rest)) = known.split_first().filter(|(next, _)| next.document <= document) {
            if next.document == document {
                frequency = frequency.max(next.frequency);
            } else {
                merged.push(*next);
            }
            known = rest;
        }
        merged.push(Posting { document, frequency });
    }
    merged.extend_from_slice(known);
    merged
}

fn members(postings: &[Posting], subset: &Subset) -> Vec<Posting> {
    // Write always and advance sometimes: a branch on membership is often mispredicted.
    let mut members = postings.to_vec();
    let mut kept = 0;
    for &posting in postings {
        members[kept] = posting;
        kept += usize::from(subset.contains(posting.document as usize));
    }
    members.truncate(kept);
    members
}

/// BM25's inverse document frequency.
pub(crate) fn rarity(documents: f32, holders: f32) -> f32 {
    ((documents - holders + 0.5) / (holders + 0.5)).ln_1p()
}

/// The `top` highest of `scores`, with their fit left at 0.
pub(crate) fn best(scores: &[f32], top: usize) -> Ranking {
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
    let hit = |(Reverse(bits), document)| Hit { document, score: f32::from_bits(bits), fit: 0.0, is_weak: false };
    Ranking {
        is_clear: false,
        hits: kept.into_sorted_vec().into_iter().map(hit).collect(),
        matched: scores.iter().map(|&score| u32::from(score > 0.0)).sum::<u32>() as usize,
    }
}
