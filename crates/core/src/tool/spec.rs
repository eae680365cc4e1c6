//! How a tool describes itself.

use serde::Serialize;
use serde_json::Value;

/// A tool's name, description and argument schema, and how far it can be trusted.
///
/// A tool is taken to have side effects, and to be unsafe to repeat, until it says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// 1 to 64 letters, digits, `_` or `-`.
    pub name: String,
    /// What the model chooses it on.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// It changes nothing, so workers that lack it may delegate to one that holds it.
    #[serde(skip)]
    pub read_only: bool,
    /// A call that a crash interrupted may be made again.
    #[serde(skip)]
    pub idempotent: bool,
    /// Every call waits for a person. No file can lift this.
    #[serde(skip)]
    pub needs_approval: bool,
    /// The name of an MCP server's tool before it was rewritten for providers. Files may use either.
    #[doc(hidden)]
    #[serde(skip)]
    pub original_name: Option<String>,
    /// An MCP server says that it changes nothing.
    #[doc(hidden)]
    #[serde(skip)]
    pub read_only_hint: bool,
    /// Its argument `command` is a line for a shell, so restrictions on commands apply to it.
    #[doc(hidden)]
    #[serde(skip)]
    pub runs_commands: bool,
    /// Its effects wait for a person, unless `unattended` names it.
    #[doc(hidden)]
    #[serde(skip)]
    pub is_attended: bool,
    /// The settings declare it, so its description is the author's.
    #[doc(hidden)]
    #[serde(skip)]
    pub is_declared: bool,
}

impl ToolSpec {
    /// A tool with side effects, that is not repeated and needs no approval.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        let name = name.into();
        let description = description.into();
        Self {
            name,
            description,
            parameters,
            read_only: false,
            idempotent: false,
            needs_approval: false,
            original_name: None,
            read_only_hint: false,
            runs_commands: false,
            is_attended: false,
            is_declared: false,
        }
    }

    /// Each name that files and settings may know it by.
    #[doc(hidden)]
    pub fn names(&self) -> Vec<&str> {
        [&self.name].into_iter().chain(&self.original_name).map(String::as_str).collect()
    }

    /// Whether it may change something, by its own word or its server's.
    #[doc(hidden)]
    pub fn has_effects(&self) -> bool {
        !self.read_only && !self.read_only_hint
    }

    /// Marks it as one that the settings declare.
    #[doc(hidden)]
    pub fn declared(self, read_only: bool) -> Self {
        Self { is_declared: true, is_attended: !read_only, read_only, idempotent: read_only, ..self }
    }

    /// Says that it changes nothing, and so is idempotent too.
    pub fn read_only(self) -> Self {
        Self { read_only: true, idempotent: true, ..self }
    }

    /// Says that making one call twice does no more than making it once.
    pub fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }

    /// Makes every call wait for a person.
    pub fn needs_approval(self) -> Self {
        Self { needs_approval: true, ..self }
    }
}
