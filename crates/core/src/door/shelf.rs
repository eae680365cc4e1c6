//! Filtering, ranking and paging, the same for every domain.

use std::sync::{Arc, OnceLock};

use workforce_roster::pattern_matches;
use workforce_search::{Document, Index, Subset};

use super::query::{DEFAULT_LIMIT, MAX_LIMIT};
use super::{Detail, Entry, Query};
use crate::text::one_line;

/// The most characters of an entry's `purpose`.
pub const MAX_PURPOSE_CHARS: usize = 400;

/// Numbered things, of which a caller may see some.
pub(crate) trait Shelf {
    /// How many there are, seen or not.
    fn size(&self) -> usize;
    fn visible(&self) -> Arc<Subset>;
    fn index(&self) -> &Index;
    fn tags(&self, number: usize) -> &[String];
    fn entry(&self, number: usize) -> Entry;

    /// All the numbers in order of id, where that is not their own order.
    fn order(&self) -> Option<&[usize]> {
        None
    }
}

/// The page of `shelf` that `query` asks for, and how many entries are left after it.
pub(crate) fn page(shelf: &dyn Shelf, query: &Query) -> (Vec<Entry>, usize) {
    let mut visible = shelf.visible();
    let wanted: Vec<&str> = query.tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()).collect();
    if !wanted.is_empty() {
        let tagged = |&number: &usize| {
            shelf.tags(number).iter().any(|tag| wanted.iter().any(|pattern| pattern_matches(pattern, tag)))
        };
        visible = Arc::new(Subset::of(shelf.size(), visible.iter().filter(tagged)));
    }
    if visible.is_empty() {
        return (Vec::new(), 0);
    }

    let limit = query.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT);
    let end = query.offset.saturating_add(limit).min(visible.len());
    let (found, total): (Vec<(usize, Option<f32>)>, usize) = match (query.need(), shelf.order()) {
        (Some(need), _) => {
            let ranking = shelf.index().search(need, &visible, end);
            (ranking.hits.iter().map(|hit| (hit.document, Some(hit.fit))).collect(), ranking.matched)
        }
        (None, Some(order)) => {
            let seen = order.iter().filter(|&&number| visible.contains(number));
            (seen.take(end).map(|&number| (number, None)).collect(), visible.len())
        }
        (None, None) => (visible.iter().take(end).map(|number| (number, None)).collect(), visible.len()),
    };
    let more = total - found.len();
    let show = |(number, fit)| shown(shelf.entry(number), fit, query.detail);
    (found.into_iter().skip(query.offset).map(show).collect(), more)
}

fn shown(mut entry: Entry, fit: Option<f32>, detail: Detail) -> Entry {
    entry.purpose = one_line(&entry.purpose, MAX_PURPOSE_CHARS);
    let full = detail == Detail::Full;
    entry.contract = full.then(|| entry.contract.take().unwrap_or_default());
    entry.fit = fit.filter(|_| full).map(|fit| (f64::from(fit) * 1000.0).round() / 1000.0);
    entry
}

/// The entries that an app's sources gave for one call.
pub(super) struct Fetched {
    entries: Vec<Entry>,
    index: OnceLock<Index>,
}

impl Fetched {
    pub(super) fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        entries.dedup_by(|a, b| a.id == b.id);
        Self { entries, index: OnceLock::new() }
    }
}

impl Shelf for Fetched {
    fn size(&self) -> usize {
        self.entries.len()
    }

    fn visible(&self) -> Arc<Subset> {
        Arc::new(Subset::all(self.size()))
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            Index::build(self.entries.iter().map(|entry| Document {
                id: &entry.id,
                description: &entry.purpose,
                tags: &entry.tags,
                examples: &entry.examples,
            }))
        })
    }

    fn tags(&self, number: usize) -> &[String] {
        &self.entries[number].tags
    }

    fn entry(&self, number: usize) -> Entry {
        self.entries[number].clone()
    }
}
