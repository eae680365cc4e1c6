//! From the text of one file to one declaration. Nothing here touches the disk.

mod codex;
pub(crate) mod dialects;
mod document;
mod guards;
mod jinja;
mod skill;
pub(crate) mod template;
pub(crate) mod tools;
mod triggers;
mod worker;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use self::document::Document;
use self::template::Body;
pub(crate) use self::worker::TREE;
use crate::convert::Conversion;
use crate::reader::Strangers;
use crate::syntax::conflict;
use crate::syntax::repair::restrictions;
use crate::{Diagnostic, Patterns, Places, Plugin, Resource, Scope, Skill, Team, Worker, WorkerId, keys};

/// What a file is, by where it stands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Role {
    /// `org/TEAM.md`.
    Org,
    /// A file of shared instructions, such as AGENTS.md.
    Instructions,
    Team(Arc<str>),
    Worker {
        id: WorkerId,
        team: Option<Arc<str>>,
        origin: &'static str,
    },
    Agent {
        origin: Arc<str>,
        team: Option<Arc<str>>,
        plugin: Option<Arc<Plugin>>,
    },
    Skill {
        name: Arc<str>,
        scope: Scope,
        folder: Arc<Path>,
        imported: bool,
        plugin: Option<Arc<Plugin>>,
    },
    Command {
        name: Arc<str>,
        plugin: Arc<Plugin>,
    },
    Resource {
        id: Arc<str>,
        scope: Scope,
        conversion: Option<Conversion>,
    },
}

impl Role {
    pub(crate) fn conversion(&self) -> Option<Conversion> {
        if let Self::Resource { conversion, .. } = self { *conversion } else { None }
    }
}

#[derive(Clone)]
pub(crate) enum Declaration {
    /// What precedes every worker's body.
    Shared(Body, Places),
    Team(Arc<Team>, Body),
    /// Its instructions are its own body, not yet rendered.
    Worker(Arc<Worker>, Body),
    Skill(Arc<Skill>),
    Resource(Arc<Resource>),
}

impl Declaration {
    fn places(&self) -> &Places {
        match self {
            Self::Shared(_, places) => places,
            Self::Team(team, _) => &team.places,
            Self::Worker(worker, _) => &worker.places,
            Self::Skill(skill) => &skill.places,
            Self::Resource(resource) => &resource.places,
        }
    }

    /// Whether this version may stay in use while the file holds `broken`: only if that adds or changes no restriction.
    pub(crate) fn may_stand_in_for(&self, broken: &str) -> bool {
        // The restrictions in TOML that does not parse cannot be compared.
        if matches!(self, Self::Worker(worker, _) if Document::is_toml(&worker.path)) {
            return false;
        }
        let known = restrictions(self.places().text());
        restrictions(document::header_of(broken)).iter().all(|restriction| known.contains(restriction))
    }
}

/// Why a file gave no declaration.
pub(crate) enum Refusal {
    /// It does not parse, as happens in the middle of an edit.
    Syntax,
    /// It parses, and what it says keeps it out.
    Meaning,
}

/// Every flow that exists, with its own keys.
pub(crate) type FlowKeys = BTreeMap<String, Vec<String>>;

pub(crate) fn declare(
    path: &Arc<Path>,
    text: &str,
    role: &Role,
    flows: &FlowKeys,
) -> (Result<Declaration, Refusal>, Vec<Diagnostic>) {
    if let Err(conflict) = conflict::check(path, text) {
        return (Err(Refusal::Syntax), vec![conflict]);
    }
    if *role == Role::Instructions {
        let body = Body { path: path.clone(), text: text.trim().into(), first_line: 1, is_template: false };
        return (Ok(Declaration::Shared(body, Places::default())), Vec::new());
    }
    let parsed =
        if Document::is_toml(path) { Document::of_toml(path, text) } else { Document::parse(path, text, role) };
    let (document, mut reader) = match parsed {
        Ok(parsed) => parsed,
        Err(diagnostic) => return (Err(Refusal::Syntax), vec![diagnostic]),
    };
    if matches!(role, Role::Skill { imported: false, .. } | Role::Resource { .. }) {
        skill::warn_of_worker_keys(&document, &mut reader);
    }
    let declaration = match role {
        Role::Org | Role::Instructions => {
            let table = reader.table(&document.entries, keys::ORG, Strangers::Warn, &[]);
            let body = document.body(reader.flag(table.get(keys::team::TEMPLATE)));
            Some(Declaration::Shared(body, reader.places.clone()))
        }
        Role::Team(id) => {
            let table = reader.table(&document.entries, keys::team::KEYS, Strangers::Warn, &[]);
            let team = Team {
                id: id.clone(),
                name: reader.text(table.get(keys::team::NAME)),
                description: reader.prose(table.get(keys::team::DESCRIPTION)),
                callers: reader.names(table.get(keys::team::CALLERS)).map(Patterns::from_iter),
                path: path.clone(),
                places: reader.places.clone(),
            };
            Some(Declaration::Team(Arc::new(team), document.body(reader.flag(table.get(keys::team::TEMPLATE)))))
        }
        Role::Worker { id, team, origin } => {
            Some(worker::declared(&document, &mut reader, id, team.as_ref(), origin, flows))
        }
        Role::Agent { origin, team, plugin } => {
            worker::imported(&document, &mut reader, origin, team.as_ref(), plugin.as_ref())
        }
        Role::Skill { name, scope, folder, imported, plugin } => {
            skill::skill(&document, &mut reader, name, scope).map(|skill| {
                let skill = Skill { folder: folder.clone(), imported: *imported, plugin: plugin.clone(), ..skill };
                Declaration::Skill(Arc::new(skill))
            })
        }
        Role::Command { name, plugin } => skill::skill(&document, &mut reader, name, &Scope::Org).map(|skill| {
            let plugin = Some(plugin.clone());
            Declaration::Skill(Arc::new(Skill { disable_model_invocation: true, imported: true, plugin, ..skill }))
        }),
        Role::Resource { id, scope, .. } => Some(skill::resource(&document, &mut reader, id, scope)),
    };
    let outcome = declaration.filter(|_| !reader.failed()).ok_or(Refusal::Meaning).and_then(|declaration| {
        if let Declaration::Shared(body, _) | Declaration::Team(_, body) | Declaration::Worker(_, body) = &declaration
            && let Err(diagnostic) = body.check()
        {
            reader.diagnostics.push(diagnostic);
            return Err(Refusal::Syntax);
        }
        Ok(declaration)
    });
    (outcome, reader.diagnostics)
}
