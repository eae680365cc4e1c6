//! A tool that the app has granted, ready to check arguments.

use std::sync::Arc;

use serde_json::Value;

use super::coerce::coerce;
use super::{Tool, ToolSpec};
use crate::schema::Schema;
use crate::{SetupError, wording};

const MAX_NAME_LENGTH: usize = 64;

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
    /// A `hired` event.
    Hire,
    /// A `fired` event.
    Fire,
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
        let spec = tool.spec();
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
            Schema::new(spec.parameters.clone()).map_err(|fault| invalid(format!("has an invalid schema: {fault}")))?;
        Ok(Self { schema, ..Self::built_in(spec, Handler::Tool(tool)) })
    }

    /// One of ours, which needs no check.
    pub fn built_in(spec: ToolSpec, handler: Handler) -> Self {
        let size = spec.description.len() + spec.parameters.to_string().len();
        Self { schema: Schema::of_ours(spec.parameters.clone()), size, spec, handler }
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
            self.schema.check(&arguments).map_err(|fault| wording::wrong_arguments(&self.spec.name, fault))?;
        }
        Ok(arguments)
    }
}
