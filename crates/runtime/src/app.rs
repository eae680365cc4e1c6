//! What the app has set up, and joining it to what the files say.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use workforce_core::{Bounds, Catalog, Flow, Flows, GrantedTool, Grants, Tool};
use workforce_roster::{Diagnostic, Loaded, Patterns, broken_links, read_cases};
use workforce_store::Location;

use crate::models::Models;
use crate::search::Search;
use crate::secrets::Secrets;
use crate::{Result, outside, tools};

/// The file beside a WORKER.md that holds its test cases.
pub const CASES_FILE: &str = "cases.yaml";

/// Wraps a tool for one call, to record or replay what it returns.
pub type InterceptTools = dyn Fn(Arc<dyn Tool>) -> Arc<dyn Tool> + Send + Sync;

/// What stays the same through every reload.
pub(crate) struct App {
    pub(crate) flows: BTreeMap<String, Flow>,
    pub(crate) tools: Vec<Arc<GrantedTool>>,
    /// The built-in tools that the app grants, in place of those of `workforce.toml`.
    pub(crate) grant: Option<Vec<String>>,
    pub(crate) unattended: Vec<String>,
    pub(crate) approve: Patterns,
    pub(crate) bounds: Bounds,
    pub(crate) models: Models,
    pub(crate) intercept_tools: Option<Box<InterceptTools>>,
    pub(crate) search: Search,
    pub(crate) state: Location,
}

/// One reading of the files, joined to the app.
pub struct Edition {
    /// The workers that can run.
    pub catalog: Arc<Catalog>,
    /// What loading found.
    pub diagnostics: Vec<Diagnostic>,
    pub(crate) secrets: Secrets,
}

impl App {
    pub(crate) fn compose(&self, loaded: Loaded, previous: Option<&Catalog>) -> Result<Edition> {
        let Loaded { roster, mut diagnostics } = loaded;
        let standard = outside::standard_flow(&roster, &mut diagnostics);
        let flows = Arc::new(Flows::new(self.flows.clone(), standard)?);
        let secrets = Secrets::new(&roster.config, &self.state);
        let mut granted = tools::built_in(self, &flows, &roster, &secrets);
        granted.extend(self.tools.iter().cloned());
        let mut grants = Grants::new(flows, granted, self.approve.clone(), self.bounds.with(&roster.config))?;
        grants.unattended = tools::unattended(self, &roster);
        grants.ranker = self.search.ranker(&roster);
        let catalog = Arc::new(Catalog::new(roster, grants, previous));
        diagnostics.extend(catalog.diagnostics.iter().cloned().chain(self.models.check(&catalog)));
        Ok(Edition { catalog, diagnostics: sorted(diagnostics), secrets })
    }
}

impl Edition {
    /// What loading found, and what only a closer look does. This reads the test cases, and follows skills' links.
    pub fn lint(&self) -> Vec<Diagnostic> {
        let mut found = self.diagnostics.clone();
        let mut links = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| links = broken_links(&self.catalog.roster));
            found.extend(self.catalog.lint());
        });
        found.append(&mut links);
        let faulty_cases = self.case_files().filter_map(|(_, path)| read_cases(&path).err());
        found.extend(faulty_cases.flatten());
        sorted(found)
    }

    /// Each declared worker that has test cases, and their file.
    pub fn case_files(&self) -> impl Iterator<Item = (&str, PathBuf)> {
        let declared = self.catalog.roster.workers.values().filter(|worker| !worker.imported);
        declared
            .map(|worker| (worker.id.as_str(), worker.path.with_file_name(CASES_FILE)))
            .filter(|(_, path)| path.exists())
    }
}

pub(crate) fn sorted(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort_by(|a, b| (a.path(), a.line(), a.column()).cmp(&(b.path(), b.line(), b.column())));
    diagnostics
}
