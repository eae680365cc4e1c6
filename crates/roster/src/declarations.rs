//! Workers, skills and resources that an app declares in code.

use std::sync::Arc;

/// What a text in [`Declarations`] declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Worker,
    Skill,
    Resource,
}

/// Workers, skills and resources from strings, such as rows of the app's own database. Each text is what its file would
/// hold, and is checked as a file is.
///
/// ```
/// # use workforce_roster::Declarations;
/// let declarations = Declarations::new()
///     .worker("support.desk", "---\ndescription: Answers customers.\n---\nBe brief.")
///     .skill("teams/support/apologise", "---\ndescription: Say sorry well.\n---\nName the fault first.")
///     .resource("opening-hours", "We open at nine.");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Declarations(pub(crate) Vec<(Kind, String, Arc<str>)>);

impl Declarations {
    /// None.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a worker, as `<worker>` or `<team>.<worker>`, with the text of its WORKER.md.
    pub fn worker(self, id: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        self.with(Kind::Worker, id.into(), text.into())
    }

    /// Adds a skill, with the text of its SKILL.md. Its id is `<name>` for everyone, `teams/<team>/<name>`, or
    /// `[teams/<team>/]workers/<worker>/<name>`.
    pub fn skill(self, id: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        self.with(Kind::Skill, id.into(), text.into())
    }

    /// Adds a resource of Markdown, whose id says whose it is as a skill's does.
    pub fn resource(self, id: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        self.with(Kind::Resource, id.into(), text.into())
    }

    fn with(mut self, kind: Kind, id: String, text: Arc<str>) -> Self {
        self.0.push((kind, id, text));
        self
    }
}
