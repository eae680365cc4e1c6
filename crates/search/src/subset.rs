//! The documents that a search may see.

use std::iter;

const WORD_BITS: usize = u64::BITS as usize;

/// A set of document numbers. The default is empty.
#[derive(Clone, Debug, Default)]
pub struct Subset {
    words: Vec<u64>,
    members: usize,
}

impl Subset {
    /// Every document of a collection of `len`.
    pub fn all(len: usize) -> Self {
        let mut words = vec![u64::MAX; len / WORD_BITS];
        words.push((1 << (len % WORD_BITS)) - 1);
        Self { words, members: len }
    }

    /// The given documents of a collection of `len`. Repeats count once, and numbers from `len` up are ignored.
    pub fn of(len: usize, documents: impl IntoIterator<Item = usize>) -> Self {
        let mut words = vec![0_u64; len.div_ceil(WORD_BITS)];
        for document in documents.into_iter().filter(|&document| document < len) {
            words[document / WORD_BITS] |= 1 << (document % WORD_BITS);
        }
        let members = words.iter().map(|word| word.count_ones() as usize).sum();
        Self { words, members }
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
}
