//! The ids of runs and of tool calls.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The id of a run. A top run's is random, and a child's is that of the call which started it: `fb155e9c1b1acc53.2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunId(Arc<str>);

impl RunId {
    /// The id of a new top run.
    pub fn random() -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        format!("{:016x}", high ^ low.rotate_left(32)).into()
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id of this run's call with this number.
    pub fn call(&self, number: u32) -> CallId {
        CallId { run: self.clone(), number }
    }

    /// The id of the run that the call with this number starts.
    pub fn child(&self, number: u32) -> Self {
        self.call(number).to_string().into()
    }

    /// The run that delegated to this one.
    pub fn parent(&self) -> Option<Self> {
        self.rsplit_once('.').map(|(parent, _)| parent.into())
    }

    /// The top run that this one is, or is under.
    pub fn top(&self) -> Self {
        self.split_once('.').map_or_else(|| self.clone(), |(top, _)| top.into())
    }

    /// Whether no other run started this one.
    pub fn is_top(&self) -> bool {
        !self.contains('.')
    }

    /// This run, and then each run above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// Whether this is `ancestor`, or is under it.
    pub fn is_within(&self, ancestor: &Self) -> bool {
        self.strip_prefix(ancestor.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// The numbers of the calls that lead from the top run to this one. Runs sort depth first by this.
    pub fn path(&self) -> Vec<u32> {
        self.split('.').skip(1).filter_map(|number| number.parse().ok()).collect()
    }
}

impl Deref for RunId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for RunId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&str> for RunId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl From<&String> for RunId {
    fn from(id: &String) -> Self {
        id.as_str().into()
    }
}

impl From<String> for RunId {
    fn from(id: String) -> Self {
        Self(id.into())
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

/// The id of a tool call: its run's, a dot, and its number in that run, from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallId {
    /// The run that makes it.
    pub run: RunId,
    /// Its number.
    pub number: u32,
}

impl CallId {
    /// The call that `id` would name.
    pub fn parse(id: &str) -> Option<Self> {
        let (run, number) = id.rsplit_once('.')?;
        Some(Self { run: run.into(), number: number.parse().ok()? })
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.run, self.number)
    }
}
