//! `cases.yaml`: requests for a worker, and what must follow from each.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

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
    "called-with",
    "not-called-with",
    "waits-for",
];
const CASE: Keys = Keys { settings: &["name", "request", "results", "then"], restrictions: EXPECTATIONS, ..NONE };
const ACTIONS: [(&str, Action); 4] =
    [("request", Action::Ask), ("answer", Action::Answer), ("approve", Action::Approve), ("deny", Action::Deny)];
const TURN: Keys = Keys { settings: &["request", "answer", "approve", "deny"], ..CASE };
const SHAPE: &str = "write a list in which each case has a `request`, and what must follow from it";

/// What a person does in a turn of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Sends a request.
    Ask,
    /// Answers the question that waits.
    Answer,
    /// Approves the waiting calls of a tool.
    Approve,
    /// Denies them.
    Deny,
}

/// One request, or a later turn, and what must follow from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// What reports call it: the request, unless the file names it.
    pub name: String,
    /// What the person does. A case starts by asking.
    pub action: Action,
    /// What the worker is asked, the answer, or the tool that is decided on.
    pub request: String,
    /// What tools answer in place of running, by name.
    pub results: BTreeMap<String, String>,
    /// The turns after this one.
    pub then: Vec<Self>,
    /// Tools that must be called with at least these arguments.
    pub called_with: Vec<(String, Value)>,
    /// Tools that must not.
    pub not_called_with: Vec<(String, Value)>,
    /// The tools whose calls must wait for a person once the turn has stopped.
    pub waits_for: Vec<String>,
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
    let case = turn(reader, node, CASE)?;
    if !case.turns().any(Case::expects_something) && reader.diagnostics.len() == faults {
        let help = format!("add one of {}", listed(EXPECTATIONS.iter().copied()));
        return refuse(reader, node, "this case expects nothing", &help);
    }
    Some(case)
}

impl Case {
    /// Its first turn, which is itself, and then the others.
    pub fn turns(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.then)
    }

    fn expects_something(&self) -> bool {
        let names = [
            &self.delegated_to,
            &self.not_delegated_to,
            &self.skill_loaded,
            &self.resource_read,
            &self.tool_called,
            &self.tool_not_called,
            &self.answer_contains,
            &self.answer_lacks,
            &self.waits_for,
        ];
        names.iter().any(|list| !list.is_empty()) || self.called_with.len() + self.not_called_with.len() > 0
    }
}

fn turn(reader: &mut Reader, node: &Node, keys: Keys) -> Option<Case> {
    let table = reader.table(node.entries(), keys, Strangers::Refuse, &[]);
    let given: Vec<_> = ACTIONS.iter().filter_map(|(key, action)| Some((*action, table.get(key)?))).collect();
    let (action, request) = match given[..] {
        [(action, field)] => (action, request(reader, field)),
        [] => (Action::Ask, None),
        _ => return refuse(reader, node, "a turn has one of `request`, `answer`, `approve` and `deny`", "split it"),
    };
    let Some(request) = request else { return refuse(reader, node, "this case has no `request`", SHAPE) };
    let then = match table.get("then").map(|field| (field, &field.node().kind)) {
        Some((_, Kind::List(items))) => items.iter().filter_map(|item| turn(reader, item, TURN)).collect(),
        Some((field, _)) => reader.invalid(field, "a list of turns", "write `- approve: refund`").unwrap_or_default(),
        None => Vec::new(),
    };
    let result = |value: &Node| value.scalar().map_or_else(|| value.to_json().to_string(), str::to_owned);
    let mut names = |key| reader.names(table.get(key)).unwrap_or_default();
    Some(Case {
        delegated_to: names("delegated-to"),
        not_delegated_to: names("not-delegated-to"),
        skill_loaded: names("skill-loaded"),
        resource_read: names("resource-read"),
        tool_called: names("tool-called"),
        tool_not_called: names("tool-not-called"),
        waits_for: names("waits-for"),
        called_with: calls(reader, table.get("called-with")),
        not_called_with: calls(reader, table.get("not-called-with")),
        results: reader.entries(table.get("results")).iter().map(|it| (it.key.clone(), result(&it.value))).collect(),
        answer_contains: texts(reader, table.get("answer-contains")),
        answer_lacks: texts(reader, table.get("answer-lacks")),
        name: reader.text(table.get("name")).unwrap_or_else(|| request.clone()),
        action,
        request,
        then,
        place: reader.places.span(node.span.clone()),
    })
}

/// Tools, each with some of its arguments.
fn calls(reader: &mut Reader, field: Option<Field<'_>>) -> Vec<(String, Value)> {
    let entries = reader.entries(field);
    let call = |entry: &crate::syntax::Entry| {
        let arguments = Some(entry.value.to_json()).filter(Value::is_object);
        let help = "write `refund: {amount: 39}`";
        Some((
            entry.key.clone(),
            arguments.or_else(|| reader.invalid(Field::named(entry), "a table of arguments", help))?,
        ))
    };
    entries.iter().filter_map(call).collect()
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
