//! Ranking by meaning, joined to ranking by words.

mod cache;
mod embedder;
mod fusion;
mod ranker;
mod table;
mod vector;

pub use self::embedder::{BoxError, Embedder};
pub(crate) use self::fusion::Similarity;
pub use self::ranker::{Patience, Ranker};
pub use self::table::Mode;
pub(crate) use self::table::{EmbeddedText, Table};
