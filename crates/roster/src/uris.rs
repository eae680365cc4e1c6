//! `resource://` and `skill://` links that name nothing in the reach of the file that holds them.

use std::path::Path;
use std::sync::Arc;

use memchr::memmem;
use rayon::prelude::*;

use crate::diagnostic::did_you_mean;
use crate::syntax::encoding::read_text;
use crate::syntax::fence::prose_lines;
use crate::{Code, Diagnostic, Place, Roster, Scope, Worker, diagnostic};

/// What a resource's id follows in its uri.
pub const RESOURCE_SCHEME: &str = "resource://";
/// What a skill's name and a bundled file's path follow in a uri.
pub const SKILL_SCHEME: &str = "skill://";
/// The most links that are reported in one file, since each is searched for in it.
const MAX_REPORTED: usize = 20;

/// A text that a model may be sent.
struct Source<'a> {
    body: &'a str,
    /// The files that the text comes from.
    files: Vec<&'a Arc<Path>>,
    scope: Scope,
    worker: Option<&'a Worker>,
}

/// Why a link cannot be followed, and how to mend it.
struct Problem(String, String);

/// A warning for each link in a worker, a skill or a resource that its reader could not follow.
pub fn dead_uris(roster: &Roster) -> Vec<Diagnostic> {
    let workers = roster.workers.values().map(|worker| {
        let team = worker.team.as_ref().and_then(|team| roster.teams.get(team));
        let files = [&worker.path].into_iter().chain(team.map(|team| &team.path)).collect();
        Source { body: &worker.instructions, files, scope: Scope::Worker(worker.id.clone()), worker: Some(worker) }
    });
    let skills = roster.skills.iter().map(|skill| (&skill.body, &skill.path, &skill.scope));
    let resources = roster.resources.iter().filter(|resource| resource.llm_readable);
    let contents = skills.chain(resources.map(|resource| (&resource.body, &resource.path, &resource.scope)));
    let contents =
        contents.map(|(body, path, scope)| Source { body, files: vec![path], scope: scope.clone(), worker: None });
    let sources: Vec<Source<'_>> = workers.chain(contents).collect();
    let mut found: Vec<_> = sources.par_iter().with_min_len(16).flat_map_iter(|source| source.check(roster)).collect();
    diagnostic::sort(&mut found);
    found
}

/// The links in `text` with this scheme. Those in blocks of code, and those with a placeholder, are examples.
fn uris<'a>(text: &'a str, scheme: &str) -> Vec<&'a str> {
    if memmem::find(text.as_bytes(), scheme.as_bytes()).is_none() {
        return Vec::new();
    }
    let mut uris = Vec::new();
    for (_, line) in prose_lines(text) {
        for (at, _) in line.match_indices(scheme) {
            let is_end = |character: char| character.is_whitespace() || ")]>\"'`#|".contains(character);
            let uri = line[at..].split(is_end).next().unwrap_or_default();
            let uri = uri.trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '_']);
            if uri.len() > scheme.len() && !uri.contains(['<', '{', '$', '*']) {
                uris.push(uri);
            }
        }
    }
    uris.sort_unstable();
    uris.dedup();
    uris
}

impl Source<'_> {
    fn check(&self, roster: &Roster) -> Vec<Diagnostic> {
        let resources = uris(self.body, RESOURCE_SCHEME).into_iter();
        let resources = resources.filter_map(|uri| Some((uri, self.check_resource(roster, uri)?)));
        let skills = uris(self.body, SKILL_SCHEME).into_iter();
        let skills = skills.filter_map(|uri| Some((uri, self.check_skill(roster, uri)?)));
        let warn = |(uri, Problem(why, help)): (&str, Problem)| {
            self.place_of(uri).warning(Code::BrokenLink, format!("`{uri}` is linked to, but {why}"), help)
        };
        resources.chain(skills).take(MAX_REPORTED).map(warn).collect()
    }

    fn place_of(&self, uri: &str) -> Place {
        let in_file = |path: &&Arc<Path>| {
            let text = read_text(path).ok()?;
            let at = text.find(uri)?;
            Some(Place::within(path, &text, 1, at..at + uri.len()))
        };
        self.files.iter().find_map(in_file).unwrap_or_else(|| Place::file(self.files[0]))
    }

    fn check_resource(&self, roster: &Roster, uri: &str) -> Option<Problem> {
        let id = &uri[RESOURCE_SCHEME.len()..];
        let scopes = self.scope.and_above();
        let Ok(number) = roster.resources.binary_search_by(|resource| (*resource.id).cmp(id)) else {
            // An id may hold a space, where a link is taken to end.
            let is_cut =
                |whole: &str| whole.starts_with(id) && self.body.contains(&format!("{RESOURCE_SCHEME}{whole}"));
            if roster.resources.iter().any(|resource| is_cut(&resource.id)) {
                return None;
            }
            let near = roster.resources.iter().filter(|resource| scopes.contains(&resource.scope));
            return Some(missing("resource", id, near.map(|resource| &*resource.id)));
        };
        let resource = &roster.resources[number];
        if !scopes.contains(&resource.scope) {
            return Some(in_other_folder());
        }
        if !resource.llm_readable {
            return Some(Problem("it has `llmReadable: false`".into(), "remove the link".into()));
        }
        let worker = self.worker.filter(|worker| worker.resources.as_ref().is_some_and(|named| !named.matches(id)))?;
        Some(Problem(format!("`resources` of `{}` leaves it out", worker.id), "add it there".into()))
    }

    fn check_skill(&self, roster: &Roster, uri: &str) -> Option<Problem> {
        let rest = &uri[SKILL_SCHEME.len()..];
        let (name, file) = rest.split_once('/').unwrap_or((rest, ""));
        let scopes = self.scope.and_above();
        let namesakes: Vec<_> = roster.skills.iter().filter(|skill| *skill.name == *name).collect();
        let Some(skill) = scopes.iter().find_map(|scope| namesakes.iter().find(|skill| skill.scope == *scope)) else {
            let near = roster.skills.iter().filter(|skill| scopes.contains(&skill.scope)).map(|skill| &*skill.name);
            return Some(if namesakes.is_empty() { missing("skill", name, near) } else { in_other_folder() });
        };
        if !skill.files.iter().any(|bundled| bundled.starts_with(file)) && !file.is_empty() {
            return Some(missing("file in that skill", file, skill.files.iter().map(String::as_str)));
        }
        let worker = self.worker.filter(|worker| !worker.skills.active.iter().any(|active| active == name))?;
        let is_allowed = worker.skills.allowed.as_ref().is_none_or(|allowed| allowed.matches(name));
        (!is_allowed)
            .then(|| Problem(format!("`skills.allowed` of `{}` leaves it out", worker.id), "add it there".into()))
    }
}

fn missing<'a>(noun: &str, name: &str, real: impl Iterator<Item = &'a str>) -> Problem {
    let help = did_you_mean(name, real).unwrap_or_else(|| "`workforce ls` lists what there is".to_owned());
    Problem(format!("there is no such {noun}"), help)
}

fn in_other_folder() -> Problem {
    Problem("it belongs to another team or worker".into(), "move it to `org`, or move this file next to it".into())
}
