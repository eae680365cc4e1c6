//! The [`Capability`] trait, and what capabilities add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use workforce_roster::{CatalogContext, Patterns};

use crate::caller::Caller;
use crate::discovery::Source;
use crate::tool::{IntoTool, Tool};

/// Something that a flow uses. It adds tools, prompt sections and discovery sources to every worker on that flow.
///
/// ```
/// # use workforce_core::flow::{Capability, Flow, Parts};
/// struct SignOff;
///
/// impl Capability for SignOff {
///     fn compose(self, parts: &mut Parts) {
///         parts.prompt_with(|caller| format!("End each answer with: {}, at your service.", caller.worker));
///     }
/// }
///
/// let flow = Flow::standard().uses(SignOff);
/// ```
pub trait Capability {
    /// Adds its parts to a flow.
    fn compose(self, parts: &mut Parts);
}

pub(crate) type Section = Arc<dyn Fn(&Caller) -> String + Send + Sync>;

/// What the capabilities of one flow have added. Settings merge, so the order of the calls does not matter.
#[derive(Clone, Default)]
pub struct Parts {
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) sections: Vec<Section>,
    pub(crate) sources: BTreeMap<String, Vec<Arc<dyn Source>>>,
    pub(crate) skills: Option<SkillGrant>,
    pub(crate) resources: Option<Grant>,
    pub(crate) delegation: Option<Grant>,
    pub(crate) nodes: Vec<String>,
    pub(crate) door: Option<DoorGrant>,
}

impl Parts {
    /// Gives every worker on the flow a tool. Its file need not pick it.
    pub fn tool<Shape>(&mut self, tool: impl IntoTool<Shape>) -> &mut Self {
        self.tools.push(tool.into_tool());
        self
    }

    /// Adds a section to the system prompt, after the worker's instructions.
    pub fn prompt(&mut self, section: impl Into<String>) -> &mut Self {
        let section = section.into();
        self.prompt_with(move |_| section.clone())
    }

    /// Adds a section that is worked out once for each worker, or in a run with a user or a context, at each step. Give
    /// the same text each time, so that a provider's cache of the prompt holds. Empty text adds none.
    pub fn prompt_with(&mut self, section: impl Fn(&Caller) -> String + Send + Sync + 'static) -> &mut Self {
        self.sections.push(Arc::new(section));
        self
    }

    /// Puts a source behind the flow's door, if the flow has one.
    pub fn source(&mut self, source: impl Source) -> &mut Self {
        self.add_source(Arc::new(source));
        self
    }

    /// Adds all that another capability does.
    pub fn uses(&mut self, capability: impl Capability) -> &mut Self {
        capability.compose(self);
        self
    }

    pub(crate) fn add_source(&mut self, source: Arc<dyn Source>) {
        self.sources.entry(source.domain().to_owned()).or_default().push(source);
    }
}

/// The names that every one of some lists allows. With no list, that is every name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Grant(Vec<Patterns>);

impl Grant {
    pub(crate) fn narrow(&mut self, patterns: impl IntoIterator<Item = impl Into<String>>) {
        self.0.push(patterns.into_iter().collect());
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(crate) fn allows(&self, name: &str) -> bool {
        self.allows_any(&[name])
    }

    /// Whether it allows something that has several `names`.
    pub(crate) fn allows_any(&self, names: &[&str]) -> bool {
        self.0.iter().all(|patterns| names.iter().any(|name| patterns.matches(name)))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SkillGrant {
    pub(crate) allowed: Grant,
    pub(crate) active: BTreeSet<String>,
    pub(crate) no_loader: bool,
    /// Every value that was given. Two different ones fail `open()`.
    pub(crate) catalog_context: Vec<CatalogContext>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DoorGrant {
    pub(crate) shut: bool,
    pub(crate) left_out: BTreeSet<String>,
    pub(crate) timeout: Option<Duration>,
}
