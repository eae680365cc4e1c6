//! The capabilities that come with the library.

use std::sync::Arc;
use std::time::Duration;

use workforce_roster::CatalogContext;

use super::capability::{Capability, DoorGrant, Grant, Parts, SkillGrant};
use crate::discovery::Source;

/// Skills: the `loadSkill` tool, the catalog in the prompt and, where the flow has a door, the `skills` domain.
#[derive(Clone, Debug, Default)]
pub struct Skills(SkillGrant);

impl Skills {
    /// Every skill in a worker's folders, loaded on demand.
    pub fn new() -> Self {
        Self::default()
    }

    /// Grants only the skills that match these `*` patterns. Given twice, a skill must match both.
    pub fn allowed(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.allowed.narrow(patterns);
        self
    }

    /// Keeps these skills in the prompt of every worker that has them in reach.
    pub fn active(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.active.extend(names.into_iter().map(Into::into));
        self
    }

    /// Whether workers have `loadSkill`. Once `false`, neither another call nor a file turns it on.
    pub fn dynamic_activation(mut self, on: bool) -> Self {
        self.0.no_loader |= !on;
        self
    }

    /// Whether the prompt lists the skills, for workers whose file does not say. The default is `Auto`.
    pub fn catalog_context(mut self, setting: impl Into<CatalogContext>) -> Self {
        self.0.catalog_context.push(setting.into());
        self
    }
}

impl Capability for Skills {
    fn compose(self, parts: &mut Parts) {
        let grant = parts.skills.get_or_insert_default();
        grant.allowed.merge(self.0.allowed);
        grant.active.extend(self.0.active);
        grant.no_loader |= self.0.no_loader;
        grant.catalog_context.extend(self.0.catalog_context);
    }
}

/// Resources: the `readResource` tool and, where the flow has a door, the `resources` domain.
#[derive(Clone, Debug, Default)]
pub struct Resources(Grant);

impl Resources {
    /// Every resource in a worker's folders that a model may read.
    pub fn new() -> Self {
        Self::default()
    }

    /// Grants only the resources whose ids match these `*` patterns. Given twice, an id must match both.
    pub fn allowed(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.narrow(patterns);
        self
    }
}

impl Capability for Resources {
    fn compose(self, parts: &mut Parts) {
        parts.resources.get_or_insert_default().merge(self.0);
    }
}

/// Delegation: the `delegate` tool and, where the flow has a door, the `workers` domain.
#[derive(Clone, Debug, Default)]
pub struct Delegation(Grant, Vec<String>);

impl Delegation {
    /// Every worker that the caller's file allows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Grants only the workers whose ids match these `*` patterns. Given twice, an id must match both.
    pub fn allowed(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.narrow(patterns);
        self
    }

    /// Opts in to the reasoners of AgentField nodes that register with the server, by `*` patterns of their ids.
    /// Whoever can call the protocol routes can register one.
    pub fn nodes(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.1.extend(patterns.into_iter().map(Into::into));
        self
    }
}

impl Capability for Delegation {
    fn compose(self, parts: &mut Parts) {
        parts.nodes.extend(self.1);
        parts.delegation.get_or_insert_default().merge(self.0);
    }
}

/// The `discover` tool. It carries `workers` (and so brings [`Delegation`]), `skills` and `resources` where the flow
/// uses them, and every source that a capability adds.
#[derive(Clone, Default)]
pub struct Discovery {
    grant: DoorGrant,
    domains: Vec<Domain>,
}

impl Discovery {
    /// An open door.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a [`Source`] of the app's, or [`Resources`] or [`Skills`].
    pub fn source(mut self, source: impl Into<Domain>) -> Self {
        self.domains.push(source.into());
        self
    }

    /// Leaves one domain out of the door.
    pub fn without(mut self, domain: impl Into<String>) -> Self {
        self.grant.left_out.insert(domain.into());
        self
    }

    /// Whether workers have the `discover` tool. Once `false`, neither another call nor a file turns it on.
    pub fn door(mut self, open: bool) -> Self {
        self.grant.shut |= !open;
        self
    }

    /// Sets how long a source may take before its domain reports a problem. The default is five seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.grant.timeout = Some(timeout);
        self
    }
}

impl Capability for Discovery {
    fn compose(self, parts: &mut Parts) {
        let grant = parts.door.get_or_insert_default();
        grant.shut |= self.grant.shut;
        grant.left_out.extend(self.grant.left_out);
        grant.timeout = grant.timeout.into_iter().chain(self.grant.timeout).min();
        parts.uses(Delegation::new());
        for Domain(domain) in self.domains {
            match domain {
                Kind::Skills(skills) => skills.compose(parts),
                Kind::Resources(resources) => resources.compose(parts),
                Kind::Source(source) => parts.add_source(source),
            }
        }
    }
}

/// What [`Discovery::source`] takes: any [`Source`], [`Resources`] or [`Skills`].
#[derive(Clone)]
pub struct Domain(Kind);

#[derive(Clone)]
enum Kind {
    Skills(Skills),
    Resources(Resources),
    Source(Arc<dyn Source>),
}

impl<S: Source> From<S> for Domain {
    fn from(source: S) -> Self {
        Self(Kind::Source(Arc::new(source)))
    }
}

impl From<Skills> for Domain {
    fn from(skills: Skills) -> Self {
        Self(Kind::Skills(skills))
    }
}

impl From<Resources> for Domain {
    fn from(resources: Resources) -> Self {
        Self(Kind::Resources(resources))
    }
}
