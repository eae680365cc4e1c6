//! Claude Code's plugins and marketplaces. Their manifests say where to look, so these are the only files that a walk opens.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::imports::{Search, Wanted};
use super::{Folder, Target, Walk};
use crate::declare::tools::slug;
use crate::syntax::encoding::read_text;
use crate::{Code, Guards, Place, Plugin};

const MANIFEST: &str = ".claude-plugin/plugin.json";
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// A folder that has one of these is a plugin, even with no manifest.
const PARTS: [&str; 3] = ["skills", "agents", "commands"];

/// Something that a plugin needs cannot be read, which has been reported.
struct Unreadable;

impl Walk<'_> {
    /// Takes each plugin in or below `top`, and returns whether all of them could be read.
    pub(super) fn plugins(&mut self, top: &Folder, origin: &Arc<str>) -> bool {
        let mut is_complete = true;
        let mut seen = HashSet::new();
        let mut pending = vec![top.clone()];
        while let Some(folder) = pending.pop() {
            if seen.insert(folder.real.clone()) {
                is_complete &= self.plugins_at(&folder, origin, &mut pending).is_ok();
            }
        }
        is_complete
    }

    /// Takes the marketplace or the plugin that `folder` is, or else adds its folders to `pending`.
    fn plugins_at(&mut self, folder: &Folder, origin: &Arc<str>, pending: &mut Vec<Folder>) -> Result<(), Unreadable> {
        if let Some(marketplace) = self.json_at(folder, MARKETPLACE)? {
            return self.marketplace(folder, &marketplace, origin);
        }
        let mut is_plugin = false;
        for part in PARTS.into_iter().chain([MANIFEST]) {
            is_plugin |= self.find(folder, part)?.is_some();
        }
        if is_plugin {
            return self.plugin(folder, &Map::new(), origin);
        }
        let listed = self.inside(folder, |walk, listing| {
            for entry in listing.entries.iter().rev().filter(|entry| !entry.name.starts_with('.')) {
                if let Some(Target::Folder(inner)) = walk.open(folder, listing, entry) {
                    pending.push(inner);
                }
            }
        });
        listed.ok_or(Unreadable)
    }

    fn marketplace(&mut self, folder: &Folder, marketplace: &Value, origin: &Arc<str>) -> Result<(), Unreadable> {
        let file = folder.path.join(MARKETPLACE);
        let above = marketplace["metadata"]["pluginRoot"].as_str().unwrap_or(".");
        let mut elsewhere = Vec::new();
        let mut outcome = Ok(());
        for entry in marketplace["plugins"].as_array().into_iter().flatten().filter_map(Value::as_object) {
            let Some(source) = entry.get("source").and_then(Value::as_str) else {
                elsewhere.extend(entry.get("name").and_then(Value::as_str));
                continue;
            };
            let path = if source.starts_with('.') { source.to_owned() } else { format!("{above}/{source}") };
            let taken = match self.find(folder, &path) {
                Ok(Some(Target::Folder(root))) => self.plugin(&root, entry, origin),
                Ok(_) => {
                    self.warn(&file, Code::MissingImport, format!("the marketplace has no folder `{path}`"), "");
                    Ok(())
                }
                Err(unreadable) => Err(unreadable),
            };
            outcome = outcome.and(taken);
        }
        if let Some(first) = elsewhere.first() {
            let message = format!("{} of its plugins are kept elsewhere, such as `{first}`", elsewhere.len());
            let help = "nothing is downloaded: clone one, and import its folder";
            self.survey.diagnostics.push(Place::file(file).note(Code::MissingImport, message, help));
        }
        outcome
    }

    /// Takes the plugin in `root`. What a marketplace says of it, in `entry`, wins over its own manifest.
    fn plugin(&mut self, root: &Folder, entry: &Map<String, Value>, origin: &Arc<str>) -> Result<(), Unreadable> {
        let mut manifest = self.json_at(root, MANIFEST)?.unwrap_or_default();
        for (key, value) in entry {
            manifest[key] = value.clone();
        }
        let folder_name = root.real.file_name().unwrap_or_default().to_string_lossy();
        let name: Arc<str> = slug(manifest["name"].as_str().unwrap_or(&folder_name)).into();
        if self.survey.plugins.iter().any(|known| known.name == name && known.root == *root.real) {
            return Ok(());
        }
        if matches!(&*name, "" | "org" | "hired") || self.survey.teams.iter().any(|(id, ..)| *id == name) {
            let message = format!("this plugin is left out, since the name `{name}` is taken or reserved");
            self.warn(&root.path, Code::DuplicateId, message, "rename the plugin, or the team of that name");
            return Ok(());
        }
        let guards = self.guards_of_hooks(root, &manifest)?;
        // Listings leave hidden files out, so these are looked for by name.
        let named = paths_in(&manifest["mcpServers"]).chain([".mcp.json", MANIFEST]);
        let real = named.filter_map(|path| root.real.join(path).canonicalize().ok());
        let mut server_files: Vec<PathBuf> = real.filter(|file| file.starts_with(&root.real)).collect();
        server_files.dedup();
        let plugin = Arc::new(Plugin { name: name.clone(), root: root.real.to_path_buf(), server_files, guards });
        self.survey.teams.push((name.clone(), root.path.clone(), true));
        self.survey.plugins.push(plugin.clone());

        let searches = [(Wanted::Skills, None), (Wanted::Agents { origin }, Some(&name)), (Wanted::Commands, None)];
        let mut is_complete = true;
        for (part, (wanted, team)) in PARTS.into_iter().zip(searches) {
            // Several plugins of a marketplace may share one folder, each with its own list.
            let usual = (!entry.contains_key(part)).then_some(part);
            let mut search = Search::new(wanted, team, Some(&plugin));
            for path in paths_in(&manifest[part]).chain(usual) {
                match self.find(root, path)? {
                    Some(Target::Folder(folder)) => self.search(&folder, &mut search, false),
                    Some(Target::File { real, listing }) => {
                        self.take_file(root.path.join(path.trim_start_matches("./")), real, listing, &search);
                    }
                    None if path == part => {}
                    None => self.warn(&root.path, Code::MissingImport, format!("this plugin has no `{path}`"), ""),
                }
            }
            is_complete &= search.complete;
        }
        is_complete.then_some(()).ok_or(Unreadable)
    }

    fn guards_of_hooks(&mut self, root: &Folder, manifest: &Value) -> Result<Guards, Unreadable> {
        let mut lists = Vec::from_iter(Some(manifest["hooks"].clone()).filter(Value::is_object));
        for path in paths_in(&manifest["hooks"]).chain(["hooks/hooks.json"]) {
            lists.extend(self.json_at(root, path)?);
        }
        let mut guards = Guards::default();
        for list in &lists {
            guards.add_hooks(list.get("hooks").unwrap_or(list));
        }
        self.hooked.extend((!lists.is_empty()).then(|| root.path.clone()));
        Ok(guards)
    }

    /// Says once, for all plugins, that their hooks never run.
    pub(super) fn note_hooks(&mut self) {
        let Some(first) = self.hooked.first() else { return };
        let others = match self.hooked.len() - 1 {
            0 => String::new(),
            count => format!(", and those of {count} more,"),
        };
        let message = format!("the hooks of this plugin{others} never run");
        let help = "the calls of its agents that a `PreToolUse` hook would have seen wait for a person";
        self.survey.diagnostics.push(Place::file(first).note(Code::IgnoredKey, message, help));
    }

    /// What is at `path` below `folder`. Each folder on the way is listed, and so watched. No path leads upward.
    fn find(&mut self, folder: &Folder, path: &str) -> Result<Option<Target>, Unreadable> {
        let mut found = Target::Folder(folder.clone());
        for part in Path::new(path).components().filter(|part| *part != Component::CurDir) {
            let (Target::Folder(folder), Component::Normal(name)) = (&found, part) else { return Ok(None) };
            let inner = self.inside(folder, |walk, listing| {
                let entry = listing.entries.iter().find(|entry| name == &*entry.name)?;
                Some(walk.open(folder, listing, entry))
            });
            match inner.ok_or(Unreadable)? {
                Some(opened) => found = opened.ok_or(Unreadable)?,
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    fn json_at(&mut self, folder: &Folder, path: &str) -> Result<Option<Value>, Unreadable> {
        let Some(Target::File { real, .. }) = self.find(folder, path)? else { return Ok(None) };
        read_object(&real).map(Some).map_err(|why| {
            let file: PathBuf = folder.path.join(path).components().collect();
            self.error(&file, Code::InvalidValue, format!("the plugin is left out, since this file {why}"), "");
            Unreadable
        })
    }
}

fn read_object(file: &Path) -> Result<Value, String> {
    let text = read_text(file).map_err(|error| error.to_string())?;
    serde_json::from_str(&text).map(Value::Object).map_err(|error| format!("is not a JSON object: {error}"))
}

/// The path, or the list of paths, under a key of a manifest.
fn paths_in(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}
