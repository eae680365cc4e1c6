//! A worker joined to its flow: the app's grant, narrowed by the file.

use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};
use workforce_roster::{CatalogContext, Config, Patterns, Routing, Scope, Skill, Worker, digest, pattern_matches};
use workforce_search::Subset;

use super::library::Library;
use crate::caller::{Caller, Principal};
use crate::catalog::GrantedFlow;
use crate::discovery::{RESOURCES, SKILLS, skill_purpose};
use crate::flow::Flow;
use crate::remote::{RemoteTool, RemoteWorker};
use crate::schema::Schema;
use crate::text::one_line;
use crate::tool::names::{may_pick_from, picks, picks_any};
use crate::tool::{GrantedTool, Handler};

/// The most characters of skill catalog that `catalogContext: auto` puts in a prompt.
pub const CATALOG_BUDGET_CHARS: usize = 8000;
/// The longest description in that catalog, which is the longest that the Agent Skills format allows.
const MAX_CATALOG_DESCRIPTION_CHARS: usize = 1024;

/// The id of a caller from outside, which no worker can have.
const OUTSIDER: &str = "";

/// A worker that can run.
#[derive(Clone)]
pub struct Profile {
    /// Who it is, and what it is told.
    pub worker: Arc<Worker>,
    /// The file whose folders and restrictions apply: its own, or its hirer's.
    pub policy: Arc<Worker>,
    /// Its flow.
    pub flow: Arc<GrantedFlow>,
    /// How it routes, if it is a coordinator.
    pub routing: Option<Routing>,
    /// The schema of its task.
    pub input: Option<Schema>,
    /// The schema of its answer.
    pub output: Option<Schema>,
    /// What runs it, if another program does.
    pub remote: Option<Arc<RemoteWorker>>,
    /// The MCP servers that its file may pick tools from.
    pub servers: Vec<String>,
    /// The ids that lead to it after a rename.
    pub other_ids: Vec<String>,
    pub(crate) tools: Vec<Arc<GrantedTool>>,
    pub(crate) domains: Vec<String>,
    pub(crate) scopes: Vec<Scope>,
    pub(super) keys: Map<String, Value>,
    pub(super) digest: OnceLock<String>,
    pub(super) memo: Memo,
}

/// What is worked out on first use, so that a worker that never runs costs nothing.
#[derive(Clone, Default)]
pub(super) struct Memo {
    sections: OnceLock<Vec<String>>,
    skills: OnceLock<SkillSet>,
    resources: OnceLock<Arc<Subset>>,
}

/// The skills of one worker, by their numbers in the roster.
#[derive(Clone)]
pub(crate) struct SkillSet {
    pub(crate) loadable: Arc<Subset>,
    pub(crate) active: Vec<usize>,
    pub(crate) within_budget: bool,
    pub(crate) has_files: bool,
}

/// The scopes whose skills and resources `worker` has, nearest first. The id of a hire or a remote names no team.
fn scopes_of(worker: &Worker) -> Vec<Scope> {
    let team = worker.team.clone().map(Scope::Team);
    [Some(Scope::Worker(worker.id.clone())), team, Some(Scope::Org)].into_iter().flatten().collect()
}

/// A skill's line in the prompt's catalog.
pub(crate) fn catalog_line(skill: &Skill) -> String {
    format!("- {}: {}", skill.name, one_line(&skill_purpose(skill), MAX_CATALOG_DESCRIPTION_CHARS))
}

impl Profile {
    pub(super) fn new(
        worker: Arc<Worker>,
        flow: Arc<GrantedFlow>,
        granted: &[Arc<GrantedTool>],
        config: &Config,
    ) -> Self {
        let may_use = |server: &&String| worker.tools.iter().any(|pattern| may_pick_from(pattern, server));
        let picked = granted.iter().filter(|tool| flow.flow.tools.allows(&tool.spec.name));
        let picked = picked.filter(|tool| worker.tools.matches(&tool.spec.name));
        let tools = picked.chain(&flow.own_tools).filter(|tool| !worker.disallowed_tools.matches(&tool.spec.name));
        let tools = tools.filter(|tool| tool.spec.read_only || !worker.guards.read_only);
        let sees = |domain: &&String| worker.discover.as_ref().is_none_or(|named| named.contains(domain));
        Self {
            routing: flow.flow.coordinates.then(|| worker.routing.unwrap_or(Routing::Judgment)),
            input: None,
            output: None,
            remote: None,
            servers: config.mcp.keys().filter(may_use).cloned().collect(),
            tools: tools.cloned().collect(),
            domains: flow.domains.iter().filter(sees).cloned().collect(),
            scopes: scopes_of(&worker),
            other_ids: Vec::new(),
            keys: Map::new(),
            digest: OnceLock::new(),
            memo: Memo::default(),
            policy: worker.clone(),
            worker,
            flow,
        }
    }

    /// The profile of one of its hires: its own reach, approvals and limits, without `hire`.
    pub(crate) fn hire(&self, mut worker: Worker, tools: Option<&[String]>, digest: &str) -> Self {
        let picked: Patterns = tools.map_or_else(Patterns::all, |names| names.iter().collect());
        let keeps = |tool: &&Arc<GrantedTool>| {
            let comes_with_flow = self.flow.own_tools.iter().any(|own| Arc::ptr_eq(own, tool));
            !matches!(tool.handler, Handler::Hire | Handler::Fire)
                && (comes_with_flow || picked.matches(&tool.spec.name))
        };
        worker.model.clone_from(&self.worker.model);
        worker.tools = picked.clone();
        Self {
            worker: Arc::new(worker),
            routing: None,
            other_ids: Vec::new(),
            input: None,
            output: None,
            tools: self.tools.iter().filter(keeps).cloned().collect(),
            digest: OnceLock::from(digest.to_owned()),
            memo: Memo::default(),
            ..self.clone()
        }
    }

    /// The profile of a worker that another program runs. It holds one tool, which sends the task there.
    pub(crate) fn remote(remote: &Arc<RemoteWorker>) -> Option<Self> {
        let mut worker = Worker::new(remote.id.as_str(), &remote.description, "");
        (worker.tags, worker.examples, worker.input) =
            (remote.tags.clone(), remote.examples.clone(), remote.input.clone());
        let flow = Arc::new(GrantedFlow::bare(remote.protocol, Flow::agent()));
        Some(Self {
            // A schema that cannot be compiled is the other program's to enforce.
            input: remote.input.clone().and_then(|schema| Schema::new(schema).ok()),
            tools: vec![Arc::new(GrantedTool::of(Arc::new(RemoteTool(remote.client.clone()))).ok()?)],
            remote: Some(remote.clone()),
            ..Self::new(Arc::new(worker), flow, &[], &Config::default())
        })
    }

    /// The profile of a caller from outside: the published workers, and the skills and resources of the org.
    pub(super) fn outsider(config: &Config) -> Self {
        let mut worker = Worker::new(OUTSIDER, "", "");
        worker.delegates =
            Some(config.serve.publish.as_ref().map_or_else(Patterns::all, |named| named.iter().collect()));
        worker.catalog_context = Some(CatalogContext::Hidden);
        Self::new(Arc::new(worker), Arc::new(GrantedFlow::bare("", Flow::standard())), &[], config)
    }

    /// Whether a model writes its replies. Otherwise they are made by rule.
    pub fn thinks(&self) -> bool {
        self.remote.is_none() && matches!(self.routing, None | Some(Routing::Judgment))
    }

    /// Whether it may leave delegates working while it goes on.
    pub fn has_background(&self) -> bool {
        self.worker.background && self.thinks()
    }

    /// Whether it holds the tool of an MCP server that has these `names`.
    pub(crate) fn picks_served(&self, names: &[&str]) -> bool {
        self.flow.flow.tools.allows_any(names)
            && [&self.policy, &self.worker].iter().all(|file| picks_any(&file.tools, names))
            && !picks_any(&self.policy.disallowed_tools, names)
            && !names.iter().any(|name| self.holds(name))
    }

    /// Whether `domain`, which no flow carries by itself, may go behind its door.
    pub(crate) fn may_see(&self, domain: &str) -> bool {
        let door = self.flow.flow.parts.door.as_ref();
        door.is_some_and(|door| !door.shut && !door.left_out.contains(domain))
            && self.policy.discover.as_ref().is_none_or(|named| named.iter().any(|name| name == domain))
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.worker.id
    }

    /// Its id, and those that lead to it after a rename.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.id()).chain(self.other_ids.iter().map(String::as_str))
    }

    /// The worker that hired it, if one did.
    pub fn hirer(&self) -> Option<&str> {
        (self.policy.id != self.worker.id).then(|| self.policy.id.as_str())
    }

    /// The digest of its definition.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| digest(&self.worker.definition()))
    }

    pub(crate) fn caller(&self, chain: Vec<String>, principal: Principal) -> Caller {
        let Worker { id, description, tags, examples, .. } = &*self.worker;
        let description = description.clone();
        let tags = tags.clone();
        let examples = examples.clone();
        let Principal { user, context } = principal;
        Caller { worker: id.to_string(), description, tags, examples, chain, user, context, keys: self.keys.clone() }
    }

    pub(crate) fn sees(&self, domain: &str) -> bool {
        self.domains.iter().any(|name| name == domain)
    }

    pub(crate) fn holds(&self, tool: &str) -> bool {
        self.tools.iter().any(|held| held.spec.name == tool)
    }

    pub(crate) fn runs_commands(&self) -> bool {
        self.tools.iter().any(|tool| tool.spec.runs_commands)
    }

    /// Its tools with side effects that `other` lacks.
    pub(crate) fn powers_beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let powers = self.tools.iter().filter(|tool| !tool.spec.read_only).map(|tool| tool.spec.name.as_str());
        // What a server's tools do is not known until it runs, so they all count, and patterns stand in for them.
        let lacks_some_of = |server: &&String| {
            let from_server = |patterns: &'a Patterns| {
                patterns.iter().filter(|pattern| may_pick_from(pattern, server)).collect::<Vec<_>>()
            };
            !other.servers.contains(server)
                || (other.policy.guards.read_only && !self.policy.guards.read_only)
                || from_server(&self.policy.tools).iter().any(|pattern| !other.picks_served(&[pattern]))
                || from_server(&other.policy.disallowed_tools)
                    .iter()
                    .any(|pattern| !picks(&self.policy.disallowed_tools, pattern))
        };
        let powers = powers.filter(|name| self.remote.is_none() && !other.holds(name));
        powers.chain(self.servers.iter().filter(lacks_some_of).map(String::as_str))
    }

    /// The prompt sections of its flow's capabilities, for a run of `principal`.
    pub(crate) fn sections(&self, principal: &Principal) -> Vec<String> {
        let write = || {
            let caller = self.caller(Vec::new(), principal.clone());
            self.flow.flow.parts.sections.iter().map(|section| section(&caller)).collect()
        };
        if principal.is_empty() { self.memo.sections.get_or_init(write).clone() } else { write() }
    }

    /// The setting for its workers and resources: its file's, or else its flow's.
    pub(crate) fn catalog_context(&self) -> CatalogContext {
        self.policy.catalog_context.or(self.flow.flow.catalog_context).unwrap_or(CatalogContext::Auto)
    }

    /// The setting for its skills. In a file, and in a flow, the one for skills wins over the one for everything.
    pub(crate) fn skills_catalog_context(&self) -> CatalogContext {
        let in_file = self.policy.skills.catalog_context.or(self.policy.catalog_context);
        in_file.or(self.flow.flow.skills_catalog_context()).unwrap_or(CatalogContext::Auto)
    }

    /// Whether the app's grant covers `skill`, which is in its folders.
    pub(crate) fn is_granted(&self, skill: &Skill) -> bool {
        self.flow.flow.parts.skills.as_ref().is_some_and(|grant| grant.allowed.allows(&skill.name))
    }

    /// Whether both the app and the file allow `skill`.
    pub(crate) fn is_allowed(&self, skill: &Skill) -> bool {
        self.is_granted(skill)
            && self.policy.skills.allowed.as_ref().is_none_or(|allowed| skill.names().any(|name| allowed.matches(name)))
            && !skill.names().any(|name| self.policy.guards.denied_skills.matches(name))
    }

    pub(crate) fn active_skills(&self, library: &Library) -> Vec<usize> {
        let from_flow = self.flow.flow.parts.skills.iter().flat_map(|grant| &grant.active);
        let mut active = Vec::new();
        for number in
            from_flow.chain(&self.policy.skills.active).filter_map(|name| library.skills.nearest(name, &self.scopes))
        {
            let skill = &library.skills.items[number];
            if self.is_granted(skill) && !skill.disable_model_invocation && !active.contains(&number) {
                active.push(number);
            }
        }
        active
    }

    /// What `loadSkill` accepts. A skill that is already in the prompt is not among them.
    pub(crate) fn loadable_skills<'a>(&'a self, library: &'a Library) -> impl Iterator<Item = usize> + 'a {
        let has_loader = self.flow.flow.parts.skills.as_ref().is_some_and(|grant| !grant.no_loader)
            && self.policy.skills.dynamic_activation != Some(false);
        let active = self.active_skills(library);
        let scopes = if has_loader { &self.scopes[..] } else { &[] };
        library.skills.unshadowed(scopes).filter(move |number| {
            let skill = &library.skills.items[*number];
            !skill.disable_model_invocation && self.is_allowed(skill) && !active.contains(number)
        })
    }

    pub(crate) fn catalog_fits(&self, library: &Library) -> bool {
        let mut size = 0;
        self.loadable_skills(library).all(|number| {
            size += catalog_line(&library.skills.items[number]).chars().count() + 1;
            size <= CATALOG_BUDGET_CHARS
        })
    }

    pub(crate) fn hides_its_skills(&self, library: &Library) -> bool {
        self.skills_catalog_context() == CatalogContext::Hidden
            && !self.sees(SKILLS)
            && self.loadable_skills(library).next().is_some()
    }

    pub(crate) fn skills(&self, library: &Library) -> &SkillSet {
        self.memo.skills.get_or_init(|| {
            let loadable = library.skills.subset(self.loadable_skills(library));
            let active = self.active_skills(library);
            let has_files = loadable
                .iter()
                .chain(active.iter().copied())
                .any(|number| !library.skills.items[number].files.is_empty());
            SkillSet { within_budget: self.catalog_fits(library), loadable, active, has_files }
        })
    }

    /// What `readResource` accepts. With no `resources` domain to find them in, that is only what the file names.
    pub(crate) fn readable_resources<'a>(&'a self, library: &'a Library) -> impl Iterator<Item = usize> + 'a {
        let grant = self.flow.flow.parts.resources.as_ref();
        library.resources.in_scopes(&self.scopes).filter(move |&number| {
            let resource = &library.resources.items[number];
            let named =
                self.policy.resources.as_ref().map_or(self.sees(RESOURCES), |named| named.matches(&resource.id));
            named && resource.llm_readable && grant.is_some_and(|grant| grant.allows(&resource.id))
        })
    }

    pub(crate) fn resources(&self, library: &Library) -> &Arc<Subset> {
        self.memo.resources.get_or_init(|| library.resources.subset(self.readable_resources(library)))
    }

    /// Whether it may hand work to `other`.
    pub(crate) fn may_delegate_to(&self, other: &Self) -> bool {
        if let Some(hirer) = other.hirer() {
            return hirer == self.id();
        }
        let opted_in = || self.flow.flow.parts.nodes.iter().any(|pattern| pattern_matches(pattern, other.id()));
        // An outside caller is not lent the credentials that remote workers are called with.
        if other.remote.as_ref().is_some_and(|remote| self.id() == OUTSIDER || (remote.is_node && !opted_in())) {
            return false;
        }
        let granted = self.flow.flow.parts.delegation.as_ref().is_some_and(|grant| grant.allows(other.id()));
        let is_fallback =
            self.flow.flow.coordinates && other.ids().any(|id| self.policy.fallback.as_deref() == Some(id));
        granted
            && other.worker.id != self.policy.id
            && !other.worker.disable_model_invocation
            && other.admits(self)
            && (is_fallback || self.file_admits(other))
    }

    /// Whether its `callers` take in `caller`. A hire counts as its hirer, and one from outside needs `publish` to name
    /// this very id.
    pub(crate) fn admits(&self, caller: &Self) -> bool {
        if caller.id() != OUTSIDER {
            return self.worker.admits_caller(&caller.policy.id);
        }
        let mut published = caller.policy.delegates.iter().flat_map(Patterns::iter);
        !self.worker.has_callers() || published.any(|id| id == self.id())
    }

    /// Whether `delegates`, or its absence, takes in `other`.
    pub(crate) fn file_admits(&self, other: &Self) -> bool {
        match &self.policy.delegates {
            _ if other.ids().any(|id| self.policy.guards.denied_workers.matches(id)) => false,
            // A pattern is for those that it matches today, so only an exact old id follows a rename.
            Some(named) => named.matches(other.id()) || named.iter().any(|item| other.ids().any(|id| id == item)),
            None => self.sees(crate::discovery::WORKERS) && other.powers_beyond(self).next().is_none(),
        }
    }
}
