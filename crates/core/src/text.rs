//! Fitting text to where it is shown.

use workforce_roster::{nearest, pattern_matches};

use crate::wording;

/// The most bytes of a tool's result that a model is sent.
pub const MAX_TOOL_RESULT_BYTES: usize = 64 * 1024;

/// What stands in for a secret.
pub const REDACTED: &str = "[redacted]";

/// Room for a note on how to read on.
const NOTE_BYTES: usize = 256;

/// `text` on one line of at most `most` characters, ending in an ellipsis if it was cut.
pub fn one_line(text: &str, most: usize) -> String {
    let mut line = String::with_capacity(text.len().min(most + 4));
    let mut length = 0;
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        for c in (length > 0).then_some(' ').into_iter().chain(word.chars()) {
            if length == most {
                line.pop();
                line.push('…');
                return line;
            }
            line.push(c);
            length += 1;
        }
    }
    line
}

/// `text` less the characters that XML 1.0 cannot hold, even escaped.
pub fn xml_safe(text: &str) -> String {
    text.replace(
        |c| matches!(c, '\0'..='\x08' | '\x0B' | '\x0C' | '\x0E'..='\x1F' | '\u{FFFE}' | '\u{FFFF}'),
        "\u{FFFD}",
    )
}

/// A rough count of the tokens in `text`: four bytes each.
pub fn estimate_tokens(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}

/// As much of `text`, from the byte `offset`, as a model may be sent, with a note on how to read on.
pub fn page(text: &str, offset: usize, tool: &str) -> Result<String, String> {
    if offset > text.len() {
        return Err(format!("offset {offset} is past the end, which is at {}", text.len()));
    }
    let start = text.floor_char_boundary(offset);
    if text.len() - start <= MAX_TOOL_RESULT_BYTES {
        return Ok(text[start..].to_owned());
    }
    let end = text.floor_char_boundary(start + MAX_TOOL_RESULT_BYTES - NOTE_BYTES);
    let note = wording::page_cut(end, text.len(), tool);
    Ok(format!("{}\n\n{note}", &text[start..end]))
}

/// A result that has no way of paging, cut to what a model may be sent.
pub fn clip(mut result: String) -> String {
    let length = result.len();
    if length > MAX_TOOL_RESULT_BYTES {
        result.truncate(result.floor_char_boundary(MAX_TOOL_RESULT_BYTES - NOTE_BYTES));
        result = format!("{result}\n\n{}", wording::result_cut(length));
    }
    result
}

/// "did you mean `a` or `b`?", when some of `candidates` are close to `name`.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let close = nearest(name, candidates, 3);
    (!close.is_empty()).then(|| format!("did you mean {}?", quoted(close, " or ")))
}

/// The first of `names` that is a typing slip for one of `real`, with a hint. Such a restriction would fail open.
pub(crate) fn misspelt<'a, 'b>(
    names: impl IntoIterator<Item = &'a str>,
    real: impl IntoIterator<Item = &'b str>,
) -> Option<(&'a str, String)> {
    let (names, real): (Vec<_>, Vec<_>) = (names.into_iter().collect(), real.into_iter().collect());
    let unnamed = || real.iter().copied().filter(|real| !names.iter().any(|name| pattern_matches(name, real)));
    let mut unknown = names.iter().filter(|name| !name.contains('*') && !real.iter().any(|real| real == *name));
    unknown.find_map(|name| Some((*name, did_you_mean(name, unnamed())?)))
}

/// The nearest of `candidates`, or else the first few, for someone who gave a wrong name.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 8;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    did_you_mean(name, candidates.iter().copied()).unwrap_or_else(|| match candidates.len() {
        0 => "there are none".to_owned(),
        count if count <= SHOWN => format!("choose from {}", quoted(candidates, ", ")),
        count => format!("choose from {} and {} more", quoted(candidates.into_iter().take(SHOWN), ", "), count - SHOWN),
    })
}

/// Names in backticks, joined by `separator`.
pub fn quoted<'a>(names: impl IntoIterator<Item = &'a str>, separator: &str) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(separator)
}
