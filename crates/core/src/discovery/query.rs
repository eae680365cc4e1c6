//! What the door is asked, and what it answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::wording;

/// How many entries a domain returns unless the query says.
pub const DEFAULT_LIMIT: usize = 20;
/// The most entries that a domain returns at once.
pub const MAX_LIMIT: usize = 200;

/// The input of `discover`. The default asks for everything in scope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Query {
    /// One domain, in place of all.
    pub domain: Option<String>,
    /// What is needed, in plain words. Entries are ranked by it, and those that do not match are left out.
    pub query: Option<String>,
    /// Keeps the entries that have any of these tags. `*` matches any run of characters.
    pub tags: Vec<String>,
    /// Whether entries carry their contract.
    pub detail: Detail,
    /// Entries for each domain: 20 by default, 200 at most.
    pub limit: Option<usize>,
    /// Entries to skip in each domain.
    pub offset: usize,
}

impl Query {
    /// Asks for everything in scope.
    pub fn all() -> Self {
        Self::default()
    }

    /// Asks for what best fits `need`.
    pub fn search(need: impl Into<String>) -> Self {
        Self { query: Some(need.into()), ..Self::default() }
    }

    /// Asks one domain only.
    pub fn domain(self, domain: impl Into<String>) -> Self {
        Self { domain: Some(domain.into()), ..self }
    }

    /// Adds a tag to filter by.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Asks for contracts too.
    pub fn full(self) -> Self {
        Self { detail: Detail::Full, ..self }
    }

    /// Asks for `limit` entries of each domain, after the first `offset`.
    pub fn page(self, offset: usize, limit: usize) -> Self {
        Self { offset, limit: Some(limit), ..self }
    }

    pub(crate) fn need(&self) -> Option<&str> {
        self.query.as_deref().map(str::trim).filter(|need| !need.is_empty())
    }
}

/// How much an entry says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Detail {
    /// Its id, kind and purpose.
    #[default]
    Brief,
    /// Its contract too.
    Full,
}

/// The result of `discover`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Discovered {
    /// The domains that were asked: the built-in ones first.
    pub domains: Vec<Listing>,
    /// Set when the query named a domain that does not exist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// What to do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// One domain's part of the result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Listing {
    /// The domain's name.
    pub domain: String,
    /// How many entries are left after these.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more: usize,
    /// By id, or by rank when there is a query.
    pub entries: Vec<Entry>,
    /// Why the domain could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Discovered {
    /// The entries of every domain, in order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.domains.iter().flat_map(|listing| &listing.entries)
    }

    /// One JSON object of at most `most` bytes. Entries that do not fit are counted in `more`.
    pub(crate) fn into_json_within(mut self, most: usize) -> String {
        loop {
            let json = serde_json::to_string(&self).unwrap_or_default();
            let longest = self.domains.iter_mut().max_by_key(|listing| listing.entries.len());
            let Some(longest) = longest.filter(|listing| json.len() > most && !listing.entries.is_empty()) else {
                return json;
            };
            let dropped = longest.entries.len().div_ceil(10);
            longest.entries.truncate(longest.entries.len() - dropped);
            longest.more += dropped;
            self.hint = Some(wording::DISCOVERY_CUT.to_owned());
        }
    }
}
