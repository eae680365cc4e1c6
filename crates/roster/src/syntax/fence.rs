//! Splits front matter from the body.

use std::ops::Range;

use super::lines;

/// How many lines from the top are searched for front matter that lost its opening fence.
const STRAY_HEADER_LINES: usize = 60;

pub(crate) enum Split {
    /// There is no opening fence.
    Bare,
    /// The opening fence at this offset is never closed.
    Unclosed(usize),
    Fenced {
        opening: usize,
        header: Range<usize>,
        body: usize,
    },
}

pub(crate) fn split(text: &str) -> Split {
    let start = after_comments(text);
    let mut lines = lines(text).skip_while(|(offset, line)| offset + line.len() <= start || line.trim().is_empty());
    let is_opening = |line: &str| matches!(line.trim().strip_prefix("---").map(str::trim), Some("" | "yaml" | "yml"));
    let Some((opening, first)) = lines.next().filter(|(_, line)| is_opening(line)) else { return Split::Bare };
    // A closing fence is no more indented than the opening one, so a `---` in a block scalar is not one.
    let indent = &first[..first.len() - first.trim_start().len()];
    match lines.find(|(_, line)| matches!(line.strip_prefix(indent).unwrap_or(line).trim_end(), "---" | "...")) {
        Some((closing, last)) => Split::Fenced {
            opening,
            header: opening + first.len() + 1..closing,
            body: text.len().min(closing + last.len() + 1),
        },
        None => Split::Unclosed(opening),
    }
}

/// Where `text` goes on after the HTML comments at its top, which generators put above the front matter.
fn after_comments(text: &str) -> usize {
    let mut rest = text;
    while let Some((_, after)) = rest.trim_start().strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        rest = after.trim_start_matches([' ', '\t']);
    }
    text.len() - rest.len()
}

/// The front matter of `text`, which may be empty, and its body. `None` means that a fence is missing or mistyped.
pub fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    match split(text) {
        Split::Fenced { header, body, .. } => Some((&text[header], &text[body..])),
        Split::Bare if !text.trim_start().starts_with("---") => Some(("", text)),
        Split::Bare | Split::Unclosed(_) => None,
    }
}

/// The lines near the top of a body that may be front matter with a missing, mistyped or late opening fence: those
/// that come before any prose, and those of a run of lines that touches something like a fence.
pub(crate) fn stray_header_lines(body: &str) -> Vec<(usize, &str)> {
    let is_fence = |line: &str| {
        let line = line.trim();
        (line.chars().count() > 1 || !line.is_ascii()) && line.chars().all(|character| "-+–—".contains(character))
    };
    let top: Vec<_> = lines(body).take(STRAY_HEADER_LINES).take_while(|(_, line)| !is_code_fence(line)).collect();
    let runs = top.split(|(_, line)| line.trim().is_empty()).filter(|run| !run.is_empty());
    let leads = |run: &[(usize, &str)]| run.first().is_some_and(|(_, line)| super::repair::assignment(line).is_some());
    runs.enumerate()
        .filter(|(index, run)| (*index == 0 && leads(run)) || run.iter().any(|(_, line)| is_fence(line)))
        .flat_map(|(_, run)| run.iter().copied())
        .collect()
}

fn is_code_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence))
}

/// Each line that is outside every block of code, after its offset.
pub(crate) fn prose_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut is_in_code = false;
    lines(text).filter(move |(_, line)| {
        is_in_code ^= is_code_fence(line);
        !is_in_code
    })
}

/// The stretch of `text` without blank lines above it or white space below it.
pub(crate) fn trimmed(text: &str) -> Range<usize> {
    let end = text.trim_end().len();
    lines(text).find(|(_, line)| !line.trim().is_empty()).map_or(end, |(start, _)| start)..end
}
