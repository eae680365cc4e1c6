//! What stands behind the door.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::caller::Caller;
use crate::tool::BoxError;

/// One domain of the door. It is read whenever someone asks, so what it lists is never stale.
///
/// The door does the filtering, ranking and paging. Sources that name one domain are merged.
///
/// ```
/// # use async_trait::async_trait;
/// # use workforce_core::{caller::Caller, discovery::{Door, Entry, Query, Source}, tool::BoxError};
/// struct Runbooks;
///
/// #[async_trait]
/// impl Source for Runbooks {
///     fn domain(&self) -> &str {
///         "runbooks"
///     }
///
///     async fn entries(&self, _: &Caller) -> Result<Vec<Entry>, BoxError> {
///         Ok(vec![
///             Entry::new("disk-full", "runbook", "Free space when a disk is full."),
///             Entry::new("expired", "runbook", "Renew a certificate that has expired."),
///         ])
///     }
/// }
///
/// # #[tokio::main] async fn main() {
/// let found = Door::new().source(Runbooks).discover(&Query::search("our certificate expired")).await;
/// assert_eq!(found.entries().map(|entry| &entry.id).collect::<Vec<_>>(), ["expired"]);
/// # }
/// ```
#[async_trait]
pub trait Source: Send + Sync + 'static {
    /// The domain's name, such as `runbooks`.
    fn domain(&self) -> &str;

    /// Everything that `caller` can use right now. An error is reported on this domain alone.
    async fn entries(&self, caller: &Caller) -> Result<Vec<Entry>, BoxError>;

    /// For a source that does its own searching: what fits `need`, best first. By default the door ranks its entries.
    async fn search(&self, need: &str, caller: &Caller) -> Result<Option<Vec<Entry>>, BoxError> {
        let _ = (need, caller);
        Ok(None)
    }
}

/// One thing that can be discovered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Entry {
    /// The name that it is used by.
    pub id: String,
    /// What kind of thing it is, such as `worker`.
    pub kind: String,
    /// What it is for, on one line of at most 400 characters.
    pub purpose: String,
    /// How to work with it. Only `detail: "full"` returns this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<Map<String, Value>>,
    /// How much of the query it covers, from 0 to 1. Only `detail: "full"` with a query returns this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fit: Option<f64>,
    /// Whether it fits the query poorly. If the first entry does, probably none is meant for the request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub weak: bool,
    /// A resource's passage that best matches the query, of at most 1,500 characters. The first three entries have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// The byte at which that passage starts, from which `readResource` reads on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
    #[serde(skip)]
    pub(crate) tags: Vec<String>,
    #[serde(skip)]
    pub(crate) examples: Vec<String>,
}

impl Entry {
    /// An entry with no contract, tags or examples.
    pub fn new(id: impl Into<String>, kind: impl Into<String>, purpose: impl Into<String>) -> Self {
        let id = id.into();
        let kind = kind.into();
        let purpose = purpose.into();
        Self {
            id,
            kind,
            purpose,
            contract: None,
            fit: None,
            weak: false,
            excerpt: None,
            offset: None,
            tags: Vec::new(),
            examples: Vec::new(),
        }
    }

    /// Adds one field to its contract.
    pub fn contract(mut self, field: impl Into<String>, value: impl Into<Value>) -> Self {
        self.contract.get_or_insert_default().insert(field.into(), value.into());
        self
    }

    /// Adds tags, which filter and rank it.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags.extend(tags.into_iter().map(Into::into));
        self
    }

    /// Adds requests that it should be found by.
    pub fn examples(mut self, examples: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.examples.extend(examples.into_iter().map(Into::into));
        self
    }
}
