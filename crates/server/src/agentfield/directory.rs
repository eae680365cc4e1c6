//! Discovery and execution, for the routes and for the library alike.

use std::sync::Arc;

use serde_json::Value;
use workforce_connect::remote::NodeState;
use workforce_core::catalog::HIRED_ORIGIN;
use workforce_core::reach::World;
use workforce_core::remote::Health;
use workforce_core::run::Status;
use workforce_core::schema::Schema;
use workforce_core::text::one_line;
use workforce_runtime::{Error, Outcome, Result, Task, Workforce};

use super::listing::{ORG, SKILL_SCHEMA, TASK_SCHEMA};
use super::{Capabilities, Filter, Local};
use crate::agentfield::Shared;
use crate::published::{Published, Publisher};

/// A workforce as AgentField sees it: the published workers and skills, and the nodes that have registered.
#[derive(Clone)]
pub struct Directory {
    team: Workforce,
    publisher: Arc<Publisher>,
}

/// What a target and its input come to.
pub(super) enum Call {
    /// A run: its task, and its worker.
    Run(Box<Task>, String),
    /// A skill of ours, whose result is its body.
    Body(String),
    /// A node's skill: the node and the skill.
    NodeSkill(String, String),
}

/// Whether `id` is the agent of workers of ours, published or not, so that no node may have it.
pub(super) fn is_ours(world: &World, id: &str) -> bool {
    let roster = &world.catalog.roster;
    let prefix = format!("{id}.");
    let mut after =
        roster.workers.range::<str, _>((std::ops::Bound::Included(prefix.as_str()), std::ops::Bound::Unbounded));
    [ORG, HIRED_ORIGIN].contains(&id)
        || roster.config.remotes.contains_key(id)
        || after.next().is_some_and(|(worker, _)| worker.starts_with(&prefix))
}

fn validate(schema: Option<&Value>, input: &Value, target: &str) -> Result<()> {
    // A node's schema that cannot be compiled is the node's to enforce.
    let Some(schema) = schema.and_then(|schema| Schema::new(schema.clone()).ok()) else { return Ok(()) };
    schema.check(input).map_err(|error| Error::Invalid(format!("the input of `{target}` is wrong: {error}")))
}

impl Directory {
    /// The directory of `team`.
    pub fn new(team: &Workforce) -> Self {
        Self { team: team.clone(), publisher: Arc::new(Publisher::new(team)) }
    }

    pub(super) fn of(shared: &Shared) -> Self {
        Self { team: shared.team.clone(), publisher: shared.publisher.clone() }
    }

    /// What `filter` keeps, as `GET /api/v1/discovery/capabilities` lists it.
    pub async fn discover(&self, filter: &Filter) -> Result<Capabilities> {
        self.discover_at(filter, "").await
    }

    pub(super) async fn discover_at(&self, filter: &Filter, base_url: &str) -> Result<Capabilities> {
        let published = self.publisher.now().await?;
        let nodes = self.nodes(&published).await?;
        Ok(published.memo.get_or_init(|| Local::new(&published.reach)).find(&nodes, filter, base_url))
    }

    /// Gives `input` to each active reasoner that `filter` keeps, in turn, until one completes or waits for a person.
    ///
    /// One that fails may have had side effects by then. If all do, the error says why each did.
    pub async fn execute_any(&self, filter: &Filter, input: &Value) -> Result<Outcome> {
        let found = self.discover(&filter.clone().health(Health::Active)).await?;
        let mut failures = Vec::new();
        for reasoner in found.capabilities.iter().flat_map(|agent| &agent.reasoners) {
            let target = &reasoner.invocation_target;
            let attempt = async || match self.resolve(target, input).await? {
                Call::Run(task, _) => self.team.start(*task).await?.outcome().await,
                _ => Err(Error::NotFound("it is gone".to_owned())),
            };
            match attempt().await {
                Ok(outcome) if outcome.status == Status::Failed => {
                    failures.push(format!("{target}: {}", outcome.error.unwrap_or_default()))
                }
                Ok(outcome) => return Ok(outcome),
                Err(error @ Error::Store(_)) => return Err(error),
                Err(error) => failures.push(format!("{target}: {error}")),
            }
        }
        Err(Error::NotFound(if failures.is_empty() {
            "no active reasoner matches the filter".to_owned()
        } else {
            format!("every reasoner that matches the filter failed: {}", failures.join("; "))
        }))
    }

    /// The nodes, less any whose id a team has taken since.
    pub(super) async fn nodes(&self, published: &Published) -> Result<Vec<NodeState>> {
        let mut nodes = self.team.host().world.clients.nodes.list().await?;
        nodes.retain(|state| !is_ours(published.reach.world(), &state.node.id));
        Ok(nodes)
    }

    /// Reads a target in either spelling, and checks `input` against it. A reasoner goes before a skill of its name.
    pub(super) async fn resolve(&self, target: &str, input: &Value) -> Result<Call> {
        let shown = one_line(target, 200);
        let unknown = || {
            Error::NotFound(format!("there is no target `{shown}`; discovery lists them, as agent.name or agent:name"))
        };
        let (agent, rest) = target.split_once([':', '.']).ok_or_else(unknown)?;
        let (name, only_skills) = rest.strip_prefix("skill:").map_or((rest, false), |name| (name, true));
        let id = format!("{agent}.{name}");
        let published = self.publisher.now().await?;

        let local_id = if agent == ORG && !name.contains('.') { name } else { &id };
        if let Some(profile) = published.reach.delegate(local_id).filter(|_| !only_skills) {
            let task = match &profile.input {
                Some(_) => input.to_string(),
                None => validate(Some(&TASK_SCHEMA), input, &shown)
                    .map(|()| input["task"].as_str().unwrap_or_default().to_owned())?,
            };
            return Ok(Call::Run(Box::new(Task::new(local_id, task)), local_id.to_owned()));
        }
        if agent == ORG && published.reach.skill(name).is_some() {
            validate(Some(&SKILL_SCHEMA), input, &shown)?;
            let arguments = serde_json::json!({"name": name, "input": input["input"]});
            return published.reach.call_load_skill(&arguments, &[]).map(Call::Body).map_err(Error::NotFound);
        }

        let state =
            self.nodes(&published).await?.into_iter().find(|state| state.node.id == agent).ok_or_else(unknown)?;
        let reasoner = state.node.reasoners.iter().find(|reasoner| reasoner.id == name && !only_skills);
        let function =
            reasoner.or_else(|| state.node.skills.iter().find(|skill| skill.id == name)).ok_or_else(unknown)?;
        if state.health == Health::Inactive {
            return Err(Error::Conflict(format!("the node `{agent}` is inactive: it sends no heartbeats")));
        }
        validate(function.input_schema.as_ref(), input, &shown)?;
        Ok(match reasoner {
            Some(_) => Call::Run(Box::new(Task::new(&id, input.to_string())), id),
            None => Call::NodeSkill(agent.to_owned(), name.to_owned()),
        })
    }
}
