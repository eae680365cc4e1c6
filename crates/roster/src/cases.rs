//! `cases.yaml`: requests for a worker, and what must follow from each.

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::listed;
use crate::keys::{Keys, NONE};
use crate::reader::{Field, Reader, Strangers};
use crate::syntax::encoding::read_text;
use crate::syntax::{Kind, Node, yaml};
use crate::{Code, Diagnostic, Place, Places, Severity};

const EXPECTATIONS: &[&str] = &[
    "delegated-to",
    "not-delegated-to",
    "skill-loaded",
    "resource-read",
    "tool-called",
    "tool-not-called",
    "answer-contains",
    "answer-lacks",
];
const CASE: Keys = Keys { settings: &["name", "request"], restrictions: EXPECTATIONS, ..NONE };
const SHAPE: &str = "write a list in which each case has a `request`, and what must follow from it";

/// One request, and what must follow from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// What reports call it: the request, unless the file names it.
    pub name: String,
    /// What the worker is asked.
    pub request: String,
    /// Workers that must get work.
    pub delegated_to: Vec<String>,
    /// Workers that must not.
    pub not_delegated_to: Vec<String>,
    /// Skills that must be loaded.
    pub skill_loaded: Vec<String>,
    /// Resources that must be read.
    pub resource_read: Vec<String>,
    /// Tools that must be called.
    pub tool_called: Vec<String>,
    /// Tools that must not.
    pub tool_not_called: Vec<String>,
    /// Texts that the answer must hold.
    pub answer_contains: Vec<String>,
    /// Texts that it must not.
    pub answer_lacks: Vec<String>,
    /// Where the case starts.
    pub place: Place,
}

/// Reads a list of cases, which may stand under `cases:`.
///
/// # Errors
///
/// Every fault in the file. A test that is not run as it was written would pass for nothing, so none is tolerated.
pub fn read_cases(path: &Path) -> Result<Vec<Case>, Vec<Diagnostic>> {
    let text = read_text(path).map_err(|error| vec![error.at(path)])?;
    let mut reader = Reader::new(Places::yaml(&Arc::from(path), &text, 1));
    let top = yaml::parse(&text).map_err(|fault| {
        let fault = fault.explained(&text);
        vec![reader.places.span(fault.span).error(fault.code, fault.message, "put text that holds `: ` in quotes")]
    })?;
    let table = reader.table(top.entries(), Keys { settings: &["cases"], ..NONE }, Strangers::Refuse, &[]);
    let list = table.get("cases").map_or(&top, |field| field.node());
    let cases = match &list.kind {
        Kind::List(items) => items.iter().filter_map(|item| case(&mut reader, item)).collect(),
        _ => refuse(&mut reader, list, "this is not a list of cases", SHAPE).into_iter().collect(),
    };
    if reader.diagnostics.is_empty() { Ok(cases) } else { Err(reader.diagnostics) }
}

fn refuse(reader: &mut Reader, node: &Node, message: &str, help: &str) -> Option<Case> {
    reader.report(Severity::Error, Code::InvalidCases, &node.span, message.to_owned(), help);
    None
}

fn case(reader: &mut Reader, node: &Node) -> Option<Case> {
    let faults = reader.diagnostics.len();
    let table = reader.table(node.entries(), CASE, Strangers::Refuse, &[]);
    let Some(request) = table.get("request").and_then(|field| request(reader, field)) else {
        return refuse(reader, node, "this case has no `request`", SHAPE);
    };
    let mut names = |key| reader.names(table.get(key)).unwrap_or_default();
    let case = Case {
        delegated_to: names("delegated-to"),
        not_delegated_to: names("not-delegated-to"),
        skill_loaded: names("skill-loaded"),
        resource_read: names("resource-read"),
        tool_called: names("tool-called"),
        tool_not_called: names("tool-not-called"),
        answer_contains: texts(reader, table.get("answer-contains")),
        answer_lacks: texts(reader, table.get("answer-lacks")),
        name: reader.text(table.get("name")).unwrap_or_else(|| request.clone()),
        request,
        place: reader.places.span(node.span.clone()),
    };
    let expectations = [
        &case.delegated_to,
        &case.not_delegated_to,
        &case.skill_loaded,
        &case.resource_read,
        &case.tool_called,
        &case.tool_not_called,
        &case.answer_contains,
        &case.answer_lacks,
    ];
    if expectations.iter().all(|list| list.is_empty()) && reader.diagnostics.len() == faults {
        return refuse(
            reader,
            node,
            "this case expects nothing",
            &format!("add one of {}", listed(EXPECTATIONS.iter().copied())),
        );
    }
    Some(case)
}

/// A worker with an `input` schema takes JSON, which a case may write as YAML.
fn request(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    match field.node().scalar() {
        Some(_) => reader.uncut(field.name, field.node()),
        None => Some(field.node().to_json().to_string()),
    }
}

/// One text or a list of them. A comma is a part of the text.
fn texts(reader: &mut Reader, field: Option<Field<'_>>) -> Vec<String> {
    let Some(field) = field else { return Vec::new() };
    let items =
        if let Kind::List(items) = &field.node().kind { items.as_slice() } else { std::slice::from_ref(field.node()) };
    let texts: Option<Vec<_>> = items.iter().map(|item| reader.uncut(field.name, item)).collect();
    texts
        .or_else(|| reader.invalid(field, "a text or a list of texts", "put text that holds `: ` in quotes"))
        .unwrap_or_default()
}
