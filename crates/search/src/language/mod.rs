//! The languages that have a Snowball stemmer, besides English, in which every text is stemmed.

mod detect;

use std::borrow::Cow;
use std::ops::{BitAnd, BitOr};
use std::sync::LazyLock;

use foldhash::HashMap;
use snowball_stemmers_rs::{Algorithm, Stemmer};
use whatlang::Lang;

pub(crate) use self::detect::{Evidence, Reading};
use crate::words::fold_accents;

/// A longer list of stop words also has words that people search for, such as the months.
const LONGEST_TRUSTED_LIST: usize = 320;

struct Profile {
    stemmer: Algorithm,
    scripts: &'static [Script],
    /// The code of its list in the `stop-words` crate. Serbian uses the Croatian list, and Yiddish has none.
    stop_list: &'static str,
    /// What `whatlang` calls it.
    detected_as: &'static [Lang],
}

const fn profile(
    stemmer: Algorithm,
    scripts: &'static [Script],
    stop_list: &'static str,
    detected_as: &'static [Lang],
) -> Profile {
    Profile { stemmer, scripts, stop_list, detected_as }
}

const PROFILES: [Profile; 34] = [
    profile(Algorithm::Arabic, &[Script::Arabic], "ar", &[Lang::Ara]),
    profile(Algorithm::Armenian, &[Script::Armenian], "hy", &[Lang::Hye]),
    profile(Algorithm::Basque, &[Script::Latin], "eu", &[]),
    profile(Algorithm::Catalan, &[Script::Latin], "ca", &[Lang::Cat]),
    profile(Algorithm::Czech, &[Script::Latin], "cs", &[Lang::Ces]),
    profile(Algorithm::Danish, &[Script::Latin], "da", &[Lang::Dan]),
    profile(Algorithm::Dutch, &[Script::Latin], "nl", &[Lang::Nld]),
    profile(Algorithm::Esperanto, &[Script::Latin], "eo", &[Lang::Epo]),
    profile(Algorithm::Estonian, &[Script::Latin], "et", &[Lang::Est]),
    profile(Algorithm::Finnish, &[Script::Latin], "fi", &[Lang::Fin]),
    profile(Algorithm::French, &[Script::Latin], "fr", &[Lang::Fra]),
    profile(Algorithm::German, &[Script::Latin], "de", &[Lang::Deu]),
    profile(Algorithm::Greek, &[Script::Greek], "el", &[Lang::Ell]),
    profile(Algorithm::Hindi, &[Script::Devanagari], "hi", &[Lang::Hin]),
    profile(Algorithm::Hungarian, &[Script::Latin], "hu", &[Lang::Hun]),
    profile(Algorithm::Indonesian, &[Script::Latin], "id", &[Lang::Ind]),
    profile(Algorithm::Irish, &[Script::Latin], "ga", &[]),
    profile(Algorithm::Italian, &[Script::Latin], "it", &[Lang::Ita]),
    profile(Algorithm::Lithuanian, &[Script::Latin], "lt", &[Lang::Lit]),
    profile(Algorithm::Nepali, &[Script::Devanagari], "ne", &[Lang::Nep]),
    profile(Algorithm::Norwegian, &[Script::Latin], "no", &[Lang::Nob]),
    profile(Algorithm::Persian, &[Script::Arabic], "fa", &[Lang::Pes]),
    profile(Algorithm::Polish, &[Script::Latin], "pl", &[Lang::Pol]),
    profile(Algorithm::Portuguese, &[Script::Latin], "pt", &[Lang::Por]),
    profile(Algorithm::Romanian, &[Script::Latin], "ro", &[Lang::Ron]),
    profile(Algorithm::Russian, &[Script::Cyrillic], "ru", &[Lang::Rus]),
    profile(Algorithm::Serbian, &[Script::Latin, Script::Cyrillic], "hr", &[Lang::Srp, Lang::Hrv]),
    profile(Algorithm::Sesotho, &[Script::Latin], "st", &[]),
    profile(Algorithm::Spanish, &[Script::Latin], "es", &[Lang::Spa]),
    profile(Algorithm::Swedish, &[Script::Latin], "sv", &[Lang::Swe]),
    profile(Algorithm::Tamil, &[Script::Tamil], "ta", &[Lang::Tam]),
    profile(Algorithm::Turkish, &[Script::Latin], "tr", &[Lang::Tur]),
    profile(Algorithm::Ukrainian, &[Script::Cyrillic], "uk", &[Lang::Ukr]),
    profile(Algorithm::Yiddish, &[Script::Hebrew], "yi", &[Lang::Yid]),
];

/// One of the languages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Language(u8);

impl Language {
    fn all() -> impl Iterator<Item = Self> {
        (0..PROFILES.len() as u8).map(Self)
    }

    fn profile(self) -> &'static Profile {
        &PROFILES[usize::from(self.0)]
    }

    /// The stem of a lower-case word that still has its accents.
    pub(crate) fn stem(self, word: &str) -> Cow<'_, str> {
        Stemmer::create(self.profile().stemmer).stem(word)
    }
}

/// A set of languages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Languages(u64);

impl Languages {
    pub(crate) const NONE: Self = Self(0);

    /// Those in which `word`, in lower case, is a stop word.
    pub(crate) fn with_stop_word(word: &str) -> Self {
        static STOP_WORDS: LazyLock<HashMap<&str, Languages>> = LazyLock::new(|| {
            let mut words = HashMap::<&str, Languages>::default();
            for language in Language::all() {
                let list = stop_words::lookup(language.profile().stop_list).unwrap_or_default();
                let is_short = |word: &str| word.len() <= 6 && word.chars().count() <= 4;
                for word in list.iter().filter(|word| list.len() <= LONGEST_TRUSTED_LIST || is_short(word)) {
                    words.entry(word).or_default().0 |= 1 << language.0;
                }
            }
            words
        });
        // The Greek list is written with no accents and no final sigma.
        let is_greek = Script::of(word) == Some(Script::Greek);
        let word = if is_greek { Cow::Owned(fold_accents(word).replace('ς', "σ")) } else { Cow::Borrowed(word) };
        STOP_WORDS.get(&*word).copied().unwrap_or_default()
    }

    pub(crate) fn contains(self, language: Language) -> bool {
        self.0 >> language.0 & 1 == 1
    }

    pub(crate) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Language> {
        let mut bits = self.0;
        std::iter::from_fn(move || {
            let lowest = Language(bits.trailing_zeros() as u8);
            bits &= bits.checked_sub(1)?;
            Some(lowest)
        })
    }
}

impl FromIterator<Language> for Languages {
    fn from_iter<I: IntoIterator<Item = Language>>(languages: I) -> Self {
        Self(languages.into_iter().fold(0, |bits, language| bits | 1 << language.0))
    }
}

impl BitOr for Languages {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Languages {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A script for which there is a stemmer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Script {
    Latin,
    Greek,
    Cyrillic,
    Armenian,
    Hebrew,
    Arabic,
    Devanagari,
    Tamil,
}

impl Script {
    const ALL: [Self; 8] = [
        Self::Latin,
        Self::Greek,
        Self::Cyrillic,
        Self::Armenian,
        Self::Hebrew,
        Self::Arabic,
        Self::Devanagari,
        Self::Tamil,
    ];

    /// The script of all of `word`. A word with a digit, or with letters of two scripts, has none.
    pub(crate) fn of(word: &str) -> Option<Self> {
        let of_letter = |letter| match letter {
            'a'..='z' | '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => Some(Self::Latin),
            '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => Some(Self::Greek),
            '\u{400}'..='\u{52f}' => Some(Self::Cyrillic),
            '\u{530}'..='\u{58f}' => Some(Self::Armenian),
            '\u{590}'..='\u{5ff}' => Some(Self::Hebrew),
            '\u{600}'..='\u{6ff}' => Some(Self::Arabic),
            '\u{900}'..='\u{97f}' => Some(Self::Devanagari),
            '\u{b80}'..='\u{bff}' => Some(Self::Tamil),
            _ => None,
        };
        let mut scripts = word.chars().map(of_letter);
        scripts.next()?.filter(|&first| scripts.all(|script| script == Some(first)))
    }

    /// The languages that are written in it.
    pub(crate) fn languages(self) -> Languages {
        static BY_SCRIPT: LazyLock<[Languages; Script::ALL.len()]> = LazyLock::new(|| {
            Script::ALL.map(|script| Language::all().filter(|it| it.profile().scripts.contains(&script)).collect())
        });
        BY_SCRIPT[self as usize]
    }
}
