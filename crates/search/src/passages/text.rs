//! One text, cut into passages and turned into terms.

use std::fmt;
use std::sync::Arc;

use super::postings::ShortTerm;
use super::split::{Passage, passages};
use crate::analyzer::Analyzer;
use crate::document::{Document, ID_WEIGHT};
use crate::language::Reading;
use crate::meaning::EmbeddedText;

/// How much of a body is read to tell the language of those passages that do not show their own.
const SAMPLE_BYTES: usize = 2000;

/// A document and its body, indexed apart from all others, so that it can be kept for as long as it is unchanged.
pub struct IndexedText {
    pub(super) body: Arc<str>,
    pub(super) passages: Vec<Passage>,
    /// The summary, which is the document's id, description and tags, and then each passage.
    pub(super) units: Vec<Unit>,
    /// The terms of all units, end to end.
    terms: Vec<ShortTerm>,
    pub(super) summary: EmbeddedText,
}

/// What is scored as one document by BM25.
pub(super) struct Unit {
    /// Where its terms end.
    end: usize,
    /// Its number of words.
    pub(super) length: u32,
    pub(super) reading: Reading,
}

impl IndexedText {
    /// Indexes `document` and its Markdown `body`, which is shared and not copied.
    pub fn new(document: Document<'_>, body: Arc<str>) -> Self {
        let passages = passages(&body);
        let mut units = Vec::with_capacity(passages.len() + 1);
        let mut terms = Vec::new();
        Analyzer::with_shared(|analyzer| {
            let reading = analyzer.read_document(document);
            let length = analyzer.for_each_term(reading, |term, in_id| {
                let repeats = if in_id { ID_WEIGHT } else { 1 };
                terms.extend((0..repeats).map(|_| ShortTerm::from(term)));
            });
            units.push(Unit { end: terms.len(), length, reading });

            let sample = &body[..body.floor_char_boundary(SAMPLE_BYTES)];
            let usual = (passages.len() > 1).then(|| analyzer.read(&[sample, document.description], None));
            for passage in &passages {
                let parts = [&body[passage.range.clone()], &body[passage.lead_in.clone()], &passage.headings];
                let reading = analyzer.read(&parts, usual);
                let length = analyzer.for_each_term(reading, |term, _| terms.push(term.into()));
                units.push(Unit { end: terms.len(), length, reading });
            }
        });
        // A copy, since an allocator may keep all the room of a vector that is shrunk in place.
        let terms = terms.as_slice().to_vec();
        Self { body, passages, units, terms, summary: EmbeddedText::of(document) }
    }

    /// The terms of each unit, with repeats.
    pub(super) fn terms_by_unit(&self) -> impl Iterator<Item = &[ShortTerm]> + Clone {
        self.units.iter().scan(0, |start, unit| Some(&self.terms[std::mem::replace(start, unit.end)..unit.end]))
    }
}

impl fmt::Debug for IndexedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexedText").field("bytes", &self.body.len()).field("passages", &self.passages.len()).finish()
    }
}
