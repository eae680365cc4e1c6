//! Each command's JSON and exit codes, on the example team.

use std::path::Path;

use serde_json::json;

use crate::support::{REFUND, assert_has, each, empty, example, files};

#[test]
fn the_readme_run_delegates_and_answers_with_no_key() {
    let (_project, binary) = empty();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../workforce");
    let ran = binary.run(&["run", "front-desk", REFUND, "--state", "state.db", "--root", root.to_str().unwrap()]);
    let ran = ran.exits(0).prints("5 to 7 business days").prints("Source: resource://teams/billing/refund-policy");
    let ran = ran.says("no language model").says("├─ delegate → billing.refunds").says("│  ├─ readResource");
    assert!(!ran.stdout.contains("delegate") && !ran.stderr.contains('\u{1b}'), "{ran}");
}

#[test]
fn reading_commands_have_their_shapes_and_write_nothing() {
    let (project, binary) = example();
    let before = files(project.folder());
    let json = |words: &[&str]| binary.run(&[words, &["--json"]].concat()).exits(0).json();

    let listed = json(&["ls"]);
    let count = |kind: &str| listed[kind].as_array().unwrap().len();
    let counts = json!({"workers": count("workers"), "skills": count("skills"), "resources": count("resources"), "problems": []});
    assert_eq!(json(&["check"]), counts);
    for kind in ["workers", "skills", "resources"] {
        assert_has(&listed[kind][0], &["id", "description"]);
        assert!(each(&listed[kind], "path").iter().all(|path| project.folder().join(path).is_file()));
    }
    let prompt = json(&["prompt", "front-desk"]);
    assert!(prompt["system"].as_str().unwrap().starts_with("You are the front desk"));
    assert_eq!(each(&prompt["tools"], "name"), ["discover", "loadSkill", "readResource", "delegate"]);
    assert_has(&prompt["tools"][0], &["description", "parameters"]);
    assert!(prompt["tokens"].as_u64().unwrap() > 0);
    assert_eq!(each(&json(&["inventory", "plan"]), "worker"), each(&listed["workers"], "id"));
    assert_eq!([json(&["inventory", "log"]), json(&["runs"])], [json!([]), json!([])]);
    assert_has(&json(&["schema"]), &["worker", "team", "skill", "resource", "config", "cases"]);
    assert_has(&json(&["schema", "worker"])["properties"], &["description", "delegates"]);
    binary.run(&["completions", "bash"]).exits(0).prints("inventory");
    assert_eq!(files(project.folder()), before);
}

#[test]
fn discover_answers_as_the_operator_or_as_a_worker() {
    let (_project, binary) = example();
    let discover = |words: &[&str]| binary.run(&[&["discover", "--json"], words].concat()).exits(0).json();
    let all = discover(&[]);
    assert_eq!(each(&all["domains"], "domain"), ["workers", "skills", "resources"]);
    assert!(each(&all["domains"][1]["entries"], "id").contains(&"teams/billing/fix-payment"));
    let own = discover(&["--as", "front-desk"]);
    assert!(!each(&own["domains"][0]["entries"], "id").contains(&"front-desk"));
    assert_eq!(each(&own["domains"][1]["entries"], "id"), ["take-complaint"]);

    let page = &discover(&["--domain", "workers", "--limit", "2", "--offset", "1"])["domains"][0];
    let workers = each(&all["domains"][0]["entries"], "id");
    assert_eq!((each(&page["entries"], "id"), &page["more"]), (workers[1..3].to_vec(), &json!(workers.len() - 3)));
    let best = &discover(&["refund", "--detail", "full"])["domains"][0]["entries"][0];
    assert_eq!([&best["id"], &best["contract"]["flow"]], ["billing.refunds", "agent"]);
    assert_eq!(each(&discover(&["--tag", "triage"])["domains"][0]["entries"], "id"), ["front-desk"]);
    let unknown = discover(&["--domain", "wrokers"]);
    assert!(unknown["domains"] == json!([]) && unknown["problem"].as_str().unwrap().contains("workers"));
}

#[test]
fn a_run_is_listed_shown_and_pruned_and_the_inventory_stays() {
    let (_project, binary) = example();
    let json = |words: &[&str]| binary.run(&[&["--json"], words].concat()).exits(0).json();
    let run = json(&["run", "front-desk", REFUND]);
    assert_has(&run, &["run", "output", "usage"]);
    assert_eq!(run["status"], "completed");
    let (id, runs) = (run["run"].as_str().unwrap(), json(&["runs"]));
    assert_eq!(each(&runs, "worker"), ["front-desk", "billing.refunds"]);
    assert_eq!([&runs[0]["parent"], &runs[1]["parent"]], [&json!(null), &run["run"]]);
    assert_has(&json(&["runs", "show", id]), &["status", "events", "definitions"]);
    binary
        .run(&["runs", "show", id, "--instructions"])
        .exits(0)
        .prints("You are the front desk")
        .prints("└─ completed");
    assert_eq!(json(&["runs", "resume", id]), run);

    let log = json(&["inventory", "log"]);
    assert_has(&log[0], &["seq", "at", "event", "worker", "origin", "digest"]);
    assert_eq!(json(&["runs", "prune"]), json!({"pruned": 0}));
    json(&["runs", "prune", "--older-than", "0s"]);
    assert_eq!([json(&["runs"]), json(&["inventory", "log"])], [json!([]), log]);
}

#[test]
fn sync_appends_only_the_difference() {
    let (project, binary) = example();
    let sync = || binary.run(&["inventory", "sync", "--json"]).exits(0).json();
    assert!(each(&sync(), "event").iter().all(|event| *event == "registered"));
    assert_eq!(sync(), json!([]));
    project.write("org/workers/front-desk/WORKER.md", "---\ndescription: New.\n---\nHi.");
    project.write("teams/billing/workers/refunds/WORKER.md", "---\nnever closed");
    std::fs::remove_dir_all(project.root().join("teams/products")).unwrap();
    let events = sync();
    let mut events: Vec<_> = each(&events, "worker").into_iter().zip(each(&events, "event")).collect();
    events.sort();
    assert_eq!(events, [("front-desk", "changed"), ("products.advisor", "retired")]);
}

#[test]
fn global_flags_work_on_either_side_of_the_command() {
    let (project, binary) = empty();
    for name in ["a", "b"] {
        project.write(&format!("../{name}/{name}/SKILL.md"), &format!("---\ndescription: Skill {name}.\n---\nBody."));
    }
    let listed = binary.run(&["--skills", "a", "--json", "ls", "--skills", "b"]).exits(0).json();
    assert_eq!(each(&listed["skills"], "id"), ["a", "b"]);
    binary.run(&["init", "--root", "team"]).exits(0);
    let flags = ["--root", "team", "--state", "memory", "--model", "offline", "--trust", "--json"];
    let words = ["run", "front-desk", REFUND];
    for line in [[&flags[..], &words].concat(), [&words[..], &flags].concat()] {
        assert_eq!(binary.run(&line).exits(0).json()["status"], "completed");
    }
    assert!(!project.state().exists());
}

#[test]
fn wrong_usage_exits_2_and_a_wrong_request_exits_1_with_its_cause() {
    let (_project, binary) = example();
    let misuses: [&[&str]; 6] = [
        &[],
        &["chek"],
        &["run", "front-desk"],
        &["discover", "--limit", "many"],
        &["runs", "prune", "--older-than", "soon"],
        &["ls", "--model", ""],
    ];
    misuses.into_iter().for_each(|line| assert_eq!(binary.run(line).exits(2).stdout, ""));
    let faults: [(&[&str], &str); 7] = [
        (&["run", "frontdesk", "Hi"], "did you mean `front-desk`?"),
        (&["run", "front-desk", " "], "is empty"),
        (&["run", "front-desk", "Hi", "--model", "gpt"], "provider/model"),
        (&["prompt", "nobody"], "no worker `nobody`"),
        (&["discover", "--as", "nobody"], "no worker `nobody`"),
        (&["runs", "resume", "abc"], "no run `abc`"),
        (&["ls", "--skills", "gone"], "gone"),
    ];
    faults.into_iter().for_each(|(line, cause)| assert_eq!(binary.run(line).exits(1).says(cause).stdout, ""));
    assert_eq!(binary.run(&["runs", "--json"]).json(), json!([]));
}
