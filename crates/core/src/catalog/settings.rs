//! The grants, approvals, limits and models in force, as the inventory stores them. They hold no secret.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use workforce_roster::{
    CatalogContext, Config, Limits, McpServer, ModelSettings, Patterns, Provider, UserLimits, host_of,
};

use super::Catalog;
use super::grants::{Flows, GrantedFlow, Grants};
use crate::budget::{Budget, RunLimits};
use crate::flow::{DoorGrant, Flow, Grant, Parts, SkillGrant};
use crate::tool::{BoxError, GrantedTool, Handler, Tool, ToolContext, ToolSpec};

/// All that the app and `workforce.toml` say of what workers may do.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    model: Vec<String>,
    aliases: BTreeMap<String, Vec<String>>,
    alias_settings: BTreeMap<String, ModelSettings>,
    /// Each one's host. The rest of an address may hold a key.
    providers: BTreeMap<String, String>,
    tools: Vec<ToolRecord>,
    approve: Patterns,
    unattended: Patterns,
    /// What the file tools and the shell may reach beyond the project.
    confinement: Value,
    mcp: BTreeMap<String, ServerRecord>,
    remotes: BTreeMap<String, Vec<String>>,
    /// The program or the host of each declared tool and API, and the hosts that `webFetch` is limited to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    targets: BTreeMap<String, Vec<String>>,
    publish: Option<Vec<String>>,
    /// Whose tokens name users and approvers.
    auth: Value,
    limits: LimitsRecord,
    flows: BTreeMap<String, FlowRecord>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolRecord {
    name: String,
    read_only: bool,
    needs_approval: bool,
    attended: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ServerRecord {
    /// Its program, host or service. Arguments and variables may hold keys.
    runs: Option<String>,
    approve: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct LimitsRecord {
    run: Limits,
    tree: Limits,
    depth: Option<u32>,
    runs: Option<u32>,
    models: Option<Patterns>,
    user: UserLimits,
}

/// A flow without its code.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FlowRecord {
    coordinates: bool,
    folders: Grant,
    tools: Grant,
    own_tools: Vec<ToolRecord>,
    catalog_context: Option<CatalogContext>,
    skills: Option<SkillGrant>,
    resources: Option<Grant>,
    delegation: Option<Grant>,
    nodes: Vec<String>,
    door: Option<DoorGrant>,
    domains: Vec<String>,
}

impl Catalog {
    /// The settings in force.
    pub fn settings(&self) -> Settings {
        let config = &self.roster.config;
        let grants = &self.grants;
        let tools = &config.tools;
        let server = |server: &McpServer| ServerRecord {
            runs: server.command.clone().or(server.url.as_deref().map(host_of)).or(server.service.clone()),
            approve: server.approve.clone(),
        };
        let hosts = |addresses: &[String]| addresses.iter().map(|address| host_of(address)).collect();
        Settings {
            model: config.model.clone(),
            aliases: config.models.clone(),
            alias_settings: config.model_settings.clone(),
            providers: config.providers.iter().map(|(name, it)| (name.clone(), host_of(&it.base_url))).collect(),
            tools: grants.tools.iter().map(|tool| ToolRecord::of(tool)).collect(),
            approve: grants.approve.clone(),
            unattended: grants.unattended.clone(),
            confinement: json!({
                "read": tools.read, "shellEnv": tools.shell_env, "sandbox": tools.sandbox.enabled,
                "sandboxRead": tools.sandbox.read, "sandboxWrite": tools.sandbox.write, "network": tools.sandbox.network,
            }),
            mcp: config.mcp.iter().map(|(name, it)| (name.clone(), server(it))).collect(),
            remotes: config.remotes.iter().map(|(name, remote)| (name.clone(), hosts(&remote.url))).collect(),
            targets: targets(config),
            publish: config.serve.publish.clone(),
            auth: json!(config.serve.auth.as_ref().map(|it| json!([host_of(&it.issuer), it.audience, it.approvers]))),
            limits: LimitsRecord {
                run: grants.limits.worker.0,
                tree: grants.limits.tree.0,
                depth: grants.limits.depth,
                runs: grants.limits.runs,
                models: config.allowed_models.clone(),
                user: config.user_limits,
            },
            flows: grants.flows.by_name.iter().map(|(name, flow)| (name.clone(), FlowRecord::of(flow))).collect(),
        }
    }
}

fn targets(config: &Config) -> BTreeMap<String, Vec<String>> {
    let mut targets = BTreeMap::new();
    for (name, tool) in &config.tools.custom {
        let target = tool.command.first().cloned().or(tool.url.as_deref().map(host_of));
        targets.insert(name.clone(), Vec::from_iter(target));
    }
    for (name, api) in &config.openapi {
        targets.insert(format!("{name}__*"), Vec::from_iter(api.url.as_deref().map(host_of)));
    }
    targets.extend(config.tools.web_hosts.clone().map(|hosts| (crate::tool::names::WEB_FETCH.to_owned(), hosts)));
    targets
}

impl Settings {
    /// As much of `workforce.toml` as decides a worker's reach and its models.
    pub fn config(&self) -> Config {
        let server = |record: &ServerRecord| McpServer { approve: record.approve.clone(), ..McpServer::default() };
        Config {
            model: self.model.clone(),
            models: self.aliases.clone(),
            providers: self.providers.keys().map(|name| (name.clone(), Provider::default())).collect(),
            mcp: self.mcp.iter().map(|(name, record)| (name.clone(), server(record))).collect(),
            ..Config::default()
        }
    }

    /// The skills that some flow keeps in the prompt.
    pub fn active_skills(&self) -> BTreeSet<String> {
        self.flows.values().flat_map(|flow| &flow.skills).flat_map(|grant| grant.active.iter().cloned()).collect()
    }

    /// The grants, with tools that can be listed and not called.
    pub fn into_grants(self) -> Grants {
        let by_name = self.flows.into_iter().map(|(name, flow)| (name.clone(), Arc::new(flow.granted(name))));
        let LimitsRecord { run, tree, depth, runs, .. } = self.limits;
        Grants {
            flows: Arc::new(Flows { by_name: by_name.collect(), domains: Arc::new(BTreeSet::new()) }),
            tools: self.tools.into_iter().map(ToolRecord::granted).collect(),
            approve: self.approve,
            unattended: self.unattended,
            limits: RunLimits { worker: Budget(run), tree: Budget(tree), depth, runs },
            ranker: None,
        }
    }
}

impl FlowRecord {
    fn of(granted: &GrantedFlow) -> Self {
        let flow = granted.flow.clone();
        Self {
            coordinates: flow.coordinates,
            folders: flow.folders,
            tools: flow.tools,
            own_tools: granted.own_tools.iter().map(|tool| ToolRecord::of(tool)).collect(),
            catalog_context: flow.catalog_context,
            skills: flow.parts.skills,
            resources: flow.parts.resources,
            delegation: flow.parts.delegation,
            nodes: flow.parts.nodes,
            door: flow.parts.door,
            domains: granted.domains.clone(),
        }
    }

    fn granted(self, name: String) -> GrantedFlow {
        let Self { coordinates, folders, tools, catalog_context, skills, resources, delegation, nodes, door, .. } =
            self;
        let parts = Parts { skills, resources, delegation, nodes, door, ..Parts::default() };
        GrantedFlow {
            name,
            flow: Flow { coordinates, parts, tools, folders, keys: None, catalog_context },
            domains: self.domains,
            own_tools: self.own_tools.into_iter().map(ToolRecord::granted).collect(),
        }
    }
}

impl ToolRecord {
    fn of(tool: &GrantedTool) -> Self {
        let ToolSpec { name, read_only, needs_approval, is_attended, .. } = &tool.spec;
        Self { name: name.clone(), read_only: *read_only, needs_approval: *needs_approval, attended: *is_attended }
    }

    fn granted(self) -> Arc<GrantedTool> {
        let handler = match self.name.as_str() {
            "hire" => Handler::Hire,
            "fire" => Handler::Fire,
            _ => Handler::Tool(Arc::new(self.clone())),
        };
        Arc::new(GrantedTool::built_in(self.spec(), handler))
    }
}

#[async_trait]
impl Tool for ToolRecord {
    fn spec(&self) -> ToolSpec {
        let spec = ToolSpec::new(&self.name, "", json!({"type": "object"}));
        ToolSpec { read_only: self.read_only, needs_approval: self.needs_approval, is_attended: self.attended, ..spec }
    }

    async fn call(&self, _: Value, _: &ToolContext) -> Result<String, BoxError> {
        Err(format!("`{}` is only a record of a tool", self.name).into())
    }
}
