//! The built-in tools, which let a team in Markdown alone do work: the file tools, and the shell with its sandbox.
//!
//! This crate is internal. Apps use the `workforce` crate.

pub mod declared;
mod files;
pub mod launcher;
mod names;
mod output;
mod project;
mod runner;
mod sandbox;
mod shell;

use std::path::Path;
use std::sync::Arc;

use workforce_core::tool::Tool;
use workforce_roster::Roster;

pub use self::files::read_bundled;
use self::project::Project;
pub use self::sandbox::remove_scratch;

/// Tells whether a text holds a secret that is hidden from models.
pub type HoldsSecret = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// The file tools and the shell of one reading of the files.
pub struct BuiltInTools {
    project: Arc<Project>,
}

impl BuiltInTools {
    /// The tools of `roster`'s project, which keep away from the SQLite file `state`.
    pub fn new(roster: Arc<Roster>, state: Option<&Path>, holds_secret: HoldsSecret) -> Self {
        Self { project: Arc::new(Project::new(roster, state, holds_secret)) }
    }

    /// The tool called `name`, if it is one of these.
    pub fn get(&self, name: &str) -> Option<Arc<dyn Tool>> {
        match name {
            shell::NAME => Some(Arc::new(shell::Shell::new(self.project.clone()))),
            _ => files::tool_named(name, &self.project),
        }
    }

    /// The commands that the settings declare as tools.
    pub fn commands(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        let commands = self.project.roster.config.tools.custom.iter().filter(|(_, tool)| tool.url.is_none());
        commands.map(|(name, tool)| Arc::new(declared::CommandTool::new(name, tool, &self.project)) as _)
    }
}
