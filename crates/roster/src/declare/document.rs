//! A Markdown file, split into parsed front matter and a body.

use std::path::Path;
use std::sync::Arc;

use super::template::Body;
use super::{Role, codex};
use crate::diagnostic::whole_lines;
use crate::keys::{
    Keys, {self},
};
use crate::limits::MAX_FRONT_MATTER_BYTES;
use crate::reader::{Field, Reader};
use crate::syntax::fence::{
    Split, {self},
};
use crate::syntax::repair::{
    assignment, {self},
};
use crate::syntax::{Entry, Fault, Kind, toml};
use crate::{Code, Diagnostic, Place, Places, Severity, summary};

pub(super) struct Document<'a> {
    pub path: &'a Arc<Path>,
    pub entries: Vec<Entry>,
    pub body: Arc<str>,
    body_line: usize,
}

const FENCES: &str = "front matter starts on the first line with `---`, and ends with a line that is only `---`";

impl<'a> Document<'a> {
    pub(super) fn parse(path: &'a Arc<Path>, text: &str, role: &Role) -> Result<(Self, Reader), Diagnostic> {
        let line_at = |offset: usize| Place::within(path, text, 1, whole_lines(text, offset..offset));
        let line_number = |offset: usize| text[..offset].matches('\n').count() + 1;
        let unclosed =
            |opening| line_at(opening).error(Code::InvalidFence, "this front matter is never closed", FENCES);
        let (opening, header, body_start) = match fence::split(text) {
            Split::Bare => (0, 0..0, 0),
            Split::Unclosed(opening) => return Err(unclosed(opening)),
            Split::Fenced { opening, header, body } => (opening, header, body),
        };
        if header.len() > MAX_FRONT_MATTER_BYTES {
            let message = format!("the front matter is over the limit of {} KiB", MAX_FRONT_MATTER_BYTES >> 10);
            return Err(line_at(opening).error(Code::OverLimit, message, "move long text into the body"));
        }
        let mut reader = Reader::new(Places::yaml(path, &text[header.clone()], line_number(header.start)));
        let entries = read_header(&text[header.clone()], &mut reader).map_err(|error| {
            if error.code == Code::InvalidYaml && runs_into_prose(&text[header.clone()], error.span.start) {
                return unclosed(opening);
            }
            let help = if error.code == Code::InvalidYaml { YAML_HELP } else { "" };
            reader.places.span(error.span).error(error.code, error.message, help)
        })?;

        let body = &text[body_start..];
        // Below good front matter, only a second block right after it is suspect.
        if (entries.is_empty()
            || body.trim_start().starts_with("---")
            || assignment(body.lines().next().unwrap_or("")).is_some())
            && let Some((offset, key, severity)) = stray_key(body, role)
        {
            let message = format!("`{key}` looks like a key, but it is not in the front matter");
            let diagnostic = line_at(body_start + offset).report(severity, Code::InvalidFence, message, FENCES.into());
            if severity == Severity::Error {
                return Err(diagnostic);
            }
            reader.diagnostics.push(diagnostic);
        }
        let kept = fence::trimmed(body);
        if entries.is_empty() && kept.is_empty() && !matches!(role, Role::Team(_) | Role::Org) {
            return Err(Place::file(path).error(Code::EmptyFile, "this file is empty", "write it, or remove it"));
        }
        Ok((Self { path, entries, body_line: line_number(body_start + kept.start), body: body[kept].into() }, reader))
    }

    /// An agent of Codex, whose instructions stand in for the body.
    pub(super) fn of_toml(path: &'a Arc<Path>, text: &str) -> Result<(Self, Reader), Diagnostic> {
        let mut reader = Reader::new(Places::toml(path, text, None));
        let tree =
            toml::parse(text).map_err(|fault| reader.places.span(fault.span).error(fault.code, fault.message, ""))?;
        let body = reader.text(tree.entry(codex::INSTRUCTIONS).map(Field::named)).unwrap_or_default();
        Ok((Self { path, entries: tree.entries().to_vec(), body: body.into(), body_line: 1 }, reader))
    }

    pub(super) fn is_toml(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
    }

    pub(super) fn body(&self, is_template: Option<bool>) -> Body {
        let is_template = is_template.unwrap_or(false);
        Body { path: self.path.clone(), text: self.body.clone(), first_line: self.body_line, is_template }
    }

    /// The description, or else the body's first sentence, with a warning.
    pub(super) fn description(&self, field: Option<Field<'_>>, reader: &mut Reader) -> String {
        reader.prose(field).unwrap_or_else(|| {
            reader.diagnostics.push(reader.places.key("description").warning(
                Code::MissingDescription,
                "there is no `description`, so the body's first sentence is used",
                "add a `description` that says when to choose this",
            ));
            summary::first_sentence(&self.body)
        })
    }
}

const YAML_HELP: &str = "write one `key: value` on each line, close each quote and bracket, and indent with spaces";

fn read_header(header: &str, reader: &mut Reader) -> Result<Vec<Entry>, Fault> {
    let (node, repairs) = repair::parse(header)?;
    for repair in repairs {
        let message = format!("`{}` is not valid YAML: {}", repair.key, repair.cause);
        let help = "it was read as it was meant; `workforce check --fix` rewrites it";
        let warning = reader.places.span(repair.span.clone()).warning(Code::RepairedYaml, message, help);
        reader.diagnostics.push(warning.with_fix(reader.fix(repair.span, repair.replacement)));
    }
    match node.kind {
        Kind::Null => Ok(Vec::new()),
        Kind::Map(entries) => Ok(entries),
        _ => Err(Fault::new(Code::InvalidYaml, node.span.start, "the front matter should be `key: value` lines")),
    }
}

/// Whether the fault lies in a paragraph below the keys, in which case the `---` that ended them is a rule in the body.
fn runs_into_prose(header: &str, error: usize) -> bool {
    let Some(gap) = header.find("\n\n").filter(|&gap| gap < error && !header.contains("<example")) else {
        return false;
    };
    let first = header[gap..].lines().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    first.is_some_and(|line| !line.starts_with([' ', '\t']) && assignment(line).is_none())
}

/// One of our keys that stands in the body as if it were front matter. A restriction there keeps the file out.
fn stray_key<'a>(body: &'a str, role: &Role) -> Option<(usize, &'a str, Severity)> {
    let keys: Keys = match role {
        Role::Team(_) | Role::Org | Role::Instructions => keys::team::KEYS,
        Role::Worker { .. } | Role::Agent { .. } => keys::worker::KEYS,
        Role::Skill { .. } | Role::Command { .. } => keys::skill::KEYS,
        Role::Resource { .. } => keys::resource::KEYS,
    };
    let strays = fence::stray_header_lines(body).into_iter().filter_map(|(offset, line)| {
        // Prose such as "Tools: a hammer" starts with a capital.
        let key = assignment(line).filter(|key| key.starts_with(char::is_lowercase))?;
        let restricts = keys.restrictions.contains(&keys.find(key.split('.').next()?)?);
        Some((offset, key, if restricts { Severity::Error } else { Severity::Warning }))
    });
    strays.min_by_key(|(_, _, severity)| *severity)
}

/// The text that may hold keys: the front matter, or all of a file whose fences are at fault.
pub(super) fn header_of(text: &str) -> &str {
    match fence::split(text) {
        Split::Fenced { body, .. } => {
            let stray_end = fence::stray_header_lines(&text[body..]).last().map_or(0, |(at, line)| at + line.len());
            &text[..body + stray_end]
        }
        _ => text,
    }
}
