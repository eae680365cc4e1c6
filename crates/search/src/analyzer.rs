//! Turns a text into the terms under which it is indexed, in the languages that it may be in.
//!
//! Every word has a base term, which is its English stem. It has one more term for each other language of its text. So a
//! text whose language is misjudged still matches each word as it is written.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::document::{Document, ID_WEIGHT};
use crate::language::{Evidence, Language, Languages, Reading, Script};
use crate::stop_words::is_stop_word;
use crate::terms::{LONGEST_STEMMED_WORD, base_term};
use crate::words::{fold_word, for_each_word};

/// The caches of words are emptied at this size, which is a few megabytes.
const MOST_CACHED_WORDS: usize = 100_000;
/// With more stemmers than this, the language of a text is unknown.
const MOST_LIKELY_LANGUAGES: usize = 4;
/// In a text of unknown language, a shorter stem would join unrelated words, such as "car" and "care".
const SHORTEST_GUESSED_STEM: usize = 4;

/// A hash of a stem and its language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(pub(crate) u64);

impl Term {
    pub(crate) fn base(stem: &str) -> Self {
        Self(hash(stem))
    }
}

/// The stem of a word in a language other than English.
#[derive(Clone, Copy)]
pub(crate) struct Stem {
    pub(crate) term: Term,
    is_short: bool,
}

impl Stem {
    /// Stemmers need the accents, so those are folded afterwards.
    pub(crate) fn of(word: &str, language: Language) -> Self {
        let stem = language.stem(word);
        let stem = fold_word(if stem.is_empty() { word } else { &stem });
        Self { term: Term(hash((language, &*stem))), is_short: stem.chars().count() < SHORTEST_GUESSED_STEM }
    }

    /// The stems that other forms of `word` may have. A stemmer often cuts a word's plain form further than its others:
    /// Swedish "leverans" becomes "leveran", and "leveranserna" becomes "leverans".
    pub(crate) fn sought_for(word: &str, language: Language) -> Vec<Term> {
        let mut terms = vec![Self::of(word, language).term];
        let whole = fold_word(word);
        let last_letter = whole.char_indices().last().map_or(0, |(at, _)| at);
        for stem in [&whole[..], &whole[..last_letter]] {
            let term = Term(hash((language, stem)));
            if stem.chars().count() > SHORTEST_GUESSED_STEM && !terms.contains(&term) {
                terms.push(term);
            }
        }
        terms
    }
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// What is known of a word, whatever text it is in.
#[derive(Clone, Copy)]
pub(crate) struct WordFacts {
    /// None for an English stop word.
    pub(crate) base: Option<Term>,
    pub(crate) stop_word_in: Languages,
    /// None for a word that no other language stems.
    script: Option<Script>,
}

impl WordFacts {
    pub(crate) fn of(word: &str) -> Self {
        let script = Script::of(word).filter(|_| word.chars().count() <= LONGEST_STEMMED_WORD);
        Self {
            base: (!is_stop_word(word)).then(|| Term::base(&base_term(word))),
            stop_word_in: script.map_or(Languages::NONE, |it| it.languages() & Languages::with_stop_word(word)),
            script,
        }
    }

    /// Those of `languages` that can stem the word.
    pub(crate) fn stemmers(&self, languages: Languages) -> Languages {
        self.script.map_or(Languages::NONE, |script| script.languages() & languages)
    }

    /// Whether it says anything in a text that is known to be in `language`, or else is read as English.
    pub(crate) fn counts_in(&self, language: Option<Language>) -> bool {
        match language {
            Some(language) if self.stop_word_in.contains(language) => false,
            // An English stop word may be a noun there, as "but" is in French.
            Some(language) => self.base.is_some() || self.stemmers([language].into_iter().collect()).len() == 1,
            None => self.base.is_some(),
        }
    }
}

/// One word of the text that was last read.
struct Token {
    /// Its place in the analyzer's `spellings`.
    spelling: Range<usize>,
    hash: u64,
    facts: WordFacts,
    in_id: bool,
}

/// Reads one text at a time. It remembers words by their hashes, since stemming costs far more than a look-up.
#[derive(Default)]
pub(crate) struct Analyzer {
    facts: HashMap<u64, WordFacts>,
    stems: HashMap<(u64, Language), Stem>,
    tokens: Vec<Token>,
    spellings: String,
    stop_words: Vec<u64>,
}

impl Analyzer {
    /// Lends this thread's analyzer, so that texts that are indexed apart do not stem the same words again.
    pub(crate) fn with_shared<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static SHARED: RefCell<Analyzer> = RefCell::default());
        SHARED.with_borrow_mut(work)
    }

    /// Reads the parts of a text, and tells its language. `usual` is the reading of a longer text that it is part of.
    pub(crate) fn read(&mut self, parts: &[&str], usual: Option<Reading>) -> Reading {
        self.clear();
        parts.iter().for_each(|part| self.add(part, false));
        self.evidence().reading(parts, usual)
    }

    /// As [`read`](Self::read). An id is often English whatever the language of the rest, so it has no say.
    pub(crate) fn read_document(&mut self, document: Document<'_>) -> Reading {
        let lists = document.examples.iter().chain(document.tags).map(String::as_str);
        let parts: Vec<&str> = [document.description].into_iter().chain(lists).collect();
        let reading = self.read(&parts, None);
        self.add(document.id, true);
        reading
    }

    /// Calls `emit` with each term of the text that was last read, and with whether it comes from an id. Returns the
    /// weighted number of words.
    pub(crate) fn for_each_term(&mut self, reading: Reading, mut emit: impl FnMut(Term, bool)) -> u32 {
        let mut length = 0_u32;
        for token in self.tokens.iter().filter(|token| token.facts.counts_in(reading.language)) {
            length = length.saturating_add(if token.in_id { ID_WEIGHT } else { 1 });
            if let Some(base) = token.facts.base {
                emit(base, token.in_id);
            }
            if reading.stemmers == Languages::NONE {
                continue;
            }
            let stemmers = token.facts.stemmers(reading.stemmers);
            let is_guess = reading.language.is_none() && stemmers.len() > MOST_LIKELY_LANGUAGES;
            for language in stemmers.iter() {
                let stem = || Stem::of(&self.spellings[token.spelling.clone()], language);
                let stem = self.stems.entry((token.hash, language)).or_insert_with(stem);
                if !(is_guess && stem.is_short) {
                    emit(stem.term, token.in_id);
                }
            }
        }
        length
    }

    /// The terms of `text`, read as `reading`.
    pub(crate) fn terms_in(&mut self, text: &str, reading: Reading) -> Vec<Term> {
        self.clear();
        self.add(text, false);
        let mut terms = Vec::new();
        self.for_each_term(reading, |term, _| terms.push(term));
        terms
    }

    fn clear(&mut self) {
        self.tokens.clear();
        self.spellings.clear();
        if self.facts.len() > MOST_CACHED_WORDS {
            self.facts.clear();
        }
        if self.stems.len() > MOST_CACHED_WORDS {
            self.stems.clear();
        }
    }

    fn add(&mut self, text: &str, in_id: bool) {
        for_each_word(text, |word| {
            let hash = hash(word);
            let facts = *self.facts.entry(hash).or_insert_with(|| WordFacts::of(word));
            let start = self.spellings.len();
            self.spellings.push_str(word);
            self.tokens.push(Token { spelling: start..self.spellings.len(), hash, facts, in_id });
        });
    }

    fn evidence(&mut self) -> Evidence {
        let mut evidence = Evidence::new();
        self.stop_words.clear();
        for Token { spelling, hash, facts, .. } in &self.tokens {
            let Some(script) = facts.script else { continue };
            evidence.add_word(script, self.spellings[spelling.clone()].is_ascii());
            let is_english = facts.base.is_none();
            if (is_english || facts.stop_word_in != Languages::NONE) && !self.stop_words.contains(hash) {
                self.stop_words.push(*hash);
                evidence.add_stop_word(facts.stop_word_in, is_english);
            }
        }
        evidence
    }
}
