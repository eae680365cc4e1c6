//! Descriptions for files that have none.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::syntax::one_line;

/// Only the top of a body is parsed.
const SEARCHED_BYTES: usize = 8 * 1024;
const LONGEST_SUMMARY: usize = 400;

pub(crate) fn first_sentence(body: &str) -> String {
    let paragraph = first_block(body, false).unwrap_or_else(|| first_heading_or_paragraph(body));
    let ends_sentence = |&(at, mark): &(usize, &str)| !mark.is_ascii() || paragraph[at + 1..].starts_with(' ');
    let end = paragraph.match_indices(['.', '!', '?', '。']).find(ends_sentence);
    end.map_or(paragraph.as_str(), |(at, mark)| &paragraph[..at + mark.len()]).to_owned()
}

pub(crate) fn first_heading_or_paragraph(body: &str) -> String {
    first_block(body, true).unwrap_or_else(|| shorten(body.lines().next().unwrap_or_default()))
}

fn first_block(body: &str, headings: bool) -> Option<String> {
    let mut text = String::new();
    for event in Parser::new(&body[..body.floor_char_boundary(SEARCHED_BYTES)]) {
        match event {
            Event::Start(Tag::Paragraph | Tag::Heading { .. }) | Event::End(TagEnd::CodeBlock) => text.clear(),
            Event::Text(piece) | Event::Code(piece) => text.push_str(&piece),
            Event::SoftBreak | Event::HardBreak | Event::Start(Tag::List(_)) => text.push(' '),
            Event::End(TagEnd::Heading(_)) if !headings => text.clear(),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) if !text.trim().is_empty() => {
                return Some(shorten(&text));
            }
            _ => {}
        }
    }
    None
}

pub(crate) fn shorten(text: &str) -> String {
    one_line(text).chars().take(LONGEST_SUMMARY).collect()
}
