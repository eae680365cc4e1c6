//! Searches long texts by their passages.

mod blocks;
mod index;
mod postings;
mod results;
mod split;
mod text;

pub(crate) use self::index::Selection;
pub use self::index::{PassageIndex, best_passage};
pub use self::results::{PassageHit, PassageResults};
pub use self::split::{Passage, passages};
pub use self::text::IndexedText;
