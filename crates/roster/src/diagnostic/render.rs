use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Details, Diagnostic, Severity};

/// A source line is only cut around its mark, so a long mark would keep a description of any length whole.
const LONGEST_MARK: usize = 60;
const LINE_WIDTH: usize = 100;

/// The diagnostic as rustc would print it, without a final line end.
pub fn render(diagnostic: &Diagnostic, colour: bool) -> String {
    let Details { severity, code, place, message, .. } = &*diagnostic.0;
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let path = printable(&place.path.to_string_lossy());
    let mut group = Group::with_title(level.primary_title(printable(message)).id(code.as_str()));
    group = match place.source.as_deref().map(printable) {
        Some(source) => {
            let offset = |column: usize| source.char_indices().nth(column).map_or(source.len(), |(offset, _)| offset);
            let start = place.column.saturating_sub(1);
            let mark = AnnotationKind::Primary.span(offset(start)..offset(start + place.length.min(LONGEST_MARK)));
            group.element(Snippet::source(source).path(path).line_start(place.line).annotation(mark))
        }
        None if (place.line, place.column) == (1, 1) => group.element(Origin::path(path)),
        None => group.element(Origin::path(path).line(place.line).char_column(place.column)),
    };
    if let Some(help) = diagnostic.help() {
        group = group.element(Level::HELP.message(printable(help)));
    }
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(LINE_WIDTH).render(&[group])
}

/// Swaps, one for one, each character that could move a terminal's cursor or reorder its text.
pub(crate) fn printable(text: &str) -> String {
    let swap = |character: char| match character {
        '\t' | '\n' | '\r' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(swap).collect()
}
