//! Chooses the stemmers for a text.
//!
//! Stop words settle most texts, at almost no cost. `whatlang` takes far longer than indexing does and often misjudges a
//! few words, so it is asked only when stop words leave a doubt and the text is long enough.

use super::{Language, Languages, PROFILES, Script};

/// With fewer words than this and no telling stop words, a text is stemmed in every language of its script.
const FEWEST_WORDS_TO_DETECT: usize = 12;
/// This many distinct stop words settle the language, if no other language comes close.
const DECISIVE_VOTES: usize = 4;
/// One stop word may be chance: "door" is one in Dutch, and "hat" in German.
const TELLING_VOTES: usize = 2;
const SAMPLE_BYTES: usize = 600;

/// How the words of one text are turned into terms.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    /// The languages that it may be in. It is stemmed in each of them, and in English.
    pub(crate) stemmers: Languages,
    /// The language that it is known to be in, unless that is English. That language's stop words are left out.
    pub(crate) language: Option<Language>,
}

/// What the words of a text say of its language.
pub(crate) struct Evidence {
    words_by_script: [usize; Script::ALL.len()],
    has_accents: bool,
    english_votes: usize,
    /// The distinct stop words of each language.
    votes: [usize; PROFILES.len()],
    /// Those of them that are not English stop words too.
    own_votes: [usize; PROFILES.len()],
}

impl Evidence {
    pub(crate) fn new() -> Self {
        Self { words_by_script: [0; _], has_accents: false, english_votes: 0, votes: [0; _], own_votes: [0; _] }
    }

    pub(crate) fn add_word(&mut self, script: Script, is_ascii: bool) {
        self.words_by_script[script as usize] += 1;
        self.has_accents |= script == Script::Latin && !is_ascii;
    }

    /// Counts a stop word of `languages`, of English or of both. Call it once for each distinct word.
    pub(crate) fn add_stop_word(&mut self, languages: Languages, is_english: bool) {
        self.english_votes += usize::from(is_english);
        for language in languages.iter() {
            self.votes[usize::from(language.0)] += 1;
            self.own_votes[usize::from(language.0)] += usize::from(!is_english);
        }
    }

    /// How to read `text`, whose words these are. `usual` is the reading of a longer text that it is part of.
    pub(crate) fn reading(&self, text: &[&str], usual: Option<Reading>) -> Reading {
        let mut reading = Reading::default();
        let mut most_words = 0;
        for (script, words) in Script::ALL.into_iter().zip(self.words_by_script).filter(|&(_, words)| words > 0) {
            let of_script = self.reading_of_script(script, text, usual);
            reading.stemmers = reading.stemmers | of_script.stemmers;
            if words > most_words {
                most_words = words;
                reading.language = of_script.language;
            }
        }
        reading
    }

    fn reading_of_script(&self, script: Script, text: &[&str], usual: Option<Reading>) -> Reading {
        let candidates = script.languages();
        let votes = |language: Language| self.votes[usize::from(language.0)];
        let own_votes = |language: Language| self.own_votes[usize::from(language.0)];
        let most = candidates.iter().map(votes).max().unwrap_or_default();
        let leaders: Languages = candidates.iter().filter(|&it| most > 0 && 3 * votes(it) >= 2 * most).collect();
        let english = if script == Script::Latin { self.english_votes } else { 0 };
        let is_plain = script == Script::Latin && !self.has_accents;
        let is_short = self.words_by_script[script as usize] < FEWEST_WORDS_TO_DETECT;

        let wins_tie = is_plain && english >= TELLING_VOTES && leaders.iter().all(|it| own_votes(it) == 0);
        if english > most || (english == most && wins_tie) {
            // A part of it may still be in another language, as when a worker has examples in two.
            let second = candidates.iter().max_by_key(|&it| own_votes(it));
            return Reading::guess(second.filter(|&it| own_votes(it) > TELLING_VOTES.max(english / 3)));
        }
        if most >= DECISIVE_VOTES && most > english && leaders.len() == 1 {
            return Reading { stemmers: leaders, language: leaders.iter().next() };
        }
        if let Some(usual) = usual {
            let stemmers = usual.stemmers & candidates;
            let agrees = usual.language.is_some_and(|language| leaders.contains(language));
            if agrees || (most < TELLING_VOTES && (script == Script::Latin || stemmers != Languages::NONE)) {
                return Reading { stemmers, language: usual.language.filter(|&it| candidates.contains(it)) };
            }
        }
        if most < TELLING_VOTES && is_short {
            return Reading::guess(if is_plain && english > 0 { leaders } else { candidates }.iter());
        }
        if most == 0 && is_plain {
            // So many words with no stop word and no accent are names or codes.
            return Reading::default();
        }

        let detected = detect(text).filter(|&it| candidates.contains(it));
        let confirmed = detected.filter(|&it| leaders.contains(it) && votes(it) >= TELLING_VOTES.max(english + 1));
        let stemmers = if is_short || (TELLING_VOTES..DECISIVE_VOTES).contains(&most) {
            leaders | detected.into_iter().collect()
        } else if detected.is_none() && script != Script::Latin {
            candidates
        } else {
            let leader = leaders.iter().max_by_key(|&it| votes(it)).filter(|_| most >= TELLING_VOTES);
            detected.into_iter().chain(confirmed.or(leader)).collect()
        };
        Reading { stemmers, language: confirmed }
    }
}

impl Reading {
    fn guess(stemmers: impl IntoIterator<Item = Language>) -> Self {
        Self { stemmers: stemmers.into_iter().collect(), language: None }
    }
}

fn detect(text: &[&str]) -> Option<Language> {
    let mut sample = String::new();
    for part in text {
        sample.push_str(&part[..part.floor_char_boundary(SAMPLE_BYTES.saturating_sub(sample.len()))]);
        sample.push(' ');
    }
    let detected = whatlang::detect_lang(&sample)?;
    Language::all().find(|language| language.profile().detected_as.contains(&detected))
}
