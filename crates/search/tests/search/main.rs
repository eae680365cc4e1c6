//! Tests of the public API.
#![allow(clippy::unwrap_used)]

mod languages;
mod meaning;
mod passages;
mod ranking;
mod splitting;
mod subsets;
mod terms;

use std::sync::Arc;

use workforce_search::{Document, Index, IndexedText};

/// An index of documents that have only a description.
fn index_of(descriptions: &[impl AsRef<str>]) -> Index {
    Index::build(descriptions.iter().map(|text| Document { description: text.as_ref(), ..Document::default() }))
}

/// Indexed texts, each from a description and a body.
fn texts_of(documents: &[(impl AsRef<str>, impl AsRef<str>)]) -> Vec<Arc<IndexedText>> {
    let mut texts = Vec::new();
    for (description, body) in documents {
        let document = Document { description: description.as_ref(), ..Document::default() };
        texts.push(Arc::new(IndexedText::new(document, body.as_ref().into())));
    }
    texts
}
