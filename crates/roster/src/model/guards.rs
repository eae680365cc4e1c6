//! What another product's files deny, or would have a person or a hook look at.

use serde::{Deserialize, Serialize};

use crate::Patterns;

/// Restrictions that are read from the keys and settings of other products.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Guards {
    /// Whether only tools that change nothing may be used.
    pub read_only: bool,
    /// Tools that may not be used.
    pub denied_tools: Patterns,
    /// Tools that wait for a person.
    pub approve: Patterns,
    /// Commands that may not be run.
    pub denied_commands: Patterns,
    /// Files that may be neither read nor written, as lines of a `.gitignore`. `//` and `~/` start an absolute one.
    pub denied_reads: Patterns,
    /// Files that may not be written, likewise.
    pub denied_writes: Patterns,
    /// Skills that may not be loaded.
    pub denied_skills: Patterns,
    /// Workers that may not be delegated to.
    pub denied_workers: Patterns,
}

impl Guards {
    /// Whether they restrict nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Adds the restrictions of `other`.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.read_only |= other.read_only;
        self.denied_tools.extend(other.denied_tools.iter());
        self.approve.extend(other.approve.iter());
        self.denied_commands.extend(other.denied_commands.iter());
        self.denied_reads.extend(other.denied_reads.iter());
        self.denied_writes.extend(other.denied_writes.iter());
        self.denied_skills.extend(other.denied_skills.iter());
        self.denied_workers.extend(other.denied_workers.iter());
    }
}
