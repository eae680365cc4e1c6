//! Writing the inventory: what the files and the hires call for, with who did it and at which commit.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use workforce_core::catalog::Catalog;
use workforce_core::inventory::{
    Author, CONTENT_KINDS, Contents, FormerIds, InventoryEvent, InventoryKind, InventoryState, PlannedEvent,
};
use workforce_core::store::{Definitions, EventFilter, InventoryStore};
use workforce_core::text::one_line;
use workforce_roster::{Roster, Worker, digest_of_bytes};
use workforce_store::Location;

use super::app::{App, Opening, Snapshot};
use crate::secrets::Secrets;
use crate::{Result, git};

/// About how many bytes of text one write keeps, so that a large tree holds up no run.
const BYTES_AT_ONCE: usize = 4 << 20;
/// How many prompts a process remembers having kept.
const PROMPTS_REMEMBERED: usize = 10_000;
const MAX_ACTOR_CHARS: usize = 200;

/// A process's hold on the inventory.
pub(crate) struct Ledger {
    pub(crate) store: Arc<dyn InventoryStore>,
    opening: Opening,
    is_durable: bool,
    /// The models that the process was given in place of the files', or null.
    model_override: Value,
    /// The skills, resources and settings as they were last read.
    contents: tokio::sync::Mutex<Option<Contents>>,
    kept_prompts: Mutex<HashSet<String>>,
}

/// The inventory after an append, and what was appended.
pub(super) type Amended = (Arc<InventoryState>, Vec<InventoryEvent>);

impl Ledger {
    pub(crate) fn new(store: Arc<dyn InventoryStore>, app: &App, opening: Opening) -> Self {
        let models = &app.models;
        let has_override = !models.forced.is_empty() || !models.from_environment.is_empty();
        let model_override = has_override.then(|| json!({"forced": models.forced, "default": models.from_environment}));
        Self {
            store,
            opening,
            is_durable: app.state != Location::Memory && opening != Opening::Copy,
            model_override: model_override.unwrap_or_default(),
            contents: Default::default(),
            kept_prompts: Mutex::default(),
        }
    }

    /// The workers as they stand now. `known` saves reading them if nothing has been appended since.
    async fn workers(&self, known: Option<&InventoryState>) -> Result<InventoryState> {
        match known {
            Some(known) if known.head == self.store.head().await? => Ok(known.clone()),
            _ => Ok(self.store.inventory_state().await?),
        }
    }

    /// The events that `catalog` calls for. They are folded into `state`.
    pub(crate) async fn plan(&self, state: &mut InventoryState, catalog: &Catalog) -> Result<Vec<PlannedEvent>> {
        let head = state.head;
        let mut events = state.reconcile(catalog, &self.former_ids(state, catalog).await?);
        events.iter().for_each(|event| state.apply(event));
        if self.opening == Opening::Copy {
            return Ok(events);
        }
        let mut known = self.contents.lock().await;
        let contents = self.contents_at(head, known.take()).await?;
        let model_override = (self.opening == Opening::Lasting).then_some(&self.model_override);
        for event in known.insert(contents).reconcile(catalog, state, model_override) {
            state.apply(&event);
            events.push(event);
        }
        Ok(events)
    }

    async fn former_ids(&self, state: &InventoryState, catalog: &Catalog) -> Result<FormerIds> {
        let mut former = FormerIds::default();
        for id in state.absent_ids(catalog).map(str::to_owned).collect::<Vec<_>>() {
            let kind = Some(InventoryKind::Worker);
            let any_event = EventFilter { kind, id: Some(id), limit: Some(1), ..EventFilter::default() };
            former.retired.extend(self.store.events(&any_event).await?.into_iter().map(|event| event.id));
        }
        // A state that began after a rename has not seen it, and a rollback must still find the worker.
        let has_newcomer = catalog.profiles().any(|profile| !state.workers.contains_key(profile.id()));
        for (id, held) in state.leavers(catalog).filter(|_| has_newcomer).collect::<Vec<_>>() {
            let definition = self.store.definition(&held.digest).await?.unwrap_or_default();
            let renamed_from = Worker::from_definition(id, &held.origin, &definition).renamed_from;
            former.of_leavers.extend(renamed_from.into_iter().map(|old| (old, id.clone())));
        }
        Ok(former)
    }

    async fn contents_at(&self, head: u64, known: Option<Contents>) -> Result<Contents> {
        if let Some(mut contents) = known.filter(|contents| contents.head <= head) {
            if contents.head < head {
                let since = EventFilter { after: contents.head, before: Some(head + 1), ..EventFilter::default() };
                self.store.events(&since).await?.iter().for_each(|event| contents.apply(event));
            }
            return Ok(contents);
        }
        let mut contents = Contents::default();
        contents.head = head;
        for kind in CONTENT_KINDS {
            contents.fill(kind, self.store.standing(kind, head, Definitions::OfHires).await?);
        }
        Ok(contents)
    }

    /// Appends the difference between the files and the inventory, and plans again if another process appended first.
    pub(super) async fn reconcile(&self, snapshot: &Snapshot, known: Option<&InventoryState>) -> Result<Amended> {
        loop {
            let mut state = self.workers(known).await?;
            let head = state.head;
            let mut events = self.plan(&mut state, &snapshot.catalog).await?;
            if events.is_empty() {
                return Ok((Arc::new(state), Vec::new()));
            }
            let definitions = events.iter_mut().filter_map(|event| event.definition.as_mut());
            definitions.for_each(|definition| snapshot.redact(definition));
            let (author, kept) = tokio::join!(self.author_of(&snapshot.catalog.roster), self.keep_many(&mut events));
            kept?;
            if let Some(appended) = self.store.append_events(head, events, author).await? {
                if let Some(contents) = &mut *self.contents.lock().await {
                    appended.iter().for_each(|event| contents.apply(event));
                }
                return Ok((Arc::new(state), appended));
            }
        }
    }

    /// Keeps the definitions of `events` ahead of them, in writes of a bounded size. The last few stay with the events.
    async fn keep_many(&self, events: &mut [PlannedEvent]) -> Result<()> {
        let mut start = 0;
        let mut bytes = 0;
        for end in 0..events.len() {
            bytes += events[end].definition.as_ref().and_then(|it| it["text"].as_str()).map_or(0, str::len);
            if bytes > BYTES_AT_ONCE {
                let taken =
                    events[start..=end].iter_mut().filter_map(|it| Some((it.digest.clone(), it.definition.take()?)));
                self.store.keep_definitions(taken.collect()).await?;
                start = end + 1;
                bytes = 0;
            }
        }
        Ok(())
    }

    async fn author_of(&self, roster: &Roster) -> Author {
        if !self.is_durable {
            return author();
        }
        let in_project = roster.declaration_paths.iter().filter(|path| path.starts_with(&roster.project));
        let paths: Vec<&Path> = in_project.map(|path| path.as_path()).collect();
        let head = git::head(&roster.project, &paths).await;
        Author { dirty: head.as_ref().is_some_and(|(_, dirty)| *dirty), commit: head.map(|(id, _)| id), ..author() }
    }

    /// Appends what `plan` makes of the workers, and plans again if another process appended first.
    pub(super) async fn amend(&self, plan: impl Fn(&InventoryState) -> Result<Vec<PlannedEvent>>) -> Result<Amended> {
        loop {
            let mut state = self.workers(None).await?;
            let events = plan(&state)?;
            if events.is_empty() {
                return Ok((Arc::new(state), Vec::new()));
            }
            let head = state.head;
            events.iter().for_each(|event| state.apply(event));
            if let Some(appended) = self.store.append_events(head, events, author()).await? {
                return Ok((Arc::new(state), appended));
            }
        }
    }

    /// Keeps a system prompt, and gives its digest.
    pub(crate) async fn keep_prompt(&self, prompt: &str, secrets: &Secrets) -> Result<String> {
        let digest = digest_of_bytes(prompt.as_bytes());
        if self.kept_prompts.lock().contains(&digest) {
            return Ok(digest);
        }
        let mut text = prompt.to_owned();
        secrets.redact(&mut text);
        self.store.keep_definitions(vec![(digest.clone(), json!({"text": text}))]).await?;
        let mut kept = self.kept_prompts.lock();
        if kept.len() >= PROMPTS_REMEMBERED {
            kept.clear();
        }
        kept.insert(digest.clone());
        Ok(digest)
    }
}

/// Who this process acts as: `WORKFORCE_ACTOR`, or else its account.
pub(crate) fn actor() -> Option<String> {
    let named = std::env::var("WORKFORCE_ACTOR").ok().filter(|actor| !actor.trim().is_empty());
    named.or_else(|| whoami::username().ok()).map(|actor| one_line(&actor, MAX_ACTOR_CHARS))
}

fn author() -> Author {
    Author { actor: actor(), ..Author::default() }
}
