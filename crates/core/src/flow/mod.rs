//! Flows: what the app grants to the workers that choose them.

mod built_in;
mod capability;
mod keys;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use workforce_roster::CatalogContext;

pub use self::built_in::{Delegation, Discovery, Domain, Resources, Skills};
pub use self::capability::{Capability, Parts};
pub(crate) use self::capability::{DoorGrant, Grant, SkillGrant};
use self::keys::Keys;
use crate::discovery::{BUILT_IN_DOMAINS, HELD_DOMAINS, RESOURCES, SKILLS, TOOLS, WORKERS};
use crate::error::SetupError;
use crate::text::misspelt;

/// The flow of a worker whose file names none.
pub const DEFAULT_FLOW: &str = "agent";
/// The built-in flow that routes work to delegates.
pub const COORDINATOR_FLOW: &str = "coordinator";

/// A way of working that a WORKER.md can choose with `flow:`. It is the grant that the file then narrows.
///
/// ```
/// # use workforce_core::flow::{Discovery, Flow, Skills};
/// // For the support team alone: skills that are found through `discover`, and only the tools that look things up.
/// let support = Flow::agent()
///     .uses(Skills::new().catalog_context(false))
///     .uses(Discovery::new())
///     .tools(["lookup_*"])
///     .folders(["teams/support"]);
/// ```
#[derive(Clone)]
pub struct Flow {
    pub(crate) coordinates: bool,
    pub(crate) parts: Parts,
    pub(crate) tools: Grant,
    pub(crate) folders: Grant,
    pub(crate) keys: Option<Keys>,
    pub(crate) catalog_context: Option<CatalogContext>,
}

impl Flow {
    /// A model that calls tools until it answers. It has no capability until [`uses`](Self::uses) adds one.
    pub fn agent() -> Self {
        let (parts, tools, folders) = Default::default();
        Self { coordinates: false, parts, tools, folders, keys: None, catalog_context: None }
    }

    /// An agent with skills, resources, delegation and the door. This is `agent` unless the app replaces it.
    pub fn standard() -> Self {
        Self::agent().uses(Skills::new()).uses(Resources::new()).uses(Discovery::new())
    }

    /// Makes its workers coordinators, which take the keys `routing` and `fallback`.
    pub fn coordinator(self) -> Self {
        Self { coordinates: true, ..self }
    }

    /// Adds a capability.
    pub fn uses(mut self, capability: impl Capability) -> Self {
        capability.compose(&mut self.parts);
        self
    }

    /// Says what the prompts of its workers hold of their colleagues, skills and resources, unless their files do. The
    /// default is `Auto`, and [`Skills::catalog_context`] wins for skills.
    pub fn catalog_context(self, setting: impl Into<CatalogContext>) -> Self {
        Self { catalog_context: Some(setting.into()), ..self }
    }

    /// Lets its workers pick only those of the app's tools that match these `*` patterns.
    pub fn tools(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tools.narrow(patterns);
        self
    }

    /// Lets only workers in these folders choose it: `org`, `teams/billing`, `teams/*/workers/lead`, `imports`.
    pub fn folders(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.folders.narrow(patterns.into_iter().flat_map(|folder| {
            let folder = folder.into().trim_end_matches('/').to_owned();
            [format!("{folder}/*"), folder]
        }));
        self
    }

    /// Gives it keys of its own: the fields of `T`. A file whose values are not a `T` is kept out, with a diagnostic.
    /// Tools, sources and prompt sections read them through [`Caller::keys`](crate::caller::Caller::keys).
    pub fn keys<T: DeserializeOwned + JsonSchema>(self) -> Self {
        Self { keys: Some(Keys::of::<T>()), ..self }
    }

    /// The domains behind its door. With no door there are none.
    pub(crate) fn domains(&self) -> Vec<String> {
        let parts = &self.parts;
        let Some(door) = parts.door.as_ref().filter(|door| !door.shut) else { return Vec::new() };
        let built_in = [(WORKERS, true), (SKILLS, parts.skills.is_some()), (RESOURCES, parts.resources.is_some())];
        let carried = built_in.into_iter().filter(|(_, used)| *used).map(|(name, _)| name.to_owned());
        carried.chain(parts.sources.keys().cloned()).filter(|name| !door.left_out.contains(name)).collect()
    }

    pub(crate) fn skills_catalog_context(&self) -> Option<CatalogContext> {
        self.parts.skills.as_ref()?.catalog_context.first().copied().or(self.catalog_context)
    }

    /// Refuses a composition that could not keep its promises.
    pub(crate) fn validate(&self, name: &str) -> Result<(), SetupError> {
        let refuse = |code, why: &str| Err(SetupError::new(code, format!("the flow `{name}` {why}")));
        if let Some(domain) =
            BUILT_IN_DOMAINS.into_iter().chain([TOOLS]).find(|domain| self.parts.sources.contains_key(*domain))
        {
            let why = format!("has a source for `{domain}`, which is built in; give the source a domain of its own");
            return refuse("reserved-domain", &why);
        }
        let left_out = self.parts.door.iter().flat_map(|door| &door.left_out).map(String::as_str);
        let real =
            BUILT_IN_DOMAINS.into_iter().chain(HELD_DOMAINS).chain(self.parts.sources.keys().map(String::as_str));
        if let Some((domain, hint)) = misspelt(left_out, real) {
            return refuse("unknown-domain", &format!("has no domain `{domain}` to leave out: {hint}"));
        }
        let Some(skills) = &self.parts.skills else { return Ok(()) };
        if skills.catalog_context.windows(2).any(|pair| pair[0] != pair[1]) {
            return refuse("settings-conflict", "sets `catalog_context` to two different values; keep one");
        }
        let hidden = self.skills_catalog_context() == Some(CatalogContext::Hidden);
        if hidden && !skills.no_loader && !self.domains().iter().any(|domain| domain == SKILLS) {
            let why = "leaves its skills neither in the prompt nor behind the door; \
                       add `Discovery::new()` with its door open, or drop `catalog_context(false)`";
            return refuse("skills-unreachable", why);
        }
        Ok(())
    }
}
