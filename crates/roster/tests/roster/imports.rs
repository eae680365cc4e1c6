//! The files of Claude Code, Copilot and Agent Skills.

use serde_json::json;
use workforce_roster::{LoadOptions, Loaded};

use crate::project::*;

fn agent(file: &str, keys: &str) -> Loaded {
    Project::new(&[(&format!("agents/{file}"), &described(keys))]).import(&[], &["agents"])
}

#[test]
fn an_agent_without_tools_has_all_of_them() {
    let loaded = agent(
        "deep/x.md",
        "name: Code Reviewer\nmodel: sonnet\nskills: [a]\nmaxTurns: 7\ndisallowedTools: Bash\ninput: free text",
    );
    let worker = worker(&loaded);
    assert_eq!(
        (&*worker.id, &*worker.origin, worker.imported, &*codes(&loaded.diagnostics)),
        ("code-reviewer", "agents:agents", true, "")
    );
    let expected = json!({
        "description": "Plain.", "instructions": "Body.", "name": "Code Reviewer", "model": ["sonnet"], "tools": ["*"],
        "disallowedTools": ["shell"], "skills": {"active": ["a"]}, "limits": {"steps": 7}, "extra": {"input": "free text"},
    });
    assert_eq!(worker.definition(), expected);
}

#[test]
fn agent_and_task_in_tools_are_delegates() {
    for (keys, delegates) in [
        ("tools: Read", Some(vec![])),
        ("tools: Read, Task", None),
        ("tools: '*'", None),
        ("tools: Read, Agent(a, Big B)", Some(vec!["a", "big-b"])),
        ("tools: [Agent(a, b), Read]", Some(vec!["a", "b"])),
        ("disallowedTools: Task", Some(vec![])),
    ] {
        assert_eq!(worker(&agent("x.md", keys)).delegates.as_ref().map(items), delegates, "{keys}");
    }
}

#[test]
fn copilot_has_names_of_its_own() {
    let loaded = agent(
        "My Planner.agent.md",
        "tools: ['read', 'edit/editFiles', 'agent', 'github/*']\nagents: [Big B]\ninfer: false",
    );
    let worker = worker(&loaded);
    assert_eq!(
        (&*worker.id, items(&worker.tools)),
        ("my-planner", vec!["readFile", "writeFile", "editFile", "mcp__github__*"])
    );
    assert_eq!((worker.delegates.as_ref().map(items), worker.disable_model_invocation), (Some(vec!["big-b"]), true));
    assert_eq!(items(&crate::project::worker(&load_file(WORKER, described("tools: search"))).tools), ["search"]);
}

#[test]
fn skills_are_found_at_any_depth_and_inside_each_other() {
    let project = Project::new(&[
        ("x/.claude/skills/outer/SKILL.md", PLAIN),
        ("x/.claude/skills/outer/notes.md", "Notes."),
        ("x/.claude/skills/outer/more/inner/SKILL.md", PLAIN),
        ("x/.claude/skills/outer/more/inner/own.md", "Own."),
        ("x/loose.md", "Loose."),
        ("x/README.md", "Read me."),
    ]);
    let loaded = project.import(&["x"], &[]);
    assert_eq!((skill_ids(&loaded), &*codes(&loaded.diagnostics)), (vec!["inner", "outer"], "stray-file"));
    assert_eq!(loaded.roster.skills[1].files, ["notes.md"]);
    assert!(!loaded.roster.is_gone("tree", "w"));
}

#[test]
fn one_folder_may_hold_both_and_be_reached_twice() {
    let project = Project::new(&[
        ("x/agents/a.md", PLAIN),
        ("x/skills/t/SKILL.md", PLAIN),
        ("x/skills/t/run.sh", ""),
        (SKILL, PLAIN),
    ]);
    let loaded = project.import(&["x", "x/skills/t", "workforce"], &["x/agents/../agents", "x"]);
    assert_eq!(
        (worker_ids(&loaded), skill_ids(&loaded), &*codes(&loaded.diagnostics)),
        (vec!["a"], vec!["s", "t"], "")
    );
    assert_eq!(&*worker(&project.import(&[], &["x/skills/../agents/."])).origin, "agents:x/agents");
}

#[test]
fn of_two_with_one_id_the_first_in_path_order_wins() {
    let named = described("name: same");
    let project =
        Project::new(&[("a/1.md", &named), ("b/2.md", &named), ("a/s/SKILL.md", PLAIN), ("b/s/SKILL.md", PLAIN)]);
    let loaded = project.import(&["b", "a"], &["b", "a"]);
    assert_eq!(
        (&*worker(&loaded).path, &*skill(&loaded).path),
        (&*project.path("a/1.md"), &*project.path("a/s/SKILL.md"))
    );
    assert_eq!(codes(&loaded.diagnostics), "duplicate-id duplicate-id");
    assert!(["1.md", "2.md"].iter().all(|name| loaded.diagnostics[0].message().contains(name)));
}

#[test]
fn an_import_does_not_take_the_id_of_a_broken_file() {
    let broken = described("disable-model-invocation: maybe");
    let project = Project::new(&[(WORKER, &broken), (SKILL, &broken), ("x/w.md", PLAIN), ("x/s/SKILL.md", PLAIN)]);
    let loaded = project.import(&["x"], &["x"]);
    assert_eq!((worker_ids(&loaded), skill_ids(&loaded)), (vec![], vec![]));
}

#[test]
fn a_broken_agent_could_be_anyone_in_its_origin() {
    let project = Project::new(&[("a/1.md", "---\nname: x"), ("b/2.md", PLAIN)]);
    let roster = project.import(&[], &["a", "b"]).roster;
    assert_eq!((roster.is_gone("agents:a", "left"), roster.is_gone("agents:b", "left")), (false, true));
}

#[test]
fn a_missing_folder_fails_a_flag_and_warns_in_the_config() {
    let project = Project::new(&[(CONFIG, "[import]\nskills = [\"here\", \"gone\"]"), ("here/s/SKILL.md", PLAIN)]);
    let loaded = project.load();
    assert_eq!((skill_ids(&loaded), &*codes(&loaded.diagnostics)), (vec!["s"], "missing-import"));
    assert!(loaded.roster.declaration_paths.contains(&project.path("gone")));
    let error = project.loader_with(LoadOptions { skills: vec![project.path("gone")], ..project.options() }).load();
    assert_eq!(codes(&error.unwrap_err().diagnostics), "!missing-import");
}
