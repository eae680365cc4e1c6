//! Tests of the public API.
#![allow(clippy::unwrap_used)]

mod meaning;
mod ranking;
mod subsets;
mod terms;

use workforce_search::{Document, Index};

/// An index of documents that have only a description.
fn index_of(descriptions: &[impl AsRef<str>]) -> Index {
    Index::build(descriptions.iter().map(|text| Document { description: text.as_ref(), ..Document::default() }))
}
