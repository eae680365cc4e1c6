//! Cuts text into lower-case words.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

/// Calls `emit` with each word of `text`, in order. Words keep their accents, which stemmers need.
pub(crate) fn for_each_word(text: &str, mut emit: impl FnMut(&str)) {
    let text = normalize(text);
    let mut buffer = String::new();
    let mut rest = &*text;
    while let Some(start) = rest.find(|c: char| c.is_alphanumeric() && !is_accent(c)) {
        rest = &rest[start..];
        let unspaced = rest.starts_with(is_unspaced);
        let end = if unspaced { rest.find(|c| !is_unspaced(c)) } else { rest.find(|c| !continues_word(c)) };
        let (run, after) = rest.split_at(end.unwrap_or(rest.len()));
        if unspaced {
            emit_bigrams(run, &mut emit);
        } else if run.bytes().all(|byte| byte.is_ascii_lowercase()) {
            emit(run);
        } else {
            split_identifier(run, |part| emit(lower_case(part, &mut buffer)));
        }
        rest = skip_contraction(after);
    }
}

/// Unifies compatibility forms, such as full-width letters and ligatures, and joins accents to their letters.
fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfkc_quick(text.chars()) == IsNormalized::Yes {
        return Cow::Borrowed(text);
    }
    // A trade mark sign would otherwise join its word as the letters "TM".
    Cow::Owned(text.chars().filter(|&c| c != '™').nfkc().filter(|&c| !is_accent(c)).collect())
}

/// Drops accents and unifies compatibility forms.
pub(crate) fn fold_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.chars().filter(|&c| c != '™').nfkd().filter(|&c| !is_accent(c)).nfc().collect())
}

/// Drops the accents of a lower-case word. The dotless i of Turkish becomes an i, since its capital is read as one.
pub(crate) fn fold_word(word: &str) -> Cow<'_, str> {
    if word.starts_with(is_unspaced) {
        return Cow::Borrowed(word);
    }
    let folded = fold_accents(word);
    if folded.contains('ı') { Cow::Owned(folded.replace('ı', "i")) } else { folded }
}

/// Only the marks of Latin, Greek and Cyrillic are accents: in other scripts a mark is a vowel or a different consonant.
fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}')
}

fn continues_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && !is_unspaced(c) && (c.is_alphanumeric() || is_combining_mark(c)))
}

/// Whether `c` belongs to a script in which spaces do not mark off words.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e01}'..='\u{eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17d3}' // Khmer
        | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}' // Han
        | '\u{ac00}'..='\u{d7a3}' // Hangul, whose particles join the noun
    )
}

/// Overlapping pairs of characters stand in for words, with no dictionary. A lone character stands for itself.
fn emit_bigrams(run: &str, emit: &mut impl FnMut(&str)) {
    if run.chars().nth(1).is_none() {
        return emit(run);
    }
    for ((start, _), (second, c)) in run.char_indices().zip(run.char_indices().skip(1)) {
        emit(&run[start..second + c.len_utf8()]);
    }
}

/// Splits `parseHTTPHeader` into `parse`, `HTTP` and `Header`.
fn split_identifier(run: &str, mut emit: impl FnMut(&str)) {
    let mut start = 0;
    let mut previous = ' ';
    for (at, c) in run.char_indices() {
        let ends_acronym = || previous.is_uppercase() && continues_capitalised(&run[at + c.len_utf8()..]);
        if c.is_uppercase() && (previous.is_lowercase() || previous.is_numeric() || ends_acronym()) {
            emit(&run[start..at]);
            start = at;
        }
        previous = c;
    }
    emit(&run[start..]);
}

/// Whether the capital before `rest` starts a word. The `s` of `PDFs` is a plural, so its `F` does not.
fn continues_capitalised(rest: &str) -> bool {
    rest.strip_prefix('s').unwrap_or(rest).starts_with(char::is_lowercase)
}

fn lower_case<'a>(word: &str, buffer: &'a mut String) -> &'a str {
    if word.is_ascii() {
        word.clone_into(buffer);
        buffer.make_ascii_lowercase();
    } else {
        *buffer = word.to_lowercase();
        if buffer.contains(|c| c == 'ß' || is_accent(c)) {
            *buffer = buffer.replace('ß', "ss").replace(is_accent, "");
        }
    }
    buffer
}

/// Skips the `'s` of `shop's` and the like.
fn skip_contraction(text: &str) -> &str {
    let Some(rest) = text.strip_prefix(['\'', '’']) else { return text };
    let (ending, after) = rest.split_at(rest.find(|c| !continues_word(c)).unwrap_or(rest.len()));
    if ["s", "t", "d", "m", "re", "ve", "ll"].iter().any(|known| ending.eq_ignore_ascii_case(known)) {
        after
    } else {
        rest
    }
}
