//! From bytes to a tree of values with positions. Nothing here knows what a worker is.

pub(crate) mod conflict;
pub(crate) mod encoding;
pub(crate) mod fence;
mod node;
pub(crate) mod repair;
pub(crate) mod toml;
pub(crate) mod yaml;

use std::ops::Range;

pub(crate) use node::{Entry, Kind, Node};

use crate::Code;

/// Why a text cannot be parsed.
#[derive(Debug)]
pub(crate) struct Fault {
    pub code: Code,
    pub span: Range<usize>,
    pub message: String,
}

impl Fault {
    pub(crate) fn new(code: Code, offset: usize, message: impl Into<String>) -> Self {
        Self { code, span: offset..offset + 1, message: message.into() }
    }
}

/// Each line without its end, after its offset.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    text.split_inclusive('\n').scan(0, |next, line| {
        let start = *next;
        *next += line.len();
        Some((start, line.strip_suffix('\n').unwrap_or(line)))
    })
}

/// The words of `text`, with one space between them.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The pieces between separators, trimmed. A separator inside round brackets does not count.
pub(crate) fn split_list(text: &str, is_separator: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let outside_brackets = move |character| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_separator(character)
    };
    text.split(outside_brackets).map(str::trim).filter(|piece| !piece.is_empty())
}

impl Fault {
    /// Names what pasting leaves behind, if that is near the fault, since a parser only says what it expected.
    pub(crate) fn explained(mut self, text: &str) -> Self {
        // A parser may notice a line early or late.
        let at = text.get(..self.span.start).map_or(0, |before| before.matches('\n').count());
        let mut near = text.lines().enumerate().skip(at.saturating_sub(1)).take(3);
        let cause = near.find_map(|(index, line)| {
            let cause = match line {
                _ if line.starts_with("```") => "is a Markdown code fence",
                _ if line.contains('\u{a0}') => "holds a no-break space",
                _ if line.contains(['\u{201c}', '\u{201d}']) => "holds curly quotes",
                _ if line.starts_with('\t') && self.code == Code::InvalidYaml => "is indented with a tab",
                _ => return None,
            };
            Some(format!(" (line {} {cause})", index + 1))
        });
        self.message += &cause.unwrap_or_default();
        self
    }
}
