//! Filtering, ranking and paging, the same for every domain.

use std::sync::{Arc, OnceLock};

use workforce_roster::pattern_matches;
use workforce_search::{Document, Index, Ranker, Subset};

use super::query::{DEFAULT_LIMIT, MAX_LIMIT};
use super::{Detail, Entry, Query};
use crate::text::one_line;

/// The most characters of an entry's `purpose`.
pub const MAX_PURPOSE_CHARS: usize = 400;

/// Numbered things, of which a caller may see some.
pub(crate) trait Shelf: Sync {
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

/// The patterns that `query` filters by.
fn wanted_tags(query: &Query) -> Vec<&str> {
    query.tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()).collect()
}

fn has_any(tags: &[String], wanted: &[&str]) -> bool {
    tags.iter().any(|tag| wanted.iter().any(|pattern| pattern_matches(pattern, tag)))
}

fn limit(query: &Query) -> usize {
    query.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT)
}

/// The page of `shelf` that `query` asks for, and how many entries are left after it.
pub(crate) async fn page(shelf: &dyn Shelf, query: &Query) -> (Vec<Entry>, usize) {
    let (mut visible, wanted) = (shelf.visible(), wanted_tags(query));
    if !wanted.is_empty() {
        visible =
            Arc::new(Subset::of(shelf.size(), visible.iter().filter(|&number| has_any(shelf.tags(number), &wanted))));
    }
    if visible.is_empty() {
        return (Vec::new(), 0);
    }

    let end = query.offset.saturating_add(limit(query)).min(visible.len());
    let (found, total): (Vec<(usize, Option<f32>)>, usize) = match (query.need(), shelf.order()) {
        (Some(need), _) => {
            let ranking = shelf.index().find(need, &visible, end).await;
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

/// As [`page`], where entries that their sources `ranked` come before the `rest`.
pub(super) async fn page_of_fetched(mut ranked: Vec<Entry>, rest: &Fetched, query: &Query) -> (Vec<Entry>, usize) {
    let wanted = wanted_tags(query);
    ranked.retain(|entry| wanted.is_empty() || has_any(&entry.tags, &wanted));
    let count = ranked.len();
    let mut entries: Vec<_> = ranked
        .into_iter()
        .skip(query.offset)
        .take(limit(query))
        .map(|entry| shown(entry, None, query.detail))
        .collect();
    let unshown = count.saturating_sub(query.offset) - entries.len();
    let (others, more) =
        page(rest, &query.clone().page(query.offset.saturating_sub(count), limit(query) - entries.len())).await;
    entries.extend(others);
    (entries, unshown + more)
}

fn shown(mut entry: Entry, fit: Option<f32>, detail: Detail) -> Entry {
    entry.purpose = one_line(&entry.purpose, MAX_PURPOSE_CHARS);
    let full = detail == Detail::Full;
    entry.contract = full.then(|| entry.contract.take().unwrap_or_default());
    entry.fit = fit.filter(|_| full).map(|fit| (f64::from(fit) * 1000.0).round() / 1000.0);
    entry
}

/// The entries that an app's sources gave for one call.
pub(crate) struct Fetched {
    entries: Vec<Entry>,
    ranker: Option<Arc<Ranker>>,
    index: OnceLock<Index>,
}

impl Fetched {
    pub(crate) fn new(mut entries: Vec<Entry>, ranker: Option<Arc<Ranker>>) -> Self {
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        entries.dedup_by(|a, b| a.id == b.id);
        Self { entries, ranker, index: OnceLock::new() }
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
            let documents = self.entries.iter().map(|entry| Document {
                id: &entry.id,
                description: &entry.purpose,
                tags: &entry.tags,
                examples: &entry.examples,
            });
            Index::with_ranker(documents, self.ranker.as_ref())
        })
    }

    fn tags(&self, number: usize) -> &[String] {
        &self.entries[number].tags
    }

    fn entry(&self, number: usize) -> Entry {
        self.entries[number].clone()
    }
}
