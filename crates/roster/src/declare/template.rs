//! Bodies, which are rendered only where `template: true` asks.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Error, ErrorKind};
use serde_json::{Map, Value, json};

use super::jinja;
use crate::diagnostic::{did_you_mean, listed};
use crate::limits::{MAX_FILE_BYTES, MAX_TEMPLATE_FUEL};
use crate::syntax::{fence, lines};
use crate::{Code, Diagnostic, Place, Team, Worker};

#[derive(Clone)]
pub(crate) struct Body {
    pub path: Arc<Path>,
    pub text: Arc<str>,
    pub first_line: usize,
    pub is_template: bool,
}

/// What a template sees.
pub(crate) struct Context<'a> {
    pub worker: &'a Worker,
    pub team: Option<&'a Team>,
    pub variables: &'a Map<String, Value>,
}

impl Context<'_> {
    fn values(&self) -> Map<String, Value> {
        let Worker { id, name, description, version, tags, .. } = self.worker;
        let name = name.as_deref().unwrap_or(id);
        let team = self.team.map(|Team { id, name, description, .. }| {
            json!({"id": id, "name": name.as_deref().unwrap_or(id), "description": description.as_deref().unwrap_or("")})
        });
        let version = version.as_deref().unwrap_or("");
        let mut values = self.variables.clone();
        values.insert(
            "worker".into(),
            json!({"id": id, "name": name, "description": description, "version": version, "tags": tags}),
        );
        values.insert("team".into(), json!(team));
        values
    }
}

impl Body {
    /// Finds faults of syntax, which no variable can mend.
    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        if !self.is_template {
            return Ok(());
        }
        if let Some((span, limit)) = jinja::overlong(&self.text) {
            return Err(self.over(span.start_offset as usize..span.end_offset as usize, &limit));
        }
        jinja::compile(&self.text).map(drop).map_err(|error| self.failure(&error, &Map::new()))
    }

    /// Renders a body that passed [`check`](Self::check).
    pub(crate) fn render(&self, context: &Context<'_>) -> Result<Arc<str>, Diagnostic> {
        if !self.is_template {
            return Ok(self.text.clone());
        }
        let values = context.values();
        let mut text = String::new();
        let outcome = jinja::render(&self.text, Serde(&values).into(), &mut text);
        if text.len() > MAX_FILE_BYTES {
            return Err(self.over(0..0, &format!("{} MiB of text", MAX_FILE_BYTES >> 20)));
        }
        outcome.map_err(|error| self.failure(&error, &values))?;
        Ok(text[fence::trimmed(&text)].into())
    }

    fn over(&self, span: Range<usize>, limit: &str) -> Diagnostic {
        let place = Place::within(&self.path, &self.text, self.first_line, span);
        place.error(Code::OverLimit, format!("the template is over the limit of {limit}"), "")
    }

    fn failure(&self, error: &Error, values: &Map<String, Value>) -> Diagnostic {
        let line = || lines(&self.text).nth(error.line()?.checked_sub(1)?).map(|(at, line)| at..at + line.len());
        let span = error.range().or_else(line).unwrap_or_default();
        let culprit = self.text.get(span.clone()).unwrap_or_default();
        let place = Place::within(&self.path, &self.text, self.first_line, span.clone());
        let names = || values.keys().map(String::as_str);
        match error.kind() {
            ErrorKind::UndefinedError => {
                let defined =
                    || format!("define it under `[variables]` in workforce.toml; there are {}", listed(names()));
                let help = did_you_mean(culprit, names()).unwrap_or_else(defined);
                place.error(Code::InvalidTemplate, format!("`{culprit}` uses a value that is not defined"), help)
            }
            ErrorKind::OutOfFuel => {
                self.over(span, error.detail().unwrap_or(&format!("{MAX_TEMPLATE_FUEL} instructions")))
            }
            ErrorKind::TemplateNotFound => {
                place.error(Code::InvalidTemplate, "a template cannot include another file", "")
            }
            kind => {
                let cause = error.detail().map_or_else(|| kind.to_string(), |detail| format!("{kind}: {detail}"));
                let help = "put text that only looks like a template between `{% raw %}` and `{% endraw %}`";
                place.error(Code::InvalidTemplate, format!("the template does not render: {cause}"), help)
            }
        }
    }
}
