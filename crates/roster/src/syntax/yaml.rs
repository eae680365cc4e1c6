//! The one module that speaks to the YAML parser.
//!
//! It takes the parser's events and not serde's view of them, which hides repeated keys and how a scalar was spelt.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Options, Parser, ScalarStyle, Span, StrInput};

use super::{Entry, Fault, Kind, Node};
use crate::Code;
use crate::limits::{MAX_YAML_ALIASES, MAX_YAML_COPIED_BYTES, MAX_YAML_DEPTH};

pub(super) const MERGE_KEY: &str = "<<";

/// Parses one document. An empty one is null.
pub(crate) fn parse(text: &str) -> Result<Node, Fault> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let parser = Parser::new_from_str_with_options(text, options);
    let mut builder = Builder { text, parser, anchors: HashMap::new(), aliases: 0, copied: 0 };
    let mut document = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(document.unwrap_or(Node { kind: Kind::Null, span: 0..0 })),
            (Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }, _) => {}
            (_, span) if document.is_some() => return Err(invalid(span.start, "a second document starts here")),
            (event, span) => document = Some(builder.node(event, span, 0)?),
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    aliases: usize,
    copied: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Fault> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, bytes(&span))),
            Some(Err(error)) => {
                let at = self.text.char_indices().nth(error.marker().index()).map_or(self.text.len(), |(at, _)| at);
                // The parser looks ahead, so it can meet its own, higher, limit before we meet ours.
                let message = error.info();
                Err(if message.contains("limit") { too_deep(at) } else { invalid(at, message) })
            }
            None => Err(invalid(self.text.len(), "the text ends too early")),
        }
    }

    fn node(&mut self, event: Event<'a>, mut span: Range<usize>, depth: usize) -> Result<Node, Fault> {
        let anchor = event.anchor_id();
        let kind = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, span, depth),
            Event::Scalar { value, style, tag, .. } => {
                let is_text = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                match &*value {
                    _ if is_text => Kind::Text(value.into_owned()),
                    "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
                    _ => Kind::Plain(value.into_owned()),
                }
            }
            _ if depth >= MAX_YAML_DEPTH => return Err(too_deep(span.start)),
            Event::SequenceStart { .. } => Kind::List(self.children(&mut span, depth)?),
            Event::MappingStart { .. } => Kind::Map(pair_up(self.children(&mut span, depth)?, self.text)?),
            _ => return Err(invalid(span.start, "a value should start here")),
        };
        let node = Node { kind, span };
        if let Some(anchor) = anchor {
            self.charge(&node, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    /// Reads to the end of a collection, and stretches `span` over it.
    fn children(&mut self, span: &mut Range<usize>, depth: usize) -> Result<Vec<Node>, Fault> {
        let mut children = Vec::new();
        loop {
            let (event, at) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
                if matches!(self.text.get(at.clone()), Some("]" | "}")) {
                    span.end = at.end;
                }
                return Ok(children);
            }
            let child = self.node(event, at, depth + 1)?;
            span.end = span.end.max(child.span.end);
            children.push(child);
        }
    }

    fn alias(&mut self, anchor: usize, span: Range<usize>, depth: usize) -> Result<Node, Fault> {
        self.aliases += 1;
        if self.aliases > MAX_YAML_ALIASES {
            let message = format!("the YAML is over the limit of {MAX_YAML_ALIASES} aliases");
            return Err(Fault::new(Code::OverLimit, span.start, message));
        }
        let mut node = self.anchors.get(&anchor).ok_or_else(|| invalid(span.start, "an alias holds itself"))?.clone();
        node.relocate(&span);
        self.charge(&node, depth)?;
        Ok(node)
    }

    /// Counts a copy of `node` against the limits, since a few aliases of aliases can stand for gigabytes.
    fn charge(&mut self, node: &Node, depth: usize) -> Result<(), Fault> {
        self.copied += size_of::<Entry>() + node.scalar().map_or(0, str::len);
        if self.copied > MAX_YAML_COPIED_BYTES {
            let message = format!("the YAML's aliases expand past the limit of {} MiB", MAX_YAML_COPIED_BYTES >> 20);
            return Err(Fault::new(Code::OverLimit, node.span.start, message));
        }
        match &node.kind {
            Kind::List(_) | Kind::Map(_) if depth >= MAX_YAML_DEPTH => Err(too_deep(node.span.start)),
            Kind::List(items) => items.iter().try_for_each(|item| self.charge(item, depth + 1)),
            _ => node.entries().iter().try_for_each(|entry| {
                self.copied += entry.key.len();
                self.charge(&entry.value, depth + 1)
            }),
        }
    }
}

/// Makes entries of alternating keys and values, and applies `<<` merges.
fn pair_up(children: Vec<Node>, text: &str) -> Result<Vec<Entry>, Fault> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        let name = match key.kind {
            Kind::Plain(name) if name == MERGE_KEY => {
                merge(value, &mut merged)?;
                continue;
            }
            Kind::Plain(name) | Kind::Text(name) => name,
            _ => text.get(key.span.clone()).unwrap_or_default().to_owned(),
        };
        entries.push(Entry { key: name, key_span: key.span, value });
    }
    if !merged.is_empty() {
        let mut taken: HashSet<String> = entries.iter().map(|entry| entry.key.clone()).collect();
        entries.extend(merged.into_iter().filter(|entry| taken.insert(entry.key.clone())));
    }
    Ok(entries)
}

fn merge(value: Node, merged: &mut Vec<Entry>) -> Result<(), Fault> {
    match value.kind {
        Kind::Map(entries) => merged.extend(entries),
        Kind::List(maps) => maps.into_iter().try_for_each(|map| merge(map, merged))?,
        _ => return Err(invalid(value.span.start, "`<<` can only merge keys and values")),
    }
    Ok(())
}

fn bytes(span: &Span) -> Range<usize> {
    span.byte_range().unwrap_or_default()
}

fn invalid(offset: usize, message: impl AsRef<str>) -> Fault {
    Fault::new(Code::InvalidYaml, offset, format!("this is not valid YAML: {}", message.as_ref()))
}

fn too_deep(offset: usize) -> Fault {
    Fault::new(Code::OverLimit, offset, format!("the YAML is nested past the limit of {MAX_YAML_DEPTH} levels"))
}
