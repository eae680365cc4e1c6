//! What differs between the files as they are, and as they were.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use workforce_core::reach::World;
use workforce_core::store::{Moment, RunFilter};
use workforce_core::text::one_line;
use workforce_roster::{Diagnostic, LoadOptions, Loader, read_cases};

use super::powers::{Closure, Kind, Power, Powers, Things};
use crate::error::unloadable;
use crate::world::{App, History, LiveWorld, Snapshot};
use crate::{Builder, Error, Result, git};

const STORED_REQUESTS: usize = 1000;
const MAX_REQUEST_CHARS: usize = 300;

/// What to compare the files with.
pub enum Baseline {
    /// A revision of their git repository.
    Revision(String),
    /// A moment of the inventory.
    Moment(Moment),
}

/// What an edit changes.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Diff {
    /// The workers whose files or whose reach differ, in order of id.
    pub workers: Vec<WorkerDiff>,
    /// The requests that would now go to someone else.
    pub requests: Vec<Rerouted>,
    /// What loading the present files found. A file with an error is compared as if it were gone.
    #[serde(skip)]
    pub diagnostics: Vec<Diagnostic>,
}

/// What an edit changes for one worker.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WorkerDiff {
    /// Its present id.
    pub id: String,
    /// What became of it.
    pub change: Change,
    /// What it has now and did not have.
    pub gained: Vec<Power>,
    /// What it had and has no longer.
    pub lost: Vec<Power>,
}

/// What became of a worker.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "WorkerChange")]
pub enum Change {
    /// It is new.
    Added,
    /// It is gone.
    Removed,
    /// Its file or its reach differs.
    Changed,
}

/// A request for which another worker ranks first, by words.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Rerouted {
    /// The request.
    pub request: String,
    /// The worker that is asked. An example is ranked among all workers, and has none.
    #[serde(rename = "as")]
    pub asked: Option<String>,
    /// Who ranked first, if anyone fitted.
    pub before: Option<String>,
    /// Who does now.
    pub after: Option<String>,
}

impl Diff {
    /// Whether any worker can do something that it could not, or can do it with no approval.
    pub fn has_gain(&self) -> bool {
        let gains = |worker: &WorkerDiff| {
            worker.gained.iter().any(|it| it.kind != Kind::Approval)
                || worker.lost.iter().any(|it| it.kind == Kind::Approval)
        };
        self.workers.iter().any(gains)
    }

    /// Compares the files that `builder` reads with `baseline`. Settings count whether or not they are trusted, since
    /// nothing is started or called. With `stored`, the latest requests in the state are ranked too.
    pub async fn of(builder: impl Fn() -> Builder, baseline: &Baseline, stored: bool) -> Result<Self> {
        let (app, _) = builder().assemble()?;
        let now = read_trusted(&app, app.load.clone())?;
        let before = match baseline {
            Baseline::Revision(revision) => at_revision(&app, &now, revision).await?,
            Baseline::Moment(moment) => {
                let state = builder().open_runs().await?;
                let catalog = History(&*state.store).catalog_at(*moment).await;
                state.store.close().await;
                World::of_files(catalog?)
            }
        };

        let mut requests = Vec::new();
        if stored {
            let state = builder().open_runs().await?;
            let runs = state
                .store
                .runs(&RunFilter { top_only: true, limit: Some(STORED_REQUESTS), ..Default::default() })
                .await;
            state.store.close().await;
            requests.extend(runs?.into_iter().map(|run| (Some(run.worker), run.setup.task)));
        }
        Ok(Self::between(&before, now, requests))
    }

    /// Compares the files of a team that is running with a git revision.
    pub async fn of_running(team: &LiveWorld, revision: &str) -> Result<Self> {
        let now = read_trusted(&team.app, team.app.load.clone())?;
        let before = at_revision(&team.app, &now, revision).await?;
        Ok(Self::between(&before, now, Vec::new()))
    }

    fn between(before: &Arc<World>, now: Snapshot, stored: Vec<(Option<String>, String)>) -> Self {
        let after = World::of_files(now.catalog.clone());
        let mut requests = declared_requests(&now, before, &after);
        requests.extend(stored);
        let renames =
            after.staff().iter().flat_map(|it| it.worker.renamed_from.iter().map(|old| (old.as_str(), it.id())));
        let renamed =
            renames.filter(|(old, new)| after.profile(old).is_none() && before.profile(new).is_none()).collect();
        Self {
            workers: workers(before, &after, &renamed),
            requests: rerouted(requests, before, &after, &renamed),
            diagnostics: now.diagnostics,
        }
    }
}

fn read_trusted(app: &App, options: LoadOptions) -> Result<Snapshot> {
    app.compose(Loader::new(LoadOptions { trust: true, ..options }).load().map_err(unloadable)?, None)
}

async fn at_revision(app: &App, now: &Snapshot, revision: &str) -> Result<Arc<World>> {
    let copy =
        tempfile::tempdir().map_err(|error| Error::System(format!("no temporary folder can be made: {error}")))?;
    let roster = &now.catalog.roster;
    let (repository, files) = git::check_out(&roster.project, revision, copy.path()).await.map_err(Error::Invalid)?;
    let moved = |path: &Path| -> PathBuf {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        real.strip_prefix(&repository).map_or_else(|_| real.clone(), |within| files.join(within))
    };
    let mut options = app.load.clone();
    let LoadOptions { root, skills, agents, plugins, .. } = &mut options;
    *root = moved(root);
    // A tree that the revision lacks is an empty one.
    std::fs::create_dir_all(&root).map_err(|error| Error::System(error.to_string()))?;
    for folders in [skills, agents, plugins] {
        *folders = folders.iter().map(|folder| moved(folder)).filter(|folder| folder.exists()).collect();
    }
    let then = read_trusted(app, options);
    Ok(World::of_files(then.map_err(|error| Error::Invalid(format!("at `{revision}`, {error}")))?.catalog))
}

fn workers(before: &Arc<World>, after: &Arc<World>, renamed: &HashMap<&str, &str>) -> Vec<WorkerDiff> {
    let mut things = Things::default();
    let before = Powers::of(before, renamed, &mut things);
    let after = Powers::of(after, &HashMap::new(), &mut things);
    let mut changed = Vec::new();
    for id in before.places.keys().chain(after.places.keys()).collect::<BTreeSet<_>>() {
        let (had, has) = (before.closure(id, &mut things), after.closure(id, &mut things));
        let mut beyond = |powers: &Powers, own: &Closure, other: &Closure| {
            let mut found = Vec::new();
            let mut added = own.things.clone();
            added.difference_with(&other.things);
            for number in added.ones() {
                let (kind, id) = things.all[number].clone();
                let tool = (kind == Kind::Approval).then(|| id.split(' ').next().unwrap_or_default());
                let held = tool.map_or(number, |tool| things.number(Kind::Tool, tool));
                found.push((Power { via: powers.via(own, held), kind, id }, held));
            }
            found.sort();
            found
        };
        let (gained, mut lost) = (beyond(&after, &has, &had), beyond(&before, &had, &has));
        // An approval that goes with its tool frees no call.
        lost.retain(|(it, tool)| {
            it.kind != Kind::Approval || has.things.contains(*tool) || !had.things.contains(*tool)
        });
        let change = match (before.digest(id), after.digest(id)) {
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            (was, is) if was == is && gained.is_empty() && lost.is_empty() => continue,
            _ => Change::Changed,
        };
        lost.retain(|(it, _)| it.kind != Kind::Approval || change != Change::Removed);
        let [gained, lost] = [gained, lost].map(|powers| powers.into_iter().map(|(power, _)| power).collect());
        changed.push(WorkerDiff { id: id.clone(), change, gained, lost });
    }
    changed
}

/// The requests of the cases, each with its worker, and the examples unless nothing that they are ranked by differs.
fn declared_requests(now: &Snapshot, before: &World, after: &World) -> BTreeSet<(Option<String>, String)> {
    let mut requests = BTreeSet::new();
    for (worker, path) in now.case_files() {
        requests.extend(read_cases(&path).into_iter().flatten().map(|case| (Some(worker.to_owned()), case.request)));
    }
    let [was, is] = [before, after].map(|world| {
        let workers = world.staff().iter().map(|it| &it.worker);
        workers.map(|it| (&it.id, &it.description, &it.tags, &it.examples)).collect::<Vec<_>>()
    });
    if was != is {
        requests.extend(was.iter().chain(&is).flat_map(|(.., examples)| *examples).map(|it| (None, it.clone())));
    }
    requests
}

fn rerouted(
    requests: BTreeSet<(Option<String>, String)>,
    before: &World,
    after: &World,
    renamed: &HashMap<&str, &str>,
) -> Vec<Rerouted> {
    let present = |id: &str| renamed.get(id).copied().unwrap_or(id).to_owned();
    let compare = |(asked, request): (Option<String>, String)| {
        let asked = asked.as_deref().map(present);
        let first = |world: &World| {
            let worker = match &asked {
                Some(asked) => Some(&**world.staff().iter().find(|it| present(it.id()) == *asked)?),
                None => None,
            };
            Some(world.first_for(&request, worker).filter(|(_, is_weak)| !is_weak).map(|(id, _)| present(id)))
        };
        let (before, after) = (first(before)?, first(after)?);
        (before != after).then(|| Rerouted { request: one_line(&request, MAX_REQUEST_CHARS), asked, before, after })
    };
    requests.into_iter().filter_map(compare).collect()
}
