//! Filtering, ranking and paging, the same for every domain.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use workforce_roster::pattern_matches;
use workforce_search::{Document, Index, Ranker, Subset};

use super::query::{DEFAULT_LIMIT, MAX_LIMIT};
use super::{Detail, Entry, Query};
use crate::discovery::indexes::ResourceIndex;
use crate::text::one_line;

/// The most characters of an entry's `purpose`.
pub const MAX_PURPOSE_CHARS: usize = 400;
/// How many entries of a page have an excerpt.
const MAX_EXCERPTS: usize = 3;

/// What a collection is searched by.
pub(crate) enum CollectionIndex<'a> {
    Descriptions(&'a Index),
    Passages(&'a Arc<ResourceIndex>),
}

/// Numbered things, of which a caller may see some.
pub(crate) trait Collection: Sync {
    /// How many there are, seen or not.
    fn size(&self) -> usize;
    fn visible(&self) -> Arc<Subset>;
    fn index(&self) -> CollectionIndex<'_>;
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

/// The page of `collection` that `query` asks for, and how many entries are left after it.
pub(crate) async fn page(collection: &dyn Collection, query: &Query) -> (Vec<Entry>, usize) {
    let mut visible = collection.visible();
    let wanted = wanted_tags(query);
    if !wanted.is_empty() {
        visible = Arc::new(Subset::of(
            collection.size(),
            visible.iter().filter(|&number| has_any(collection.tags(number), &wanted)),
        ));
    }
    if visible.is_empty() {
        return (Vec::new(), 0);
    }

    let end = query.offset.saturating_add(limit(query)).min(visible.len());
    if let Some(need) = query.need() {
        let (found, matched) = search(collection, need, &visible, query.offset..end).await;
        let entries = found.into_iter().map(|(entry, fit)| shown(entry, Some(fit), query.detail));
        return (entries.collect(), matched.saturating_sub(end));
    }
    let numbers: Vec<usize> = match collection.order() {
        Some(order) => order.iter().copied().filter(|&number| visible.contains(number)).take(end).collect(),
        None => visible.iter().take(end).collect(),
    };
    let entries =
        numbers.into_iter().skip(query.offset).map(|number| shown(collection.entry(number), None, query.detail));
    (entries.collect(), visible.len() - end)
}

/// The entries at these `ranks` for `need`, each with its fit, and how many match in all.
async fn search(
    collection: &dyn Collection,
    need: &str,
    visible: &Subset,
    ranks: Range<usize>,
) -> (Vec<(Entry, f32)>, usize) {
    let (ranking, passages) = match collection.index() {
        CollectionIndex::Descriptions(index) => (index.find(need, visible, ranks.end).await, None),
        CollectionIndex::Passages(index) => {
            let passages = index.get().await.search(need, visible).await;
            (passages.documents(ranks.end), Some(passages))
        }
    };
    let mut found = Vec::new();
    for hit in ranking.hits.iter().skip(ranks.start) {
        let mut entry = collection.entry(hit.document);
        entry.weak = hit.is_weak;
        let passages = passages.as_ref().filter(|_| found.len() < MAX_EXCERPTS);
        if let Some(passage) = passages.and_then(|passages| passages.best_passage_of(hit.document)) {
            entry.excerpt = Some(passage.excerpt);
            entry.offset = Some(passage.offset);
        }
        found.push((entry, hit.fit));
    }
    (found, ranking.matched)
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

impl Collection for Fetched {
    fn size(&self) -> usize {
        self.entries.len()
    }

    fn visible(&self) -> Arc<Subset> {
        Arc::new(Subset::all(self.size()))
    }

    fn index(&self) -> CollectionIndex<'_> {
        CollectionIndex::Descriptions(self.index.get_or_init(|| {
            let documents = self.entries.iter().map(|entry| Document {
                id: &entry.id,
                description: &entry.purpose,
                tags: &entry.tags,
                examples: &entry.examples,
            });
            Index::with_ranker(documents, self.ranker.as_ref())
        }))
    }

    fn tags(&self, number: usize) -> &[String] {
        &self.entries[number].tags
    }

    fn entry(&self, number: usize) -> Entry {
        self.entries[number].clone()
    }
}
