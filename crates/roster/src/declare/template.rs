//! Bodies, which are rendered only where `template: true` asks.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use serde_json::{Map, Value, json};

use crate::diagnostic::did_you_mean;
use crate::limits::{MAX_FILE_BYTES, MAX_TEMPLATE_FUEL};
use crate::reader::listed;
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
        environment().template_from_str(&self.text).map(drop).map_err(|error| self.failure(&error, &Map::new()))
    }

    pub(crate) fn render(&self, context: &Context<'_>) -> Result<Arc<str>, Diagnostic> {
        if !self.is_template {
            return Ok(self.text.clone());
        }
        let (environment, values) = (environment(), context.values());
        // A full buffer refuses writes, which stops the template.
        let mut output = Cursor::new(vec![0; MAX_FILE_BYTES].into_boxed_slice());
        environment
            .template_from_str(&self.text)
            .and_then(|template| template.render_captured_to(Serde(&values), &mut output).map(drop))
            .map_err(|error| self.failure(&error, &values))?;
        let text = String::from_utf8_lossy(&output.get_ref()[..output.position() as usize]);
        Ok(text[fence::trimmed(&text)].into())
    }

    fn failure(&self, error: &Error, values: &Map<String, Value>) -> Diagnostic {
        let line = || lines(&self.text).nth(error.line()?.checked_sub(1)?).map(|(at, line)| at..at + line.len());
        let span = error.range().or_else(line).unwrap_or_default();
        let culprit = self.text.get(span.clone()).unwrap_or_default();
        let place = Place::within(&self.path, &self.text, self.first_line, span);
        let names = || values.keys().map(String::as_str);
        match error.kind() {
            ErrorKind::UndefinedError => {
                let defined =
                    || format!("define it under `[variables]` in workforce.toml; there are {}", listed(names()));
                let help = did_you_mean(culprit, names()).unwrap_or_else(defined);
                place.error(Code::InvalidTemplate, format!("`{culprit}` uses a value that is not defined"), help)
            }
            ErrorKind::OutOfFuel => place.error(
                Code::OverLimit,
                format!("the template is over the limit of {MAX_TEMPLATE_FUEL} instructions"),
                "",
            ),
            ErrorKind::WriteFailure => place.error(
                Code::OverLimit,
                format!("the template's text is over the limit of {} MiB", MAX_FILE_BYTES >> 20),
                "",
            ),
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

fn environment<'a>() -> Environment<'a> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(MAX_TEMPLATE_FUEL));
    environment.set_recursion_limit(32);
    // Errors carry exact positions only in this mode.
    environment.set_debug(true);
    environment.remove_global("debug");
    environment
}
