//! Finding the part of a Markdown text that best fits a request.

use pulldown_cmark::{Event, Parser, Tag};
use workforce_search::{Document, Index, Subset};

/// Blocks under one heading stay together up to this many bytes, so that a procedure keeps its steps.
const PASSAGE_BYTES: usize = 700;
const LONGEST_PASSAGE_BYTES: usize = 2000;

pub(super) struct Passage<'a> {
    heading: &'a str,
    pub(super) text: &'a str,
}

/// The passages of `markdown`, in order.
pub(super) fn passages(markdown: &str) -> Vec<Passage<'_>> {
    let mut found: Vec<Passage<'_>> = Vec::new();
    let (mut heading, mut open, mut depth) = ("", None, 0);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        let Event::Start(tag) = event else {
            depth -= usize::from(matches!(event, Event::End(_)));
            continue;
        };
        depth += 1;
        if depth > 1 {
            continue;
        }
        if let Tag::Heading { .. } = tag {
            (heading, open) = (&markdown[range], None);
            continue;
        }
        // A list or a table belongs with the words that lead into it. Paragraphs stand alone.
        let continues = |start: &usize| !matches!(tag, Tag::Paragraph) && range.start - start <= PASSAGE_BYTES;
        let continued = open.filter(continues);
        if continued.is_some() {
            found.pop();
        }
        let start = continued.unwrap_or(range.start);
        let text = markdown[start..range.end].trim();
        found.push(Passage { heading, text: &text[..text.floor_char_boundary(LONGEST_PASSAGE_BYTES)] });
        open = Some(start);
    }
    found
}

/// The passage that best fits `request` and how much of the request it covers, unless none fits at all.
pub(super) fn best<'a>(passages: &[Passage<'a>], request: &str) -> Option<(&'a str, f32)> {
    let documents = passages.iter().map(|passage| Document {
        id: passage.heading,
        description: passage.text,
        ..Document::default()
    });
    let ranking = Index::build(documents).search(request, &Subset::all(passages.len()), 1);
    ranking.hits.first().map(|hit| (passages[hit.document].text, hit.fit))
}
