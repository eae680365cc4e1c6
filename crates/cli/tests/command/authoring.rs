//! From an empty folder, or from another product's files, to a team.

use std::fs;

use serde_json::json;
use workforce_tests::{Project, Ran};

use crate::support::{REFUND, binary, each, empty, example, files};

#[test]
fn init_gives_a_team_that_checks_tests_and_runs() {
    let (project, binary) = example();
    binary.run(&["check", "--strict"]).exits(0).prints("no problems");
    binary.run(&["test"]).exits(0).prints(" 0 failed");
    assert!(!project.state().exists());
    binary.run(&["run", "front-desk", REFUND]).exits(0).prints("business days");
    assert!(project.state().exists());
}

#[test]
fn init_overwrites_nothing() {
    let (project, binary) = empty();
    project.write("../shop/.gitignore", "target");
    project.write("../shop/workforce/workforce.toml", "# Mine.\n");
    let kept = binary.run(&["init", "shop", "--json"]).exits(0).json()["kept"].take();
    assert_eq!(kept.as_array().unwrap().len(), 1);
    let read = |path| fs::read_to_string(project.folder().join(path)).unwrap();
    assert_eq!(
        [read("shop/.gitignore"), read("shop/workforce/workforce.toml")],
        ["target\n.workforce/\n", "# Mine.\n"]
    );
    let before = files(project.folder());
    assert_eq!(binary.run(&["init", "shop", "--json"]).exits(0).json()["written"], json!([]));
    assert_eq!(files(project.folder()), before);
}

#[test]
fn what_new_writes_is_clean() {
    let (project, binary) = empty();
    let description = "Use when: \"tax\" is due # today";
    binary.run(&["new", "team", "billing"]).exits(0);
    binary.run(&["new", "worker", "billing.tax", "--description", description]).exits(0);
    binary.run(&["new", "worker", "greeter"]).exits(0);
    binary.run(&["new", "skill", "file-return", "--worker", "billing.tax"]).exits(0);
    let made = binary.run(&["new", "skill", "rounding", "--team", "billing", "--json"]).exits(0).json();
    assert!(project.folder().join(made["path"].as_str().unwrap()).is_file());
    binary.run(&["check", "--strict"]).exits(0).prints("2 workers, 2 skills");
    assert_eq!(binary.run(&["ls", "--json"]).json()["workers"][0]["description"], description);

    let before = files(project.folder());
    binary.run(&["new", "worker", "greeter"]).exits(1).says("exists already");
    binary.run(&["new", "worker", "../up"]).exits(1).says("letters, digits");
    binary.run(&["new", "team", "hired"]).exits(1).says("reserved");
    binary.run(&["new", "skill", "s", "--worker", "nobody"]).exits(1).says("no worker `nobody`");
    assert_eq!(files(project.folder()), before);
}

#[test]
fn the_hint_for_claude_folders_is_a_command_that_works() {
    let (project, binary) = empty();
    let write = |path: &str, text: &str| {
        let path = project.folder().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    };
    write(
        ".claude/agents/r.md",
        "---\nname: Code Reviewer\ndescription: Reviews.\ntools: Read, Grep\nmodel: sonnet\n---\nReview.",
    );
    write(".claude/skills/lint/SKILL.md", "---\ndescription: Lint the code.\n---\nTo lint code, run clippy.");
    let refused = binary.run(&["ls"]).exits(1);
    let hint = refused.stderr.split('`').find_map(|part| part.strip_prefix("workforce --")).unwrap();
    let hint = format!("--{hint}");
    let words: Vec<&str> = hint.split(' ').collect();
    binary.run(&words).exits(0).prints("code-reviewer").prints("lint");

    let flags = &words[..words.len() - 1];
    let prompt = binary.run(&[flags, &["prompt", "code-reviewer", "--json"]].concat()).exits(0).json();
    assert_eq!(each(&prompt["tools"], "name"), ["discover", "loadSkill", "readFile", "searchFiles"]);
    binary.run(&[flags, &["run", "code-reviewer", "Lint the code"]].concat()).exits(0).prints("clippy");

    project.write("workforce.toml", "[import]\nagents = [\".claude/agents\"]\n");
    binary.run(&["ls"]).exits(0).prints("code-reviewer");
}

#[test]
fn inside_the_tree_the_error_names_its_root() {
    let (project, binary) = example();
    let inside =
        |words: &[&str]| Ran::from(binary.command(words).current_dir(project.root().join("teams")).output().unwrap());
    inside(&["ls"]).exits(1).says("--root ../../workforce");
    inside(&["ls", "--root", "../../workforce"]).exits(0).prints("front-desk");
}

#[test]
fn a_grant_is_off_until_it_is_trusted_and_again_once_it_changes() {
    let project =
        Project::new(&[("workforce.toml", "[tools]\ngrant = [\"shell\"]\n")]).worker("w", "Works.", "tools: [shell]");
    let binary = binary(&project);
    let has_shell = |flags: &[&str]| {
        let prompt = binary.run(&[&["prompt", "w", "--json"], flags].concat()).exits(0).json();
        each(&prompt["tools"], "name").contains(&"shell")
    };
    binary.run(&["ls"]).exits(0).says("`workforce trust`");
    assert_eq!(binary.run(&["trust", "--show", "--json"]).exits(0).json()["trusted"], false);
    assert_eq!([has_shell(&["--trust"]), has_shell(&[])], [true, false]);

    let before = files(project.folder());
    binary.run(&["trust"]).exits(0).prints("`shell`");
    assert!(has_shell(&[]) && files(project.folder()) == before);
    project.write("workforce.toml", "[tools]\ngrant = [\"shell\"]\nunattended = [\"shell\"]\n");
    assert!(!has_shell(&[]));
    binary.run(&["trust"]).exits(0).prints("skips approval");
    binary.run(&["trust", "--revoke"]).exits(0);
    assert!(!has_shell(&[]));
}

#[test]
fn only_a_template_is_rendered_and_check_finds_an_undefined_variable() {
    let file = |keys: &str, body: &str| format!("---\ndescription: Works.\n{keys}\n---\n{body}");
    let project = Project::new(&[
        ("workforce.toml", "[variables]\nshop = \"Acme\"\n"),
        ("teams/t/workers/a/WORKER.md", &file("template: true", "{{ worker.id }} of {{ team.id }} at {{ shop }}")),
        ("org/workers/b/WORKER.md", &file("", "At {{ shop }}")),
    ]);
    let binary = binary(&project);
    binary.run(&["prompt", "t.a"]).exits(0).prints("t.a of t at Acme");
    binary.run(&["prompt", "b"]).exits(0).prints("At {{ shop }}");
    project.write("org/workers/b/WORKER.md", &file("template: true", "At {{ shoop }}"));
    binary.run(&["check"]).exits(1).prints("invalid-template").prints("shoop");
}
