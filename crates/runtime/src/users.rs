//! What is kept for each user beside their runs: memories and hires.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use workforce_core::caller::Caller;
use workforce_core::discovery::{Entry, MEMORIES, Source};
use workforce_core::inventory::UserHire;
use workforce_core::memory::{MAX_MEMORIES, Memory};
use workforce_core::run::now;
use workforce_core::store::Store;
use workforce_core::text::one_line;
use workforce_core::tool::BoxError;
use workforce_core::wording;
use workforce_roster::UserLimits;

use crate::{Error, Result};

pub(crate) const MEMORY: &str = "memory";
pub(crate) const HIRE: &str = "hire";
const MAX_ID_BYTES: usize = 256;

/// Refuses an id that a caller made up, if it is unfit to be stored and shown.
pub fn check_id(what: &str, id: &str) -> Result<()> {
    if id.trim().is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        let id = one_line(id, 40);
        return Err(Error::Invalid(format!("the {what} `{id}` must be 1 to {MAX_ID_BYTES} bytes of printable text")));
    }
    Ok(())
}

/// The users' items in a store.
#[derive(Clone)]
pub struct Users(pub Arc<dyn Store>);

impl Users {
    async fn items<T: DeserializeOwned>(&self, user: &str, kind: &str, id: Option<&str>) -> Result<Vec<T>> {
        check_id("user", user)?;
        let items = self.0.user_items(user, kind, id).await?;
        Ok(items.iter().filter_map(|(_, item)| Deserialize::deserialize(item).ok()).collect())
    }

    /// The memories of `user`, the earliest first.
    pub async fn memories(&self, user: &str) -> Result<Vec<Memory>> {
        let mut memories: Vec<Memory> = self.items(user, MEMORY, None).await?;
        memories.sort_by_key(|memory| memory.at);
        Ok(memories)
    }

    /// Keeps a memory. The inner error is for the model.
    pub(crate) async fn remember(&self, user: &str, text: &str, worker: &str) -> Result<Result<String, String>> {
        let memory = match Memory::new(text, worker) {
            Ok(memory) => memory,
            Err(why) => return Ok(Err(why)),
        };
        let known = self.0.user_items(user, MEMORY, None).await?;
        if known.len() >= MAX_MEMORIES && known.iter().all(|(id, _)| *id != memory.id) {
            return Ok(Err(wording::memories_full(MAX_MEMORIES)));
        }
        self.0.put_user_item(user, MEMORY, &memory.id, Some(json!(memory))).await?;
        Ok(Ok(wording::remembered(&memory.id)))
    }

    /// Drops a memory, and says whether there was one.
    pub(crate) async fn forget(&self, user: &str, id: &str) -> Result<bool> {
        let was_there = !self.items::<Memory>(user, MEMORY, Some(id)).await?.is_empty();
        self.0.put_user_item(user, MEMORY, id, None).await?;
        Ok(was_there)
    }

    /// Drops a memory, which must be there.
    pub async fn delete_memory(&self, user: &str, id: &str) -> Result<()> {
        let missing = || Error::NotFound(format!("this user has no memory `{}`", one_line(id, 80)));
        self.forget(user, id).await?.then_some(()).ok_or_else(missing)
    }

    /// Refuses a user who has spent the day's money.
    pub(crate) async fn check_cost(&self, user: &str, limits: UserLimits) -> Result<()> {
        const DAY_SECONDS: i64 = 24 * 60 * 60;
        let Some(most) = limits.cost else { return Ok(()) };
        let midnight = Timestamp::from_second(now().as_second() / DAY_SECONDS * DAY_SECONDS).unwrap_or_default();
        if self.0.cost_since(user, midnight).await? >= most {
            let why =
                format!("this user has spent the {most} that `cost` under [limits.user] allows until midnight UTC");
            return Err(Error::Limit(why));
        }
        Ok(())
    }

    pub(crate) async fn hires(&self, user: &str) -> Result<Vec<UserHire>> {
        self.items(user, HIRE, None).await
    }

    pub(crate) async fn put_hire(&self, user: &str, id: &str, hire: Option<UserHire>) -> Result<()> {
        Ok(self.0.put_user_item(user, HIRE, id, hire.map(|hire| json!(hire))).await?)
    }
}

#[async_trait]
impl Source for Users {
    fn domain(&self) -> &str {
        MEMORIES
    }

    async fn entries(&self, caller: &Caller) -> Result<Vec<Entry>, BoxError> {
        let Some(user) = &caller.user else { return Ok(Vec::new()) };
        let entry = |it: Memory| Entry::new(it.id, "memory", it.text).contract("at", it.at.to_string());
        Ok(self.memories(user).await?.into_iter().map(entry).collect())
    }
}
