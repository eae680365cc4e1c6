//! Typed values from a parsed tree, with a diagnostic for each one that cannot be read.

use std::ops::Range;
use std::str::FromStr;

use serde_json::{Map, Value};

use crate::diagnostic::{Fix, did_you_mean, listed, whole_lines};
use crate::keys::{
    Keys, {self},
};
use crate::syntax::repair::quote;
use crate::syntax::{Entry, Kind, Node, one_line, split_list};
use crate::{Code, Diagnostic, Effort, ModelSettings, Places, Severity};

const EFFORTS: [(&str, Effort); 4] =
    [("none", Effort::None), ("low", Effort::Low), ("medium", Effort::Medium), ("high", Effort::High)];

/// What to say about a key that is neither known nor a typo.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strangers {
    /// The format is shared with other products.
    Keep,
    Warn,
    Refuse,
}

/// A key's value. The readers take an `Option` of it, since nearly every key may be absent.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub name: &'a str,
    pub entry: &'a Entry,
    /// Of a fault in the value.
    pub severity: Severity,
}

impl<'a> Field<'a> {
    /// An entry of a table whose keys are the author's own names.
    pub(crate) fn named(entry: &'a Entry) -> Self {
        Self { name: &entry.key, entry, severity: Severity::Error }
    }

    pub(crate) fn node(&self) -> &'a Node {
        &self.entry.value
    }
}

#[derive(Default)]
pub(crate) struct Table<'a> {
    known: Vec<Field<'a>>,
    unknown: Vec<&'a Entry>,
}

impl<'a> Table<'a> {
    pub(crate) fn get(&self, name: &str) -> Option<Field<'a>> {
        self.known.iter().find(|field| field.name == name).copied()
    }

    pub(crate) fn extra(&self) -> Map<String, Value> {
        self.unknown.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect()
    }
}

pub(crate) struct Reader {
    pub places: Places,
    pub diagnostics: Vec<Diagnostic>,
}

impl Reader {
    pub(crate) fn new(places: Places) -> Self {
        Self { places, diagnostics: Vec::new() }
    }

    pub(crate) fn failed(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub(crate) fn report(
        &mut self,
        severity: Severity,
        code: Code,
        span: &Range<usize>,
        message: String,
        help: impl Into<String>,
    ) {
        self.diagnostics.push(self.places.span(span.clone()).report(severity, code, message, help.into()));
    }

    /// Reports a value of the wrong kind. The value itself is not repeated, since it may be a secret.
    pub(crate) fn invalid<T>(&mut self, field: Field<'_>, expected: &str, help: impl Into<String>) -> Option<T> {
        let is_empty = matches!(field.node().kind, Kind::Null);
        let span = if is_empty { &field.entry.key_span } else { &field.node().span };
        let outcome = if field.severity == Severity::Warning { ", so it is ignored" } else { "" };
        let message = format!("`{}` must be {expected}{outcome}", field.entry.key);
        self.report(field.severity, Code::InvalidValue, span, message, help);
        None
    }

    /// Sorts entries into known and unknown ones. `own` are more keys that pass without a word.
    pub(crate) fn table<'a>(
        &mut self,
        entries: &'a [Entry],
        keys: Keys,
        strangers: Strangers,
        own: &[String],
    ) -> Table<'a> {
        let mut table = Table::default();
        for entry in entries {
            let Some(name) = keys.find(&entry.key) else {
                if !own.iter().any(|key| keys::same(key, &entry.key)) {
                    self.unknown(entry, keys, strangers, own);
                }
                table.unknown.push(entry);
                continue;
            };
            let severity = if keys.labels.contains(&name) { Severity::Warning } else { Severity::Error };
            let restricts = keys.restrictions.contains(&name);
            if let Some(earlier) = table.known.iter().position(|field| field.name == name) {
                let first = self.places.span(table.known.remove(earlier).entry.key_span.clone()).line;
                let outcome = if severity == Severity::Warning { ", and the last one counts" } else { "" };
                let message = format!("`{name}` is given twice{outcome}");
                self.report(
                    severity,
                    Code::DuplicateKey,
                    &entry.key_span,
                    message,
                    format!("the other is on line {first}"),
                );
            }
            if restricts || !matches!(entry.value.kind, Kind::Null) {
                table.known.push(Field { name, entry, severity });
            }
        }
        table
    }

    fn unknown(&mut self, entry: &Entry, keys: Keys, strangers: Strangers, own: &[String]) {
        let key = entry.key.as_str();
        if strangers != Strangers::Refuse && keys::is_foreign(key) && keys.labels.contains(&"description") {
            return;
        }
        let unknown = format!("`{key}` is not a known key");
        let (restricts, message, help) =
            if let Some((_, help)) = keys.misplaced.iter().find(|(names, _)| keys::is_among(key, names)) {
                (true, format!("`{key}` would restrict nothing here"), (*help).to_owned())
            } else if let Some(meant) = keys.meant(key) {
                (keys.restrictions.contains(&meant), unknown, format!("did you mean `{meant}`?"))
            } else if strangers == Strangers::Keep {
                return;
            } else {
                let own = || own.iter().map(String::as_str);
                let all = || format!("the keys here are {}", listed(keys.all().map(|key| key as &str).chain(own())));
                (false, unknown, did_you_mean(key, own()).unwrap_or_else(all))
            };
        let severity = if restricts || strangers == Strangers::Refuse { Severity::Error } else { Severity::Warning };
        self.report(severity, Code::UnknownKey, &entry.key_span, message, help);
    }

    pub(crate) fn entries<'a>(&mut self, field: Option<Field<'a>>) -> &'a [Entry] {
        let Some(field) = field else { return &[] };
        if !matches!(field.node().kind, Kind::Map(_) | Kind::Null) {
            self.invalid::<()>(field, "a table of keys and values", "");
        }
        field.node().entries()
    }

    pub(crate) fn section<'a>(&mut self, field: Option<Field<'a>>, keys: Keys) -> Table<'a> {
        let entries = self.entries(field);
        self.table(entries, keys, Strangers::Warn, &[])
    }

    pub(crate) fn text(&mut self, field: Option<Field<'_>>) -> Option<String> {
        let field = field?;
        let text = field.node().scalar().or_else(|| self.invalid(field, "one piece of text", ""))?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Free text. What YAML takes for a list or a map, such as `[file]`, is read as it was typed.
    pub(crate) fn prose(&mut self, field: Option<Field<'_>>) -> Option<String> {
        self.typed_text(field?.name, field?.node())
    }

    fn typed_text(&mut self, key: &str, node: &Node) -> Option<String> {
        self.warn_if_cut(key, node);
        let text = match &node.kind {
            Kind::Null => return None,
            Kind::Plain(text) | Kind::Text(text) => text.trim().to_owned(),
            Kind::List(_) | Kind::Map(_) => one_line(self.places.text().get(node.span.clone())?),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// A scalar's text. It is an error if a `#` that does not start a remark, as in `order #881`, cut it short.
    pub(crate) fn uncut(&mut self, key: &str, node: &Node) -> Option<String> {
        let rest = self.places.text().get(node.span.end..).unwrap_or_default().trim_start_matches([' ', '\t']);
        let is_cut = rest.strip_prefix('#').is_some_and(|rest| rest.starts_with(|next: char| !next.is_whitespace()));
        if is_cut && matches!(node.kind, Kind::Plain(_)) {
            let message = format!("`{key}` loses its end, since YAML reads ` #` as a comment");
            self.report(Severity::Error, Code::CutByComment, &node.span, message, "put the text in quotes");
        }
        node.scalar().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// Warns where ` #` ended an unquoted text.
    fn warn_if_cut(&mut self, key: &str, node: &Node) {
        let (Kind::Plain(kept), text) = (&node.kind, self.places.text()) else { return };
        let lines = whole_lines(text, node.span.clone());
        let Some(rest) = text.get(node.span.end..lines.end).map(str::trim_end) else { return };
        let cut = rest.trim_start();
        if !cut.starts_with('#') || text[node.span.start..].starts_with('*') {
            return;
        }
        let place = self.places.span(node.span.end + rest.len() - cut.len()..lines.end);
        let message = format!("`{key}` loses `{cut}`, which YAML reads as a comment");
        let mut warning =
            place.warning(Code::CutByComment, message, "put the text in quotes, or the comment on its own line");
        // With a space after the `#`, it may well be meant as a comment.
        if cut[1..].starts_with(|next: char| !next.is_whitespace()) {
            let new = format!("{}{}", &text[lines.start..node.span.start], quote(&format!("{kept}{rest}")));
            warning = warning.with_fix(self.fix(lines, new));
        }
        self.diagnostics.push(warning);
    }

    pub(crate) fn fix(&self, lines: Range<usize>, new: String) -> Fix {
        Fix { line: self.places.span(lines.clone()).line, old: self.places.text()[lines].to_owned(), new }
    }

    pub(crate) fn flag(&mut self, field: Option<Field<'_>>) -> Option<bool> {
        let field = field?;
        as_flag(field.node()).or_else(|| self.invalid(field, "`true` or `false`", ""))
    }

    pub(crate) fn condition(&mut self, field: Field<'_>) -> Option<crate::Condition> {
        let source = self.uncut(field.name, field.node());
        let source = source.or_else(|| self.invalid(field, "an expression in quotes", "write `\"amount > 100\"`"))?;
        let refuse = |why: &String| {
            let message = format!("`{}` is not an expression: {why}", field.name);
            let help = "write it as in a Jinja `if`, with no braces: `amount > 100 and currency == 'EUR'`";
            self.report(Severity::Error, Code::InvalidValue, &field.node().span, message, help);
        };
        crate::Condition::new(&source).inspect_err(refuse).ok()
    }

    /// A YAML list, or one comma-separated string.
    pub(crate) fn list(&mut self, field: Option<Field<'_>>) -> Option<Vec<String>> {
        let field = field?;
        let node = field.node();
        let items = match &node.kind {
            Kind::List(items) => items.iter().map(|item| Some(item.scalar()?.trim().to_owned())).collect(),
            _ => node.string().map(|text| split_list(text, |c| c == ',' || c == '\n').map(str::to_owned).collect()),
        };
        items.or_else(|| self.invalid(field, "a list", "write `[a, b]`, or `[]` for none"))
    }

    /// A list of free texts.
    pub(crate) fn sentences(&mut self, field: Option<Field<'_>>) -> Vec<String> {
        match field.map(|field| (field.name, &field.node().kind)) {
            Some((name, Kind::List(items))) => items.iter().filter_map(|item| self.typed_text(name, item)).collect(),
            _ => self.list(field).unwrap_or_default(),
        }
    }

    /// A list of names or patterns, in which nothing looks like a piece of broken YAML.
    pub(crate) fn names(&mut self, field: Option<Field<'_>>) -> Option<Vec<String>> {
        let names = self.list(field)?;
        if names
            .iter()
            .any(|name| name.is_empty() || name.contains(['[', ']', '{', '}', '"', '“', '”']) || name.contains(": "))
        {
            return self.invalid(field?, "a list of names", "write `[a, b]`, or `[]` for none");
        }
        Some(names)
    }

    /// A whole number of at least `least`.
    pub(crate) fn count<T: FromStr + PartialOrd + From<u8>>(
        &mut self,
        field: Option<Field<'_>>,
        least: u8,
    ) -> Option<T> {
        let field = field?;
        let count = as_number(field.node()).filter(|count| *count >= T::from(least));
        count.or_else(|| self.invalid(field, &format!("a whole number, {least} or more"), ""))
    }

    /// A finite number that is not negative.
    pub(crate) fn amount(&mut self, field: Option<Field<'_>>) -> Option<f64> {
        let field = field?;
        let amount = as_number(field.node()).filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
        amount.or_else(|| self.invalid(field, "a number, 0 or more", ""))
    }

    /// A time that a `Duration` holds, and that a clock can add.
    pub(crate) fn seconds(&mut self, field: Option<Field<'_>>) -> Option<f64> {
        let field = field?;
        let seconds = as_number(field.node()).filter(|seconds: &f64| *seconds > 0.0 && *seconds <= 1e9);
        seconds.or_else(|| self.invalid(field, "a number of seconds, above 0 and at most 1e9", ""))
    }

    pub(crate) fn choice<T: Copy>(&mut self, field: Option<Field<'_>>, choices: &[(&str, T)]) -> Option<T> {
        let field = field?;
        let text = field.node().scalar().unwrap_or_default().trim();
        let names = || choices.iter().map(|(name, _)| *name);
        choices.iter().find(|(name, _)| keys::same(name, text)).map(|(_, choice)| *choice).or_else(|| {
            self.invalid(field, &format!("one of {}", listed(names())), did_you_mean(text, names()).unwrap_or_default())
        })
    }

    pub(crate) fn model_settings(&mut self, table: &Table<'_>) -> ModelSettings {
        ModelSettings {
            temperature: self.amount(table.get(keys::model_settings::TEMPERATURE)),
            max_tokens: self.count(table.get(keys::model_settings::MAX_TOKENS), 1),
            effort: self.choice(table.get(keys::model_settings::EFFORT), &EFFORTS),
        }
    }

    pub(crate) fn limits(&mut self, table: &Table<'_>) -> crate::Limits {
        crate::Limits {
            steps: self.count(table.get(keys::limits::STEPS), 1),
            tokens: self.count(table.get(keys::limits::TOKENS), 1),
            cost: self.amount(table.get(keys::limits::COST)),
            seconds: self.seconds(table.get(keys::limits::SECONDS)),
        }
    }
}

pub(crate) fn as_flag(node: &Node) -> Option<bool> {
    match node.scalar()?.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn as_number<T: FromStr>(node: &Node) -> Option<T> {
    node.scalar()?.trim().replace('_', "").parse().ok()
}
