//! Makes up text whose words are as uneven as a language's.

use fastrand::Rng;

const VOCABULARY: usize = 30_000;
/// About this share of the words of English or German prose are stop words.
const STOP_WORD_SHARE: f32 = 0.4;

pub(crate) struct Writer {
    pub(crate) rng: Rng,
    words: Vec<String>,
    stop_words: Vec<&'static str>,
}

impl Writer {
    /// Its words have `endings` in turn. `stop_words` tell the index which language it writes.
    pub(crate) fn new(endings: &[&str], stop_words: &[&'static str]) -> Self {
        let mut rng = Rng::with_seed(1);
        let word =
            |n: usize| (0..rng.usize(4..8)).map(|_| rng.lowercase()).collect::<String>() + endings[n % endings.len()];
        let words = (0..VOCABULARY).map(word).collect();
        Self { rng, words, stop_words: stop_words.to_vec() }
    }

    pub(crate) fn text(&mut self, words: usize, separator: &str) -> String {
        let mut text = Vec::with_capacity(words);
        for _ in 0..words {
            if !self.stop_words.is_empty() && self.rng.f32() < STOP_WORD_SHARE {
                text.push(self.stop_words[self.rng.usize(..self.stop_words.len())]);
            } else {
                // The ten commonest ranks of a language are stop words, so the law starts after them.
                let rank = (10.0 * (VOCABULARY as f64 / 10.0).powf(self.rng.f64())) as usize - 10;
                text.push(&self.words[rank]);
            }
        }
        text.join(separator)
    }
}
