use std::collections::HashSet;

use serde::{Deserialize, Serialize};

/// A list of names in which `*` stands for any run of characters. Matching is anchored and case-sensitive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Patterns(Vec<String>);

impl Patterns {
    /// The list that matches every name.
    pub fn all() -> Self {
        Self(vec!["*".to_owned()])
    }

    /// Whether any pattern matches the whole of `text`.
    pub fn matches(&self, text: &str) -> bool {
        self.iter().any(|pattern| pattern_matches(pattern, text))
    }

    /// The patterns, in the order in which they were written.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.iter().map(String::as_str)
    }

    /// Whether the list is empty, and so matches nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The patterns of each list that the other covers, and so no name that either lacks.
    pub(crate) fn within(&self, other: &Self) -> Self {
        let mut both = Self::default();
        both.extend(self.iter().filter(|pattern| other.matches(pattern)));
        both.extend(other.iter().filter(|pattern| self.matches(pattern)));
        both
    }
}

/// A pattern that the list has is not added again.
impl<S: Into<String>> Extend<S> for Patterns {
    fn extend<I: IntoIterator<Item = S>>(&mut self, patterns: I) {
        let mut known: HashSet<String> = self.0.iter().cloned().collect();
        self.0.extend(patterns.into_iter().map(Into::into).filter(|pattern| known.insert(pattern.clone())));
    }
}

impl<S: Into<String>> FromIterator<S> for Patterns {
    fn from_iter<I: IntoIterator<Item = S>>(patterns: I) -> Self {
        Self(patterns.into_iter().map(Into::into).collect())
    }
}

/// Whether `pattern` matches the whole of `text`. Only `*` is special, and nothing is allocated.
pub fn pattern_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(between) = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix)) else { return false };
    middle.split('*').try_fold(between, |text, piece| text.split_once(piece).map(|(_, after)| after)).is_some()
}
