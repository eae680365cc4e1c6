//! `GET /api/v1/discovery/capabilities`: its parameters, and its three formats.

use std::borrow::Cow;

use axum::Json;
use axum::extract::RawQuery;
use axum::http::header;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use workforce_core::remote::Health;

use super::{Agent, Capabilities, Filter, Function, xml};
use crate::access::Base;
use crate::agentfield::Directory;
use crate::problem::{ApiResult, Problem};
use crate::shared::State;

const MAX_LIMIT: usize = 500;
const MAX_OFFSET: usize = 1_000_000;

#[derive(Clone, Copy)]
enum Format {
    Json,
    Compact,
    Xml,
}

struct Parameters<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

fn wrong(parameter: &str, provided: &str, must: &str, allowed: &[&str]) -> Problem {
    let mut details = json!({"parameter": parameter, "provided": provided});
    if !allowed.is_empty() {
        details["allowed"] = json!(allowed);
    }
    Problem { details: Some(details), ..Problem::invalid(format!("`{parameter}` must be {must}")) }
}

impl Parameters<'_> {
    /// An empty value counts as absent.
    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
    }

    fn text(&self, name: &str) -> Option<String> {
        self.all(name).next().map(str::to_owned)
    }

    fn list(&self, name: &str) -> impl Iterator<Item = String> {
        self.all(name)
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
    }

    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> ApiResult<Option<T>> {
        let Some(given) = self.all(name).next() else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(given)).map(|(_, value)| Some(*value));
        chosen.ok_or_else(|| {
            let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
            wrong(name, given, &format!("one of {}", words.join(", ")), &words)
        })
    }

    fn flag(&self, name: &str, default: bool) -> ApiResult<bool> {
        let words = [
            ("true", true),
            ("1", true),
            ("yes", true),
            ("y", true),
            ("false", false),
            ("0", false),
            ("no", false),
            ("n", false),
        ];
        Ok(self.choice(name, &words)?.unwrap_or(default))
    }

    fn number(&self, name: &str, default: usize, most: usize) -> ApiResult<usize> {
        let Some(given) = self.all(name).next() else { return Ok(default) };
        given
            .parse()
            .ok()
            .filter(|number| *number <= most)
            .ok_or_else(|| wrong(name, given, &format!("a whole number from 0 to {most}"), &[]))
    }

    fn filter(&self) -> ApiResult<Filter> {
        let default = Filter::default();
        let healths = [Health::Active, Health::Inactive, Health::Degraded, Health::Unknown];
        let one = self.text("agent").or_else(|| self.text("node_id"));
        Ok(Filter {
            agents: one.into_iter().chain(self.list("agent_ids")).chain(self.list("node_ids")).collect(),
            reasoner: self.text("reasoner"),
            skill: self.text("skill"),
            tags: self.list("tags").collect(),
            health: self.choice("health_status", &healths.map(|health| (health.as_str(), health)))?,
            descriptions: self.flag("include_descriptions", default.descriptions)?,
            input_schemas: self.flag("include_input_schema", default.input_schemas)?,
            output_schemas: self.flag("include_output_schema", default.output_schemas)?,
            examples: self.flag("include_examples", default.examples)?,
            limit: self.number("limit", default.limit, MAX_LIMIT)?,
            offset: self.number("offset", default.offset, MAX_OFFSET)?,
        })
    }
}

fn compact(found: &Capabilities) -> Value {
    let of_kind = |functions: fn(&Agent) -> &Vec<Function>| -> Vec<Value> {
        let all =
            found.capabilities.iter().flat_map(|agent| functions(agent).iter().map(move |function| (agent, function)));
        all.map(|(agent, it)| json!({"id": it.id, "agent_id": agent.agent_id, "target": it.invocation_target, "tags": it.tags})).collect()
    };
    json!({"discovered_at": found.discovered_at, "reasoners": of_kind(|agent| &agent.reasoners), "skills": of_kind(|agent| &agent.skills)})
}

pub(super) async fn capabilities(shared: State, Base(base): Base, RawQuery(query): RawQuery) -> ApiResult {
    let query = query.unwrap_or_default();
    let parameters = Parameters(url::form_urlencoded::parse(query.as_bytes()).collect());
    let format =
        parameters.choice("format", &[("json", Format::Json), ("xml", Format::Xml), ("compact", Format::Compact)])?;
    let found = Directory::of(&shared).discover_at(&parameters.filter()?, &base).await?;
    Ok(match format.unwrap_or(Format::Json) {
        Format::Json => Json(found).into_response(),
        Format::Compact => Json(compact(&found)).into_response(),
        Format::Xml => {
            let xml = xml::write(&found).map_err(|error| workforce_runtime::Error::System(error.to_string()))?;
            ([(header::CONTENT_TYPE, "application/xml")], xml).into_response()
        }
    })
}
