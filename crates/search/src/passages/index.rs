//! Many indexed texts, searched together.
//!
//! BM25 scores units. Each text has one for its summary, followed by one for each passage.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::postings::PostingTable;
use super::text::IndexedText;
use crate::Subset;
use crate::analyzer::Term;
use crate::bm25::{Corpus, Posting, new_identity};
use crate::language::{Language, Languages};
use crate::meaning::{EmbeddedText, Mode, Ranker, Table};

/// RemoteState this many passages, only the first ones of each text are embedded. The rest use their summary's vector.
const MOST_EMBEDDED_PASSAGES: usize = 10_000;

/// Ranks documents and their passages. Documents are numbered from 0, in the order of the texts.
pub struct PassageIndex {
    pub(super) identity: u64,
    pub(super) texts: Vec<Arc<IndexedText>>,
    /// The first unit of each document, and then the number of units.
    unit_starts: Vec<usize>,
    /// The first vector of each document, which is its summary's, and then the number of vectors.
    row_starts: Vec<usize>,
    lengths: Vec<u32>,
    languages: Languages,
    postings: OnceLock<PostingTable>,
    ranker: Option<Arc<Ranker>>,
    table: OnceLock<Arc<Table>>,
}

/// The units and the vectors of a subset of documents.
#[derive(Debug)]
pub(crate) struct Selection {
    index: u64,
    pub(super) units: Subset,
    pub(super) rows: Subset,
}

impl PassageIndex {
    /// Joins `texts` without reading them again. Their terms are merged at the first search. With a `ranker`, they are
    /// embedded when that is first needed.
    pub fn new(texts: Vec<Arc<IndexedText>>, ranker: Option<&Arc<Ranker>>) -> Self {
        let units = || texts.iter().flat_map(|text| &text.units);
        let embedded = if ranker.is_some() { embedded_per_text(&texts) } else { 0 };
        Self {
            identity: new_identity(),
            unit_starts: running_totals(texts.iter().map(|text| text.units.len())),
            row_starts: running_totals(texts.iter().map(|text| 1 + text.passages.len().min(embedded))),
            lengths: units().map(|unit| unit.length).collect(),
            languages: units().fold(Languages::NONE, |all, unit| all | unit.reading.stemmers),
            postings: OnceLock::new(),
            ranker: ranker.cloned(),
            table: OnceLock::new(),
            texts,
        }
    }

    /// Fills the vectors, and returns when that is done or the embedder has failed. Dropping this does not stop it.
    pub async fn warm(&self) {
        if let Some(table) = self.table() {
            table.filled().await;
        }
    }

    /// How [`search`](Self::search) ranks at present.
    pub fn mode(&self) -> Mode {
        self.table().map_or(Mode::Lexical, |table| table.mode())
    }

    /// The units of `document`: its summary, and then its passages.
    pub(super) fn units_of(&self, document: usize) -> Range<usize> {
        self.unit_starts[document]..self.unit_starts[document + 1]
    }

    pub(super) fn document_of(&self, unit: usize) -> usize {
        self.unit_starts.partition_point(|&start| start <= unit) - 1
    }

    /// The vector that stands for `unit` of `document`.
    pub(super) fn row_of(&self, document: usize, unit: usize) -> usize {
        let rows = self.rows_of(document);
        let own = rows.start + unit - self.unit_starts[document];
        if rows.contains(&own) { own } else { rows.start }
    }

    fn rows_of(&self, document: usize) -> Range<usize> {
        self.row_starts[document]..self.row_starts[document + 1]
    }

    pub(super) fn documents_in<'a>(&self, within: &'a Subset) -> impl Iterator<Item = usize> + 'a {
        let count = self.texts.len();
        within.iter().take_while(move |&document| document < count)
    }

    pub(super) fn select(&self, within: &Subset) -> Arc<Selection> {
        let select = || {
            let units = self.documents_in(within).flat_map(|document| self.units_of(document));
            let rows = self.documents_in(within).flat_map(|document| self.rows_of(document));
            Arc::new(Selection {
                index: self.identity,
                units: Subset::of(self.lengths.len(), units),
                rows: Subset::of(self.row_starts[self.texts.len()], rows),
            })
        };
        let cached = within.selection.get_or_init(select);
        if cached.index == self.identity { cached.clone() } else { select() }
    }

    pub(super) fn table(&self) -> Option<&Arc<Table>> {
        let ranker = self.ranker.as_ref()?;
        Some(self.table.get_or_init(|| {
            let mut rows = Vec::new();
            for (document, text) in self.texts.iter().enumerate() {
                rows.push(text.summary.clone());
                let embedded = &text.passages[..self.rows_of(document).len() - 1];
                rows.extend(embedded.iter().map(|passage| EmbeddedText::unnamed(passage.excerpt(&text.body))));
            }
            Table::new(ranker.clone(), rows)
        }))
    }
}

impl Corpus for PassageIndex {
    /// The usual value for passages, where a word that is there at all says more than its repeats.
    const SATURATION: f32 = 0.9;
    const LENGTH_PENALTY: f32 = 0.4;

    fn identity(&self) -> u64 {
        self.identity
    }

    fn lengths(&self) -> &[u32] {
        &self.lengths
    }

    fn languages(&self) -> Languages {
        self.languages
    }

    fn language_of(&self, unit: usize) -> Option<Language> {
        let document = self.document_of(unit);
        self.texts[document].units[unit - self.unit_starts[document]].reading.language
    }

    fn postings(&self, term: Term) -> Cow<'_, [Posting]> {
        let merge = || PostingTable::new(self.lengths.len(), self.texts.iter().flat_map(|text| text.terms_by_unit()));
        Cow::Owned(self.postings.get_or_init(merge).get(term.into()))
    }
}

impl fmt::Debug for PassageIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PassageIndex").field("documents", &self.texts.len()).finish_non_exhaustive()
    }
}

/// The most passages of each text that can be embedded within the limit for all.
fn embedded_per_text(texts: &[Arc<IndexedText>]) -> usize {
    let mut counts: Vec<usize> = texts.iter().map(|text| text.passages.len()).collect();
    counts.sort_unstable();
    let mut room = MOST_EMBEDDED_PASSAGES;
    for (done, &count) in counts.iter().enumerate() {
        let share = room / (counts.len() - done);
        if count > share {
            return share;
        }
        room -= count;
    }
    MOST_EMBEDDED_PASSAGES
}

/// Zero, and then the sum after each of `counts`.
fn running_totals(counts: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut totals = vec![0];
    for count in counts {
        totals.push(totals[totals.len() - 1] + count);
    }
    totals
}
