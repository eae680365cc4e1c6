//! Ranks documents and their passages against a request.
//!
//! This crate is internal. Apps use the `workforce` crate.
//!
//! Build one [`Index`] over everything, then search the [`Subset`] that a caller may see. Documents outside the subset
//! affect no score and no count. With a [`Ranker`], [`Index::find`] ranks by meaning as well as by words. A
//! [`PassageIndex`] does the same for documents with long bodies, and finds the passages that match.
//!
//! ```
//! use workforce_search::{Document, Index, Subset};
//!
//! let index = Index::build([
//!     Document { id: "trackParcel", description: "Says where an order is.", ..Document::default() },
//!     Document { id: "refund-order", description: "Pays a customer back.", ..Document::default() },
//! ]);
//! let ranking = index.search("refunds", &Subset::all(2), 10);
//! assert_eq!(ranking.matched, 1);
//! assert_eq!(ranking.hits[0].document, 1);
//! ```

mod analyzer;
mod bm25;
mod document;
#[cfg(feature = "embeddings")]
pub mod embeddings;
mod examples;
mod index;
mod language;
mod meaning;
mod passages;
mod query;
mod stop_words;
mod subset;
mod terms;
mod words;

pub use bm25::{Hit, Ranking};
pub use index::Index;
pub use meaning::{BoxError, Embedder, Mode, Patience, Ranker};
pub use passages::{IndexedText, Passage, PassageHit, PassageIndex, PassageResults, best_passage, passages};
pub use subset::Subset;
pub use terms::{Vocabulary, terms};

pub use crate::document::Document;
