//! A setting that needs trust.

use std::path::Path;

use serde_json::{Value, json};

use crate::Place;

/// The key of a link that leads out of the project. No setting has it, since theirs all hold a dot.
pub(crate) const LINK: &str = "link";

/// The key of a default state that Workforce did not make.
pub(crate) const STATE: &str = "state";

/// One thing that is off until the project is trusted.
#[derive(Clone)]
pub(crate) struct Request {
    pub place: Place,
    /// The setting's dotted name.
    pub key: String,
    /// All of the setting that trust covers, secrets included.
    pub value: Value,
    /// What it would do, with no secret in it. It is only shown, so rewording it revokes nothing.
    pub summary: String,
}

impl Request {
    /// For the link that the user knows as `path`, which stands at `location` and leads to `target`.
    pub(crate) fn link(path: &Path, location: &Path, target: &Path) -> Self {
        let location = location.to_string_lossy();
        let target = target.to_string_lossy();
        let summary = format!("{location} links out of the project, to {target}");
        Self { place: Place::file(path), key: LINK.to_owned(), value: json!([location, target]), summary }
    }
}
