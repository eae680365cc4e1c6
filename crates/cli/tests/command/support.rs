//! What these tests share.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider, Ran};

pub(crate) const PATH: &str = env!("CARGO_BIN_EXE_workforce");
pub(crate) const REFUND: &str = "How long does a refund take?";

pub(crate) fn binary(project: &Project) -> Binary {
    Binary::new(PATH, project)
}

/// A project with no tree.
pub(crate) fn empty() -> (Project, Binary) {
    let project = Project::new(&[]);
    fs::remove_dir(project.root()).unwrap();
    let binary = binary(&project);
    (project, binary)
}

/// A project with the example team.
pub(crate) fn example() -> (Project, Binary) {
    let (project, binary) = empty();
    binary.run(&["init"]).exits(0);
    (project, binary)
}

/// A `desk` that can delegate to a `clerk`, which holds the shell with no sandbox. `tools` are more lines of `[tools]`.
pub(crate) fn office(tools: &str, answers: impl IntoIterator<Item = Answer>) -> (Project, Provider, Binary) {
    let project = Project::new(&[(
        "workforce.toml",
        &format!("[tools]\ngrant = [\"shell\"]\nsandbox.enabled = false\n{tools}\n"),
    )])
    .worker("desk", "Greets visitors.", "delegates: [clerk]")
    .worker("clerk", "Runs commands.", "tools: [shell]\ndelegates: []");
    let provider = Provider::start(answers);
    let binary = provider.serving(binary(&project));
    binary.run(&["trust"]).exits(0);
    (project, provider, binary)
}

pub(crate) fn delegate(worker: &str) -> Answer {
    Answer::call("delegate", json!({"worker": worker, "task": "Do it."}))
}

pub(crate) fn shell(command: &str) -> Answer {
    Answer::call("shell", json!({"command": command}))
}

/// The text under `field` in each item of `list`.
pub(crate) fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[track_caller]
pub(crate) fn assert_has(object: &Value, fields: &[&str]) {
    fields.iter().for_each(|field| assert!(object.get(field).is_some(), "no `{field}` in {object}"));
}

/// The last message that the provider was sent, as JSON text.
pub(crate) fn last_message(provider: &Provider) -> String {
    provider.requests().last().unwrap()["messages"].as_array().unwrap().last().unwrap().to_string()
}

/// The latest top run, as `runs` lists it.
pub(crate) fn latest(binary: &Binary) -> Value {
    binary.run(&["runs", "--json"]).exits(0).json()[0].clone()
}

pub(crate) fn latest_id(binary: &Binary) -> String {
    latest(binary)["run"].as_str().unwrap().to_owned()
}

/// Every file below `folder`, with its bytes.
pub(crate) fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

/// The deadline is only there to end a test that has failed.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A process in the background, which a failed test does not leave behind.
pub(crate) struct Background(Option<Child>);

impl Background {
    pub(crate) fn start(command: &mut std::process::Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    pub(crate) fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    pub(crate) fn end(mut self) -> Ran {
        wait_until("the process ends", || self.child().try_wait().unwrap().is_some());
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }

    #[cfg(unix)]
    pub(crate) fn signal(mut self, name: &str) -> Ran {
        let line = format!("kill -{name} {}", self.child().id());
        assert!(std::process::Command::new("sh").args(["-c", &line]).status().unwrap().success());
        self.end()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
