//! A tool that the app has granted, ready to check arguments.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::coerce::coerce;
use super::names::SHELL;
use super::{Tool, ToolSpec};
use crate::error::SetupError;
use crate::schema::Schema;
use crate::wording;

const MAX_NAME_LENGTH: usize = 64;

/// What a tool call may do, which decides the calls that it can run beside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    /// It only reads.
    Read,
    /// It starts a child run.
    Delegation,
    /// It may change something, so it runs alone.
    #[default]
    Effect,
}

/// What runs a call.
#[derive(Clone)]
pub enum Handler {
    /// The app's code, or a built-in file or shell tool.
    Tool(Arc<dyn Tool>),
    /// The door.
    Discover,
    /// The skills loader.
    LoadSkill,
    /// The resource reader.
    ReadResource,
    /// Another tool, which is behind the door.
    CallTool,
    /// A child run.
    Delegate,
    /// A wait for a background delegate.
    WaitFor,
    /// The end of one.
    CancelDelegate,
    /// A `hired` event.
    Hire,
    /// A `fired` event.
    Fire,
    /// A new memory of the run's user.
    Remember,
    /// The end of one.
    Forget,
}

/// A tool with a valid name and a compiled schema.
#[derive(Clone)]
pub struct GrantedTool {
    /// What the model is told.
    pub spec: ToolSpec,
    /// What runs a call.
    pub handler: Handler,
    schema: Schema,
    size: usize,
}

impl GrantedTool {
    /// Checks the name and compiles the schema of `tool`.
    pub fn of(tool: Arc<dyn Tool>) -> Result<Self, SetupError> {
        let mut spec = tool.spec();
        // An app's own shell stands in for ours, under the same restrictions.
        spec.runs_commands |= spec.name == SHELL;
        let name = &spec.name;
        let invalid = |why: String| SetupError::new("invalid-tool", format!("the tool `{name}` {why}"));
        let portable = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        if name.is_empty() || name.len() > MAX_NAME_LENGTH || !portable {
            let rule = "needs a name of 1 to 64 letters, digits, `_` or `-`; name a closure with `tool(..).name(..)`";
            return Err(invalid(rule.to_owned()));
        }
        if spec.parameters["type"] != "object" {
            return Err(invalid("must take an object: make its argument a struct with named fields".to_owned()));
        }
        let schema =
            Schema::new(spec.parameters.clone()).map_err(|error| invalid(format!("has an invalid schema: {error}")))?;
        Ok(Self { schema, ..Self::built_in(spec, Handler::Tool(tool)) })
    }

    /// A tool whose name needs no check. Its schema is compiled when it is first called, since an API may have thousands.
    pub fn lazy(tool: Arc<dyn Tool>) -> Self {
        Self::built_in(tool.spec(), Handler::Tool(tool))
    }

    /// One of ours, which needs no check.
    pub fn built_in(spec: ToolSpec, handler: Handler) -> Self {
        let size = spec.description.len() + spec.parameters.to_string().len();
        Self { schema: Schema::of_ours(spec.parameters.clone()), size, spec, handler }
    }

    /// What a call of it may do, which decides the calls that it runs beside.
    pub fn kind(&self) -> CallKind {
        match self.handler {
            Handler::Delegate => CallKind::Delegation,
            // Two waits in one reply hear of two delegates, in turn.
            Handler::WaitFor => CallKind::Effect,
            _ if self.spec.has_effects() => CallKind::Effect,
            _ => CallKind::Read,
        }
    }

    /// Whether its result is sent whole, however long. A skill that was cut could not be followed.
    pub fn is_result_whole(&self) -> bool {
        matches!(self.handler, Handler::LoadSkill)
    }

    /// About how many bytes of a prompt it takes.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// `arguments`, if they satisfy the schema once their types and wrapping have been read by it. Models send `null`
    /// for what they mean to leave out, so that is allowed.
    pub fn accept(&self, arguments: &Value) -> Result<Value, String> {
        let mut arguments = arguments.clone();
        coerce(&mut arguments, &self.spec.name, &self.spec.parameters);
        if self.schema.check(&arguments).is_err() {
            if let Some(fields) = arguments.as_object_mut() {
                fields.retain(|_, value| !value.is_null());
            }
            self.schema.check(&arguments).map_err(|error| wording::wrong_arguments(&self.spec.name, error))?;
        }
        Ok(arguments)
    }
}
