//! Problems in files: what they are, where they are, and how they print.

mod code;
mod nearest;
mod place;
mod render;

use std::fmt;
use std::path::Path;

pub use code::Code;
pub use nearest::nearest;
pub(crate) use nearest::{did_you_mean, listed};
pub use place::Place;
pub(crate) use place::whole_lines;
pub(crate) use render::printable;
pub use render::render;
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// How much a problem matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The fault keeps a declaration out.
    Error,
    /// The declaration is loaded, or nothing is lost without it.
    Warning,
    /// Advice, which `check --strict` ignores.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

/// One problem, at one place in one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    severity: Severity,
    code: Code,
    place: Place,
    message: String,
    help: String,
    fix: Option<Fix>,
}

/// Whole lines to replace, without their last line end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fix {
    pub line: usize,
    pub old: String,
    pub new: String,
}

impl Diagnostic {
    pub(crate) fn with_fix(mut self, fix: Fix) -> Self {
        self.0.fix = Some(fix);
        self
    }

    /// Says that the file's last good version stands in for it.
    pub(crate) fn note_stand_in(&mut self) {
        let separator = if self.0.help.is_empty() { "" } else { "; " };
        self.0.help = format!("{}{separator}until then, the last good version of this file runs", self.0.help);
    }

    pub(crate) fn into_warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    pub(crate) fn fix(&self) -> Option<&Fix> {
        self.0.fix.as_ref()
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity() == Severity::Error
    }

    /// Whether it is an error, a warning or a note.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The stable name of this kind of problem, such as `unknown-key`.
    pub fn code(&self) -> &'static str {
        self.0.code.as_str()
    }

    /// The file, as a path that opens from the current folder.
    pub fn path(&self) -> &Path {
        &self.0.place.path
    }

    /// The line, from 1. It is 1 when the problem is about the whole file.
    pub fn line(&self) -> usize {
        self.0.place.line
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> usize {
        self.0.place.column
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        Some(self.0.help.as_str()).filter(|help| !help.is_empty())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { severity, code, place, message, .. } = &*self.0;
        let path = place.path.display();
        let code = code.as_str();
        f.write_str(&render::printable(&format!(
            "{path}:{}:{}: {severity}[{code}]: {message}",
            place.line, place.column
        )))
    }
}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Diagnostic", 7)?;
        object.serialize_field("severity", &self.severity())?;
        object.serialize_field("code", self.code())?;
        object.serialize_field("path", &self.path().to_string_lossy())?;
        object.serialize_field("line", &self.line())?;
        object.serialize_field("column", &self.column())?;
        object.serialize_field("message", self.message())?;
        object.serialize_field("help", &self.help())?;
        object.end()
    }
}

/// Sorts by path and position, and drops repeats.
pub(crate) fn sort(diagnostics: &mut Vec<Diagnostic>) {
    fn order(diagnostic: &Diagnostic) -> impl Ord {
        (diagnostic.path(), diagnostic.line(), diagnostic.column(), diagnostic.severity(), diagnostic.message())
    }
    diagnostics.sort_by(|one, other| order(one).cmp(&order(other)));
    diagnostics.dedup();
}
