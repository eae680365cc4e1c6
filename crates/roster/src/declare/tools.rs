//! Lists of tools, in our own names and in those of other products.

use super::dialects::tools_named;
pub(super) use super::dialects::{DELEGATE, Dialect, LOAD_SKILL};
use crate::ApprovalRule;
use crate::reader::Strangers;
use crate::reader::{Field, Reader, Table};
use crate::syntax::Kind;
use crate::syntax::split_list;
use crate::{Code, Patterns, Severity, Worker, keys};

const APPROVAL_RULE: keys::Keys = keys::Keys { restrictions: &["tool", "when"], ..keys::NONE };

/// One item of a list, such as `Read` or `Bash(git add:*)`.
pub(super) struct Item {
    written: String,
    pub(super) tools: Vec<String>,
    /// What stood in brackets, unless that allows everything.
    pub(super) pattern: Option<String>,
}

impl Item {
    pub(super) fn parse(written: &str, dialect: Dialect) -> Option<Self> {
        let (name, pattern) = match written.split_once('(') {
            Some((name, rest)) => (name, Some(rest.strip_suffix(')')?.trim())),
            None => (written, None),
        };
        if name.is_empty()
            || !name.chars().all(|character| character.is_alphanumeric() || "-_*./:@#".contains(character))
        {
            return None;
        }
        let tools = tools_named(name, dialect);
        Some(Self {
            written: written.to_owned(),
            tools,
            pattern: pattern.filter(|&text| text != "*").map(str::to_owned),
        })
    }

    fn delegates(&self) -> bool {
        self.tools == [DELEGATE] && self.written != DELEGATE
    }
}

/// Sets `tools`, `disallowed_tools` and `approve`, and `delegates` where those lists speak of it.
pub(super) fn read(reader: &mut Reader, table: &Table<'_>, dialect: Dialect, worker: &mut Worker) {
    // OpenCode's `tools` is a table of switches, which is read with its permissions.
    match table.get(keys::worker::TOOLS).filter(|field| dialect == Dialect::Own || field.node().entries().is_empty()) {
        Some(field) => read_used(reader, field, dialect, worker),
        None if dialect == Dialect::Imported => worker.tools = Patterns::all(),
        None => {}
    }
    let (agents, tools): (Vec<_>, Vec<_>) =
        restricted(reader, table.get(keys::worker::DISALLOWED_TOOLS), dialect).into_iter().partition(Item::delegates);
    if !agents.is_empty() {
        worker.delegates = Some(Patterns::default());
    }
    worker.disallowed_tools = patterns(tools);
    if let Some(field) = table.get(keys::worker::APPROVE) {
        read_approvals(reader, field, dialect, worker);
    }
}

/// An item of `approve` is a tool, or a table of a tool and a condition.
fn read_approvals(reader: &mut Reader, field: Field<'_>, dialect: Dialect, worker: &mut Worker) {
    let mut names = field.entry.clone();
    let rules = match &mut names.value.kind {
        Kind::List(items) => items.extract_if(.., |item| !item.entries().is_empty()).collect(),
        Kind::Map(entries) if entries.iter().any(|entry| entry.key == "tool") => {
            names.value.kind = Kind::List(Vec::new());
            vec![field.node().clone()]
        }
        _ => Vec::new(),
    };
    worker.approve = patterns(restricted(reader, Some(Field { entry: &names, ..field }), dialect));
    for rule in &rules {
        let table = reader.table(rule.entries(), APPROVAL_RULE, Strangers::Refuse, &[]);
        let Some(tool) = table.get("tool") else {
            let help = "write `{tool: refund, when: \"amount > 100\"}`";
            reader.report(Severity::Error, Code::InvalidValue, &rule.span, "this rule lacks `tool`".into(), help);
            continue;
        };
        let tools = patterns(restricted(reader, Some(tool), dialect));
        match table.get("when").and_then(|when| reader.condition(when)) {
            Some(when) => {
                let rule = |tool: &str| ApprovalRule { tool: tool.to_owned(), when: when.clone() };
                worker.approve_when.extend(tools.iter().map(rule));
            }
            None => worker.approve.extend(tools.iter()),
        }
    }
}

/// Narrows `worker` to the tools in `field`, which is another product's name for `tools`. It never grants.
pub(super) fn narrow(reader: &mut Reader, field: Field<'_>, dialect: Dialect, worker: &mut Worker) {
    let mut listed = Worker::new("", "", "");
    read_used(reader, field, dialect, &mut listed);
    worker.tools = worker.tools.within(&listed.tools);
    worker.delegates = match (worker.delegates.take(), listed.delegates) {
        (Some(own), Some(listed)) => Some(own.within(&listed)),
        (own, listed) => own.or(listed),
    };
}

fn read_used(reader: &mut Reader, field: Field<'_>, dialect: Dialect, worker: &mut Worker) {
    let (agents, tools): (Vec<_>, Vec<_>) = items(reader, Some(field), dialect).into_iter().partition(Item::delegates);
    let (whole, narrowed): (Vec<_>, Vec<_>) = tools.into_iter().partition(|item| item.pattern.is_none());
    for item in narrowed {
        warn_of_pattern(reader, field, &item, "grants nothing");
    }
    worker.tools = patterns(whole);

    let named: Vec<&str> = agents.iter().filter_map(|item| item.pattern.as_deref()).collect();
    if named.is_empty() {
        if dialect == Dialect::Imported && agents.is_empty() && !worker.tools.iter().any(|tool| tool == "*") {
            worker.delegates.get_or_insert_default();
        }
    } else if worker.delegates.is_some() {
        let message = "`delegates` is given twice: as a key, and as `Agent(...)` in `tools`".to_owned();
        reader.report(Severity::Error, Code::DuplicateKey, &field.entry.key_span, message, "keep one of them");
    } else {
        let names = named.into_iter().flat_map(|names| split_list(names, |character| character == ','));
        worker.delegates = Some(names.map(agent_pattern).collect());
    }
}

fn restricted(reader: &mut Reader, field: Option<Field<'_>>, dialect: Dialect) -> Vec<Item> {
    let Some(field) = field else { return Vec::new() };
    let items = items(reader, Some(field), dialect);
    for item in items.iter().filter(|item| item.pattern.is_some()) {
        warn_of_pattern(reader, field, item, "covers the whole tool");
    }
    items
}

fn warn_of_pattern(reader: &mut Reader, field: Field<'_>, item: &Item, outcome: &str) {
    let message = format!("`{}` {outcome}, since a pattern in brackets cannot be enforced", item.written);
    let help = format!("name the whole tool, `{}`, or leave it out", item.tools.join("`, `"));
    reader.diagnostics.push(reader.places.item(field.name, &item.written).warning(Code::ToolPattern, message, help));
}

pub(super) fn items(reader: &mut Reader, field: Option<Field<'_>>, dialect: Dialect) -> Vec<Item> {
    let Some((field, list)) = field.zip(reader.list(field)) else { return Vec::new() };
    // In `[Agent(a, b)]`, YAML splits at the comma.
    let text = list.join(", ");
    let written = split_list(&text, |character| character == ',' || character.is_whitespace());
    let items: Option<Vec<_>> = written.map(|item| Item::parse(item, dialect)).collect();
    items
        .or_else(|| reader.invalid(field, "a list of tools", "write `[readFile, shell]`, or `[]` for none"))
        .unwrap_or_default()
}

fn patterns(items: Vec<Item>) -> Patterns {
    let mut patterns = Patterns::default();
    patterns.extend(items.into_iter().flat_map(|item| item.tools));
    patterns
}

/// The id of the agent that another agent's file names. Patterns and the ids of team workers pass as they are.
pub(super) fn agent_pattern(name: &str) -> String {
    match name.split_once(':') {
        Some((plugin, agent)) => format!("{}.{}", slug(plugin), agent_pattern(agent)),
        None if name.contains(['*', '.']) => name.to_owned(),
        None => slug(name),
    }
}

pub(crate) fn slug(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}
