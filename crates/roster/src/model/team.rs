//! Teams and resources.

use std::path::Path;
use std::sync::Arc;

use crate::Places;
use crate::model::scope::Scope;

/// A team: a folder below `teams/`.
#[derive(Clone, Debug)]
pub struct Team {
    /// The name of its folder.
    pub id: Arc<str>,
    /// A label.
    pub name: Option<String>,
    /// What the team does.
    pub description: Option<String>,
    /// Its TEAM.md, or its folder where it has none.
    pub path: Arc<Path>,
    /// Where each key stands in the file.
    pub places: Places,
}

/// A document that workers may read.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its path below `resources/` without the extension, after the prefix of its team or worker. A table or a PDF
    /// that has the name of another resource keeps its extension.
    pub id: Arc<str>,
    /// Whom it is for.
    pub scope: Scope,
    /// The file, as a path that opens from the current folder.
    pub path: Arc<Path>,
    /// What it holds.
    pub description: String,
    /// Labels for ranking and filtering.
    pub tags: Vec<String>,
    /// The text, as Markdown. A table is a pipe table, and a PDF has a `## Page N` section for each page with text.
    pub body: Arc<str>,
    /// Whether any model may see it.
    pub llm_readable: bool,
    /// Where each key stands in the file.
    pub places: Places,
}
