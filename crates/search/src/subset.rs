//! The documents that a search may see.

use std::any::Any;
use std::iter;
use std::sync::{Arc, OnceLock};

const WORD_BITS: usize = u64::BITS as usize;

/// A set of document numbers. The default is empty.
#[derive(Clone, Debug, Default)]
pub struct Subset {
    words: Vec<u64>,
    members: usize,
    /// For the first index that it was used with. Summing lengths would otherwise outweigh a short query.
    statistics: OnceLock<Statistics>,
    /// Likewise, for ranking by meaning.
    pub(crate) centre: Memo,
    /// Likewise, for the passages of its documents.
    pub(crate) selection: Memo,
}

/// A value that an index has worked out from a subset, and keeps with it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memo(OnceLock<Arc<dyn Any + Send + Sync>>);

impl Memo {
    pub(crate) fn get_or_init<T: Any + Send + Sync>(&self, make: impl Fn() -> Arc<T>) -> Arc<T> {
        self.0.get_or_init(|| make()).clone().downcast().unwrap_or_else(|_| make())
    }
}

/// What BM25 needs to know of the members that one index holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Statistics {
    index: u64,
    pub(crate) documents: usize,
    pub(crate) total_length: u64,
}

impl Subset {
    /// Every document of a collection of `len`.
    pub fn all(len: usize) -> Self {
        let mut words = vec![u64::MAX; len / WORD_BITS];
        words.push((1 << (len % WORD_BITS)) - 1);
        Self { words, members: len, ..Self::default() }
    }

    /// The given documents of a collection of `len`. Repeats count once, and numbers from `len` up are ignored.
    pub fn of(len: usize, documents: impl IntoIterator<Item = usize>) -> Self {
        let mut words = vec![0_u64; len.div_ceil(WORD_BITS)];
        for document in documents.into_iter().filter(|&document| document < len) {
            words[document / WORD_BITS] |= 1 << (document % WORD_BITS);
        }
        let members = words.iter().map(|word| word.count_ones() as usize).sum();
        Self { words, members, ..Self::default() }
    }

    /// Whether `document` is a member.
    pub fn contains(&self, document: usize) -> bool {
        self.words.get(document / WORD_BITS).is_some_and(|word| word >> (document % WORD_BITS) & 1 == 1)
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.words.iter().enumerate().flat_map(|(at, &word)| {
            let mut bits = word;
            iter::from_fn(move || {
                let lowest = bits.trailing_zeros() as usize;
                bits &= bits.checked_sub(1)?;
                Some(at * WORD_BITS + lowest)
            })
        })
    }

    /// How many members there are.
    pub fn len(&self) -> usize {
        self.members
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.members == 0
    }

    /// Those of the index with this identity, whose documents have these `lengths`.
    pub(crate) fn statistics(&self, index: u64, lengths: &[u32]) -> Statistics {
        let measure = || {
            let lengths = self.iter().map_while(|document| lengths.get(document));
            let (documents, total_length) =
                lengths.fold((0, 0), |(count, sum), &length| (count + 1, sum + u64::from(length)));
            Statistics { index, documents, total_length }
        };
        let cached = *self.statistics.get_or_init(measure);
        if cached.index == index { cached } else { measure() }
    }
}
