//! Agents, their reasoners and skills, and finding those that a filter keeps.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use workforce_connect::remote::{
    NodeState, {self},
};
use workforce_core::catalog::Profile;
use workforce_core::discovery::skill_purpose;
use workforce_core::reach::Reach;
use workforce_core::remote::Health;
use workforce_core::run::now;
use workforce_roster::{Skill, pattern_matches};

use super::Filter;
use crate::published::DEFAULT_VERSION;

/// The agent of the workers that are in no team, and of the skills.
pub(super) const ORG: &str = "org";

/// What AgentField discovery found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Capabilities {
    /// When.
    pub discovered_at: Timestamp,
    /// Agents that the filter keeps, on every page.
    pub total_agents: usize,
    /// Their reasoners that it keeps.
    pub total_reasoners: usize,
    /// Their skills that it keeps.
    pub total_skills: usize,
    /// Which page this is.
    pub pagination: Pagination,
    /// The agents of this page, in order of id.
    pub capabilities: Vec<Agent>,
}

/// A page of agents.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pagination {
    /// Its greatest length.
    pub limit: usize,
    /// The agents before it.
    pub offset: usize,
    /// Whether any come after it.
    pub has_more: bool,
}

/// A team, the org, or a node that registered.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Agent {
    /// Its id.
    pub agent_id: String,
    /// Its group.
    pub group_id: String,
    /// Where it is served. The library leaves this empty for its own teams.
    pub base_url: String,
    /// Its version.
    pub version: String,
    /// Whether it can be used.
    pub health_status: Health,
    /// `long_running`, or what a node says.
    pub deployment_type: String,
    /// When it was last heard from.
    pub last_heartbeat: Timestamp,
    /// Its reasoners that the filter keeps.
    pub reasoners: Vec<Function>,
    /// Its skills that the filter keeps.
    pub skills: Vec<Function>,
}

/// A reasoner or a skill. What the filter does not include is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Function {
    /// Its id within its agent.
    pub id: Arc<str>,
    /// What it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Arc<str>>,
    /// Its tags.
    pub tags: Arc<[String]>,
    /// What it takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_schema: Option<Arc<Value>>,
    /// What it gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Arc<Value>>,
    /// Inputs that it should get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub examples: Option<Arc<[Value]>>,
    /// What to execute: `agent:reasoner` or `agent:skill:name`.
    pub invocation_target: Arc<str>,
}

pub(super) static TASK_SCHEMA: LazyLock<Arc<Value>> = LazyLock::new(|| {
    json!({"type": "object", "properties": {"task": {"type": "string", "minLength": 1}}, "required": ["task"]}).into()
});
pub(super) static SKILL_SCHEMA: LazyLock<Arc<Value>> = LazyLock::new(|| {
    json!({"type": "object", "properties": {"input": {"type": "string", "description": "The skill's arguments"}}})
        .into()
});
static TEXT_SCHEMA: LazyLock<Arc<Value>> = LazyLock::new(|| json!({"type": "string"}).into());

fn target(agent: &str, id: &str, is_skill: bool) -> Arc<str> {
    format!("{agent}:{}{id}", if is_skill { "skill:" } else { "" }).into()
}

impl Function {
    fn of_worker(agent: &str, id: &str, profile: &Profile) -> Self {
        let worker = &profile.worker;
        let example = |text: &String| {
            let input = serde_json::from_str(text).ok().filter(|_| worker.input.is_some());
            json!({"description": text, "input": input.unwrap_or_else(|| json!({"task": text}))})
        };
        Self {
            id: id.into(),
            description: Some(worker.description.as_str().into()),
            tags: worker.tags.as_slice().into(),
            input_schema: Some(worker.input.clone().map_or_else(|| TASK_SCHEMA.clone(), Arc::new)),
            output_schema: Some(worker.output.clone().map_or_else(|| TEXT_SCHEMA.clone(), Arc::new)),
            examples: (!worker.examples.is_empty()).then(|| worker.examples.iter().map(example).collect()),
            invocation_target: target(agent, id, false),
        }
    }

    fn of_skill(skill: &Skill) -> Self {
        Self {
            id: skill.name.clone(),
            description: Some(skill_purpose(skill).into()),
            tags: skill.tags.as_slice().into(),
            input_schema: Some(SKILL_SCHEMA.clone()),
            output_schema: None,
            examples: None,
            invocation_target: target(ORG, &skill.name, true),
        }
    }

    fn of_node(agent: &str, function: &remote::Function, is_skill: bool) -> Self {
        Self {
            id: function.id.as_str().into(),
            description: function.description.as_deref().map(Arc::from),
            tags: function.tags.as_slice().into(),
            input_schema: function.input_schema.clone().map(Arc::new),
            output_schema: function.output_schema.clone().filter(|_| !is_skill).map(Arc::new),
            examples: (!is_skill && !function.examples.is_empty()).then(|| function.examples.as_slice().into()),
            invocation_target: target(agent, &function.id, is_skill),
        }
    }

    fn shown(&self, filter: &Filter) -> Self {
        Self {
            id: self.id.clone(),
            description: filter.descriptions.then(|| self.description.clone()).flatten(),
            tags: self.tags.clone(),
            input_schema: filter.input_schemas.then(|| self.input_schema.clone()).flatten(),
            output_schema: filter.output_schemas.then(|| self.output_schema.clone()).flatten(),
            examples: filter.examples.then(|| self.examples.clone()).flatten(),
            invocation_target: self.invocation_target.clone(),
        }
    }
}

struct Listed {
    agent: Arc<str>,
    is_skill: bool,
    function: Function,
}

/// The published workers and skills, with an index of their tags.
pub(crate) struct Local {
    /// In order of agent.
    functions: Vec<Listed>,
    by_tag: BTreeMap<String, Vec<usize>>,
}

impl Local {
    pub(super) fn new(reach: &Reach) -> Self {
        let workers = reach.delegates().into_iter().map(|profile| {
            let (agent, id) = profile.id().split_once('.').unwrap_or((ORG, profile.id()));
            Listed { agent: agent.into(), is_skill: false, function: Function::of_worker(agent, id, profile) }
        });
        let org: Arc<str> = ORG.into();
        let skills = reach.skills().map(|skill| Listed {
            agent: org.clone(),
            is_skill: true,
            function: Function::of_skill(skill),
        });
        let mut functions: Vec<Listed> = workers.chain(skills).collect();
        functions.sort_by(|a, b| a.agent.cmp(&b.agent));
        let mut by_tag: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (number, listed) in functions.iter().enumerate() {
            listed.function.tags.iter().for_each(|tag| by_tag.entry(tag.clone()).or_default().push(number));
        }
        Self { functions, by_tag }
    }

    fn tagged(&self, patterns: &[String]) -> Vec<&Listed> {
        if patterns.is_empty() {
            return self.functions.iter().collect();
        }
        let mut numbers: Vec<usize> = Vec::new();
        for pattern in patterns {
            let head = pattern.split('*').next().unwrap_or_default();
            let near = self.by_tag.range(head.to_owned()..).take_while(|(tag, _)| tag.starts_with(head));
            numbers.extend(near.filter(|(tag, _)| pattern_matches(pattern, tag)).flat_map(|(_, numbers)| numbers));
        }
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().map(|number| &self.functions[number]).collect()
    }

    /// What `filter` keeps of these and of `nodes`. `base_url` is where the teams are served.
    pub(super) fn find(&self, nodes: &[NodeState], filter: &Filter, base_url: &str) -> Capabilities {
        let from_nodes: Vec<Listed> = nodes.iter().flat_map(|state| node_functions(state, filter)).collect();
        let mut kept = self.tagged(&filter.tags);
        kept.retain(|listed| filter.keeps_agent(&listed.agent, Health::Active));
        kept.extend(&from_nodes);
        kept.retain(|listed| filter.keeps_id(&listed.function.id, listed.is_skill));
        let mut agents: Vec<&[&Listed]> = kept.chunk_by(|a, b| a.agent == b.agent).collect();
        agents.sort_by_key(|functions| &functions[0].agent);

        let (discovered_at, &Filter { limit, offset, .. }) = (now(), filter);
        let agent = |functions: &&[&Listed]| {
            let id = &*functions[0].agent;
            let of_kind = |is_skill| {
                functions
                    .iter()
                    .filter(move |listed| listed.is_skill == is_skill)
                    .map(|listed| listed.function.shown(filter))
                    .collect()
            };
            let state = nodes.iter().find(|state| state.node.id == id);
            let said = |field: fn(&remote::Node) -> &String, own: &str| {
                state.map_or(own, |state| field(&state.node)).to_owned()
            };
            Agent {
                agent_id: id.to_owned(),
                group_id: said(|node| &node.team_id, id),
                base_url: said(|node| &node.base_url, base_url),
                version: said(|node| &node.version, DEFAULT_VERSION),
                health_status: state.map_or(Health::Active, |state| state.health),
                deployment_type: said(|node| &node.deployment_type, "long_running"),
                last_heartbeat: state.map_or(discovered_at, |state| state.last_heartbeat),
                reasoners: of_kind(false),
                skills: of_kind(true),
            }
        };
        let total_skills = kept.iter().filter(|listed| listed.is_skill).count();
        Capabilities {
            discovered_at,
            total_agents: agents.len(),
            total_reasoners: kept.len() - total_skills,
            total_skills,
            pagination: Pagination { limit, offset, has_more: offset.saturating_add(limit) < agents.len() },
            capabilities: agents.iter().skip(offset).take(limit).map(agent).collect(),
        }
    }
}

fn node_functions<'a>(state: &'a NodeState, filter: &'a Filter) -> impl Iterator<Item = Listed> + 'a {
    let node = &state.node;
    let all = node
        .reasoners
        .iter()
        .map(|function| (function, false))
        .chain(node.skills.iter().map(|function| (function, true)));
    let is_tagged =
        |tags: &[String]| filter.tags.iter().any(|pattern| tags.iter().any(|tag| pattern_matches(pattern, tag)));
    let kept = all.filter(move |(function, _)| {
        filter.keeps_agent(&node.id, state.health) && (filter.tags.is_empty() || is_tagged(&function.tags))
    });
    kept.map(|(function, is_skill)| Listed {
        agent: node.id.as_str().into(),
        is_skill,
        function: Function::of_node(&node.id, function, is_skill),
    })
}
