//! Everything that the app grants. Files can only narrow it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use workforce_roster::Patterns;
use workforce_search::Ranker;

use crate::budget::RunLimits;
use crate::error::SetupError;
use crate::flow::{COORDINATOR_FLOW, DEFAULT_FLOW, Flow};
use crate::text::misspelt;
use crate::tool::GrantedTool;
use crate::tool::names::{BUILT_IN_TOOL_NAMES, OWN_TOOL_NAMES};

/// A flow that has been checked.
pub struct GrantedFlow {
    /// The name that files choose it by.
    pub name: String,
    pub(crate) flow: Flow,
    pub(crate) domains: Vec<String>,
    pub(crate) own_tools: Vec<Arc<GrantedTool>>,
}

impl GrantedFlow {
    /// A flow that has no tool of its own, and so needs no check.
    pub(crate) fn bare(name: &str, flow: Flow) -> Self {
        Self { name: name.to_owned(), domains: flow.domains(), flow, own_tools: Vec::new() }
    }
}

/// The app's flows, with the built-in ones.
pub struct Flows {
    pub(crate) by_name: BTreeMap<String, Arc<GrantedFlow>>,
    pub(crate) domains: Arc<BTreeSet<String>>,
}

impl Flows {
    /// Checks `flows`, and adds `standard` as `agent`, and `coordinator`, where the app has not.
    pub fn new(mut flows: BTreeMap<String, Flow>, standard: Flow) -> Result<Self, SetupError> {
        let agent = flows.entry(DEFAULT_FLOW.to_owned()).or_insert(standard).clone();
        // It follows `agent`, or a file could get round a narrowed `agent` by choosing it.
        flows.entry(COORDINATOR_FLOW.to_owned()).or_insert_with(|| agent.coordinator());
        let mut by_name = BTreeMap::new();
        let mut all_domains = BTreeSet::new();
        for (name, flow) in flows {
            flow.validate(&name)?;
            let own_tools = flow.parts.tools.iter().map(|tool| GrantedTool::of(tool.clone()).map(Arc::new));
            let own_tools = own_tools.collect::<Result<_, _>>()?;
            all_domains.extend(flow.parts.sources.keys().cloned());
            by_name.insert(name.clone(), Arc::new(GrantedFlow { own_tools, ..GrantedFlow::bare(&name, flow) }));
        }
        Ok(Self { by_name, domains: Arc::new(all_domains) })
    }

    /// Whether a capability of any flow adds a tool of this name.
    pub fn have_tool(&self, name: &str) -> bool {
        self.by_name.values().flat_map(|flow| &flow.own_tools).any(|tool| tool.spec.name == name)
    }

    /// Each flow's own keys, for the loader.
    pub fn keys(&self) -> BTreeMap<String, Vec<String>> {
        let keys = |granted: &GrantedFlow| granted.flow.keys.iter().flat_map(|keys| keys.names().cloned()).collect();
        self.by_name.iter().map(|(name, granted)| (name.clone(), keys(granted))).collect()
    }
}

/// The flows, tools and bounds in force.
#[derive(Clone)]
pub struct Grants {
    pub(crate) flows: Arc<Flows>,
    pub(crate) tools: Vec<Arc<GrantedTool>>,
    pub(crate) approve: Patterns,
    /// The tools whose effects need no approval, unless an `approve` names them.
    pub unattended: Patterns,
    /// The limits of every run.
    pub limits: RunLimits,
    /// What ranks by meaning, if anything does.
    pub ranker: Option<Arc<Ranker>>,
}

impl Grants {
    /// The names of the granted tools.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.spec.name.as_str())
    }

    /// `tools` are those that files may pick, and `approve` matches those that the app makes wait for a person.
    pub fn new(
        flows: Arc<Flows>,
        mut tools: Vec<Arc<GrantedTool>>,
        approve: Patterns,
        limits: RunLimits,
    ) -> Result<Self, SetupError> {
        tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        for flow in flows.by_name.values() {
            let mut names = BTreeSet::from(OWN_TOOL_NAMES);
            if let Some(twin) = tools.iter().chain(&flow.own_tools).find(|tool| !names.insert(&tool.spec.name)) {
                let message = format!("the flow `{}` has two tools named `{}`; rename one", flow.name, twin.spec.name);
                return Err(SetupError::new("duplicate-tool", message));
            }
        }
        let held = tools.iter().chain(flows.by_name.values().flat_map(|flow| &flow.own_tools));
        let real = held.map(|tool| tool.spec.name.as_str()).chain(OWN_TOOL_NAMES).chain(BUILT_IN_TOOL_NAMES);
        if let Some((name, hint)) = misspelt(approve.iter().filter(|name| !name.starts_with("mcp__")), real) {
            return Err(SetupError::new("unknown-tool", format!("`approve` names no tool `{name}`: {hint}")));
        }
        Ok(Self { flows, tools, approve, unattended: Patterns::default(), limits, ranker: None })
    }
}
