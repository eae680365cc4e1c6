//! Reads front matter that is not YAML, where its meaning is plain.
//!
//! A repair is the YAML that one top-level entry should have been. The loaded value is parsed from that text, and
//! `check --fix` writes the same text, so the two cannot differ. Entries that parse are never touched.

use std::ops::Range;

use serde_json::Value;

use super::yaml::MERGE_KEY;
use super::{Entry, Fault, Kind, Node, lines, one_line, split_list, yaml};
use crate::Code;
use crate::keys::{is_known, is_prose, may_restrict};

pub(crate) struct Repair {
    pub key: String,
    /// Whole lines of the header.
    pub span: Range<usize>,
    pub replacement: String,
    pub cause: &'static str,
}

/// Parses `header` as YAML, and repairs it only if that fails.
pub(crate) fn parse(header: &str) -> Result<(Node, Vec<Repair>), Fault> {
    let error = match yaml::parse(header) {
        Ok(node) if node.scalar().is_none() => return Ok((node, Vec::new())),
        Ok(node) => Fault::new(Code::InvalidYaml, node.span.start, "the front matter should be `key: value` lines"),
        Err(error) if error.code == Code::OverLimit => return Err(error),
        Err(error) => error,
    };
    let mut repairs = Vec::new();
    let mut values = Vec::new();
    // Broken values are blanked in place, so that all else keeps its position and its anchors.
    let mut blanked = header.to_owned();
    for (key, span) in entries(header) {
        let text = &header[span.clone()];
        let Some(mut own_fault) = fault_of(text, header) else { continue };
        let Some((replacement, cause, mut value)) = mend(key, text) else {
            own_fault.span = span.start + own_fault.span.start..span.start + own_fault.span.end;
            return Err(own_fault);
        };
        let value_span = span.start + key.len() + 1..span.end;
        value.relocate(&value_span);
        blanked.replace_range(value_span.start - 1..span.end, &(":".to_owned() + &" ".repeat(value_span.len())));
        values.push((span.start, value));
        repairs.push(Repair { key: key.to_owned(), span, replacement, cause });
    }
    if repairs.is_empty() {
        return Err(error);
    }
    let mut node = yaml::parse(&blanked)?;
    let Kind::Map(entries) = &mut node.kind else { return Err(error) };
    let mut entries = entries.iter_mut();
    for (start, value) in values {
        // An empty key, as after a lone `?`, has the position of the key that follows it.
        let is_repaired = |entry: &&mut Entry| entry.key_span.start == start && !entry.key_span.is_empty();
        let Some(entry) = entries.find(is_repaired) else { return Err(error) };
        entry.value = value;
    }
    // An entry can read one way alone and another among its neighbours.
    if !yaml::parse(&rewritten(header, &repairs)).is_ok_and(|whole| whole.to_json() == node.to_json()) {
        return Err(error);
    }
    Ok((node, repairs))
}

fn rewritten(header: &str, repairs: &[Repair]) -> String {
    let mut text = String::new();
    let mut copied = 0;
    for Repair { span, replacement, .. } in repairs {
        text.extend([&header[copied..span.start], replacement]);
        copied = span.end;
    }
    text + &header[copied..]
}

/// The key of a line such as `key: value` or `key = value`, however it is indented or quoted.
pub(crate) fn assignment(line: &str) -> Option<&str> {
    let (key, _) = line.split_once([':', '=', '：'])?;
    Some(bare(key.trim_start())).filter(|key| is_key(key))
}

fn bare(key: &str) -> &str {
    key.trim_end().trim_matches(['"', '\''])
}

/// Whether a line may set a restriction. A merge or an explicit `? key` could set any.
fn sets_restriction(line: &str) -> bool {
    line.starts_with("? ")
        || assignment(line).is_some_and(|key| key == MERGE_KEY || (may_restrict(key) && !is_speaker(key)))
}

fn is_key(text: &str) -> bool {
    let is_word = text.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character));
    text == MERGE_KEY
        || (text.starts_with(|first: char| first.is_alphabetic() || first == '_') && (is_word || is_known(text)))
}

/// Each top-level key, with the lines that belong to it.
fn entries(header: &str) -> Vec<(&str, Range<usize>)> {
    let mut entries: Vec<(&str, Range<usize>)> = Vec::new();
    let mut examples = Examples::new(header);
    for (start, line) in lines(header) {
        let in_prose = entries.last().is_some_and(|(key, _)| is_prose(key));
        let in_example = examples.holds(start, line) && in_prose;
        let starts_entry = |(key, value): &(&str, &str)| {
            let spaced = value.is_empty() || value.starts_with([' ', '\t']);
            let is_dialogue = in_example || (in_prose && is_speaker(key));
            is_key(bare(key)) && (spaced || is_known(key)) && !is_dialogue
        };
        let end = start + line.len();
        if let Some((key, _)) = line.split_once(':').filter(starts_entry) {
            entries.push((key, start..end));
        } else if let Some((_, span)) = entries.last_mut()
            && !line.trim().is_empty()
            && (in_example || !line.starts_with('#'))
        {
            span.end = end;
        }
    }
    entries
}

/// Whether `key:` at the start of a line is a part of a dialogue, such as `user:`, `Context:` or `Examples:`.
fn is_speaker(key: &str) -> bool {
    matches!(key, "user" | "assistant" | "commentary" | "Context" | "Examples")
        || (key.starts_with(char::is_uppercase) && !is_known(key) && !may_restrict(key))
}

/// Follows `<example>` blocks through the lines of a text.
struct Examples {
    last_close: usize,
    open: bool,
}

impl Examples {
    fn new(text: &str) -> Self {
        Self { last_close: text.rfind("</example").unwrap_or(0), open: false }
    }

    /// Whether the next line, at offset `start`, begins inside a block that is closed later.
    fn holds(&mut self, start: usize, line: &str) -> bool {
        let inside = self.open && start <= self.last_close;
        match (line.rfind("<example"), line.rfind("</example")) {
            (None, None) => {}
            (open, close) => self.open = open > close,
        }
        inside
    }
}

/// Why one entry does not parse by itself, unless it only lacks an anchor that stands elsewhere in the header.
fn fault_of(entry: &str, header: &str) -> Option<Fault> {
    let error = match yaml::parse(entry) {
        Ok(node) if node.entries().len() == 1 || entry.starts_with(MERGE_KEY) => return None,
        Ok(_) if !entry.contains('\n') || entry.split(':').next().is_some_and(is_prose) => {
            return Some(Fault::new(Code::InvalidYaml, 0, "this entry should be one `key: value`"));
        }
        Ok(_) => return None,
        Err(error) => error,
    };
    let alias = entry.get(error.span.start..).and_then(|rest| rest.strip_prefix('*'));
    let name = alias.and_then(|rest| rest.split(|c: char| c.is_whitespace() || ",]}".contains(c)).next());
    let is_anchored = name.is_some_and(|name| !name.is_empty() && header.contains(&format!("&{name}")));
    (!is_anchored).then_some(error)
}

/// The first rewriting of `entry` that parses: its text, what was wrong, and its value.
fn mend(key: &str, entry: &str) -> Option<(String, &'static str, Node)> {
    let value = &entry[key.len() + 1..];
    let gap = if value.is_empty() || value.starts_with([' ', '\n']) { "" } else { " " };
    let spaced = format!("{key}:{gap}{}", value.lines().map(expand_tabs).collect::<Vec<_>>().join("\n"));
    let is_text = is_prose(key) || (!may_restrict(key) && !value.starts_with('\n') && value.contains('\n'));
    let quoted = if is_text { as_text(key, value) } else { quote_lines(&spaced) };
    let attempts = [
        (Some(spaced), "YAML needs a space after the colon, and spaces for indentation"),
        (quoted, "its value holds characters that YAML only takes in quotes"),
    ];
    attempts.into_iter().find_map(|(text, cause)| {
        let text = text?;
        let Kind::Map(entries) = yaml::parse(&text).ok()?.kind else { return None };
        let [entry] = <[_; 1]>::try_from(entries).ok()?;
        Some((text, cause, entry.value))
    })
}

fn expand_tabs(line: &str) -> String {
    let text = line.trim_start_matches([' ', '\t', '\u{a0}']);
    line[..line.len() - text.len()].replace('\t', "  ").replace('\u{a0}', " ") + text
}

/// The whole value as one text. It is refused where that would swallow a restriction or the body.
fn as_text(key: &str, value: &str) -> Option<String> {
    let mut examples = Examples::new(value);
    let is_dialogue = value.contains("<example") || value.lines().skip(1).filter_map(assignment).any(is_speaker);
    let mut after_blank = false;
    for (start, line) in lines(value) {
        let in_example = examples.holds(start, line);
        let is_setting = sets_restriction(line);
        let is_body = after_blank && !is_dialogue && line.starts_with(|first: char| !first.is_whitespace());
        if start > 0 && (is_body || (is_setting && (!in_example || line.starts_with(char::is_lowercase)))) {
            return None;
        }
        after_blank |= start > 0 && line.trim().is_empty();
    }
    let value = value.trim();
    let value = match value.split_once('\n') {
        Some((first, rest)) if matches!(first.trim_end(), "|" | "|-" | "|+" | ">" | ">-" | ">+") => rest.trim(),
        _ => unquote(value)?,
    };
    if !value.contains('\n') {
        return Some(format!("{key}: {}", quote(value)));
    }
    if !is_dialogue && !after_blank {
        return Some(format!("{key}: {}", quote(&one_line(value))));
    }
    let indent = |line: &str| if line.trim().is_empty() { "\n".to_owned() } else { format!("\n  {}", line.trim()) };
    Some(format!("{key}: |-{}", value.lines().map(indent).collect::<String>()))
}

/// Quotes the value of each line that does not parse by itself.
fn quote_lines(entry: &str) -> Option<String> {
    let mend_line = |line: &str| {
        if yaml::parse(line).is_ok() {
            return Some(line.to_owned());
        }
        let item = line.trim_start().strip_prefix("- ");
        let value = item.or_else(|| Some(line.split_once(": ")?.1))?;
        let lead = &line[..line.len() - value.len()];
        let value = value.trim();
        let value = value.split_once(" # ").map_or(value, |(value, _)| value.trim_end());
        let comment = line.find(" # ").map_or("", |at| &line[at..]);
        match value.strip_prefix('[').and_then(|list| list.strip_suffix(']')).filter(|list| !list.contains(['[', ']']))
        {
            Some(list) => {
                let items: Option<Vec<_>> =
                    split_list(list, |c| c == ',').map(|item| unquote(item).map(quote)).collect();
                Some(format!("{lead}[{}]{comment}", items?.join(", ")))
            }
            None => Some(format!("{lead}{}{comment}", quote(unquote(value)?))),
        }
    };
    Some(entry.lines().map(mend_line).collect::<Option<Vec<_>>>()?.join("\n"))
}

/// The text without quotes that were meant to enclose it. `None` if a quote or bracket at its start is never closed,
/// since then nobody can tell where the value ends.
fn unquote(value: &str) -> Option<&str> {
    match value.chars().next() {
        Some(mark @ ('"' | '\'')) => {
            let (before, after) = value[1..].split_once(mark)?;
            let closes_early = !before.ends_with(' ') && after.starts_with([' ', ',']);
            Some(value[1..].strip_suffix(mark).filter(|_| !closes_early).unwrap_or(value))
        }
        Some('[') => (value.matches('[').count() <= value.matches(']').count()).then_some(value),
        Some('{') => (value.matches('{').count() <= value.matches('}').count()).then_some(value),
        _ => Some(value),
    }
}

/// `text` in double quotes. A JSON string is one in YAML too.
pub(crate) fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

/// The text of each entry that may restrict something, found without parsing, so that two versions of a file can be
/// compared even when one is broken.
pub(crate) fn restrictions(text: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    let mut inside = false;
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        match found.last_mut() {
            Some(entry) if inside && (line.starts_with([' ', '\t']) || line.starts_with("- ")) => {
                entry.push_str(line.trim_end());
            }
            _ => {
                inside = sets_restriction(line);
                found.extend(inside.then(|| line.trim_end().to_owned()));
            }
        }
    }
    found
}
