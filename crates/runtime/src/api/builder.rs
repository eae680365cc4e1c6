//! Setting a workforce up.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use workforce_core::budget::{Budget, RunLimits};
use workforce_core::catalog::Flows;
use workforce_core::flow::Flow;
use workforce_core::hook::Hook;
use workforce_core::model::Model;
use workforce_core::text::suggest;
use workforce_core::tool::names::BUILT_IN_TOOL_NAMES;
use workforce_core::tool::{GrantedTool, IntoTool, Tool};
use workforce_roster::command_pattern;
use workforce_roster::{Declarations, Diagnostic, LoadOptions, Loader, is_profile_name};
use workforce_search::{Embedder, Patience};
use workforce_store::Location;

use super::default_state::DefaultState;
use crate::error::unloadable;
use crate::world::models::{Models, names};
use crate::world::search::Search;
use crate::world::{App, AppWithFiles, InterceptTools, Opening};
use crate::{Cluster, Error, Result, Workforce};

/// The names to fall back through, and the model itself where one was given.
pub struct ModelChoice(Vec<String>, Option<Arc<dyn Model>>);

/// What [`Builder::model`] takes: a model's name, a comma-separated list to fall back through, or a [`Model`] itself.
pub trait IntoModelChoice<Shape> {
    #[doc(hidden)]
    fn into_choice(self) -> ModelChoice;
}

impl<S: AsRef<str>> IntoModelChoice<String> for S {
    fn into_choice(self) -> ModelChoice {
        ModelChoice(names(self.as_ref()), None)
    }
}

impl<M: Model> IntoModelChoice<()> for M {
    fn into_choice(self) -> ModelChoice {
        ModelChoice(vec![self.name().to_owned()], Some(Arc::new(self)))
    }
}

/// Sets up a [`Workforce`]. What it grants is the most that any file can have.
#[must_use]
pub struct Builder {
    pub(super) load: LoadOptions,
    state: Option<PathBuf>,
    cluster: Option<Cluster>,
    flows: BTreeMap<String, Flow>,
    tools: Vec<Arc<dyn Tool>>,
    grant: Option<Vec<String>>,
    unattended: Vec<String>,
    approve: Vec<String>,
    hooks: Vec<Box<dyn Hook>>,
    limits: RunLimits,
    pub(crate) models: Models,
    pub(crate) intercept_tools: Option<Box<InterceptTools>>,
    search: Search,
    recover: bool,
    fires_schedules: bool,
    pub(super) stays_up: bool,
    watch: bool,
    poll: Option<Duration>,
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> impl Iterator<Item = String> {
    items.into_iter().map(Into::into)
}

impl Builder {
    fn new(root: PathBuf) -> Self {
        let profile = std::env::var("WORKFORCE_PROFILE").ok().filter(|name| !name.is_empty());
        Self {
            load: LoadOptions { root, profile, ..LoadOptions::default() },
            state: None,
            cluster: None,
            flows: BTreeMap::new(),
            tools: Vec::new(),
            grant: None,
            unattended: Vec::new(),
            approve: Vec::new(),
            hooks: Vec::new(),
            limits: RunLimits::default(),
            models: Models::default(),
            intercept_tools: None,
            search: Search::default(),
            recover: false,
            fires_schedules: false,
            stays_up: false,
            watch: false,
            poll: None,
        }
    }

    /// Keeps the state in this SQLite file, at this `postgres://` URL, or with `"memory"`, nowhere. The default is
    /// `.workforce/state.db` beside the root, or memory without the `sqlite` feature.
    pub fn state(mut self, state: impl Into<PathBuf>) -> Self {
        self.state = Some(state.into());
        self
    }

    /// Lays `[profile.NAME]` of `workforce.toml` over its other settings, whatever `WORKFORCE_PROFILE` says. Each profile
    /// has a default state of its own.
    pub fn profile(mut self, name: impl Into<String>) -> Self {
        self.load.profile = Some(name.into());
        self
    }

    /// Has a cluster drive the runs, with this process as one of its nodes. Every node needs the same state.
    pub fn cluster(mut self, cluster: impl Into<Cluster>) -> Self {
        self.cluster = Some(cluster.into());
        self
    }

    /// Sees this app's runs through, for a program that stays up. Those that were interrupted are resumed, when it
    /// opens and later. One whose provider is down waits and tries again, where it would otherwise be interrupted.
    ///
    /// To stop such a run, [cancel](Workforce::cancel) it: one that is only dropped is resumed.
    pub fn recover(mut self) -> Self {
        self.recover = true;
        self
    }

    /// Fires the schedules that `[triggers]` turns on, until the workforce is closed. This implies
    /// [`recover`](Self::recover).
    pub fn triggers(mut self) -> Self {
        self.fires_schedules = true;
        self.recover()
    }

    /// Imports every SKILL.md below `folder`, at org level.
    pub fn skills(mut self, folder: impl Into<PathBuf>) -> Self {
        self.load.skills.push(folder.into());
        self
    }

    /// Imports every agent file of another product below `folder`, at org level.
    pub fn agents(mut self, folder: impl Into<PathBuf>) -> Self {
        self.load.agents.push(folder.into());
        self
    }

    /// Imports the Claude Code plugin in `folder`, or each one below it.
    pub fn plugins(mut self, folder: impl Into<PathBuf>) -> Self {
        self.load.plugins.push(folder.into());
        self
    }

    /// Lets the settings that need `workforce trust` take effect without it.
    pub fn trust(mut self) -> Self {
        self.load.trust = true;
        self
    }

    /// Sets a variable for files with `template: true`. It wins over one in `workforce.toml`.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.load.variables.insert(name.into(), value.into());
        self
    }

    /// Grants a tool, which a worker then picks with `tools:`.
    pub fn tool<Shape>(mut self, tool: impl IntoTool<Shape>) -> Self {
        self.tools.push(tool.into_tool());
        self
    }

    /// Grants these built-in tools and no others, whatever `workforce.toml` grants.
    pub fn grant(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.grant.get_or_insert_default().extend(strings(names));
        self
    }

    /// Lets these tools run with no approval: `writeFile`, `editFile`, `shell`, `callConnected`, `mcp__server__tool`, or
    /// `mcp__server` for all of a server's. A command that cannot be sandboxed waits all the same.
    pub fn unattended(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.unattended.extend(strings(names));
        self
    }

    /// Makes the tools that match these `*` patterns wait for a person. No file can lift this.
    pub fn approve(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.approve.extend(strings(patterns));
        self
    }

    /// Adds a hook, which sees every model call and tool call. Hooks are asked in the order that they were added.
    ///
    /// A run that starts with hooks is continued only by a process that has some.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.hooks.push(Box::new(hook));
        self
    }

    /// Declares workers, skills and resources beside those of the files. [`Workforce::declare`] replaces them later.
    pub fn declare(mut self, declarations: Declarations) -> Self {
        self.load.code = Some(declarations);
        self
    }

    /// Registers a flow that files can choose, or replaces `agent` or `coordinator`.
    pub fn flow(mut self, name: impl Into<String>, flow: Flow) -> Self {
        self.flows.insert(name.into(), flow);
        self
    }

    /// Runs every worker on this model, whatever its file says, as `--model` does.
    pub fn model<Shape>(mut self, model: impl IntoModelChoice<Shape>) -> Self {
        let ModelChoice(names, own) = model.into_choice();
        self.models.registered.extend(own.map(|model| (model.name().to_owned(), model)));
        self.models.forced = names;
        self
    }

    /// Registers a model of the app's own, which files and `workforce.toml` can then name.
    pub fn register_model(mut self, model: impl Model) -> Self {
        self.models.registered.insert(model.name().to_owned(), Arc::new(model));
        self
    }

    /// Ranks by meaning with this embedder, whatever `WORKFORCE_EMBEDDINGS` and `[search]` say.
    pub fn embedder(mut self, embedder: impl Embedder) -> Self {
        self.search.own = Some(Arc::new(embedder));
        self
    }

    /// Keeps vectors in this folder, or with `"memory"`, nowhere. The default is in the user's cache folder.
    pub fn vector_cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.search.cache = Some(folder.into());
        self
    }

    /// Embeds entries when they are first searched, and has that search wait, which suits a program that soon ends.
    /// Without this they are embedded in the background, and ranking is by words meanwhile.
    pub fn wait_for_vectors(mut self) -> Self {
        self.search.patience = Patience::Full;
        self
    }

    /// Limits each run. Its `steps` are the run's own; its tokens, cost and time take in its delegates'.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.limits.worker = budget;
        self
    }

    /// Limits a top run and all that it delegates, together.
    pub fn tree_budget(mut self, budget: Budget) -> Self {
        self.limits.tree = budget;
        self
    }

    /// Sets how deep delegation may go. The default is 5.
    pub fn max_depth(mut self, depth: u32) -> Self {
        self.limits.depth = Some(depth);
        self
    }

    /// Sets how many runs there may be under one top run. The default is 100.
    pub fn max_runs(mut self, runs: u32) -> Self {
        self.limits.runs = Some(runs);
        self
    }

    /// Reloads the files whenever they are saved.
    pub fn watch(mut self) -> Self {
        self.watch = true;
        self
    }

    /// Watches by looking at the files this often, for network mounts, which send no events.
    pub fn poll(mut self, interval: Duration) -> Self {
        self.poll = Some(interval);
        self.watch()
    }

    /// Lints the files against this app's flows and tools, as `workforce check` does. It writes nothing.
    pub fn check(self) -> Result<Vec<Diagnostic>> {
        match self.read() {
            Ok(snapshot) => Ok(snapshot.lint()),
            Err(Error::Load(diagnostics)) => Ok(diagnostics),
            Err(other) => Err(other),
        }
    }

    /// A client of the ARD registries that `workforce.toml` names. It connects to nothing until it is asked.
    #[cfg(feature = "connect")]
    pub fn finder(&self) -> Result<workforce_connect::ard::Finder> {
        let roster = Loader::new(self.load.clone()).load().map_err(unloadable)?.roster;
        workforce_connect::ard::finder(&roster.config, &roster.project, &roster.root).map_err(Error::Invalid)
    }

    /// Loads the files, and reconciles them with the inventory. One bad file does not fail this: see
    /// [`Workforce::diagnostics`].
    pub async fn open(mut self) -> Result<Workforce> {
        self.check_state().await?;
        let default_state = self.default_state();
        let cluster = self.cluster.take();
        let Self { recover, fires_schedules, .. } = self;
        let loaded = tokio::task::spawn_blocking(|| self.load()).await;
        let loaded = loaded.map_err(|error| Error::System(format!("loading stopped: {error}")))??;
        if cluster.is_some() && loaded.app.state == Location::Memory {
            let why =
                "the nodes of a cluster cannot share a state in memory; name a `postgres://` URL or a SQLite file";
            return Err(Error::Invalid(why.to_owned()));
        }
        // A folder that cannot be written is reported by the store, which names the cause.
        let _ = default_state.as_ref().map(DefaultState::claim);
        let store = loaded.app.state.open().await?;
        let team = Workforce::open(loaded, store, cluster, recover).await?;
        if fires_schedules {
            team.keep_time();
        }
        Ok(team)
    }

    /// Where the state is kept.
    #[doc(hidden)]
    pub fn location(&self) -> Result<Location> {
        Loader::check_profile(&self.load).map_err(unloadable)?;
        if let Some(name) = self.load.profile.as_ref().filter(|name| !is_profile_name(name)) {
            return Err(Error::Invalid(format!("there is no profile `{name}`: a name is letters, digits, `-` or `_`")));
        }
        match &self.state {
            Some(state) => Ok(Location::parse(state)?),
            None => Ok(self.default_state().map_or(Location::Memory, |state| Location::File(state.file()))),
        }
    }

    /// The state beside the root, if that is the one in use.
    pub(super) fn default_state(&self) -> Option<DefaultState> {
        (self.state.is_none() && cfg!(feature = "sqlite"))
            .then(|| DefaultState::of(&self.load.root, self.load.profile.as_deref()))
    }

    /// Refuses a default state that is a stranger's.
    #[doc(hidden)]
    pub async fn check_state(&self) -> Result<()> {
        match self.default_state() {
            Some(state) if !self.load.trust => state.check().await,
            _ => Ok(()),
        }
    }

    /// Sets the app up, with a loader that has yet to load.
    pub(crate) fn assemble(self) -> Result<(App, Loader)> {
        let state = self.location()?;
        let Self { mut load, flows, tools, grant, unattended, approve, limits, mut models, mut search, .. } = self;
        for rule in &unattended {
            command_pattern(rule).map_err(|why| Error::Invalid(format!("the rule `{rule}` cannot be read: {why}")))?;
        }
        let is_built_in =
            |name: &&String| !name.starts_with("mcp__") && *name != "callConnected" && !name.contains('(');
        let unattended_built_ins = unattended.iter().filter(is_built_in);
        if let Some(name) = grant
            .iter()
            .flatten()
            .chain(unattended_built_ins)
            .find(|name| !BUILT_IN_TOOL_NAMES.contains(&name.as_str()))
        {
            return Err(Error::Invalid(format!(
                "there is no built-in tool `{name}`: {}",
                suggest(name, BUILT_IN_TOOL_NAMES)
            )));
        }
        load.flow_keys = Flows::new(flows.clone(), Flow::standard())?.keys();
        models.from_environment = names(&std::env::var("WORKFORCE_MODEL").unwrap_or_default());
        search.read_environment()?;
        let tools = tools.into_iter().map(|tool| GrantedTool::of(tool).map(Arc::new)).collect::<Result<_, _>>()?;
        let app = App {
            flows,
            tools,
            grant,
            unattended,
            approve: approve.into_iter().collect(),
            hooks: self.hooks,
            limits,
            models,
            intercept_tools: self.intercept_tools,
            search,
            state,
            load: load.clone(),
        };
        Ok((app, Loader::new(load)))
    }

    /// Reads the files, and joins them to the app.
    pub(crate) fn load(self) -> Result<AppWithFiles> {
        // Declarations from code are replaced through the watcher, which then need never look at the files.
        let watch = self.watch.then_some(self.poll).or(self.load.code.as_ref().map(|_| Some(Duration::MAX)));
        let opening = if self.watch || self.recover || self.stays_up { Opening::Lasting } else { Opening::Brief };
        let (app, mut loader) = self.assemble()?;
        let snapshot = app.compose(loader.load().map_err(unloadable)?, None)?;
        Ok(AppWithFiles { app, snapshot, opening, watch: watch.map(|poll| (loader, poll)) })
    }
}

impl Workforce {
    /// Starts setting up the workforce that the folder `root` declares.
    pub fn builder(root: impl Into<PathBuf>) -> Builder {
        Builder::new(root.into())
    }

    /// Starts setting up a workforce that has no folder, and so no `workforce.toml`. It grants no built-in tool unless
    /// [`Builder::grant`] does. Its default state is in `.workforce/` in the current folder.
    pub fn from_code(declarations: Declarations) -> Builder {
        let mut builder = Builder::new("code".into()).declare(declarations).grant([""; 0]);
        builder.load.is_rootless = true;
        builder
    }
}
