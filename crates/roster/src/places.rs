//! Finding the place of a key in a file, for a diagnostic that is made after the file was read.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::diagnostic::Place;
use crate::keys::same;
use crate::syntax::{self, Entry, Node};

/// Where the keys of a file stand. It keeps only their text, and parses that again when it is first asked.
#[derive(Clone, Debug, Default)]
pub struct Places(Option<Arc<Source>>);

#[derive(Debug)]
struct Source {
    path: Arc<Path>,
    text: Box<str>,
    first_line: usize,
    is_toml: bool,
    /// The profile whose keys come first.
    profile: Option<String>,
    tree: OnceLock<Option<Box<Node>>>,
}

impl Source {
    fn new(path: &Arc<Path>, text: &str, first_line: usize) -> Self {
        Self { path: path.clone(), text: text.into(), first_line, is_toml: false, profile: None, tree: OnceLock::new() }
    }
}

impl Places {
    pub(crate) fn yaml(path: &Arc<Path>, text: &str, first_line: usize) -> Self {
        Self(Some(Arc::new(Source::new(path, text, first_line))))
    }

    pub(crate) fn toml(path: &Arc<Path>, text: &str, profile: Option<&str>) -> Self {
        let source = Source { is_toml: true, profile: profile.map(str::to_owned), ..Source::new(path, text, 1) };
        Self(Some(Arc::new(source)))
    }

    /// The place of a key by its dotted name, however the file spells it. A key that is not there gives its parent's
    /// place, and then the file's.
    pub fn key(&self, key: &str) -> Place {
        self.entry(key).map_or_else(|| self.file(), |entry| self.span(entry.key_span.clone()))
    }

    /// The place of one item in a key's list, or else the key's.
    pub fn item(&self, key: &str, item: &str) -> Place {
        let in_name = |character: char| character.is_alphanumeric() || "-_.*/".contains(character);
        let found = self.entry(key).and_then(|entry| {
            let value = self.text().get(entry.value.span.clone())?;
            let stands_alone =
                |&at: &usize| !value[..at].ends_with(in_name) && !value[at + item.len()..].starts_with(in_name);
            Some(entry.value.span.start + value.match_indices(item).map(|(at, _)| at).find(stands_alone)?)
        });
        found.map_or_else(|| self.key(key), |start| self.span(start..start + item.len()))
    }

    /// `key` as the file spells it, where another key stands in for it, as `maxTurns` does for `limits.steps`.
    pub fn spelling<'a>(&'a self, key: &'a str) -> &'a str {
        let written = self.entry(key).and_then(|entry| self.text().get(entry.key_span.clone()));
        written.filter(|written| !key.split('.').any(|part| same(part, written))).unwrap_or(key)
    }

    pub(crate) fn text(&self) -> &str {
        self.0.as_ref().map_or("", |source| &source.text)
    }

    pub(crate) fn file(&self) -> Place {
        Place::file(self.0.as_ref().map_or(Path::new(""), |source| &source.path))
    }

    pub(crate) fn span(&self, span: Range<usize>) -> Place {
        let Some(source) = &self.0 else { return self.file() };
        let place = Place::within(&source.path, &source.text, source.first_line, span);
        // Someone may have pasted a key into the config, so its values are never shown.
        if source.is_toml { place.without_values() } else { place }
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        let source = self.0.as_ref()?;
        let parse = || {
            if source.is_toml {
                let tree = syntax::toml::parse(&source.text).ok()?;
                Some(source.profile.iter().fold(tree, |tree, name| syntax::toml::under_profile(tree, name)))
            } else {
                syntax::repair::parse(&source.text).ok().map(|(node, _)| node)
            }
        };
        let tree = source.tree.get_or_init(|| parse().map(Box::new)).as_ref()?;
        let stand_in = match key {
            "limits.steps" => Some("maxTurns"),
            "delegates" => Some("tools"),
            _ => None,
        };
        descend(tree, key).or_else(|| descend(tree, stand_in?))
    }
}

/// The deepest entry on the way to `key`. A key may hold dots of its own, so the longest match is tried first.
fn descend<'a>(node: &'a Node, key: &str) -> Option<&'a Entry> {
    let cuts = key.rmatch_indices('.').map(|(at, _)| (&key[..at], &key[at + 1..]));
    std::iter::once((key, "")).chain(cuts).find_map(|(head, rest)| {
        let entry = node.entries().iter().rfind(|entry| same(&entry.key, head))?;
        descend(&entry.value, rest).or(Some(entry))
    })
}
