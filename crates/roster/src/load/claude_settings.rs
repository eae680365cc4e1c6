//! The permissions and hooks in Claude Code's settings, which bind the agents that are imported.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::syntax::encoding::{ReadError, read_text};
use crate::{Code, Diagnostic, Guards, Patterns, Place, Roster, Worker, WorkerId};

const FOLDER: &str = ".claude";
const FILES: [&str; 2] = ["settings.json", "settings.local.json"];

/// Remembers what it built, so that an unchanged worker keeps its `Arc`.
#[derive(Default)]
pub(super) struct ClaudeSettings {
    /// Each worker as it was declared, the guards that it got, and the result.
    guarded: HashMap<WorkerId, (Arc<Worker>, Guards, Arc<Worker>)>,
}

impl ClaudeSettings {
    /// Guards each imported agent by the settings in `project`, and by those in the `.claude` that it comes from.
    /// Returns the files that this depends on, whether or not they exist.
    pub(super) fn apply(
        &mut self,
        roster: &mut Roster,
        project: &Path,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<PathBuf> {
        let mut before = std::mem::take(&mut self.guarded);
        let mut by_file: BTreeMap<PathBuf, Guards> = BTreeMap::new();
        for (id, worker) in roster.workers.iter_mut().filter(|(_, worker)| worker.imported) {
            let own_folder = worker.path.ancestors().find(|folder| folder.ends_with(FOLDER)).map(Path::to_owned);
            let mut guards = Guards::default();
            for folder in own_folder.into_iter().chain([project.join(FOLDER)]) {
                for file in FILES.map(|name| folder.join(name)) {
                    guards.merge(by_file.entry(file).or_insert_with_key(|file| read(file, diagnostics)));
                }
            }
            if guards.is_empty() {
                continue;
            }
            let guarded = match before.remove(id) {
                Some((declared, same, guarded)) if Arc::ptr_eq(&declared, worker) && same == guards => guarded,
                _ => {
                    let mut guarded = Worker::clone(worker);
                    guarded.add_guards(&guards);
                    Arc::new(guarded)
                }
            };
            let declared = std::mem::replace(worker, guarded.clone());
            self.guarded.insert(id.clone(), (declared, guards, guarded));
        }
        by_file.into_keys().collect()
    }
}

/// Settings that cannot be read may deny anything, so they deny everything.
fn read(file: &Path, diagnostics: &mut Vec<Diagnostic>) -> Guards {
    let guards = match read_text(file) {
        Err(ReadError::Io(error)) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Guards::default();
        }
        Err(error) => Err(format!("it {error}")),
        Ok(text) if text.trim().is_empty() => return Guards::default(),
        Ok(text) => serde_json::from_str(&text)
            .map_err(|error| format!("it is not JSON: {error}"))
            .and_then(|settings| Guards::of_claude_settings(&settings)),
    };
    guards.unwrap_or_else(|why| {
        let message = format!("the imported agents have no tools, since their permissions cannot be read here: {why}");
        diagnostics.push(Place::file(file).error(Code::InvalidValue, message, "mend the file"));
        Guards { denied_tools: Patterns::all(), ..Guards::default() }
    })
}
