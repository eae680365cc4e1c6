//! From `WORKFORCE_EMBEDDINGS`, `[search]` or the app's own embedder to the ranker that every index shares.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use workforce_roster::{Embeddings, Provider, Roster};
use workforce_search::{BoxError, Embedder, Patience, Ranker};

use crate::{Error, Result};

const VARIABLE: &str = "WORKFORCE_EMBEDDINGS";

/// All that an embedder is made from. The app's own has no setting.
type Recipe = (Option<Embeddings>, Option<Provider>);

#[derive(Default)]
pub(crate) struct Search {
    pub(crate) own: Option<Arc<dyn Embedder>>,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) patience: Patience,
    from_environment: Option<Embeddings>,
    /// A reload that changes no setting keeps the model that is loaded.
    last: Mutex<Option<(Recipe, Arc<Ranker>)>>,
}

impl Search {
    pub(crate) fn read_environment(&mut self) -> Result<()> {
        let text = std::env::var_os(VARIABLE).unwrap_or_default();
        let text = text.to_string_lossy();
        if !text.trim().is_empty() {
            let invalid = || Error::Invalid(format!("{VARIABLE} must be {}", Embeddings::FORMS));
            self.from_environment = Some(Embeddings::parse(&text).ok_or_else(invalid)?);
        }
        Ok(())
    }

    /// The model that the environment or else the file chooses, unless the app has its own.
    pub(crate) fn setting(&self, roster: &Roster) -> Option<Embeddings> {
        let from_file = || match roster.config.search.embeddings.clone()? {
            Embeddings::Folder(folder) => Some(Embeddings::Folder(roster.project.join(folder))),
            other => Some(other),
        };
        self.from_environment.clone().or_else(from_file).filter(|_| self.own.is_none())
    }

    /// The ranker for `roster`, if ranking is by meaning too. This loads nothing, and connects to nothing.
    pub(crate) fn ranker(&self, roster: &Roster) -> Option<Arc<Ranker>> {
        let setting = self.setting(roster);
        let provider = match &setting {
            Some(Embeddings::Provider(name)) => {
                name.split('/').next().and_then(|name| roster.config.providers.get(name))
            }
            _ => None,
        };
        let recipe = (setting, provider.cloned());
        let mut last = self.last.lock();
        if last.as_ref().is_none_or(|(known, _)| *known != recipe) {
            let embedder = self.own.clone().or_else(|| make(recipe.0.as_ref()?, roster));
            *last = embedder.map(|embedder| (recipe, Ranker::new(embedder, self.cache_folder(), self.patience)));
        }
        last.as_ref().map(|(_, ranker)| ranker.clone())
    }

    fn cache_folder(&self) -> Option<PathBuf> {
        let default = || Some(workforce_roster::cache_folder()?.join("vectors"));
        self.cache.clone().or_else(default).filter(|folder| folder.as_os_str() != "memory")
    }
}

#[cfg(feature = "embeddings")]
pub(crate) fn make(setting: &Embeddings, roster: &Roster) -> Option<Arc<dyn Embedder>> {
    use workforce_search::embeddings::{DEFAULT_MODEL, Endpoint, Local};

    Some(match setting {
        Embeddings::Off => return None,
        Embeddings::Local => Arc::new(Local::named(DEFAULT_MODEL)),
        Embeddings::Hub(name) => Arc::new(Local::named(name)),
        Embeddings::Folder(folder) => Arc::new(Local::in_folder(folder)),
        Embeddings::Provider(name) => {
            match workforce_models::Providers::default().embeddings(name, &roster.config.providers) {
                Ok((model, url, key)) => Arc::new(Endpoint::new(model, url, key)),
                Err(why) => Arc::new(Unusable { name: name.clone(), why }),
            }
        }
    })
}

#[cfg(not(feature = "embeddings"))]
fn make(setting: &Embeddings, _: &Roster) -> Option<Arc<dyn Embedder>> {
    let why = "this build has no embedding models; turn the `embeddings` feature on".to_owned();
    (*setting != Embeddings::Off).then(|| Arc::new(Unusable { name: "embeddings".to_owned(), why }) as _)
}

/// Stands for a model that cannot be set up, so that this is told as any other failure is.
struct Unusable {
    name: String,
    why: String,
}

#[async_trait]
impl Embedder for Unusable {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, _: &[String]) -> Result<Vec<Vec<f32>>, BoxError> {
        Err(self.why.as_str().into())
    }
}
