//! The indexes of a roster's skills and resources. Each is built at its first search.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use workforce_roster::{Resource, Scope, Skill};
use workforce_search::{Document, Index, IndexedText, Mode, PassageIndex, Ranker};

/// More text than this is indexed on every core, and off the threads that drive runs.
const LARGE_TEXT_BYTES: usize = 256 * 1024;

pub(crate) struct SkillIndex {
    skills: Vec<Arc<Skill>>,
    ranker: Option<Arc<Ranker>>,
    is_reloaded: bool,
    index: OnceLock<Index>,
}

impl SkillIndex {
    pub(crate) fn new(skills: &[Arc<Skill>], ranker: Option<&Arc<Ranker>>, is_reloaded: bool) -> Self {
        Self { skills: skills.to_vec(), ranker: ranker.cloned(), is_reloaded, index: OnceLock::new() }
    }

    pub(crate) fn get(&self) -> &Index {
        self.index.get_or_init(|| {
            let skills = &self.skills;
            let longer: Vec<_> =
                skills.iter().map(|skill| skill.when_to_use.as_ref().map(|_| skill_purpose(skill))).collect();
            let documents = skills.iter().zip(&longer).map(|(skill, longer)| Document {
                id: &skill.name,
                description: longer.as_ref().unwrap_or(&skill.description),
                tags: &skill.tags,
                examples: &skill.examples,
            });
            let purposes = documents.clone().map(|document| document.description);
            let bodies = skills.iter().zip(purposes).map(|(skill, purpose)| [&*skill.name, purpose, &*skill.body]);
            Index::with_ranker(documents, self.ranker.as_ref()).with_bodies(bodies).hurried(self.is_reloaded)
        })
    }

    /// How it ranks, if it has been built.
    pub(crate) fn mode(&self) -> Option<Mode> {
        self.index.get().map(Index::mode)
    }
}

/// One version of a resource. Reloads share it, so a save indexes that file alone.
struct ResourceText {
    resource: Arc<Resource>,
    indexed: OnceLock<Arc<IndexedText>>,
}

impl ResourceText {
    fn indexed(&self) -> Arc<IndexedText> {
        let index = || {
            let Resource { description, tags, body, .. } = &*self.resource;
            let summary = Document { id: own_name(&self.resource), description, tags, examples: &[] };
            Arc::new(IndexedText::new(summary, body.clone()))
        };
        self.indexed.get_or_init(index).clone()
    }
}

pub(crate) struct ResourceIndex {
    texts: Vec<Arc<ResourceText>>,
    ranker: Option<Arc<Ranker>>,
    index: OnceLock<PassageIndex>,
}

impl ResourceIndex {
    pub(crate) fn new(resources: &[Arc<Resource>], ranker: Option<&Arc<Ranker>>, previous: Option<&Self>) -> Self {
        let earlier = previous.into_iter().flat_map(|previous| &previous.texts);
        let earlier: HashMap<_, _> = earlier.map(|text| (Arc::as_ptr(&text.resource), text)).collect();
        let text_of = |resource: &Arc<Resource>| match earlier.get(&Arc::as_ptr(resource)) {
            Some(&unchanged) => unchanged.clone(),
            None => Arc::new(ResourceText { resource: resource.clone(), indexed: OnceLock::new() }),
        };
        Self { texts: resources.iter().map(text_of).collect(), ranker: ranker.cloned(), index: OnceLock::new() }
    }

    pub(crate) async fn get(self: &Arc<Self>) -> &PassageIndex {
        if self.index.get().is_none() && self.is_large() {
            let this = self.clone();
            // Should that task be lost, the index is built below.
            drop(tokio::task::spawn_blocking(move || this.build().mode()).await);
        }
        self.build()
    }

    /// How it ranks, if it has been built.
    pub(crate) fn mode(&self) -> Option<Mode> {
        self.index.get().map(PassageIndex::mode)
    }

    fn is_large(&self) -> bool {
        self.texts.iter().map(|text| text.resource.body.len()).sum::<usize>() > LARGE_TEXT_BYTES
    }

    fn build(&self) -> &PassageIndex {
        self.index.get_or_init(|| {
            let texts = if self.is_large() {
                self.texts.par_iter().map(|text| text.indexed()).collect()
            } else {
                self.texts.iter().map(|text| text.indexed()).collect()
            };
            PassageIndex::new(texts, self.ranker.as_ref())
        })
    }
}

/// The id without the folders of its scope, which would make every resource of a team match the team's name.
pub(crate) fn own_name(resource: &Resource) -> &str {
    let folders = match &resource.scope {
        Scope::Org => 0,
        Scope::Worker(worker) if worker.contains('.') => 4,
        Scope::Team(_) | Scope::Worker(_) => 2,
    };
    resource.id.splitn(folders + 1, '/').last().unwrap_or(&resource.id)
}

/// What a skill is chosen on.
pub fn skill_purpose(skill: &Skill) -> String {
    match &skill.when_to_use {
        Some(when) => format!("{} {when}", skill.description),
        None => skill.description.clone(),
    }
}
