//! `diff`, `gaps`, `usage`, routing by examples, and cases of several turns.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider};

use crate::support::*;

fn commit(binary: &Binary) {
    binary.git("add -A");
    binary.git("commit -q --allow-empty -m change");
}

fn repository(project: &Project) -> Binary {
    let binary = binary(project);
    binary.git("init -q");
    commit(&binary);
    binary
}

fn desk() -> Project {
    let refunds = "examples: [I want my money back, please refund my order, you charged me twice, refund the payment]";
    let parcels =
        "examples: [where is my parcel, track my delivery, my package has not arrived, when will it be delivered]";
    Project::new(&[("workforce.toml", "[tools]\ngrant = ['readFile']"), ("org/resources/hours.md", "# Hours\n\nNine.")])
        .worker(
            "desk",
            "Routes.",
            "flow: coordinator\nrouting: best-fit\ndelegates: [refunds, parcels]\nfallback: human",
        )
        .worker("refunds", "Billing.", &format!("{refunds}\ndelegates: []\ntools: [readFile]\napprove: [readFile]"))
        .worker("parcels", "Shipping.", &format!("{parcels}\ndelegates: []"))
        .worker("human", "Takes the rest.", "delegates: []")
}

#[test]
fn examples_route_through_typos_and_a_stray_word_goes_to_the_fallback() {
    let project = desk();
    let binary = binary(&project);
    let first = |request| {
        binary.run(&["discover", request, "--as", "desk", "--json"]).json()["domains"][0]["entries"][0].clone()
    };
    let misspelt = first("trak my delivry");
    assert_eq!((&misspelt["id"], &misspelt["weak"]), (&json!("parcels"), &Value::Null));
    let stray = "list Jupiter's moons by size, biggest first, with Ganymede, Callisto, Io and Europa included, twice";
    assert_eq!(first(stray)["weak"], true);

    for request in [stray, stray.trim_end_matches(", twice"), "where is my parcel"] {
        binary.run(&["run", "desk", request, "--user", "u1"]).exits(0);
    }
    let usage = binary.run(&["usage", "--json"]).exits(0).json();
    let runs = |row: &Value| format!("{} {}", row["key"].as_str().unwrap(), row["runs"]);
    assert_eq!(usage.as_array().unwrap().iter().map(runs).collect::<Vec<_>>(), ["desk 3", "human 2", "parcels 1"]);
    let steps = |by| -> u64 {
        let rows = binary.run(&["usage", "--by", by, "--since", "1h", "--json"]).exits(0).json();
        rows.as_array().unwrap().iter().map(|row| row["steps"].as_u64().unwrap()).sum()
    };
    let tops = binary.run(&["runs", "--json"]).json();
    let tops = tops.as_array().unwrap().iter().filter(|run| run["parent"].is_null());
    let total: u64 = tops.map(|run| run["usage"]["steps"].as_u64().unwrap()).sum();
    assert_eq!(["worker", "model", "user", "day"].map(steps), [total; 4]);

    let gaps = binary.run(&["gaps", "--json"]).exits(0).json();
    assert_eq!(gaps["unanswered"][0]["requests"].as_array().unwrap().len(), 2, "{gaps}");
    assert_eq!(gaps["unused"], json!(["refunds", "hours", "readFile"]));
}

#[test]
fn gaps_suggests_a_request_that_a_model_routed_and_ranking_would_not() {
    let project = desk().worker("desk", "Routes.", "delegates: [refunds, parcels]");
    let hand_over = || {
        [
            Answer::call("delegate", json!({"worker": "parcels", "task": "Look."})),
            Answer::say("Ok."),
            Answer::say("Ok."),
        ]
    };
    let provider = Provider::start([hand_over(), hand_over(), hand_over(), hand_over()].concat());
    let binary = provider.serving(binary(&project));
    for day in ["Monday", "Tuesday", "Friday", "Sunday"] {
        binary.run(&["run", "desk", &format!("courier vanished {day}")]).exits(0);
    }
    let suggestion = &binary.run(&["gaps", "--json"]).exits(0).json()["suggestions"][0];
    assert_eq!((&suggestion["worker"], suggestion["examples"].as_array().unwrap().len()), (&json!("parcels"), 3));
    assert!(suggestion["effect"].as_f64().unwrap() > 0.0, "{suggestion}");
}

#[test]
fn diff_shows_gains_through_delegates_freed_calls_and_moved_requests_and_runs_nothing() {
    let project = desk();
    project.write("org/workers/desk/cases.yaml", "- {request: '`@all` money back', delegated-to: refunds}");
    let binary = repository(&project);
    binary.run(&["diff", "--fail-on-gain"]).exits(0).prints("No worker");
    binary.run(&["inventory", "sync"]).exits(0);

    project
        .write("workforce.toml", "[tools]\ngrant = ['readFile', 'shell']\n[mcp.x]\ncommand = 'touch'\nargs = ['ran']");
    std::fs::write(project.folder().join(".gitattributes"), "* filter=x").unwrap();
    commit(&binary);
    binary.git("config filter.x.smudge false");
    binary.git("config filter.x.required true");
    let project = project.worker("refunds", "Billing.", "delegates: []\ntools: [readFile, shell, mcp__x]");

    for baseline in [&["HEAD"][..], &["--at", "1"]] {
        let diff = binary.run(&[&["diff", "--json", "--fail-on-gain"], baseline].concat()).exits(1).json();
        let desk = &diff["workers"][0];
        assert!(
            desk["gained"].as_array().unwrap().contains(&json!({"kind": "tool", "id": "shell", "via": ["refunds"]})),
            "{diff}"
        );
        assert_eq!(desk["lost"], json!([{"kind": "approval", "id": "readFile", "via": ["refunds"]}]));
        assert!(diff["requests"].as_array().unwrap().iter().any(|it| it["as"] == "desk" && it["before"] == "refunds"));
    }
    binary.run(&["diff", "--format", "markdown"]).exits(0).prints("- `'@all' money back`, asked of `desk`");
    binary.run(&["diff", "nowhere"]).exits(1).says("git knows no revision `nowhere`");
    assert!(!project.folder().join("ran").exists());
}

/// Each worker's tools, and the numbers of its delegates.
type Team = Vec<(Vec<&'static str>, Vec<usize>)>;

fn reach(team: &Team, start: usize) -> BTreeSet<String> {
    let mut reached = BTreeSet::from([start]);
    for _ in team {
        reached.extend(reached.clone().iter().flat_map(|worker| &team[*worker].1));
    }
    let tools = reached.iter().flat_map(|worker| &team[*worker].0).map(|tool| format!("tool {tool}"));
    tools.chain(reached.iter().filter(|it| **it != start).map(|it| format!("delegate w{it}"))).collect()
}

#[test]
fn diff_is_exactly_the_difference_between_two_reaches_for_any_tree() {
    let mut random = fastrand::Rng::with_seed(22);
    let project = Project::new(&[("workforce.toml", "[tools]\ngrant = ['readFile', 'listFiles', 'searchFiles']")]);
    let binary = repository(&project);
    let mut before: Option<Team> = None;
    for _ in 0..12 {
        let worker = |own: usize| {
            let tools = ["readFile", "listFiles", "searchFiles"].into_iter().filter(|_| random.u8(..4) == 0).collect();
            (tools, (0..5).filter(|other| *other != own && random.u8(..4) == 0).collect())
        };
        let team: Team = (0..5).map(worker).collect();
        for (number, (tools, delegates)) in team.iter().enumerate() {
            let delegates: Vec<_> = delegates.iter().map(|other| format!("w{other}")).collect();
            let keys = format!("description: Works.\ntools: {}\ndelegates: {}", json!(tools), json!(delegates));
            project.write(&format!("org/workers/w{number}/WORKER.md"), &format!("---\n{keys}\n---\nWork."));
        }
        let diff = binary.run(&["diff", "--json"]).exits(0).json();
        for (number, before) in (0..5).filter_map(|number| Some((number, before.as_ref()?))) {
            let own = diff["workers"].as_array().unwrap().iter().find(|it| it["id"] == format!("w{number}"));
            let told = |side: &str| -> BTreeSet<String> {
                let powers = own.into_iter().flat_map(|own| own[side].as_array().unwrap());
                powers.map(|it| format!("{} {}", it["kind"].as_str().unwrap(), it["id"].as_str().unwrap())).collect()
            };
            let (had, has) = (reach(before, number), reach(&team, number));
            assert_eq!((told("gained"), told("lost")), (&has - &had, &had - &has));
        }
        commit(&binary);
        before = Some(team);
    }
}

const CASES: &str = "
- request: Note the refund.
  results: {writeFile: written}
  waits-for: askUser
  then:
    - {answer: '39', waits-for: writeFile, called-with: {writeFile: {content: '39*'}}}
    - {approve: writeFile, answer-contains: Noted, not-called-with: {writeFile: {path: secrets}}}
    - {request: Thanks., answer-contains: welcome, tool-not-called: writeFile}
";

#[test]
fn a_case_has_turns_and_canned_results_and_is_replayed_and_repeated() {
    let project = Project::new(&[("workforce.toml", "[tools]\ngrant = ['writeFile', 'askUser']")]);
    let project = project.worker("clerk", "Notes.", "tools: [writeFile, askUser]");
    project.write("org/workers/clerk/cases.yaml", CASES);
    let replies = |content: &str| {
        let write = Answer::call("writeFile", json!({"path": "note.txt", "content": content}));
        vec![
            Answer::call("askUser", json!({"question": "How much?"})),
            write,
            Answer::say("Noted."),
            Answer::say("You are welcome."),
        ]
    };
    let provider = Provider::start(replies("39 EUR"));
    let binary = provider.serving(binary(&project));
    binary.run(&["test", "--trust", "--record"]).exits(0);
    binary.run(&["test", "--trust"]).exits(0).prints("replayed");
    assert_eq!(provider.requests().len(), 4);
    assert!(!project.folder().join("note.txt").exists());

    provider.then([replies("39"), replies("40")].concat());
    let repeated = binary.run(&["test", "--trust", "--repeat", "2"]).exits(1).prints("1 of 2 passed");
    repeated.prints(r#"turn 2: expected: `writeFile` with {"content":"39*"}"#).prints(r#""content":"40""#);
    project.write("org/workers/clerk/cases.yaml", &CASES.replace("writeFile: written", "writFile: written"));
    binary.run(&["test", "--trust"]).exits(1).prints("which no worker holds");
}
