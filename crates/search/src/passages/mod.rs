//! Searches long texts by their passages.

mod blocks;
mod index;
mod postings;
mod results;
mod split;
mod text;

pub use self::index::PassageIndex;
pub use self::results::{PassageHit, PassageResults, best_passage};
pub use self::split::{Passage, passages};
pub use self::text::IndexedText;
