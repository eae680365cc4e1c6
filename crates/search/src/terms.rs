//! The base terms of words, which are the same in a text of any language.

use foldhash::HashMap;
use snowball_stemmers_rs::{Algorithm, Stemmer};

use crate::stop_words::is_stop_word;
use crate::words::{fold_word, for_each_word};

/// A longer word is a hash or a blob, and stemming one can take quadratic time.
pub(crate) const LONGEST_STEMMED_WORD: usize = 64;

/// The base terms of `text`, in order and with repeats: identifiers are split, case and accents are folded, English stop
/// words are dropped and the rest are stemmed. Scripts written without spaces give overlapping pairs of characters.
///
/// ```
/// assert_eq!(workforce_search::terms("Where are my trackedParcels?"), ["track", "parcel"]);
/// ```
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for_each_word(text, |word| terms.extend(term_of(word)));
    terms
}

/// Numbers the [`terms`] of many texts from 0, in the order in which they first occur.
#[derive(Debug, Default)]
pub struct Vocabulary {
    pub(crate) terms: HashMap<Box<str>, usize>,
    /// The term number of each word seen, or none for a stop word. Stemming costs far more than a look-up.
    words: HashMap<Box<str>, Option<usize>>,
}

impl Vocabulary {
    /// Calls `emit` with the number of each term of `text`, in order and with repeats.
    pub fn for_each_term(&mut self, text: &str, mut emit: impl FnMut(usize)) {
        for_each_word(text, |word| self.number_of(word).into_iter().for_each(&mut emit));
    }

    fn number_of(&mut self, word: &str) -> Option<usize> {
        if let Some(&known) = self.words.get(word) {
            return known;
        }
        let next = self.terms.len();
        let number = term_of(word).map(|term| *self.terms.entry(term.into()).or_insert(next));
        self.words.insert(word.into(), number);
        number
    }
}

/// The term for a lower-case word, unless it is a stop word.
fn term_of(word: &str) -> Option<String> {
    (!is_stop_word(word)).then(|| base_term(word))
}

/// The English stem of a lower-case word, without its accents.
pub(crate) fn base_term(word: &str) -> String {
    let word = fold_word(word);
    if word.is_ascii() && word.len() <= LONGEST_STEMMED_WORD {
        Stemmer::create(Algorithm::English).stem(&word).into_owned()
    } else {
        word.into_owned()
    }
}
