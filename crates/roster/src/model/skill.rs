use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{Places, Scope};

/// A skill in the Agent Skills format.
#[derive(Clone, Debug)]
pub struct Skill {
    /// The name of its folder, which is what a model asks for.
    pub name: Arc<str>,
    /// The name at org level, and otherwise `teams/<t>/<name>` or `[teams/<t>/]workers/<w>/<name>`.
    pub id: Arc<str>,
    /// Whom it is for.
    pub scope: Scope,
    /// Its SKILL.md, as a path that opens from the current folder.
    pub path: Arc<Path>,
    /// What it does and when to load it.
    pub description: String,
    /// More on when to load it.
    pub when_to_use: Option<String>,
    /// What `$ARGUMENTS` should hold.
    pub argument_hint: Option<String>,
    /// Labels for ranking and filtering.
    pub tags: Vec<String>,
    /// Requests that it suits.
    pub examples: Vec<String>,
    /// The instructions.
    pub body: Arc<str>,
    /// Whether it is absent from everything that a model sees.
    pub disable_model_invocation: bool,
    /// The folder's other files: relative, with `/`, sorted.
    pub files: Vec<String>,
    /// The keys of other products, as they were spelt.
    pub extra: Map<String, Value>,
    /// Where each key stands in the file.
    pub places: Places,
}
