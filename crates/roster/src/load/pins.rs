//! Checks what the imports of `workforce.toml` gave: that each holds something, and is what its digest says.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rayon::prelude::*;
use serde_json::json;

use crate::declare::Role;
use crate::paths::resolve;
use crate::scan::{Found, Survey};
use crate::syntax::encoding::text_of;
use crate::{Code, Config, Diagnostic, digest, digest_of_bytes};

/// Takes the files of each import that differs from its digest out of `survey`.
pub(super) fn check(config: &Config, project: &Path, survey: &mut Survey) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let mut is_kept = vec![true; survey.files.len()];
    for (key, import) in config.imports() {
        let folder = resolve(&project.join(&import.path));
        if !folder.is_dir() {
            continue;
        }
        let name = import.path.to_string_lossy();
        let place = || config.places.item(key, &name);
        let noun = key.trim_start_matches("import.").trim_end_matches('s');
        let numbers = files_of(survey, &folder, noun);
        if let Some(team) = import.team.as_deref().filter(|team| survey.teams.iter().all(|(id, ..)| **id != **team)) {
            let message = format!("the import `{name}` is for the team `{team}`, and there is no such team");
            diagnostics.push(place().error(Code::InvalidValue, message, "name a folder under `teams`"));
        }
        if numbers.is_empty() && !survey.plugins.iter().any(|plugin| plugin.root.starts_with(&folder)) {
            let help = "if it is a git submodule, run `git submodule update --init`";
            diagnostics.push(place().warning(Code::EmptyImport, format!("the import `{name}` holds no {noun}"), help));
        }
        let Some(pinned) = &import.digest else { continue };
        let present = digest_of(&folder, numbers.iter().map(|&number| &survey.files[number]));
        if present == *pinned {
            continue;
        }
        let message = format!("the import `{name}` is kept out, since its digest is now {present}");
        diagnostics.push(place().error(Code::ImportChanged, message, "read what changed, then set `digest` to that"));
        for number in numbers {
            is_kept[number] = false;
            if let Role::Agent { origin, .. } = &survey.files[number].role {
                survey.doubts.entry(origin.clone()).or_default().push("*".to_owned());
            }
        }
    }
    let mut is_kept = is_kept.into_iter();
    survey.files.retain(|_| is_kept.next().unwrap_or(true));
    diagnostics
}

/// The files of the kind `noun` that the import of `folder` gave, or that another import took from there first.
fn files_of(survey: &Survey, folder: &Path, noun: &str) -> Vec<usize> {
    let own: Vec<_> = survey.imported.iter().filter(|(real, _)| **real == *folder).map(|(_, files)| files).collect();
    let is_of_import = |number: &usize| {
        let found = &survey.files[*number];
        let is_of_kind = match found.role {
            Role::Skill { plugin: Some(_), .. } | Role::Agent { plugin: Some(_), .. } | Role::Command { .. } => {
                noun == "plugin"
            }
            Role::Skill { .. } => noun == "skill",
            Role::Agent { .. } => noun == "agent",
            _ => false,
        };
        is_of_kind && (own.iter().any(|files| files.contains(number)) || found.real.starts_with(folder))
    };
    (0..survey.files.len()).filter(is_of_import).collect()
}

/// Covers each file's name and content, bundled files included. How git saved the ends of lines does not count.
fn digest_of<'a>(folder: &Path, declarations: impl Iterator<Item = &'a Found>) -> String {
    let mut paths = Vec::new();
    for found in declarations {
        paths.push(found.real.clone());
        if let Role::Skill { folder, .. } = &found.role {
            paths.extend(found.bundle.iter().map(|name| folder.join(name)));
        }
    }
    let entry = |path: &Path| {
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace('\\', "/");
        // Opening a pipe would wait for ever.
        let bytes = path.is_file().then(|| fs::read(path).ok()).flatten();
        (name, bytes.map(|bytes| digest_of_bytes(text_of(&bytes).as_deref().map_or(&bytes, str::as_bytes))))
    };
    let digests: BTreeMap<_, _> = paths.par_iter().map(|path| entry(path)).collect();
    digest(&json!(digests))
}
