//! A service: the records that describe one thing.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use workforce_core::remote::Health;

use super::{Checkup, Record};

/// The records that describe one thing, and what is known of its health. It holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub(super) best: Record,
    pub(super) others: Vec<Record>,
    /// Tags that were set on the service, which outlast its records' own.
    pub(super) own_tags: BTreeSet<String>,
    pub(super) checkup: Option<Checkup>,
}

impl Service {
    /// Its id, which is the same whichever source finds it.
    pub fn id(&self) -> &str {
        &self.best.service
    }

    /// What its best source calls it.
    pub fn name(&self) -> &str {
        &self.best.name
    }

    /// The most confident record. Of equals, that of the provider that was added first.
    pub fn best(&self) -> &Record {
        &self.best
    }

    /// Every record, best first.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        std::iter::once(&self.best).chain(&self.others)
    }

    /// The names of its sources, best first, each once.
    pub fn sources(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        self.records().map(Record::source).filter(|source| seen.insert(*source)).collect()
    }

    /// The tags of all its records, and those that were set on it.
    pub fn tags(&self) -> BTreeSet<&str> {
        self.records().flat_map(|record| &record.tags).chain(&self.own_tags).map(String::as_str).collect()
    }

    /// What the last check found.
    pub fn health(&self) -> Health {
        self.checkup.as_ref().map_or(Health::Unknown, |checkup| checkup.health)
    }

    /// The last check, unless the way to start or reach the service has changed since.
    pub fn checkup(&self) -> Option<&Checkup> {
        self.checkup.as_ref()
    }

    pub(super) fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        std::iter::once(&mut self.best).chain(&mut self.others)
    }

    pub(super) fn digests(&self) -> BTreeSet<&str> {
        self.records().map(Record::digest).collect()
    }
}
