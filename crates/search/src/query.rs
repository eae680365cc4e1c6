//! Reads a request as weighted words, whole and by sentence.
//!
//! A request is too short for its language to be told, so each word is looked up in every language of the index.

use crate::analyzer::{Stem, Term, WordFacts};
use crate::language::{Language, Languages};
use crate::stop_words::{is_phrasing, is_stop_word};
use crate::terms::{base_term, terms};
use crate::words::for_each_word;

/// What a word of phrasing counts for, beside 1 for any other.
const PHRASING_WEIGHT: f32 = 0.3;
/// What another form of a word counts for outside English, beside 1 for the word as it is written. The language may be
/// a guess.
const OTHER_FORM_WEIGHT: f32 = 0.7;
/// Each sentence costs a pass over the index, so those beyond this many are read as part of the last.
const MOST_SENTENCES: usize = 8;

/// One word of a query.
pub(crate) struct Word {
    /// Whether it only adds to the score of a document that another word matches.
    pub(crate) phrasing: bool,
    spelling: String,
    facts: WordFacts,
}

impl Word {
    pub(crate) fn weight(&self) -> f32 {
        if self.phrasing { PHRASING_WEIGHT } else { 1.0 }
    }

    /// Whether it is no stop word in `language`, which is English if there is none.
    pub(crate) fn counts_in(&self, language: Option<Language>) -> bool {
        self.facts.counts_in(language)
    }

    /// Its base term and its terms in `languages`, each with what an occurrence counts for.
    pub(crate) fn terms(&self, languages: Languages) -> impl Iterator<Item = (Term, f32)> {
        let stemmers = self.facts.stemmers(languages).iter().filter(|&it| !self.facts.stop_word_in.contains(it));
        let stems = stemmers.flat_map(|language| Stem::sought_for(&self.spelling, language));
        let stems = stems.map(|term| (term, OTHER_FORM_WEIGHT));
        self.facts.base.map(|base| (base, 1.0)).into_iter().chain(stems)
    }
}

/// The words of a request.
pub(crate) struct Query {
    /// One for each distinct base term. Phrasing comes last, where it can see what the other words have matched.
    pub(crate) words: Vec<Word>,
    /// The numbers of each sentence's words, in ascending order.
    pub(crate) sentences: Vec<Vec<usize>>,
}

/// A word at one place in a request. The derived order is that of [`Query::words`].
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    phrasing: bool,
    base: String,
    spelling: String,
    sentence: usize,
}

impl Query {
    pub(crate) fn parse(text: &str) -> Self {
        let mut occurrences = occurrences(text);
        occurrences.sort_unstable();
        let has_subject = occurrences.iter().any(|it| !it.phrasing && !is_stop_word(&it.spelling));
        let mut words = Vec::new();
        let mut sentences = vec![Vec::new(); MOST_SENTENCES];
        for same in occurrences.chunk_by(|a, b| a.base == b.base) {
            for occurrence in same {
                sentences[occurrence.sentence].push(words.len());
            }
            let Occurrence { phrasing, spelling, .. } = &same[0];
            let facts = WordFacts::of(spelling);
            words.push(Word { phrasing: has_subject && *phrasing, spelling: spelling.clone(), facts });
        }
        sentences.retain(|sentence| !sentence.is_empty());
        sentences.iter_mut().for_each(Vec::dedup);
        Self { words, sentences }
    }
}

fn occurrences(text: &str) -> Vec<Occurrence> {
    let mut occurrences = Vec::new();
    let mut stop_words = Vec::new();
    let mut sentence = 0;
    for text in split_sentences(text) {
        let before = occurrences.len();
        for_each_word(text, |word| {
            let base = base_term(word);
            let list = if is_stop_word(word) { &mut stop_words } else { &mut occurrences };
            list.push(Occurrence { phrasing: is_phrasing(&base), base, spelling: word.to_owned(), sentence });
        });
        if occurrences.len() > before {
            sentence = (sentence + 1).min(MOST_SENTENCES - 1);
        }
    }
    // A lone English stop word may be a word of another language. Several show that the request is in English.
    if stop_words.len() == 1 && occurrences.iter().all(|it| it.base != stop_words[0].base) {
        occurrences.append(&mut stop_words);
    }
    occurrences
}

/// The texts that stand for a request's meaning: the whole, and then its first sentences if it has several.
pub(crate) fn needs(text: &str) -> Vec<&str> {
    let sentences = split_sentences(text).map(str::trim).filter(|sentence| !terms(sentence).is_empty());
    let sentences: Vec<_> = sentences.take(MOST_SENTENCES).collect();
    if sentences.len() > 1 { [vec![text], sentences].concat() } else { vec![text] }
}

/// A stop ends a sentence only before a space, so `billing.refunds` and `2.5` stay in one.
fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    text.split(move |c: char| {
        let after_stop = matches!(std::mem::replace(&mut previous, c), '.' | '?' | '!' | ';');
        (after_stop && c.is_whitespace()) || matches!(c, '。' | '？' | '！')
    })
}
