//! The keys of each kind of file, and which of them restrict something.

mod files;

pub(crate) use self::files::{
    IMPORTED_AGENT, Label, List, ORG, limits, model_settings, resource, skill, skills, team, trigger, worker,
};
use crate::nearest;

/// The keys of one table.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    /// A fault in one of these is a warning.
    pub labels: &'static [&'static str],
    /// A fault in one of these is an error, since the file would do something else without it.
    pub settings: &'static [&'static str],
    /// A fault in one of these is an error, and so is a key that looks like one.
    pub restrictions: &'static [&'static str],
    /// Restrictions that would do nothing here, each with what to write instead.
    pub misplaced: &'static [(&'static [&'static str], &'static str)],
}

pub(crate) const NONE: Keys = Keys { labels: &[], settings: &[], restrictions: &[], misplaced: &[] };

/// Keys of other products, and ordinary words that are close to our keys. They are kept, and never taken for typos.
#[rustfmt::skip]
const FOREIGN: &[&str] = &[
    "agent", "agents", "allowed-tools", "approved", "approver", "approvers", "argument-hint", "author", "authors",
    "background", "category", "color", "compatibility", "contact", "content", "contents", "date", "effort", "handoffs",
    "homepage", "hooks", "icon", "infer", "initialPrompt", "isolation", "keywords", "license", "mcpServers", "memory",
    "metadata", "mode", "models", "modes", "paths", "permissionMode", "source", "sources", "target", "title",
    "user-invocable", "user-invokable", "version",
];

/// The keys of other products that restrict a worker or a skill.
const FOREIGN_RESTRICTIONS: &[&str] = &[
    "allowed-tools",
    "disable",
    "disabled",
    "hooks",
    "isolation",
    "permission",
    "permissionMode",
    "permissions",
    "readonly",
    "user-invocable",
];

impl Keys {
    pub(crate) fn all(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.labels.iter().chain(self.settings).chain(self.restrictions).copied()
    }

    /// Our spelling of `key`.
    pub(crate) fn find(&self, key: &str) -> Option<&'static str> {
        self.all().find(|known| same(known, key))
    }

    /// The key that `key` is a typo of.
    pub(crate) fn meant(&self, key: &str) -> Option<&'static str> {
        let typed: String = letters(key).collect();
        // A different first letter and a second edit make another word, as with `allowed` and `disallowed`.
        let plausible = |known: &&str| {
            let known: String = letters(known).collect();
            (typed.starts_with("disablemodel") && known.starts_with("disablemodel"))
                || (!nearest(&typed, [known.as_str()], 1).is_empty()
                    && (known.get(..1) == typed.get(..1) || strsim::osa_distance(&known, &typed) == 1))
        };
        self.all()
            .filter(plausible)
            .min_by_key(|known| strsim::osa_distance(&letters(known).collect::<String>(), &typed))
    }
}

/// Whether two keys differ only as camelCase, kebab-case and snake_case do.
pub(crate) fn same(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

fn letters(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|character| !matches!(character, '-' | '_' | ' ')).map(|letter| letter.to_ascii_lowercase())
}

pub(crate) fn is_among(key: &str, keys: &[&str]) -> bool {
    keys.iter().any(|known| same(known, key))
}

pub(crate) fn is_foreign(key: &str) -> bool {
    is_among(key, FOREIGN) || is_among(key, FOREIGN_RESTRICTIONS)
}

/// Whether the key holds free text.
pub(crate) fn is_prose(key: &str) -> bool {
    is_among(key, &[skill::DESCRIPTION, skill::WHEN_TO_USE, skill::ARGUMENT_HINT])
}

const TOP_LEVEL: [Keys; 3] = [worker::KEYS, skill::KEYS, resource::KEYS];

/// Whether any kind of Markdown file has this key.
pub(crate) fn is_known(key: &str) -> bool {
    TOP_LEVEL.iter().any(|keys| keys.find(key).is_some())
}

/// Whether the key is, or looks like, one that restricts something in any kind of Markdown file.
pub(crate) fn may_restrict(key: &str) -> bool {
    let key = key.split('.').next().unwrap_or(key);
    let restricts = |keys: &Keys| keys.meant(key).is_some_and(|meant| keys.restrictions.contains(&meant));
    is_among(key, FOREIGN_RESTRICTIONS)
        || (!is_foreign(key) && (TOP_LEVEL.iter().any(restricts) || restricts(&skills::KEYS)))
}
