//! The inventory in memory.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::Value;
use workforce_core::catalog::HIRED_ORIGIN;
use workforce_core::inventory::{
    Author, InventoryEvent, InventoryKind, InventoryState, PlannedEvent, Rename, Standing,
};
use workforce_core::run::now;
use workforce_core::store::{Definitions, EventFilter, InventoryStore, Moment, StoreResult};

use super::MemoryStore;

#[derive(Default)]
pub(super) struct Inventory {
    lines: Vec<Line>,
    state: InventoryState,
    definitions: BTreeMap<String, Value>,
}

struct Line {
    event: InventoryEvent,
    is_hidden: bool,
    /// The last event of the same append.
    last_seq: u64,
}

impl Inventory {
    pub(super) fn standing_as(state: InventoryState) -> Self {
        Self { state, ..Self::default() }
    }

    fn up_to(&self, seq: u64) -> &[Line] {
        &self.lines[..self.lines.partition_point(|line| line.event.seq <= seq)]
    }
}

#[async_trait]
impl InventoryStore for MemoryStore {
    async fn head(&self) -> StoreResult<u64> {
        Ok(self.state().inventory.state.head)
    }

    async fn inventory_state(&self) -> StoreResult<InventoryState> {
        Ok(self.state().inventory.state.clone())
    }

    async fn standing(&self, kind: InventoryKind, seq: u64, definitions: Definitions) -> StoreResult<Vec<Standing>> {
        let inventory = &self.state().inventory;
        let of_kind = inventory.up_to(seq).iter().filter(|line| line.event.kind == kind);
        let last_lines: BTreeMap<&str, &Line> = of_kind.map(|line| (line.event.id.as_str(), line)).collect();
        let standing = |Line { event, is_hidden, .. }: &Line| {
            let is_wanted = definitions == Definitions::All || event.origin == HIRED_ORIGIN;
            Standing {
                id: event.id.clone(),
                seq: event.seq,
                origin: event.origin.clone(),
                digest: event.digest.clone(),
                is_hidden: *is_hidden,
                definition: inventory.definitions.get(&event.digest).filter(|_| is_wanted).cloned(),
            }
        };
        Ok(last_lines.into_values().filter(|line| !line.event.event.is_departure()).map(standing).collect())
    }

    async fn renames(&self, seq: u64) -> StoreResult<Vec<Rename>> {
        let state = self.state();
        let renames = state.inventory.state.renames.iter().filter(|rename| rename.seq <= seq);
        Ok(renames.map(|it| Rename { until: it.until.filter(|until| *until <= seq), ..it.clone() }).collect())
    }

    async fn head_at(&self, moment: Moment) -> StoreResult<u64> {
        let inventory = &self.state().inventory;
        let last = match moment {
            Moment::Seq(seq) => inventory.up_to(seq).last(),
            Moment::Time(time) => inventory.lines.iter().rfind(|line| line.event.at <= time),
            _ => inventory.lines.last(),
        };
        Ok(last.map_or(0, |line| line.last_seq))
    }

    async fn append_events(
        &self,
        head: u64,
        events: Vec<PlannedEvent>,
        author: Author,
    ) -> StoreResult<Option<Vec<InventoryEvent>>> {
        let inventory = &mut self.state().inventory;
        if inventory.state.head != head {
            return Ok(None);
        }
        let at = now();
        let last_seq = head + events.len() as u64;
        let mut appended = Vec::new();
        for planned in events {
            inventory.state.apply(&planned);
            let event = planned.appended(inventory.state.head, at, &author);
            appended.push(event.clone());
            inventory.lines.push(Line { event, is_hidden: planned.is_hidden, last_seq });
            if let Some(definition) = planned.definition {
                inventory.definitions.entry(planned.digest).or_insert(definition);
            }
        }
        Ok(Some(appended))
    }

    async fn events(&self, filter: &EventFilter) -> StoreResult<Vec<InventoryEvent>> {
        let inventory = &self.state().inventory;
        let lines = inventory.up_to(filter.before.map_or(u64::MAX, |before| before.saturating_sub(1)));
        let lines = &lines[lines.partition_point(|line| line.event.seq <= filter.after)..];
        let is_kept = |event: &&InventoryEvent| {
            filter.kind.is_none_or(|kind| kind == event.kind) && filter.id.as_ref().is_none_or(|id| *id == event.id)
        };
        let kept = lines.iter().map(|line| &line.event).filter(is_kept);
        let limit = filter.limit.unwrap_or(usize::MAX);
        Ok(if filter.latest_first {
            kept.rev().take(limit).cloned().collect()
        } else {
            kept.take(limit).cloned().collect()
        })
    }

    async fn keep_definitions(&self, definitions: Vec<(String, Value)>) -> StoreResult<()> {
        let kept = &mut self.state().inventory.definitions;
        for (digest, definition) in definitions {
            kept.entry(digest).or_insert(definition);
        }
        Ok(())
    }

    async fn definition(&self, digest: &str) -> StoreResult<Option<Value>> {
        Ok(self.state().inventory.definitions.get(digest).cloned())
    }

    async fn digests_starting_with(&self, prefix: &str) -> StoreResult<Vec<String>> {
        let state = self.state();
        let from_prefix = state.inventory.definitions.range(prefix.to_owned()..).map(|(digest, _)| digest);
        Ok(from_prefix.take_while(|digest| digest.starts_with(prefix)).take(2).cloned().collect())
    }
}
