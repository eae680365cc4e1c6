use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Code, Details, Diagnostic, Severity};

/// How much of a long line a diagnostic keeps, in characters.
const SHOWN_COLUMNS: usize = 400;

/// A stretch of one line in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub(super) path: Arc<Path>,
    pub(crate) line: usize,
    pub(super) column: usize,
    /// In characters.
    pub(super) length: usize,
    pub(super) source: Option<Box<str>>,
}

impl Place {
    /// A whole file or folder.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), line: 1, column: 1, length: 0, source: None }
    }

    /// The first line of `span` in `text`, which starts on line `first_line` of the file.
    pub(crate) fn within(path: &Arc<Path>, text: &str, first_line: usize, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let line = whole_lines(text, start..start);
        let end = text.floor_char_boundary(span.end.clamp(start, line.end));
        let column = text[line.start..start].chars().count() + 1;
        Self {
            path: path.clone(),
            line: first_line + text[..start].matches('\n').count(),
            column,
            length: text[start..end].chars().count().max(1),
            source: (column < SHOWN_COLUMNS).then(|| text[line].chars().take(SHOWN_COLUMNS).collect()),
        }
    }

    /// An error here. An empty `help` means none.
    pub fn error(self, code: Code, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        self.report(Severity::Error, code, message.into(), help.into())
    }

    /// A warning here. An empty `help` means none.
    pub fn warning(self, code: Code, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        self.report(Severity::Warning, code, message.into(), help.into())
    }

    /// A note here. An empty `help` means none.
    pub fn note(self, code: Code, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        self.report(Severity::Note, code, message.into(), help.into())
    }

    /// The same place in a TOML file, whose line shows its punctuation and a plain key or table's name, and nothing else.
    pub(crate) fn without_values(self) -> Self {
        let masked = |line: Box<str>| {
            let name = line.split(['=', '"', '\'', '#']).next().unwrap_or_default();
            let is_plain = name.chars().all(|it| it.is_ascii_lowercase() || " \t_.[]".contains(it));
            let is_named = name.trim_start().starts_with('[') || line[name.len()..].starts_with('=');
            let (shown, rest) = line.split_at(if is_plain && is_named { name.len() } else { 0 });
            let mask = |it: char| if " \t=\"'[]{},#".contains(it) { it } else { '*' };
            shown.chars().chain(rest.chars().map(mask)).collect()
        };
        Self { source: self.source.map(masked), ..self }
    }

    pub(crate) fn report(self, severity: Severity, code: Code, message: String, help: String) -> Diagnostic {
        Diagnostic(Box::new(Details { severity, code, place: self, message, help, fix: None }))
    }
}

/// The whole lines that `span` touches, without the last line end.
pub(crate) fn whole_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let start = text.floor_char_boundary(span.start);
    let end = text.floor_char_boundary(span.end);
    text[..start].rfind('\n').map_or(0, |at| at + 1)..text[end..].find('\n').map_or(text.len(), |at| end + at)
}
