//! Teams and resources.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::digest::{digest_of_bytes, file_text};
use crate::model::scope::Scope;
use crate::{Patterns, Places};

/// A team: a folder below `teams/`.
#[derive(Clone, Debug)]
pub struct Team {
    /// The name of its folder.
    pub id: Arc<str>,
    /// A label.
    pub name: Option<String>,
    /// What the team does.
    pub description: Option<String>,
    /// The workers that may see and call its workers. Absent means any.
    pub callers: Option<Patterns>,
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
    pub(crate) digest: OnceLock<String>,
}

impl Resource {
    /// A resource with this id, which has no file and no text.
    pub fn named(id: &str, scope: Scope) -> Self {
        Self {
            id: id.into(),
            scope,
            path: Path::new("").into(),
            description: String::new(),
            tags: Vec::new(),
            body: "".into(),
            llm_readable: true,
            places: Places::default(),
            digest: OnceLock::new(),
        }
    }

    /// Its Markdown, with any front matter.
    pub fn text(&self) -> String {
        match self.places.text() {
            "" => format!("{}\n", self.body),
            front_matter => file_text(front_matter, &self.body),
        }
    }

    /// The digest of its [`text`](Self::text).
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| digest_of_bytes(self.text().as_bytes()))
    }
}
