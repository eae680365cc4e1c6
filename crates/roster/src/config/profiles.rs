//! `[profile.NAME]`: tables that lie over the others, for one environment.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::request::Request;
use super::{Config, read};
use crate::diagnostic::{did_you_mean, listed};
use crate::reader::{Field, Reader};
use crate::{Code, Diagnostic, Places, diagnostic, syntax};

/// All that `workforce.toml` says.
#[derive(Clone, Default)]
pub(crate) struct ConfigFile {
    /// The settings with no profile.
    pub base: Config,
    /// The settings under each profile.
    pub profiles: BTreeMap<String, Config>,
}

/// Whether `name` can be a profile's. It becomes a part of a file's name.
pub fn is_profile_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|character| character.is_ascii_alphanumeric() || "-_".contains(character))
}

impl ConfigFile {
    /// The settings as written, and warnings. An error in any profile refuses the whole file.
    pub(crate) fn read(path: &Path, text: &str) -> Result<(Self, Vec<Diagnostic>), Vec<Diagnostic>> {
        let path = Arc::from(path);
        let places = Places::toml(&path, text, None);
        let tree = syntax::toml::parse(text).map_err(|error| {
            let help = "text goes in straight quotes, as in `model = \"smart\"`, and a path takes `/`";
            let conflict = syntax::conflict::check(&path, text).err();
            vec![conflict.unwrap_or_else(|| places.span(error.span).error(error.code, error.message, help))]
        })?;
        let reader = &mut Reader::new(places);
        let mut file = Self { base: read::settings(reader, &path, &tree), profiles: BTreeMap::new() };
        for entry in reader.entries(tree.entry(syntax::toml::PROFILES).map(Field::named)) {
            let profile = Field::named(entry);
            reader.entries(Some(profile));
            if !is_profile_name(&entry.key) || entry.value.entry(syntax::toml::PROFILES).is_some() {
                let expected = "a profile whose name is letters, digits, `-` or `_`, with no profile inside it";
                reader.invalid::<()>(profile, expected, "");
                continue;
            }
            reader.places = Places::toml(&path, text, Some(&entry.key));
            let settings = read::settings(reader, &path, &syntax::toml::under_profile(tree.clone(), &entry.key));
            file.profiles.insert(entry.key.clone(), settings);
        }
        let failed = reader.failed();
        let mut diagnostics = std::mem::take(&mut reader.diagnostics);
        diagnostic::sort(&mut diagnostics);
        if failed { Err(diagnostics) } else { Ok((file, diagnostics)) }
    }

    /// The settings of `profile`, or with none, the others.
    pub(crate) fn settings(&self, profile: Option<&str>) -> Result<&Config, Diagnostic> {
        let Some(name) = profile else { return Ok(&self.base) };
        self.profiles.get(name).ok_or_else(|| {
            let names = || self.profiles.keys().map(String::as_str);
            let help = match did_you_mean(name, names()) {
                Some(hint) => hint,
                None if self.profiles.is_empty() => "add `[profile.NAME]` to this file".to_owned(),
                None => format!("there are {}", listed(names())),
            };
            crate::Place::file(&self.base.path).error(
                Code::UnknownProfile,
                format!("there is no profile `{name}`"),
                help,
            )
        })
    }

    /// As [`Config::withhold`], for every profile, so that one trust covers them all.
    pub(crate) fn withhold(&mut self, project: &Path) -> Vec<Request> {
        let mut requests = self.base.withhold(project);
        let of_base = requests.len();
        for (name, config) in &mut self.profiles {
            for request in config.withhold(project) {
                if !requests[..of_base].iter().any(|base| (&base.key, &base.value) == (&request.key, &request.value)) {
                    let key = format!("profile.{name}.{}", request.key);
                    let summary = format!("profile.{name}.{}", request.summary);
                    requests.push(Request { key, summary, ..request });
                }
            }
        }
        requests
    }

    /// The settings with no profile, and those of each.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Config> {
        std::iter::once(&self.base).chain(self.profiles.values())
    }
}
