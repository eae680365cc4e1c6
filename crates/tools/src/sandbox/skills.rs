//! The folders of the skills in a worker's reach, whose scripts its commands may run.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use workforce_core::reach::Reach;
use workforce_roster::{PLUGIN_ROOT, Roster};

use super::layout::Layout;
use crate::project::{Project, real_or_same};

/// Each mount costs time, so beyond this many skills, a folder of them is mounted whole.
const MAX_SINGLE_MOUNTS: usize = 16;

#[derive(Default)]
pub(super) struct SkillFolders {
    /// The folders that hold a worker, a resource or the settings at any depth.
    mixed: OnceLock<HashSet<PathBuf>>,
}

impl SkillFolders {
    pub(super) fn show(&self, reach: &Reach, project: &Project, layout: &mut Layout<'_>) {
        let is_apart = |folder: &&Path| !project.folder().starts_with(folder);
        let own: BTreeSet<&Path> = reach.skills_in_reach().map(|skill| &*skill.folder).filter(is_apart).collect();
        let skills = project.roster.skills.iter();
        let others: Vec<&Path> = skills.map(|skill| &*skill.folder).filter(|folder| !own.contains(folder)).collect();

        for root in plugins_named(reach).into_iter().filter(is_apart) {
            layout.mounts.show(root);
            others.iter().filter(|other| other.starts_with(root)).for_each(|other| layout.mounts.hide(other));
            layout.hide_by_name(root, usize::MAX);
        }

        let mut groups: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
        for &folder in &own {
            let group = if own.len() > MAX_SINGLE_MOUNTS { self.group_of(folder, &project.roster) } else { folder };
            groups.entry(group).or_default().push(folder);
        }
        for (group, members) in groups {
            let strangers: Vec<&Path> = others.iter().copied().filter(|other| other.starts_with(group)).collect();
            let shown = if strangers.len() < members.len() { vec![group] } else { members };
            for folder in &shown {
                layout.mounts.show(folder);
            }
            for stranger in strangers {
                layout.mounts.hide(stranger);
            }
            for folder in shown {
                layout.hide_by_name(folder, usize::MAX);
            }
        }
    }

    /// The widest folder around `skill` that holds nothing but skills.
    fn group_of<'a>(&self, skill: &'a Path, roster: &Roster) -> &'a Path {
        let mixed = self.mixed.get_or_init(|| mixed_folders(roster));
        let mut group = skill;
        for above in skill.ancestors().skip(1) {
            let is_declared = roster.declaration_paths.iter().any(|declared| above.starts_with(declared));
            if group.ends_with("skills") || !is_declared || mixed.contains(above) {
                break;
            }
            group = above;
        }
        group
    }
}

/// The folders of the plugins whose files the worker's instructions or skills point to.
fn plugins_named(reach: &Reach) -> BTreeSet<&Path> {
    let worker = &reach.profile().worker;
    let texts = reach.skills_in_reach().map(|skill| (&skill.plugin, &skill.body));
    let texts = texts.chain([(&worker.plugin, &worker.instructions)]);
    texts
        .filter_map(|(plugin, text)| plugin.as_ref().filter(|_| text.contains(PLUGIN_ROOT)))
        .map(|it| &*it.root)
        .collect()
}

fn mixed_folders(roster: &Roster) -> HashSet<PathBuf> {
    let workers = roster.workers.values().map(|worker| &*worker.path);
    let resources = roster.resources.iter().map(|resource| &*resource.path);
    let mut mixed = HashSet::new();
    for path in workers.chain(resources).chain([&*roster.root, &*roster.project]) {
        mixed.extend(real_or_same(path).ancestors().map(Path::to_owned));
    }
    mixed
}
