//! Reads a request as weighted terms, whole and by sentence.

use crate::stop_words::is_phrasing;
use crate::terms::terms;

/// What a word of phrasing counts for, beside 1 for any other.
const PHRASING_WEIGHT: f32 = 0.3;
/// Each sentence costs a pass over the index, so those beyond this many are read as part of the last.
const MOST_SENTENCES: usize = 8;

/// One term of a query. The derived order puts phrasing last, where it can see what the other terms have matched.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Term {
    /// Whether it only adds to the score of a document that another term matches.
    pub(crate) phrasing: bool,
    pub(crate) text: String,
}

impl Term {
    pub(crate) fn weight(&self) -> f32 {
        if self.phrasing { PHRASING_WEIGHT } else { 1.0 }
    }
}

/// A request's terms. Each list is sorted and has no repeats.
pub(crate) struct Query {
    pub(crate) whole: Vec<Term>,
    pub(crate) sentences: Vec<Vec<Term>>,
}

impl Query {
    pub(crate) fn parse(text: &str) -> Self {
        let mut sentences: Vec<_> = split_sentences(text).map(terms).filter(|terms| !terms.is_empty()).collect();
        if sentences.len() > MOST_SENTENCES {
            let tail = sentences.drain(MOST_SENTENCES - 1..).flatten().collect();
            sentences.push(tail);
        }
        let has_subject = sentences.iter().flatten().any(|term| !is_phrasing(term));
        let term = |text: String| Term { phrasing: has_subject && is_phrasing(&text), text };
        let sentences: Vec<_> =
            sentences.into_iter().map(|terms| distinct(terms.into_iter().map(term).collect())).collect();
        Self { whole: distinct(sentences.concat()), sentences }
    }
}

/// The texts that stand for a request's meaning: the whole, and then its first sentences if it has several.
pub(crate) fn needs(text: &str) -> Vec<&str> {
    let sentences = split_sentences(text).map(str::trim).filter(|sentence| !terms(sentence).is_empty());
    let sentences: Vec<_> = sentences.take(MOST_SENTENCES).collect();
    if sentences.len() > 1 { [vec![text], sentences].concat() } else { vec![text] }
}

fn distinct(mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// A stop ends a sentence only before a space, so `billing.refunds` and `2.5` stay in one.
fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    text.split(move |c: char| {
        let after_stop = matches!(std::mem::replace(&mut previous, c), '.' | '?' | '!' | ';');
        (after_stop && c.is_whitespace()) || matches!(c, '。' | '？' | '！')
    })
}
