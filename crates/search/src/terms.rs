//! Turns words into the terms that are matched.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};

use crate::stop_words::is_stop_word;
use crate::words::for_each_word;

/// A longer word is a hash or a blob, and stemming one can take quadratic time.
const LONGEST_STEMMED_WORD: usize = 64;

/// The terms of `text`, in order and with repeats: identifiers are split, case and accents are folded, English stop
/// words are dropped and the rest are stemmed. Scripts written without spaces give overlapping pairs of characters.
///
/// ```
/// assert_eq!(workforce_search::terms("Where are my trackedParcels?"), ["track", "parcel"]);
/// ```
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for_each_word(text, |word| terms.extend(term_of(word).map(Cow::into_owned)));
    terms
}

/// The term for a lower-case word, unless it is a stop word.
pub(crate) fn term_of(word: &str) -> Option<Cow<'_, str>> {
    if is_stop_word(word) {
        None
    } else if word.is_ascii() && word.len() <= LONGEST_STEMMED_WORD {
        Some(Stemmer::create(Algorithm::English).stem(word))
    } else {
        Some(Cow::Borrowed(word))
    }
}
