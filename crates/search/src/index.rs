//! Builds the inverted index.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;

use crate::meaning::{Passage, Ranker, Table};
use crate::terms::Vocabulary;

/// A word of an id counts this many times: a name is chosen with more care than a sentence.
const ID_WEIGHT: u16 = 2;

/// Bodies are some forty times the size of descriptions, so a larger collection goes without them.
const MOST_BODIES: usize = 1000;
const MOST_BODY_BYTES: usize = 16 << 10;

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
    /// Tells a subset whether its cached statistics are for this index. Empty default indexes share 0.
    pub(crate) identity: u64,
    term_numbers: HashMap<Box<str>, usize>,
    /// By term number; each list ascends by document.
    postings: Vec<Vec<Posting>>,
    /// The weighted number of terms in each document.
    pub(crate) lengths: Vec<u32>,
    pub(crate) table: Option<Arc<Table>>,
    /// The same documents, with their bodies.
    pub(crate) bodies: Option<Box<Self>>,
}

impl Index {
    /// Indexes `documents`, numbering them from 0 in order.
    pub fn build<'a>(documents: impl IntoIterator<Item = Document<'a>>) -> Self {
        Self::with_ranker(documents, None)
    }

    /// As [`build`](Self::build). With a `ranker`, the documents are embedded when that is first needed.
    pub fn with_ranker<'a>(documents: impl IntoIterator<Item = Document<'a>>, ranker: Option<&Arc<Ranker>>) -> Self {
        static NEXT_IDENTITY: AtomicU64 = AtomicU64::new(1);
        let (mut builder, mut passages) = (Builder::default(), Vec::new());
        builder.index.identity = NEXT_IDENTITY.fetch_add(1, Ordering::Relaxed);
        for (number, document) in (0..u32::MAX).zip(documents) {
            builder.add(number, document);
            passages.extend(ranker.map(|_| Passage::of(document)));
        }
        builder.index.term_numbers = builder.vocabulary.terms;
        builder.index.table = ranker.map(|ranker| Table::new(ranker.clone(), passages));
        builder.index.postings.iter_mut().for_each(Vec::shrink_to_fit);
        builder.index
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

    pub(crate) fn postings(&self, term: &str) -> &[Posting] {
        self.term_numbers.get(term).map_or(&[], |&number| &self.postings[number])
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
    vocabulary: Vocabulary,
}

impl Builder {
    fn add(&mut self, number: u32, document: Document<'_>) {
        let mut length = 0_u32;
        let lists = document.tags.iter().chain(document.examples).map(|text| (text.as_str(), 1));
        for (text, weight) in [(document.id, ID_WEIGHT), (document.description, 1)].into_iter().chain(lists) {
            self.vocabulary.for_each_term(text, |term| {
                if term == self.index.postings.len() {
                    self.index.postings.push(Vec::new());
                }
                length = length.saturating_add(weight.into());
                let postings = &mut self.index.postings[term];
                match postings.last_mut() {
                    Some(last) if last.document == number => last.frequency += f32::from(weight),
                    _ => postings.push(Posting { document: number, frequency: weight.into() }),
                }
            });
        }
        self.index.lengths.push(length);
    }
}
