//! Public collections of skills and agents. These tests do nothing where the collections are absent.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use workforce_roster::{LoadOptions, Loader, Severity};

use crate::project::*;

fn shared(name: &str) -> Option<PathBuf> {
    let folder = env::var_os("WORKFORCE_SHARED").map_or_else(|| repository().join("../shared"), PathBuf::from);
    Some(folder.join(name)).filter(|folder| folder.is_dir())
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn each_file_of_the_corpus_is_loaded_or_named() {
    let Some(corpus) = shared("corpus") else { return };
    let (project, skills, agents) = (Project::new(&[]), corpus.join("skills"), corpus.join("agents"));
    let all = [files(&skills), files(&agents)].concat();
    let loaded = project
        .loader_with(LoadOptions { skills: vec![skills], agents: vec![agents], ..project.options() })
        .load()
        .unwrap();
    let workers = loaded.roster.workers.values().map(|worker| (&*worker.path, &worker.description));
    let described: Vec<_> =
        workers.chain(loaded.roster.skills.iter().map(|skill| (&*skill.path, &skill.description))).collect();
    for file in &all {
        let is_named = loaded.diagnostics.iter().any(|problem| problem.path() == file);
        let ours = described.iter().find(|(path, _)| path == file);
        assert!(ours.is_some() || is_named, "{}", file.display());
        let text = fs::read_to_string(file).unwrap();
        if let (Some((_, ours)), Ok(theirs)) =
            (ours, serde_yaml::from_str::<Value>(text.split("\n---").next().unwrap()))
        {
            assert_eq!(theirs["description"].as_str().unwrap().trim(), *ours, "{}", file.display());
        }
    }
    let errors: Vec<_> = loaded.diagnostics.iter().filter(|problem| problem.severity() == Severity::Error).collect();
    println!("{} of {} loaded; {}", described.len(), all.len(), codes(&loaded.diagnostics));
    assert!(errors.len() * 100 <= all.len(), "{errors:#?}");
}

#[test]
fn the_real_trees_load() {
    let Some(trees) = shared("trees") else { return };
    for root in ["devteam", "kitchen-sink"].map(|name| trees.join(name)) {
        let declared = files(&root).iter().filter(|file| file.ends_with("WORKER.md")).count();
        let loaded = Loader::new(LoadOptions { root, ..LoadOptions::default() }).load().unwrap();
        loaded.diagnostics.iter().for_each(|problem| println!("{problem}"));
        assert_eq!(loaded.roster.workers.len(), declared);
    }
}
