//! Reloading on save. Each step waits for a state, and none is timed.

use std::sync::mpsc::{
    Receiver, RecvTimeoutError, {self},
};
use std::time::Duration;

use workforce_roster::{LoadError, Loaded, Loader, Watcher, watch};

use crate::project::*;

const PATIENCE: Duration = Duration::from_secs(60);

struct Watched {
    loads: Receiver<Result<Loaded, LoadError>>,
    watcher: Watcher,
}

impl Watched {
    fn from(loader: Loader, poll: Option<Duration>) -> Self {
        let (sender, loads) = mpsc::channel();
        Self { loads, watcher: watch(loader, poll, move |load| drop(sender.send(load))).unwrap() }
    }

    /// Returns once the watches are in place, which shows in the report of a change made before they were.
    fn start(project: &Project, poll: Option<Duration>) -> Self {
        let mut loader = project.loader();
        loader.load().unwrap();
        project.write(SKILL, body("early"));
        let watched = Self::from(loader, poll);
        watched.until_body("early");
        watched
    }

    #[track_caller]
    fn until(&self, holds: impl Fn(&Loaded) -> bool) {
        while !self.loads.recv_timeout(PATIENCE).unwrap().is_ok_and(|loaded| holds(&loaded)) {}
    }

    #[track_caller]
    fn until_body(&self, text: &str) {
        self.until(|loaded| loaded.roster.skills.iter().any(|skill| &*skill.body == text));
    }

    #[track_caller]
    fn until_error(&self) {
        while self.loads.recv_timeout(PATIENCE).unwrap().is_ok() {}
    }
}

fn body(text: &str) -> String {
    PLAIN.replace("Body.", text)
}

#[test]
fn saves_moves_and_removals_are_seen_by_events_and_by_polling() {
    for poll in [None, Some(Duration::from_millis(10))] {
        let project = Project::new(&[(WORKER, PLAIN)]);
        let watched = Watched::start(&project, poll);
        project.write(SKILL, body("in place"));
        watched.until_body("in place");
        project.write("draft", body("renamed"));
        project.rename("draft", SKILL);
        watched.until_body("renamed");
        project.write("workforce/teams/a/skills/n/SKILL.md", body("new"));
        watched.until_body("new");
        project.rename("workforce/teams/a", "workforce/teams/b");
        watched.until(|loaded| skill_ids(loaded) == ["teams/b/n", "s"]);
        project.write("workforce/teams/b/skills/n/SKILL.md", body("moved"));
        watched.until_body("moved");
        project.remove("workforce/org");
        project.write(SKILL, body("remade"));
        watched.until_body("remade");
        project.write(SKILL, body("again"));
        watched.until(|loaded| {
            loaded.roster.is_gone("tree", "w") && loaded.roster.skills.iter().any(|skill| &*skill.body == "again")
        });
    }
}

#[test]
fn a_replaced_or_absent_root_is_followed() {
    let project = Project::new(&[(WORKER, PLAIN), ("next/org/skills/s/SKILL.md", &body("next"))]);
    let watched = Watched::start(&project, None);
    project.rename("workforce", "old");
    project.rename("next", "workforce");
    watched.until_body("next");
    project.write(SKILL, body("edited"));
    watched.until_body("edited");
    project.remove("workforce");
    watched.until_error();
    project.write(SKILL, body("back"));
    watched.until_body("back");
}

#[test]
fn the_config_its_imports_and_trust_are_watched() {
    let project = Project::new(&[(WORKER, PLAIN)]);
    let watched = Watched::start(&project, None);
    project.write(CONFIG, "model = ");
    watched.until_error();
    project.write(SKILL, body("meanwhile"));
    project.write(CONFIG, "tools.grant = ['shell']\nimport.skills = ['far/down/skills']");
    watched.until_body("meanwhile");
    project.write("far/down/skills/t/SKILL.md", body("imported"));
    watched.until_body("imported");
    project.load().roster.trust.record().unwrap();
    watched.until(|loaded| loaded.roster.config.tools.grant == ["shell"]);
}

#[test]
fn a_checkout_of_thousands_of_files_ends_in_the_right_roster() {
    let project = Project::new(&[(WORKER, PLAIN)]);
    let watched = Watched::start(&project, None);
    for version in ["one", "two"] {
        project.remove("workforce/org/skills");
        (0..2000).for_each(|index| project.write(&format!("workforce/org/skills/{index}/SKILL.md"), body(version)));
        watched.until(|loaded| {
            loaded.roster.skills.len() == 2000 && loaded.roster.skills.iter().all(|skill| &*skill.body == version)
        });
    }
}

#[cfg(unix)]
#[test]
fn the_target_of_a_link_is_watched() {
    let project = Project::new(&[(WORKER, PLAIN)]);
    project.link("workforce/org/skills/t/SKILL.md", "shared/text.md");
    let watched = Watched::start(&project, None);
    for text in ["appears", "changes"] {
        project.write("shared/text.md", body(text));
        watched.until_body(text);
    }
}

#[test]
fn only_a_difference_is_reported_and_a_drop_ends_the_thread() {
    let project = Project::new(&[(WORKER, PLAIN)]);
    let watched = Watched::start(&project, None);
    for path in [".workforce/state.db", "workforce/.workforce/state.db", "workforce/org/skills/s/.SKILL.md.swp"] {
        project.write(path, "x");
    }
    project.write("same", PLAIN);
    project.rename("same", WORKER);
    assert_eq!(watched.loads.recv_timeout(Duration::from_millis(300)).unwrap_err(), RecvTimeoutError::Timeout);
    drop(watched.watcher);
    assert_eq!(watched.loads.recv_timeout(PATIENCE).unwrap_err(), RecvTimeoutError::Disconnected);
}
