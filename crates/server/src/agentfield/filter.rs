//! Which capabilities to list, and how much of each.

use workforce_core::remote::Health;
use workforce_roster::pattern_matches;

pub(super) const DEFAULT_LIMIT: usize = 100;

/// Narrows AgentField discovery. Different settings must all hold. Patterns are anchored, and only `*` is special.
#[derive(Clone, Debug)]
#[must_use]
pub struct Filter {
    pub(super) agents: Vec<String>,
    pub(super) reasoner: Option<String>,
    pub(super) skill: Option<String>,
    pub(super) tags: Vec<String>,
    pub(super) health: Option<Health>,
    pub(super) descriptions: bool,
    pub(super) input_schemas: bool,
    pub(super) output_schemas: bool,
    pub(super) examples: bool,
    pub(super) limit: usize,
    pub(super) offset: usize,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            agents: Vec::new(),
            reasoner: None,
            skill: None,
            tags: Vec::new(),
            health: None,
            descriptions: true,
            input_schemas: false,
            output_schemas: false,
            examples: false,
            limit: DEFAULT_LIMIT,
            offset: 0,
        }
    }
}

impl Filter {
    /// Everything, with descriptions, for the first 100 agents.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps this agent, and any other that is given.
    pub fn agent(mut self, id: impl Into<String>) -> Self {
        self.agents.push(id.into());
        self
    }

    /// Keeps the reasoners whose ids match. Skills are not filtered by this.
    pub fn reasoner(self, pattern: impl Into<String>) -> Self {
        Self { reasoner: Some(pattern.into()), ..self }
    }

    /// Keeps the skills whose ids match. Reasoners are not filtered by this.
    pub fn skill(self, pattern: impl Into<String>) -> Self {
        Self { skill: Some(pattern.into()), ..self }
    }

    /// Keeps what has a tag that matches this pattern, or any other that is given.
    pub fn tag(mut self, pattern: impl Into<String>) -> Self {
        self.tags.push(pattern.into());
        self
    }

    /// Keeps the agents of this health.
    pub fn health(self, health: Health) -> Self {
        Self { health: Some(health), ..self }
    }

    /// Whether to include descriptions.
    pub fn descriptions(self, descriptions: bool) -> Self {
        Self { descriptions, ..self }
    }

    /// Whether to include input schemas.
    pub fn input_schemas(self, input_schemas: bool) -> Self {
        Self { input_schemas, ..self }
    }

    /// Whether to include output schemas.
    pub fn output_schemas(self, output_schemas: bool) -> Self {
        Self { output_schemas, ..self }
    }

    /// Whether to include examples.
    pub fn examples(self, examples: bool) -> Self {
        Self { examples, ..self }
    }

    /// Gives `limit` agents, after the first `offset`.
    pub fn page(self, offset: usize, limit: usize) -> Self {
        Self { offset, limit, ..self }
    }

    pub(super) fn keeps_agent(&self, id: &str, health: Health) -> bool {
        (self.agents.is_empty() || self.agents.iter().any(|agent| agent == id))
            && self.health.is_none_or(|wanted| wanted == health)
    }

    pub(super) fn keeps_id(&self, id: &str, is_skill: bool) -> bool {
        if is_skill { &self.skill } else { &self.reasoner }.as_ref().is_none_or(|pattern| pattern_matches(pattern, id))
    }
}
