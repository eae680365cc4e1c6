//! ARD's two filters: a search's map of paths, and a list's little expression.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use workforce_core::text::one_line;

use crate::problem::{ApiResult, Problem};

/// The values at a dotted `path` of `entry`. An array along the way stands for each of its elements.
pub(super) fn values<'a>(entry: &'a Value, path: &str) -> Vec<Cow<'a, str>> {
    if path == "publisher" {
        return entry["identifier"].as_str().and_then(|urn| urn.split(':').nth(2)).map(Cow::from).into_iter().collect();
    }
    let spread = |value: &'a Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let found = path.split('.').fold(vec![entry], |found, key| {
        found.into_iter().filter_map(|value| value.get(key)).flat_map(spread).collect()
    });
    let text = |value: &'a Value| match value {
        Value::String(text) => Some(Cow::from(text)),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    };
    found.into_iter().filter_map(text).collect()
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a filter's value must be a string or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

/// Any one value of each path must match.
#[derive(Default, Deserialize)]
#[serde(from = "BTreeMap<String, OneOrMany>")]
pub(super) struct Paths(pub(super) BTreeMap<String, Vec<String>>);

impl From<BTreeMap<String, OneOrMany>> for Paths {
    fn from(given: BTreeMap<String, OneOrMany>) -> Self {
        let list = |wanted| match wanted {
            OneOrMany::One(one) => vec![one],
            OneOrMany::Many(many) => many,
        };
        Self(given.into_iter().map(|(path, wanted)| (path, list(wanted))).collect())
    }
}

/// A type by its present name. Earlier versions of the specification had others.
fn current_type(name: &str) -> &str {
    match name {
        "application/mcp-server+json" => "application/mcp-server-card+json",
        "application/agent-card+json" => "application/a2a-agent-card+json",
        "application/ai-skill" => "application/ai-skill+md",
        "application/ai-registry" => super::entries::REGISTRY_TYPE,
        other => other,
    }
}

impl Paths {
    pub(super) fn keeps(&self, entry: &Value) -> bool {
        self.0.iter().all(|(path, wanted)| {
            let is_wanted = |value: &Cow<'_, str>| {
                wanted.iter().any(|one| one == value || (path == "type" && current_type(one) == value))
            };
            values(entry, path).iter().any(is_wanted)
        })
    }
}

/// One clause of `field = 'value' AND field > 'value'`.
pub(super) enum Clause {
    Named(String),
    OneOf(Paths),
    After(Timestamp),
}

impl Clause {
    pub(super) fn keeps(&self, entry: &Value) -> bool {
        match self {
            Self::Named(name) => entry["displayName"].as_str().is_some_and(|own| own.to_lowercase().contains(name)),
            Self::OneOf(paths) => paths.keeps(entry),
            Self::After(moment) => {
                entry["updatedAt"].as_str().and_then(|at| at.parse::<Timestamp>().ok()).is_some_and(|at| at > *moment)
            }
        }
    }

    fn new(field: &str, operator: char, value: &str) -> Result<Self, String> {
        let one_of = |path: &str| {
            Self::OneOf(Paths([(path.to_owned(), value.split(',').map(|one| one.trim().to_owned()).collect())].into()))
        };
        match (field, operator) {
            ("displayName", '=') => Ok(Self::Named(value.to_lowercase())),
            ("type", '=') => Ok(one_of("type")),
            ("publisherId", '=') => Ok(one_of("publisher")),
            ("createdAfter" | "updatedAfter", _) => {
                let moment = value.parse().or_else(|_| format!("{value}T00:00:00Z").parse());
                moment.map(Self::After).map_err(|_| format!("`{field}` takes a date or an RFC 3339 time"))
            }
            _ => Err("it takes `displayName`, `type` and `publisherId` with `=`, and `createdAfter` and `updatedAfter` with `>`".to_owned()),
        }
    }
}

pub(super) fn clauses(expression: &str) -> ApiResult<Vec<Clause>> {
    let mut clauses = Vec::new();
    let mut rest = expression.trim();
    while !rest.is_empty() {
        let wrong =
            |why: &str| Problem::invalid(format!("the filter cannot be read at `{}`: {why}", one_line(rest, 60)));
        let at = rest.find(['=', '>']).ok_or_else(|| wrong("write it as field = 'value'"))?;
        let field = rest[..at].trim();
        let operator = char::from(rest.as_bytes()[at]);
        let after = rest[at + 1..].trim_start();
        let (value, after) = match after.chars().next() {
            Some(quote @ ('\'' | '"')) => after[1..].split_once(quote).ok_or_else(|| wrong("a quote is not closed"))?,
            _ => after.split_once(char::is_whitespace).unwrap_or((after, "")),
        };
        clauses.push(Clause::new(field, operator, value).map_err(|why| wrong(&why))?);
        rest = match after.trim_start().split_once(char::is_whitespace) {
            Some((word, next)) if word.eq_ignore_ascii_case("and") => next.trim_start(),
            _ if after.trim().is_empty() => "",
            _ => return Err(wrong("clauses are joined by AND")),
        };
    }
    Ok(clauses)
}
