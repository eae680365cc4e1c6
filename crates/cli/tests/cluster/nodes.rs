//! A team that delegates and pays, its model, and nodes that serve it.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Process, Project, Provider, Servers, Site, eventually, unique_name};

pub(crate) fn binary(project: &Project) -> Binary {
    Binary::new(env!("CARGO_BIN_EXE_workforce"), project)
}

/// `desk` hands each task to the worker that is its first word, and `clerk` pays with the shell, once approved.
pub(crate) fn office() -> Project {
    Project::new(&[("workforce.toml", "[tools]\ngrant = ['shell']\nsandbox.enabled = false")])
        .worker("desk", "Takes requests.", "delegates: all")
        .worker("clerk", "Pays invoices.", "tools: shell")
}

/// A payment is noted in the node's own folder, and then takes as long as there is a file `hold` there.
pub(crate) fn model() -> Provider {
    Provider::answering(Duration::from_millis(20), |request| {
        let messages = request["messages"].as_array().unwrap();
        let text = |message: &Value| message["content"].as_str().unwrap_or_default().to_owned();
        let (system, last) = (text(&messages[0]), messages.last().unwrap());
        let (task, worker) = (text(last), system.split("You are ").nth(1).unwrap().split('.').next().unwrap());
        // A hint on `discover` follows the task.
        let task = if last["role"] == "tool" { &task } else { task.lines().next().unwrap() };
        let (first_word, rest) = task.split_once(' ').unwrap_or_default();
        match worker {
            _ if last["role"] == "tool" => Answer::Say(format!("{worker}: {task}")),
            "desk" => Answer::call("delegate", json!({"worker": first_word, "task": rest})),
            "clerk" => {
                let command = format!("echo {task} >>paid; while [ -e hold ]; do sleep 0.2; done; echo paid {task}");
                Answer::call("shell", json!({"command": command}))
            }
            _ => Answer::Say(format!("{worker} did {task}")),
        }
    })
}

/// All that the commands can show of a state.
pub(crate) fn everything(binary: &Binary) -> Vec<Value> {
    let json = |arguments: &[&str]| binary.run(&[arguments, &["--json"]].concat()).exits(0).json();
    let runs = json(&["runs"]);
    let shown = runs.as_array().unwrap().iter().map(|run| json(&["runs", "show", run["run"].as_str().unwrap()]));
    shown.chain([json(&["inventory", "log"]), runs.clone()]).collect()
}

/// What the nodes of one deployment share.
pub(crate) struct Deployment {
    pub(crate) servers: Servers,
    /// Its schema, and its task queue.
    pub(crate) name: String,
    pub(crate) model: Provider,
    on_temporal: bool,
}

pub(crate) struct Node {
    pub(crate) process: Process,
    pub(crate) project: Project,
}

impl Deployment {
    pub(crate) fn on_postgres(servers: Servers) -> Self {
        Self { servers, name: unique_name(), model: model(), on_temporal: false }
    }

    #[cfg(feature = "temporal")]
    pub(crate) fn on_temporal(servers: Servers) -> Self {
        Self { on_temporal: true, ..Self::on_postgres(servers) }
    }

    pub(crate) fn binary(&self, project: &Project) -> Binary {
        let binary = self.model.serving(binary(project)).env("WORKFORCE_STATE", self.servers.state(&self.name));
        let binary = binary.env("WORKFORCE_LOG", "warn").env("TEMPORAL_TASK_QUEUE", &self.name);
        if self.on_temporal { binary.env("WORKFORCE_TEMPORAL", self.servers.temporal()) } else { binary }
    }

    pub(crate) fn node(&self, project: Project) -> Node {
        Node { process: Process::start(&self.binary(&project), "serve"), project }
    }
}

impl std::ops::Deref for Node {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.process.site
    }
}

impl Node {
    /// Has `desk` pass `task` on, and gives the run once it waits or ends.
    pub(crate) async fn ask(&self, task: &str) -> Value {
        self.post("/v1/runs?wait=true", json!({"worker": "desk", "task": task})).await.is(200)
    }

    /// Starts a payment, and gives its run once that waits for approval.
    pub(crate) async fn invoice(&self, invoice: &str) -> String {
        let run = self.ask(&format!("clerk {invoice}")).await;
        assert_eq!(run["status"], "waiting", "{run}");
        run["run"].as_str().unwrap().to_owned()
    }

    pub(crate) async fn run_once(&self, run: &str, status: &str) -> Value {
        let look = async || Some(self.get(&format!("/v1/runs/{run}")).await.json).filter(|run| run["status"] == status);
        eventually(&format!("the run {run} is {status}"), look).await
    }

    pub(crate) async fn workers(&self) -> Vec<String> {
        let found = self.post("/v1/discover", json!({"domain": "workers"})).await.is(200);
        workforce_tests::each(&found["domains"][0]["entries"], "id").into_iter().map(str::to_owned).collect()
    }

    pub(crate) fn paid(&self) -> Vec<String> {
        let paid = fs::read_to_string(self.project.folder().join("paid")).unwrap_or_default();
        paid.lines().map(str::to_owned).collect()
    }

    pub(crate) fn hold(&self, holds: bool) {
        let file = self.project.folder().join("hold");
        if holds { fs::write(file, "") } else { fs::remove_file(file) }.unwrap();
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}
