//! The inventory answers for the past.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use workforce::{Builder, Error, Flow, InventoryKind, Moment, Skills, ToolSpec, Workforce};
use workforce_tests::Project;

use crate::support::*;

async fn head(team: &Workforce) -> u64 {
    team.inventory_of(None, 0, usize::MAX).await.unwrap().last().unwrap().seq
}

async fn appended_after(team: &Workforce, seq: u64) -> Vec<String> {
    let events = team.inventory_of(None, seq, 100).await.unwrap();
    events.iter().map(|event| format!("{} {} {}", event.event.as_str(), event.kind.as_str(), event.id)).collect()
}

#[tokio::test]
async fn each_edit_appends_its_own_event_and_an_unchanged_tree_none() {
    let project = solo("").skill("greet", "Greet.", "");
    project.write("org/resources/hours.md", "Open at nine.");
    let mut team = open(project.builder().trust()).await;
    for (path, text, expected) in [
        ("org/skills/greet/SKILL.md", "---\ndescription: Greet.\n---\nWave.", &["changed skill greet"][..]),
        ("org/skills/greet/SKILL.md", "\u{feff}---\r\ndescription: Greet.\r\n---\r\n\r\nWave.\r\n", &[]),
        ("org/resources/hours.md", "Open at ten.", &["changed resource hours"]),
        ("teams/hr/resources/pay.csv", "a,b\n1,2", &["registered resource teams/hr/pay"]),
        ("workforce.toml", "[tools]\ngrant = ['shell']", &["changed settings settings"]),
        ("workforce.toml", "model = 'openai/x'\n[tools]\ngrant = ['shell']", &["changed settings settings"]),
        ("workforce.toml", "# Ours.\nmodel = 'openai/x'\ntools.grant = ['shell']", &[]),
        ("org/workers/solo/WORKER.md", "---\ntools: [\n---\nGo.", &["registered settings kept-out"]),
    ] {
        let before = head(&team).await;
        project.write(path, text);
        team = reopened(team, project.builder().trust()).await;
        assert_eq!(appended_after(&team, before).await, expected, "{text}");
    }
    assert_says(team.worker_at("solo", Moment::Now).await.unwrap_err(), "could not run");
    let first = team.worker_at("solo", Moment::Seq(1)).await.unwrap();
    assert_eq!(team.text(&first.resources[0].digest).await.unwrap(), "Open at nine.\n");
    assert_says(team.text(&first.skills[0].digest[7..19]).await.unwrap(), "Body of greet.");
    assert_eq!(team.worker_at("solo", Moment::Time(first.at)).await.unwrap().skills, first.skills);
    assert!(matches!(team.worker_at("solo", Moment::Seq(999)).await, Err(Error::NotFound(_))));
    assert_says(team.worker_at("solo", "2001-01-01".parse().unwrap()).await.unwrap_err(), "starts later");
}

#[tokio::test]
async fn no_secret_and_no_hidden_resource_is_kept() {
    const KEY: &str = "sk-0123456789abcdef";
    if !in_environment(&[("OPENAI_API_KEY", KEY)]) {
        return;
    }
    let project = solo(&format!("name: {KEY}\nskills: [greet]"));
    project.write("org/skills/greet/SKILL.md", &format!("---\ndescription: Greet.\n---\nUse {KEY}."));
    project.write("org/resources/pay.md", "---\nllmReadable: false\n---\nhunter2");
    let settings = "[providers.own]\nbase_url = 'https://me:hunter2@example.com/hunter2?k=hunter2'\n\
        headers = { X = 'hunter2' }\n[mcp.db]\ncommand = 'db'\nargs = ['hunter2']\nenv = { P = 'hunter2' }";
    project.write("workforce.toml", settings);
    let team = open(staged(&project).trust()).await;
    let run = team.run("solo", "Go").await.unwrap();
    let mut kept = team.prompts(&run.run).await.unwrap();
    for event in team.inventory_of(None, 0, 10).await.unwrap() {
        kept.extend(team.text(&event.digest).await.ok());
    }
    assert_eq!(kept.len(), 4);
    assert!(kept.iter().all(|text| !text.contains(KEY) && !text.contains("hunter2")), "{kept:?}");
    assert_says(kept.concat(), "example.com");
}

#[tokio::test]
async fn the_past_shows_what_waited_for_a_person() {
    let project = solo("tools: [readFile, writeFile, editFile, pay, mcp__db]\napprove: readFile\nmodel: fast");
    let settings = "[tools]\ngrant = ['readFile', 'writeFile', 'editFile', 'shell']\nunattended = ['editFile']\n\
        [models]\nfast = ['openai/a', 'openai/b']\n[mcp.db]\ncommand = 'db'";
    project.write("workforce.toml", settings);
    let team = open(project.fresh_builder().trust().tool(Probe::new("pay").marked(ToolSpec::needs_approval))).await;
    let solo = team.worker_at("solo", Moment::Now).await.unwrap();
    assert_eq!(solo.tools, ["editFile", "pay", "readFile", "writeFile", "mcp__db"]);
    assert_eq!(solo.approve, ["pay", "readFile", "writeFile", "mcp__db"]);
    assert_eq!(solo.model, "openai/a, openai/b");
}

/// A tree that is edited at random, and what must not be lost meanwhile.
struct Company {
    project: Project,
    random: fastrand::Rng,
    /// By a number that stays with a worker through its renames.
    workers: Vec<Life>,
    ids_made: usize,
    app_grants_pay: bool,
}

#[derive(Default)]
struct Life {
    id: String,
    former_ids: Vec<String>,
    is_present: bool,
    is_broken: bool,
    turns: usize,
    hires: Vec<String>,
}

impl Company {
    fn builder(&self) -> Builder {
        let narrow = Flow::standard().uses(Skills::new().allowed(["s0", "s1"]));
        let builder = self.project.builder().model(puppet()).grant(["hire", "readFile"]).flow("narrow", narrow);
        if self.app_grants_pay { builder.tool(Probe::new("pay")) } else { builder }
    }

    fn new_id(&mut self) -> String {
        self.ids_made += 1;
        format!("{}w{}", self.random.choice(["", "a.", "b."]).unwrap(), self.ids_made)
    }

    fn write_worker(mut self, number: usize) -> Self {
        let life = &self.workers[number];
        let mut keys =
            vec![format!("renamedFrom: {}", json!(life.former_ids)), format!("version: {}", self.random.u32(..))];
        keys.push(self.random.choice(["tools: hire", "tools: '*'"]).unwrap().to_owned());
        for options in [
            &["", "flow: narrow"][..],
            &["", "", "callers: ['a.*']"],
            &["", "delegates: [a.*, hired.*, w1]"],
            &["", "skills: [s0]", "skills: {allowed: [s1, s2]}"],
            &["", "resources: [r0]"],
        ] {
            keys.push((*self.random.choice(options).unwrap()).to_owned());
        }
        if life.is_broken {
            keys.push("approve: {".to_owned());
        }
        self.project = self.project.worker(&life.id, "Works.", &keys.join("\n"));
        self
    }

    fn edit_content(&mut self) {
        let folder = self.random.choice(["org", "teams/a", "teams/b"]).unwrap();
        let number = self.random.u8(..3);
        let (path, hiding) = if self.random.bool() {
            (format!("{folder}/skills/s{number}/SKILL.md"), "disable-model-invocation: true")
        } else {
            (format!("{folder}/resources/r{number}.md"), "llmReadable: false")
        };
        match self.random.u8(..5) {
            0 => drop(std::fs::remove_file(self.project.root().join(path))),
            1 => self.project.write(&path, &format!("---\ndescription: Text.\n{hiding}\n---\nHidden.")),
            _ => self.project.write(&path, &format!("---\ndescription: Text.\n---\nVersion {}.", self.random.u32(..))),
        }
    }

    fn edit(mut self) -> Self {
        let number = self.random.usize(..self.workers.len());
        let is_present = self.workers[number].is_present;
        match self.random.u8(..9) {
            0..3 => self.edit_content(),
            3 => self.app_grants_pay ^= true,
            4 if is_present => {
                self.project = self.project.without(&self.workers[number].id);
                self.workers[number].is_present = false;
            }
            5 | 6 if is_present => {
                self.project = self.project.without(&self.workers[number].id);
                // It goes back to an old id as a rollback would, with no word of the later ones, or on to a new one.
                let former = self.random.bool().then(|| self.workers[number].former_ids.pop()).flatten();
                let new_id = self.new_id();
                let life = &mut self.workers[number];
                let is_rollback = former.is_some();
                let old_id = std::mem::replace(&mut life.id, former.unwrap_or(new_id));
                life.former_ids.extend((!is_rollback).then_some(old_id));
                life.is_broken = false;
                return self.write_worker(number);
            }
            choice => {
                self.workers[number].is_present = true;
                self.workers[number].is_broken = choice == 7 && self.random.bool();
                return self.write_worker(number);
            }
        }
        self
    }
}

/// What `worker` can use, as the live catalog says.
async fn live(team: &Workforce, worker: &str) -> Value {
    let prompt = team.prompt(worker).await.unwrap();
    let mut skills = Vec::new();
    for name in listed(team, worker, "skills").await {
        skills.push(call(team, worker, "loadSkill", json!({"name": name})).await.content);
    }
    skills.extend(prompt.system.lines().filter(|line| line.starts_with("Version ")).map(str::to_owned));
    skills.sort();
    let mut resources = BTreeMap::new();
    for id in listed(team, worker, "resources").await {
        resources.insert(id.clone(), call(team, worker, "readResource", json!({"uri": id})).await.content);
    }
    let follows_from_reach = ["discover", "loadSkill", "readResource", "delegate"];
    let tools: Vec<_> =
        prompt.tools.iter().map(|tool| &*tool.name).filter(|it| !follows_from_reach.contains(it)).collect();
    json!([prompt.system.lines().next(), tools, skills, resources, listed(team, worker, "workers").await])
}

/// The same, as the inventory says.
async fn recorded(team: &Workforce, worker: &str, seq: u64) -> Value {
    let version = team.worker_at(worker, Moment::Seq(seq)).await.unwrap();
    let body = async |digest| team.text(digest).await.unwrap().lines().last().unwrap().to_owned();
    let mut skills = Vec::new();
    for skill in &version.skills {
        skills.push(body(&skill.digest).await);
    }
    skills.sort();
    let mut resources = BTreeMap::new();
    for resource in &version.resources {
        resources.insert(&resource.id, body(&resource.digest).await);
    }
    json!([version.instructions, version.tools, skills, resources, version.delegates])
}

#[tokio::test]
async fn over_a_random_history_the_past_is_what_the_live_catalog_said_and_nothing_is_lost() {
    for seed in 0..3 {
        let random = fastrand::Rng::with_seed(seed);
        let mut company =
            Company { project: Project::new(&[]), random, workers: Vec::new(), ids_made: 0, app_grants_pay: true };
        for number in 0..3 {
            let id = company.new_id();
            company.workers.push(Life { id, is_present: true, ..Life::default() });
            company = company.write_worker(number);
        }
        let rounds = if std::env::var("WORKFORCE_TEST_ON").is_ok() { 4 } else { 25 };
        let mut moments = Vec::new();
        for round in 0..rounds {
            company = company.edit();
            let model = puppet();
            let team = open(company.builder().model(model.clone())).await;
            for (number, life) in
                company.workers.iter_mut().enumerate().filter(|(_, it)| it.is_present && !it.is_broken)
            {
                say(&team, &life.id, &format!("talk-{number}"), "Hello").await;
                assert_eq!(model.requests().last().unwrap().messages.len(), life.turns * 2 + 1, "{seed}/{round}");
                life.turns += 1;
                if company.random.u8(..6) == 0 {
                    let name = format!("h{number}-{round}");
                    assert!(!call_all(&team, &life.id, &[hire(&name)]).await[0].is_error);
                    life.hires.push(format!("hired.{name}"));
                }
                let mut hires = listed(&team, &life.id, "workers").await;
                hires.retain(|id| id.starts_with("hired."));
                life.hires.sort();
                assert_eq!(hires, life.hires, "{seed}/{round}");
                moments.push((life.id.clone(), head(&team).await, live(&team, &life.id).await));
            }
            team.close().await;
        }
        let team = open(company.builder()).await;
        for (worker, seq, then) in moments {
            assert_eq!(recorded(&team, &worker, seq).await, then, "{worker} at {seq} of {seed}");
        }
        assert!(!team.inventory_of(Some(InventoryKind::Settings), 0, 1).await.unwrap().is_empty());
    }
}
