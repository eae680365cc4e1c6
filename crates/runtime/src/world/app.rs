//! What the app has set up, and joining it to what the files say.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use workforce_core::budget::RunLimits;
use workforce_core::catalog::{Catalog, Flows, Grants};
use workforce_core::flow::Flow;
use workforce_core::hook::Hook;
use workforce_core::memory::memory_tools;
use workforce_core::reach::staffing_tools;
use workforce_core::tool::names::ASK_USER;
use workforce_core::tool::names::WEB_FETCH;
use workforce_core::tool::{AskUser, GrantedTool, Handler, Tool};
use workforce_roster::Code;
use workforce_roster::LoadOptions;
use workforce_roster::{Diagnostic, Loaded, Loader, Patterns, Roster, broken_links, dead_uris, read_cases};
use workforce_store::Location;
use workforce_tools::BuiltInTools;

use crate::Result;
use crate::secrets::Secrets;
use crate::world::clients;
use crate::world::models::Models;
use crate::world::search::Search;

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
    pub(crate) hooks: Vec<Box<dyn Hook>>,
    pub(crate) limits: RunLimits,
    pub(crate) models: Models,
    pub(crate) intercept_tools: Option<Box<InterceptTools>>,
    pub(crate) search: Search,
    pub(crate) state: Location,
    /// Where its files are read from.
    pub(crate) load: LoadOptions,
}

/// The files, read and joined to the app, before any state is opened.
pub(crate) struct AppWithFiles {
    pub(crate) app: App,
    pub(crate) snapshot: Snapshot,
    pub(crate) opening: Opening,
    /// What reloads the files, and how often it polls, if they are watched.
    pub(crate) watch: Option<(Loader, Option<Duration>)>,
}

/// Why a state is opened, which decides how much is recorded in it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opening {
    /// To look, at a copy that is thrown away.
    Copy,
    /// For a command, or a program that soon ends.
    Brief,
    /// For a program that stays up.
    Lasting,
}

/// One reading of the files, joined to the app.
pub struct Snapshot {
    /// The workers that can run.
    pub catalog: Arc<Catalog>,
    /// What loading found.
    pub diagnostics: Vec<Diagnostic>,
    pub(crate) secrets: Arc<Secrets>,
}

impl App {
    /// Whether it runs a team's cases, which must fire no schedule and send no notice.
    pub(crate) fn is_under_test(&self) -> bool {
        self.intercept_tools.is_some()
    }

    pub(crate) fn compose(&self, loaded: Loaded, previous: Option<&Catalog>) -> Result<Snapshot> {
        let Loaded { roster, mut diagnostics } = loaded;
        let standard = clients::standard_flow(&roster, &mut diagnostics);
        let flows = Arc::new(Flows::new(self.flows.clone(), standard)?);
        let secrets = Secrets::new(&roster.config, &self.state);
        let holds_secret = secrets.clone();
        let tools =
            BuiltInTools::new(roster.clone(), self.state.file(), Arc::new(move |text| holds_secret.are_in(text)));
        let mut granted = built_in_tools(self, &tools, &roster);
        granted.extend(declared_tools(&tools, &roster, &mut diagnostics));
        // An app's own tool of the same name wins.
        let is_taken = |name: &str| self.tools.iter().any(|tool| tool.spec.name == name) || flows.have_tool(name);
        granted.retain(|tool| !is_taken(&tool.spec.name));
        granted.extend(self.tools.iter().cloned());
        let mut grants = Grants::new(flows, granted, self.approve.clone(), self.limits.with(&roster.config))?;
        grants.unattended = unattended(self, &roster);
        grants.ranker = self.search.ranker(&roster);
        let catalog = Arc::new(Catalog::new(roster, grants, previous));
        diagnostics.extend(catalog.diagnostics.iter().cloned().chain(self.models.check(&catalog)));
        Ok(Snapshot { catalog, diagnostics: sorted(diagnostics), secrets: Arc::new(secrets) })
    }
}

impl Snapshot {
    /// Hides the secrets that it knows of, in something that is about to be stored.
    pub fn redact(&self, json: &mut serde_json::Value) {
        self.secrets.redact_json(json);
    }

    /// What loading found, and what only a closer look does. This reads the test cases, and follows skills' links.
    pub fn lint(&self) -> Vec<Diagnostic> {
        let mut found = self.diagnostics.clone();
        let mut links = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| links = [broken_links(&self.catalog.roster), dead_uris(&self.catalog.roster)].concat());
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

/// The built-in tools that the app, or else `workforce.toml`, grants.
fn built_in_tools(app: &App, tools: &BuiltInTools, roster: &Roster) -> Vec<Arc<GrantedTool>> {
    let names: BTreeSet<&String> = app.grant.as_ref().unwrap_or(&roster.config.tools.grant).iter().collect();
    let granted = names.into_iter().filter_map(|name| match tools.get(name) {
        Some(tool) => {
            let mut spec = tool.spec();
            spec.is_attended = spec.has_effects();
            Some(GrantedTool::built_in(spec, Handler::Tool(tool)))
        }
        None if name == ASK_USER => Some(GrantedTool::lazy(Arc::new(AskUser))),
        None if name == WEB_FETCH => clients::web_fetch(&roster.config).map(GrantedTool::lazy),
        None => staffing_tools().into_iter().chain(memory_tools()).find(|tool| tool.spec.name == *name),
    });
    granted.map(Arc::new).collect()
}

/// The commands, HTTP calls and operations that `workforce.toml` declares.
fn declared_tools(tools: &BuiltInTools, roster: &Roster, diagnostics: &mut Vec<Diagnostic>) -> Vec<Arc<GrantedTool>> {
    let mut declared = clients::operations(roster, diagnostics);
    for tool in tools.commands().chain(clients::declared_calls(roster)) {
        let key = format!("tools.custom.{}.input", tool.spec().name);
        match GrantedTool::of(tool) {
            Ok(tool) => declared.push(tool),
            Err(why) => {
                diagnostics.push(roster.config.places.key(&key).error(Code::InvalidSchema, why.to_string(), ""))
            }
        }
    }
    declared.into_iter().map(Arc::new).collect()
}

/// The tools whose effects need no approval. An app that names its own grants takes no word from the file on that.
fn unattended(app: &App, roster: &Roster) -> Patterns {
    let from_file = roster.config.tools.unattended.iter().filter(|_| app.grant.is_none());
    app.unattended.iter().chain(from_file).collect()
}
