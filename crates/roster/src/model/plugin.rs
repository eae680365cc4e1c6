//! A plugin of Claude Code.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Guards;

/// What stands for a plugin's folder in its files.
pub const PLUGIN_ROOT: &str = "${CLAUDE_PLUGIN_ROOT}";

/// A plugin, which is read where it is.
#[derive(Debug, PartialEq)]
pub struct Plugin {
    /// The id of its team, and what stands before the names of its skills.
    pub name: Arc<str>,
    /// Its canonical folder.
    pub root: PathBuf,
    /// The files that may list its MCP servers.
    pub server_files: Vec<PathBuf>,
    /// What its hooks would have guarded, had they run.
    pub(crate) guards: Guards,
}

impl Plugin {
    /// `text` with the plugin's folder filled in.
    pub fn fill(&self, text: &str) -> String {
        text.replace(PLUGIN_ROOT, &self.root.to_string_lossy())
    }
}
