//! Cuts Markdown into passages.

use std::ops::Range;
use std::sync::Arc;

use super::blocks::{Block, Blocks, Kind, LONGEST_HEADING, is_list_item};

/// The most characters in an excerpt.
const LONGEST_EXCERPT: usize = 1500;
/// Blocks are joined, and long ones are cut, to about this many characters.
const USUAL_LENGTH: usize = 1000;
/// A block stays whole up to this many characters, which leaves room for its headings and a blank line.
const LONGEST_TEXT: usize = LONGEST_EXCERPT - LONGEST_HEADING - 2;
/// How many characters of a table's header or a list's lead-in are repeated above each later part.
const LONGEST_LEAD_IN: usize = 500;

/// A part of a Markdown text that can be read alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passage {
    /// Its bytes in the text.
    pub range: Range<usize>,
    /// The headings above it, outermost first, one on each line.
    pub headings: Arc<str>,
    /// For a later part of a table or a list, the bytes of the header row or the lead-in. Otherwise it is empty.
    pub lead_in: Range<usize>,
}

impl Passage {
    /// Its text, below its table's header or its list's lead-in. `markdown` is the text that it was cut from.
    pub fn text(&self, markdown: &str) -> String {
        let text = markdown.get(self.range.clone()).unwrap_or_default();
        match markdown.get(self.lead_in.clone()).unwrap_or_default() {
            "" => text.to_owned(),
            lead_in => format!("{lead_in}\n{text}"),
        }
    }

    /// Its headings and then its [`text`](Self::text), in 1,500 characters at most.
    pub fn excerpt(&self, markdown: &str) -> String {
        let text = self.text(markdown);
        if self.headings.is_empty() { text } else { format!("{}\n\n{text}", self.headings) }
    }
}

/// Cuts `markdown` into passages of about 1,000 characters, in order, in linear time.
///
/// A passage never crosses a heading. A list or a table stays with the paragraph that leads into it. A long paragraph is
/// cut between sentences, a long list between items, and a long table between rows.
///
/// ```
/// let markdown = "# Tea\n\n## Green\n\nSteep it for 2 minutes.\n\n## Black\n\nSteep it for 4.\n";
/// let passages = workforce_search::passages(markdown);
/// assert_eq!(passages[1].excerpt(markdown), "# Tea\n## Black\n\nSteep it for 4.");
/// ```
pub fn passages(markdown: &str) -> Vec<Passage> {
    let mut splitter = Splitter { markdown, ..Splitter::default() };
    let mut blocks = Blocks::new(markdown).peekable();
    while let Some(block) = blocks.next() {
        if let Kind::Heading { level } = block.kind {
            let is_bare = match blocks.peek() {
                Some(Block { kind: Kind::Heading { level: next }, .. }) => *next <= level,
                Some(_) => false,
                None => true,
            };
            splitter.start_section(level, block.range, is_bare);
            continue;
        }
        let mut group = Group { range: block.range.clone(), lead_in: 0..0, is_table: false };
        let led =
            blocks.next_if(|next| block.kind == Kind::Paragraph && next.kind != Kind::Paragraph && !is_heading(next));
        if led.is_some() && splitter.length(&block.range) <= LONGEST_LEAD_IN {
            group.lead_in = block.range.clone();
        }
        let last = led.unwrap_or(block);
        group.range.end = last.range.end;
        if let Kind::Table { header_end } = last.kind {
            group.lead_in = last.range.start..splitter.advance(last.range.start..header_end, LONGEST_LEAD_IN);
            group.is_table = true;
        } else if last.kind == Kind::Item {
            while let Some(item) = blocks.next_if(|next| next.kind == Kind::Item) {
                group.range.end = item.range.end;
            }
        }
        splitter.add(group);
    }
    splitter.passages
}

fn is_heading(block: &Block) -> bool {
    matches!(block.kind, Kind::Heading { .. })
}

/// Blocks that are cut apart only if they are too long for one passage.
struct Group {
    range: Range<usize>,
    lead_in: Range<usize>,
    is_table: bool,
}

#[derive(Default)]
struct Splitter<'a> {
    markdown: &'a str,
    passages: Vec<Passage>,
    /// The level and the line of each heading above this place.
    outline: Vec<(usize, &'a str)>,
    headings: Arc<str>,
    /// The characters in the last passage, if more may join it.
    open_length: Option<usize>,
}

impl Splitter<'_> {
    fn length(&self, range: &Range<usize>) -> usize {
        self.markdown[range.clone()].chars().count()
    }

    /// The byte that is `characters` into `range`, or its end.
    fn advance(&self, range: Range<usize>, characters: usize) -> usize {
        let reached = self.markdown[range.clone()].char_indices().nth(characters);
        reached.map_or(range.end, |(at, _)| range.start + at)
    }

    /// A heading with nothing below it is a passage itself, or its words could not be found.
    fn start_section(&mut self, level: usize, heading: Range<usize>, is_bare: bool) {
        let line = self.markdown[heading.clone()].lines().next().unwrap_or_default();
        self.outline.retain(|&(outer, _)| outer < level);
        if !is_bare {
            self.outline.push((level, line.trim()));
        }
        // Where they do not all fit, the nearest headings are kept.
        let mut lines = Vec::new();
        let mut length = 0;
        for &(_, line) in self.outline.iter().rev() {
            length += line.chars().count() + 1;
            if length <= LONGEST_HEADING + 1 {
                lines.insert(0, line);
            }
        }
        self.headings = lines.join("\n").into();
        self.open_length = None;
        if is_bare {
            let start = heading.start + line.len() - line.trim_start().len();
            self.push(start..start + line.trim().len(), 0..0);
        }
    }

    fn add(&mut self, group: Group) {
        let length = self.length(&group.range);
        if let Some(open_length) = self.open_length
            && let Some(last) = self.passages.last_mut()
        {
            let joined = open_length + self.markdown[last.range.end..group.range.start].chars().count() + length;
            if joined <= USUAL_LENGTH {
                last.range.end = group.range.end;
                self.open_length = Some(joined);
                return;
            }
        }
        if length <= LONGEST_TEXT {
            self.push(group.range, 0..0);
            self.open_length = Some(length);
        } else {
            self.cut(&group, length);
            self.open_length = None;
        }
    }

    /// Cuts a long group into parts of about equal length, so that the last is no scrap.
    fn cut(&mut self, group: &Group, mut remaining: usize) {
        let Range { mut start, end } = group.range;
        while start < end {
            let lead_in = if start >= group.lead_in.end { group.lead_in.clone() } else { 0..0 };
            let room = LONGEST_TEXT - self.length(&lead_in) - 1;
            let mut stop = end;
            if remaining > room {
                let even_share = remaining / remaining.div_ceil(USUAL_LENGTH.min(room));
                let window = start..self.advance(start..end, room.min(even_share + even_share / 5));
                stop = start + best_break(&self.markdown[window], group.is_table);
            }
            remaining -= self.length(&(start..stop));
            let part = &self.markdown[start..stop];
            if !part.trim().is_empty() {
                self.push(stop - part.trim_start().len()..start + part.trim_end().len(), lead_in);
            }
            start = stop;
        }
    }

    fn push(&mut self, range: Range<usize>, lead_in: Range<usize>) {
        self.passages.push(Passage { range, headings: self.headings.clone(), lead_in });
    }
}

/// Where to end a passage within `window`: after the last row or item, or else sentence, line or word.
fn best_break(window: &str, is_table: bool) -> usize {
    // A row is kept whole even if that leaves a short passage before it.
    let earliest = if is_table { 1 } else { window.len() / 3 };
    let last_break = |is_break: &dyn Fn(char, &str) -> bool| {
        let ends = window.char_indices().rev().map(|(at, c)| (at + c.len_utf8(), c));
        ends.take_while(|&(end, _)| end > earliest).find(|&(end, c)| is_break(c, &window[end..])).map(|(end, _)| end)
    };
    last_break(&|c, rest| c == '\n' && (is_table || is_list_item(rest)))
        .or_else(|| last_break(&ends_sentence))
        .or_else(|| last_break(&|c, _| c == '\n'))
        .or_else(|| last_break(&|c, _| c.is_whitespace()))
        .unwrap_or(window.len())
}

/// A stop before a small letter or a digit is taken for that of an abbreviation.
pub(super) fn ends_sentence(c: char, rest: &str) -> bool {
    let starts_sentence = |next: char| !next.is_lowercase() && !next.is_numeric();
    match c {
        '.' | '?' | '!' => rest.starts_with(char::is_whitespace) && rest.trim_start().starts_with(starts_sentence),
        _ => matches!(c, '。' | '？' | '！' | '।' | '؟' | '։'),
    }
}
