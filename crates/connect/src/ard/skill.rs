//! A skill from a registry: reading it, and installing it in the tree.

use std::fs;
use std::io::{
    Write, {self},
};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use url::Url;
use workforce_roster::limits::MAX_FILE_BYTES;
use workforce_roster::split_front_matter;

use super::archive::{Files, unpack};
use super::{Kind, Verified, quote, text};
use crate::net::redacted;

const SKILL_FILE: &str = "SKILL.md";
const ORIGIN_FILE: &str = ".origin.json";
const MAX_NAME_BYTES: usize = 64;

pub(super) struct Skill {
    pub(super) body: String,
    front: Value,
    files: Files,
}

impl Skill {
    /// Reads Markdown, or an archive with a SKILL.md at its top or in its one folder.
    pub(super) fn read(artifact: &[u8]) -> Result<Skill, String> {
        let files =
            unpack(artifact)?.map_or_else(|| Files::from([(SKILL_FILE.to_owned(), artifact.to_vec())]), unwrapped);
        let markdown = files.get(SKILL_FILE).ok_or("the archive has no SKILL.md at its top")?;
        if markdown.len() > MAX_FILE_BYTES {
            return Err(format!("its SKILL.md is larger than the limit of {MAX_FILE_BYTES} bytes"));
        }
        let markdown = workforce_roster::decode(markdown).map_err(|error| format!("its SKILL.md {error}"))?;
        let (front, body) = split_front_matter(&markdown)
            .ok_or("the front matter of its SKILL.md is not between two lines of `---`")?;
        let front = serde_saphyr::from_str(if front.trim().is_empty() { "{}" } else { front })
            .map_err(|fault| format!("the front matter of its SKILL.md is not YAML: {}", quote(&fault.to_string())))?;
        Ok(Skill { body: body.trim().to_owned(), front, files })
    }

    /// Whether its author keeps it from models. A value that cannot be read does too.
    pub(super) fn is_for_people(&self) -> bool {
        let is_key = |key: &str| key.replace(['-', '_'], "").eq_ignore_ascii_case("disableModelInvocation");
        self.front.as_object().into_iter().flatten().any(|(key, value)| is_key(key) && *value != false)
    }

    /// The name that it gives itself, or else the end of its identifier, as a folder's name.
    fn folder_name(&self, id: &str) -> Option<String> {
        let slug = |name: &str| {
            let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
        };
        let names = [text(&self.front["name"]), id.rsplit(':').next()?];
        names.into_iter().map(slug).find(|name| (1..=MAX_NAME_BYTES).contains(&name.len()))
    }
}

/// Takes off the one folder that all of `files` are in, if there is one.
fn unwrapped(files: Files) -> Files {
    let top = files.keys().next().and_then(|path| path.split_once('/')).map(|(top, _)| format!("{top}/"));
    match top.filter(|top| files.keys().all(|path| path.starts_with(top))) {
        Some(top) => files.into_iter().map(|(path, bytes)| (path[top.len()..].to_owned(), bytes)).collect(),
        None => files,
    }
}

pub(super) fn install(verified: &Verified, root: &Path) -> Result<PathBuf, String> {
    if verified.kind() != Some(Kind::Skill) {
        return Err(format!("it is {}, and only a skill is installed", quote(&verified.media_type)));
    }
    let mut skill = Skill::read(&verified.artifact)?;
    let name = skill.folder_name(&verified.id).ok_or("it has no name that a folder can take")?;
    let origin = json!({
        "identifier": verified.id,
        "identity": verified.identity,
        "digest": verified.digest(),
        "url": verified.url.as_deref().and_then(|url| Url::parse(url).ok()).map(|url| redacted(&url)),
        "installedAt": format!("{:.0}", jiff::Timestamp::now()),
    });
    skill.files.insert(ORIGIN_FILE.to_owned(), format!("{origin:#}\n").into_bytes());

    let skills = root.join("org").join("skills");
    if let Some(link) = skills.ancestors().take(2).find(|folder| folder.is_symlink()) {
        return Err(format!("{} is a link, which could lead out of the tree", link.display()));
    }
    let folder = skills.join(name);
    if folder.symlink_metadata().is_ok() {
        return Err(format!("{} is there already; remove it first to replace it", folder.display()));
    }
    // The loader passes over a folder whose name starts with a dot, so it never sees half a skill.
    let staging = skills.join(format!(".installing-{}", uuid::Uuid::new_v4().simple()));
    write(&staging, &skill.files).and_then(|()| fs::rename(&staging, &folder)).map_err(|error| {
        let _ = fs::remove_dir_all(&staging);
        format!("{}: {error}", folder.display())
    })?;
    Ok(folder)
}

fn write(folder: &Path, files: &Files) -> io::Result<()> {
    files.iter().try_for_each(|(path, bytes)| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::File::create_new(path)?.write_all(bytes)
    })
}
