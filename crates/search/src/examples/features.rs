//! A text as weighted features: words, pairs of words, and runs of letters, which survive a typo.

use std::hash::{BuildHasher, Hash};
use std::ops::RangeInclusive;

use foldhash::quality::FixedState;

use crate::words::{fold_accents, for_each_word};

const RUN_LENGTHS: RangeInclusive<usize> = 2..=4;
/// The length of the words' part of a vector. The runs of letters make up the rest of 1.
const WORDS_LENGTH: f32 = 0.6;
/// A long request is judged by its start.
const MOST_BYTES: usize = 2000;

/// The hashes of a text's features, each with its count.
pub(super) struct Features {
    words: Vec<(u64, u32)>,
    runs: Vec<(u64, u32)>,
}

pub(super) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// The order is that of the first occurrences, so that no sum depends on the hash function.
fn counted(hashes: Vec<u64>) -> Vec<(u64, u32)> {
    let mut places = foldhash::HashMap::default();
    let mut counts: Vec<(u64, u32)> = Vec::new();
    for hash in hashes {
        let place = *places.entry(hash).or_insert(counts.len());
        match counts.get_mut(place) {
            Some((_, count)) => *count += 1,
            None => counts.push((hash, 1)),
        }
    }
    counts
}

impl Features {
    pub(super) fn of(text: &str) -> Self {
        let text = text[..text.floor_char_boundary(MOST_BYTES)].replace(['\'', '’'], "");
        let mut words = Vec::new();
        let mut runs = Vec::new();
        let mut before = None;
        for_each_word(&fold_accents(&text), |word| {
            let own = hash(word);
            words.push(own);
            words.extend(before.replace(own).map(|before| hash((before, own))));
            let letters: Vec<char> = format!(" {word} ").chars().collect();
            runs.extend(RUN_LENGTHS.flat_map(|length| letters.windows(length)).map(hash));
        });
        Self { words: counted(words), runs: counted(runs) }
    }

    pub(super) fn hashes(&self) -> impl Iterator<Item = u64> {
        self.words.iter().chain(&self.runs).map(|(hash, _)| *hash)
    }

    /// Its vector by TF-IDF. `known` gives a feature's number, if it has one, and its rarity. One that has none
    /// still takes its share of the length.
    pub(super) fn vector(&self, known: impl Fn(u64) -> (Option<u32>, f32)) -> Vec<(u32, f32)> {
        let mut vector = Vec::new();
        for (part, length) in [(&self.words, WORDS_LENGTH), (&self.runs, (1.0 - WORDS_LENGTH * WORDS_LENGTH).sqrt())] {
            let weigh = |(hash, count): &(u64, u32)| {
                let (number, rarity) = known(*hash);
                (number, (1.0 + (*count as f32).ln()) * rarity)
            };
            let weights: Vec<_> = part.iter().map(weigh).collect();
            let scale = length / weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
            vector.extend(weights.into_iter().filter_map(|(number, weight)| Some((number?, weight * scale))));
        }
        vector
    }
}
