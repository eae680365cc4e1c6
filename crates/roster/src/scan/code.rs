//! Places what an app declares in code among the files, as if each had a file of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Found, Walk, names};
use crate::declarations::{Declarations, Kind};
use crate::declare::Role;
use crate::{Code, Scope};

/// The origin of the workers that an app declares, and what stands for their folder in diagnostics.
const CODE: &str = "code";

impl Walk<'_> {
    pub(super) fn code(&mut self, declarations: &Declarations) {
        self.survey.doubts.entry(CODE.into()).or_default();
        let (workers, others): (Vec<_>, Vec<_>) = declarations.0.iter().partition(|(kind, ..)| *kind == Kind::Worker);
        for (kind, id, text) in workers.into_iter().chain(others) {
            let path = PathBuf::from(format!("{CODE}:{}:{id}", noun(*kind)));
            let Some((role, team)) = role_of(*kind, id) else {
                let help = "no part may be empty or hold `*`, `,`, `\\` or a control character, and `org` and `hired` are no teams";
                self.error(&path, Code::InvalidName, format!("`{id}` cannot be the id of a {}", noun(*kind)), help);
                continue;
            };
            if let Some(team) = team.filter(|team| self.survey.teams.iter().all(|(known, ..)| **known != **team)) {
                self.survey.teams.push((team.into(), format!("{CODE}:team:{team}").into(), true));
            }
            let found = Found::new(path.clone().into(), path, role, None);
            self.survey.files.push(Found { text: Some(text.clone()), ..found });
        }
    }
}

fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Worker => "worker",
        Kind::Skill => "skill",
        Kind::Resource => "resource",
    }
}

/// What the declaration with this id is, and the team that it belongs to. `None` means that the id is not valid.
fn role_of(kind: Kind, id: &str) -> Option<(Role, Option<&str>)> {
    let is_name = |name: &str| !name.trim().is_empty() && names::flaw(name).is_none();
    let (team, worker, name) = if kind == Kind::Worker {
        let (team, worker) = id.split_once('.').map_or((None, id), |(team, worker)| (Some(team), worker));
        (team, Some(worker), worker)
    } else {
        let below = |folder, id| below(folder, id).map_or((None, id), |(owner, rest)| (Some(owner), rest));
        let (team, rest) = below("teams/", id);
        let (worker, name) = below("workers/", rest);
        (team, worker, name)
    };
    let are_owners = team.iter().chain(&worker).all(|owner| is_name(owner) && !owner.contains(['.', '/']));
    if !are_owners || matches!(team, Some("org" | "hired")) || !name.split('/').all(is_name) {
        return None;
    }
    let scope = match (team, worker) {
        (Some(team), Some(worker)) => Scope::Worker(format!("{team}.{worker}").into()),
        (None, Some(worker)) => Scope::Worker(worker.into()),
        (Some(team), None) => Scope::Team(team.into()),
        (None, None) => Scope::Org,
    };
    let role = match kind {
        Kind::Worker => Role::Worker { id: id.into(), team: team.map(Into::into), origin: CODE },
        Kind::Skill if name.contains('/') => return None,
        Kind::Skill => {
            Role::Skill { name: name.into(), scope, folder: Arc::from(Path::new("")), imported: false, plugin: None }
        }
        Kind::Resource => Role::Resource { id: id.into(), scope, conversion: None },
    };
    Some((role, team))
}

/// The name after `folder` in `id`, and the rest.
fn below<'a>(folder: &str, id: &'a str) -> Option<(&'a str, &'a str)> {
    id.strip_prefix(folder)?.split_once('/')
}
