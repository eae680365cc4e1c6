//! Builds the inverted index.

use std::fmt;

use foldhash::HashMap;

use crate::terms::term_of;
use crate::words::for_each_word;

/// The searchable text of one entry.
#[derive(Clone, Copy, Debug, Default)]
pub struct Document<'a> {
    /// Its name, in any identifier style.
    pub id: &'a str,
    /// What it is for.
    pub description: &'a str,
    /// Its labels.
    pub tags: &'a [String],
    /// Requests that it should get.
    pub examples: &'a [String],
}

/// How often one term occurs in one document.
#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub(crate) document: u32,
    pub(crate) frequency: f32,
}

/// An immutable BM25 index. It holds raw counts only, so that each search can take its statistics from its own subset.
#[derive(Default)]
pub struct Index {
    term_numbers: HashMap<Box<str>, usize>,
    /// By term number; each list ascends by document.
    postings: Vec<Vec<Posting>>,
    /// The number of terms in each document.
    pub(crate) lengths: Vec<u32>,
}

impl Index {
    /// Indexes `documents`, numbering them from 0 in order.
    pub fn build<'a>(documents: impl IntoIterator<Item = Document<'a>>) -> Self {
        let mut builder = Builder::default();
        for (number, document) in (0..u32::MAX).zip(documents) {
            builder.add(number, document);
        }
        builder.index.postings.iter_mut().for_each(Vec::shrink_to_fit);
        builder.index
    }

    pub(crate) fn postings(&self, term: &str) -> &[Posting] {
        self.term_numbers.get(term).map_or(&[], |&number| &self.postings[number])
    }

    fn intern(&mut self, term: &str) -> usize {
        *self.term_numbers.entry(term.into()).or_insert_with(|| {
            self.postings.push(Vec::new());
            self.postings.len() - 1
        })
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("documents", &self.lengths.len()).field("terms", &self.postings.len()).finish()
    }
}

#[derive(Default)]
struct Builder {
    index: Index,
    /// The term number of each word seen, or none for a stop word. Stemming costs far more than a look-up.
    words: HashMap<Box<str>, Option<usize>>,
}

impl Builder {
    fn add(&mut self, number: u32, document: Document<'_>) {
        let mut length = 0_u32;
        let lists = document.tags.iter().chain(document.examples).map(String::as_str);
        for text in [document.id, document.description].into_iter().chain(lists) {
            for_each_word(text, |word| {
                let Some(term) = self.term_number(word) else { return };
                length = length.saturating_add(1);
                let postings = &mut self.index.postings[term];
                match postings.last_mut() {
                    Some(last) if last.document == number => last.frequency += 1.0,
                    _ => postings.push(Posting { document: number, frequency: 1.0 }),
                }
            });
        }
        self.index.lengths.push(length);
    }

    fn term_number(&mut self, word: &str) -> Option<usize> {
        if let Some(&known) = self.words.get(word) {
            return known;
        }
        let number = term_of(word).map(|term| self.index.intern(&term));
        self.words.insert(word.into(), number);
        number
    }
}
