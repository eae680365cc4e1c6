//! Whose a skill or a resource is.

use std::sync::Arc;

use crate::WorkerId;

/// Whom a skill or a resource is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// Everyone.
    Org,
    /// The workers of one team.
    Team(Arc<str>),
    /// One worker.
    Worker(WorkerId),
}

impl Scope {
    /// What stands before a skill's name or a resource's path in its id.
    pub(crate) fn id_prefix(&self) -> String {
        match self {
            Self::Org => String::new(),
            Self::Team(team) => format!("teams/{team}/"),
            Self::Worker(id) => match id.split_once('.') {
                Some((team, worker)) => format!("teams/{team}/workers/{worker}/"),
                None => format!("workers/{id}/"),
            },
        }
    }

    /// This scope and those that hold it, nearest first.
    pub fn and_above(&self) -> Vec<Self> {
        let team = match self {
            Self::Org => return vec![Self::Org],
            Self::Team(_) => None,
            Self::Worker(id) => id.split_once('.').map(|(team, _)| Self::Team(team.into())),
        };
        [Some(self.clone()), team, Some(Self::Org)].into_iter().flatten().collect()
    }

    /// How the inventory names it: `org`, `team:<id>` or `worker:<id>`.
    pub fn origin(&self) -> String {
        match self {
            Self::Org => "org".to_owned(),
            Self::Team(team) => format!("team:{team}"),
            Self::Worker(id) => format!("worker:{id}"),
        }
    }

    /// The scope that has this [`origin`](Self::origin).
    pub fn of_origin(origin: &str) -> Self {
        match origin.split_once(':') {
            Some(("team", team)) => Self::Team(team.into()),
            Some((_, id)) => Self::Worker(id.into()),
            None => Self::Org,
        }
    }
}
