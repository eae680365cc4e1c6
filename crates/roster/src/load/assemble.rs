//! Puts declarations together: owners, ids that collide, and final instructions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::files::File;
use crate::declare::template::{Body, Context};
use crate::declare::{Declaration, Role};
use crate::scan::{Found, Survey};
use crate::{Code, Diagnostic, Place, Places, Roster, Scope, Skill, Team, Worker, WorkerId};

/// Remembers what it built, so that an unchanged worker or team keeps its `Arc`.
#[derive(Default)]
pub(super) struct Assembler {
    /// Each worker that its team or a template adds to: as declared, and as finished.
    finished: HashMap<WorkerId, (Arc<Worker>, Arc<Worker>)>,
    /// The teams that have no TEAM.md.
    bare_teams: HashMap<Arc<str>, Arc<Team>>,
}

struct Assembly<'a> {
    roster: &'a mut Roster,
    variables: &'a Map<String, Value>,
    before: Assembler,
    after: &'a mut Assembler,
    /// What precedes every worker's body, in order.
    shared_bodies: Vec<&'a Body>,
    team_bodies: HashMap<Arc<str>, &'a Body>,
    /// The tree's org-level files that are kept out. An import must not take their ids and lack their restrictions.
    broken_workers: HashMap<&'a str, &'a Path>,
    broken_skills: HashMap<&'a str, &'a Path>,
    doubts: BTreeMap<Arc<str>, Vec<String>>,
    diagnostics: Vec<Diagnostic>,
}

impl Assembler {
    pub(super) fn fill(
        &mut self,
        roster: &mut Roster,
        survey: Survey,
        files: Vec<Arc<File>>,
        variables: &Map<String, Value>,
    ) -> Vec<Diagnostic> {
        let mut assembly = Assembly {
            roster,
            variables,
            before: std::mem::take(self),
            after: self,
            shared_bodies: files.iter().filter_map(|file| shared_body(file)).collect(),
            team_bodies: HashMap::new(),
            broken_workers: HashMap::new(),
            broken_skills: HashMap::new(),
            doubts: survey.doubts,
            diagnostics: survey.diagnostics,
        };
        let with_file: HashSet<&str> = (survey.files.iter())
            .filter_map(|found| if let Role::Team(id) = &found.role { Some(&**id) } else { None })
            .collect();
        for (id, folder, _) in survey.teams.iter().filter(|(id, _, stands)| *stands && !with_file.contains(&**id)) {
            assembly.add_bare_team(id, folder);
        }
        for (found, file) in survey.files.iter().zip(&files) {
            assembly.diagnostics.extend(file.diagnostics.iter().cloned());
            if !file.declaration.as_ref().is_some_and(|declaration| assembly.add(found, declaration)) {
                assembly.note_absence(found, file);
            }
        }
        assembly.finish()
    }
}

impl<'a> Assembly<'a> {
    fn add_bare_team(&mut self, id: &Arc<str>, folder: &Path) {
        let team = self.before.bare_teams.remove(id).unwrap_or_else(|| {
            let path = Arc::from(folder);
            Arc::new(Team {
                id: id.clone(),
                name: None,
                description: None,
                callers: None,
                places: Places::yaml(&path, "", 1),
                path,
            })
        });
        self.after.bare_teams.insert(id.clone(), team.clone());
        self.roster.teams.insert(id.clone(), team);
    }

    /// Returns whether the declaration is in the roster now.
    fn add(&mut self, found: &Found, declaration: &'a Declaration) -> bool {
        if let Some(owner) = self.missing_owner(&found.role) {
            self.kept_out(&found.path, &owner);
            return false;
        }
        match declaration {
            Declaration::Shared(..) => {}
            Declaration::Team(team, body) => {
                self.team_bodies.insert(team.id.clone(), body);
                self.roster.teams.insert(team.id.clone(), team.clone());
            }
            Declaration::Worker(worker, body) => return self.add_worker(worker, body),
            Declaration::Skill(skill) => match self.broken_skills.get(&*skill.name) {
                Some(first) if skill.scope == Scope::Org => {
                    self.diagnostics.push(duplicate("skill", &skill.id, first, &skill.path))
                }
                _ => self.roster.skills.push(skill.clone()),
            },
            Declaration::Resource(resource) => self.roster.resources.push(resource.clone()),
        }
        true
    }

    fn missing_owner(&self, role: &Role) -> Option<String> {
        match role {
            Role::Worker { team: Some(team), .. }
            | Role::Agent { team: Some(team), .. }
            | Role::Skill { scope: Scope::Team(team), .. }
            | Role::Resource { scope: Scope::Team(team), .. } => {
                (!self.roster.teams.contains_key(team)).then(|| format!("the team `{team}`"))
            }
            Role::Skill { scope: Scope::Worker(id), .. } | Role::Resource { scope: Scope::Worker(id), .. } => {
                (!self.roster.workers.contains_key(id)).then(|| format!("the worker `{id}`"))
            }
            _ => None,
        }
    }

    fn kept_out(&mut self, path: &Path, owner: &str) {
        let message = format!("this file is left out, since {owner} did not load");
        self.diagnostics.push(Place::file(path).warning(Code::OwnerKeptOut, message, "mend that first"));
    }

    fn note_absence(&mut self, found: &'a Found, file: &File) {
        let (origin, pattern) = match &found.role {
            Role::Worker { id, origin, .. } => {
                self.broken_workers.insert(id, &found.path);
                ((*origin).into(), id.to_string())
            }
            // Its id is in the front matter that could not be used.
            Role::Agent { origin, team, .. } if file.is_broken() || (file.declaration.is_some() && team.is_some()) => {
                (origin.clone(), "*".to_owned())
            }
            Role::Skill { name, scope: Scope::Org, imported: false, .. } => {
                self.broken_skills.insert(name, &found.path);
                return;
            }
            _ => return,
        };
        self.doubts.entry(origin).or_default().push(pattern);
    }

    fn add_worker(&mut self, declared: &Arc<Worker>, body: &Body) -> bool {
        let id = &declared.id;
        let first =
            self.roster.workers.get(id).map(|first| &*first.path).or(self.broken_workers.get(id.as_str()).copied());
        if let Some(first) = first {
            self.diagnostics.push(duplicate("worker", id, first, &declared.path));
            return false;
        }
        let Some(instructions) = self.instructions(declared, body) else { return false };
        let team = declared.team.as_ref().and_then(|team| self.roster.teams.get(team));
        let team_callers = team.and_then(|team| team.callers.clone());
        let worker = if Arc::ptr_eq(&instructions, &declared.instructions) && team_callers.is_none() {
            declared.clone()
        } else {
            let is_same = |worker: &Worker| worker.instructions == instructions && worker.team_callers == team_callers;
            let worker = match self.before.finished.remove(id) {
                Some((source, worker)) if Arc::ptr_eq(&source, declared) && is_same(&worker) => worker,
                _ => Arc::new(Worker { instructions, team_callers, ..Worker::clone(declared) }),
            };
            self.after.finished.insert(id.clone(), (declared.clone(), worker.clone()));
            worker
        };
        self.roster.workers.insert(id.clone(), worker);
        true
    }

    fn instructions(&mut self, worker: &Worker, body: &Body) -> Option<Arc<str>> {
        let team = worker.team.as_ref().and_then(|id| self.roster.teams.get(id)).cloned();
        let context = Context { worker, team: team.as_deref(), variables: self.variables };
        let own = body.render(&context).map_err(|error| self.diagnostics.push(error)).ok();
        let team_body = team.as_ref().and_then(|team| self.team_bodies.get(&team.id));
        let above = self.shared_bodies.iter().chain(team_body).map(|body| body.render(&context));
        let mut parts = match above.collect::<Result<Vec<_>, _>>() {
            Ok(parts) => parts,
            Err(error) => {
                self.diagnostics.push(error);
                self.kept_out(&worker.path, "the template of its TEAM.md");
                return None;
            }
        };
        parts.retain(|part| !part.is_empty());
        if parts.is_empty() {
            return own;
        }
        parts.extend(Some(own?).filter(|own| !own.is_empty()));
        Some(parts.join("\n\n").into())
    }

    fn finish(self) -> Vec<Diagnostic> {
        let Self { roster, mut diagnostics, doubts, .. } = self;
        // The sorts are stable, so of two with one id the first that was found stays.
        roster.skills.sort_by(|one, other| skill_order(one).cmp(&skill_order(other)));
        roster.skills.dedup_by(|later, first| {
            let same = skill_order(later) == skill_order(first);
            diagnostics.extend(same.then(|| duplicate("skill", &first.id, &first.path, &later.path)));
            same
        });
        roster.resources.sort_by(|one, other| one.id.cmp(&other.id));
        roster.resources.dedup_by(|later, first| {
            let same = later.id == first.id;
            diagnostics.extend(same.then(|| duplicate("resource", &first.id, &first.path, &later.path)));
            same
        });
        for namesakes in roster.skills.chunk_by(|one, other| one.name == other.name).filter(|group| group.len() > 1) {
            diagnostics.extend(namesakes.iter().filter_map(|skill| shadowing(skill, namesakes)));
        }
        roster.doubts = doubts.into_iter().map(|(origin, patterns)| (origin, patterns.into_iter().collect())).collect();
        diagnostics
    }
}

fn shared_body(file: &File) -> Option<&Body> {
    if let Some(Declaration::Shared(body, _)) = &file.declaration { Some(body) } else { None }
}

fn skill_order(skill: &Skill) -> (&str, &Scope) {
    (&skill.name, &skill.scope)
}

fn duplicate(kind: &str, id: &str, first: &Path, later: &Path) -> Diagnostic {
    let message = format!("the {kind} `{id}` is declared in {}, so {} is not loaded", first.display(), later.display());
    let help = "rename or remove one of them, or if they are of two plugins, import those with `--plugins`";
    Place::file(later).warning(Code::DuplicateId, message, help)
}

/// A warning if `skill` hides one of its namesakes, which are sorted by scope.
fn shadowing(skill: &Skill, namesakes: &[Arc<Skill>]) -> Option<Diagnostic> {
    let (team, whom) = match &skill.scope {
        Scope::Org => return None,
        Scope::Team(team) => (None, format!("the team `{team}`")),
        Scope::Worker(id) => {
            (id.split_once('.').map(|(team, _)| Scope::Team(team.into())), format!("the worker `{id}`"))
        }
    };
    let at = |scope: Scope| namesakes.binary_search_by(|other| other.scope.cmp(&scope)).ok();
    let hidden = &namesakes[team.and_then(at).or_else(|| at(Scope::Org))?];
    let message = format!(
        "for {whom}, the skill `{}` in {} hides the one in {}",
        skill.name,
        skill.path.display(),
        hidden.path.display()
    );
    Some(Place::file(&skill.path).warning(Code::ShadowedSkill, message, "rename one of them if both should be offered"))
}
