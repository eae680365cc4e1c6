use std::path::Path;
use std::sync::Arc;

use super::{Code, Details, Diagnostic, Severity};

/// A stretch of one line in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub(super) path: Arc<Path>,
    pub(super) line: usize,
    pub(super) column: usize,
    /// In characters.
    pub(super) length: usize,
    pub(super) source: Option<Box<str>>,
}

impl Place {
    /// A whole file or folder.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), line: 1, column: 1, length: 0, source: None }
    }

    /// An error here. An empty `help` means none.
    pub fn error(self, code: Code, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        self.report(Severity::Error, code, message.into(), help.into())
    }

    /// A warning here. An empty `help` means none.
    pub fn warning(self, code: Code, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        self.report(Severity::Warning, code, message.into(), help.into())
    }

    pub(crate) fn report(self, severity: Severity, code: Code, message: String, help: String) -> Diagnostic {
        Diagnostic(Box::new(Details { severity, code, place: self, message, help }))
    }
}

/// Where the keys of a file stand.
#[derive(Clone, Debug, Default)]
pub struct Places(Option<Arc<Path>>);

impl Places {
    /// The place of a key, by its dotted name.
    pub fn key(&self, _key: &str) -> Place {
        Place::file(self.0.as_deref().unwrap_or(Path::new("")))
    }

    /// The place of one item in a key's list.
    pub fn item(&self, key: &str, _item: &str) -> Place {
        self.key(key)
    }
}
