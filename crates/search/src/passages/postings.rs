//! An inverted index of four bytes for each word, which is built with no sorting and no hash map.

use crate::analyzer::Term;
use crate::bm25::Posting;

/// The low half of a [`Term`]. Among a million distinct terms, one word of a query in 4,000 is taken for another.
#[derive(Clone, Copy)]
pub(super) struct ShortTerm(u32);

impl From<Term> for ShortTerm {
    fn from(term: Term) -> Self {
        Self(term.0 as u32)
    }
}

/// Every occurrence of a term in a unit, in buckets by the term's low bits.
///
/// There are as many of those bits as a unit's number needs. The bucket implies them, so an entry holds the unit's
/// number in their place.
pub(super) struct PostingTable {
    low_bits: u32,
    /// Where each bucket starts in `entries`, and then where the last one ends.
    starts: Vec<usize>,
    /// Within a bucket, they ascend by unit.
    entries: Vec<u32>,
}

impl PostingTable {
    /// Inverts the terms of `count` units.
    pub(super) fn new<'a>(count: usize, units: impl Iterator<Item = &'a [ShortTerm]> + Clone) -> Self {
        let buckets = count.next_power_of_two();
        let low_bits = (buckets - 1) as u32;
        let mut starts = vec![0; buckets + 1];
        for term in units.clone().flatten() {
            starts[(term.0 & low_bits) as usize + 1] += 1;
        }
        for bucket in 0..buckets {
            starts[bucket + 1] += starts[bucket];
        }
        let mut entries = vec![0; starts[buckets]];
        let mut free = starts.clone();
        for (unit, terms) in (0..u32::MAX).zip(units) {
            for term in terms {
                let place = &mut free[(term.0 & low_bits) as usize];
                entries[*place] = (term.0 & !low_bits) | unit;
                *place += 1;
            }
        }
        Self { low_bits, starts, entries }
    }

    pub(super) fn get(&self, term: ShortTerm) -> Vec<Posting> {
        let bucket = (term.0 & self.low_bits) as usize;
        let entries = &self.entries[self.starts[bucket]..self.starts[bucket + 1]];
        let mut postings: Vec<Posting> = Vec::new();
        for entry in entries.iter().filter(|&entry| (entry ^ term.0) & !self.low_bits == 0) {
            let document = entry & self.low_bits;
            match postings.last_mut() {
                Some(last) if last.document == document => last.frequency += 1.0,
                _ => postings.push(Posting { document, frequency: 1.0 }),
            }
        }
        postings
    }
}
