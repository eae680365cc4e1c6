//! Reads Markdown as a series of blocks, line by line.
//!
//! A full Markdown parser builds a tree several times the size of its input, and passages need only the outline.

use std::ops::Range;

/// A longer line that starts with `#` is read as text, so that none of its words is lost.
pub(super) const LONGEST_HEADING: usize = 200;

/// A run of lines that belong together.
pub(super) struct Block {
    pub(super) kind: Kind,
    /// Its bytes, without the white space at the end.
    pub(super) range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Heading {
        level: usize,
    },
    Paragraph,
    /// One item of a list, or an indented part of one.
    Item,
    Code,
    Table {
        /// Where the line of dashes below the header row ends.
        header_end: usize,
    },
}

pub(super) struct Blocks<'a> {
    markdown: &'a str,
    /// Where the next line starts.
    position: usize,
}

impl<'a> Blocks<'a> {
    pub(super) fn new(markdown: &'a str) -> Self {
        Self { markdown, position: 0 }
    }

    /// The line that starts at `start`, with its line ending.
    fn line_at(&self, start: usize) -> Option<&'a str> {
        self.markdown[start..].split_inclusive('\n').next()
    }

    fn take_line_if(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        let line = self.line_at(self.position).filter(|line| wanted(line))?;
        self.position += line.len();
        Some(line)
    }

    fn at_table(&self) -> bool {
        let header = self.line_at(self.position).filter(|line| line.contains('|'));
        header.and_then(|header| self.line_at(self.position + header.len())).is_some_and(is_table_rule)
    }

    /// Reads the rest of the block whose first line has just been taken.
    fn read_block(&mut self, first: &str) -> Kind {
        if let Some(fence) = fence(first) {
            let closes = |line: &str| line.trim_start().starts_with(fence);
            while self.take_line_if(|_| true).is_some_and(|line| !closes(line)) {}
            return Kind::Code;
        }
        if let Some(level) = heading_level(first) {
            return Kind::Heading { level };
        }
        if first.contains('|') && self.take_line_if(is_table_rule).is_some() {
            let header_end = self.markdown[..self.position].trim_end().len();
            while self.take_line_if(|line| line.contains('|') && heading_level(line).is_none()).is_some() {}
            return Kind::Table { header_end };
        }
        let is_item = is_list_item(first) || first.starts_with("  ") || first.starts_with('\t');
        if !is_item
            && first.trim().chars().count() <= LONGEST_HEADING
            && let Some(underline) = self.take_line_if(is_underline)
        {
            return Kind::Heading { level: if underline.contains('=') { 1 } else { 2 } };
        }
        while !self.at_table() && self.take_line_if(continues_paragraph).is_some() {}
        if is_item { Kind::Item } else { Kind::Paragraph }
    }
}

impl Iterator for Blocks<'_> {
    type Item = Block;

    fn next(&mut self) -> Option<Block> {
        while self.take_line_if(|line| line.trim().is_empty() || is_underline(line)).is_some() {}
        let start = self.position;
        let first = self.take_line_if(|_| true)?;
        let kind = self.read_block(first);
        Some(Block { kind, range: start..self.markdown[..self.position].trim_end().len() })
    }
}

fn continues_paragraph(line: &str) -> bool {
    !line.trim().is_empty() && heading_level(line).is_none() && fence(line).is_none() && !is_list_item(line)
}

fn heading_level(line: &str) -> Option<usize> {
    let text = line.trim();
    let title = text.trim_start_matches('#');
    let level = text.len() - title.len();
    let is_heading = (1..=6).contains(&level) && title.starts_with([' ', '\t']) && !line.starts_with("    ");
    (is_heading && text.chars().count() <= LONGEST_HEADING).then_some(level)
}

/// The backticks or tildes with which `line` opens a block of code.
fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains(mark)).then_some(fence)
}

pub(super) fn is_list_item(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t']);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_marker = if after_number.len() < line.len() {
        after_number.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•'])
    };
    after_marker.is_some_and(|rest| rest.starts_with([' ', '\t']))
}

/// Whether `line` is all dashes or all equals signs. Below a line of text it makes a heading, and alone it is a rule.
fn is_underline(line: &str) -> bool {
    let line = line.trim();
    line.len() >= 3 && (line.bytes().all(|byte| byte == b'-') || line.bytes().all(|byte| byte == b'='))
}

fn is_table_rule(line: &str) -> bool {
    line.trim().bytes().all(|byte| b"|-: \t".contains(&byte)) && line.contains('|') && line.contains('-')
}
