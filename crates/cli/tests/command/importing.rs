//! Someone who comes with a `.claude` folder.

use std::fs;

use serde_json::json;
use workforce_tests::{Binary, Project, Ran};

use crate::support::{each, empty, files};

const INIT: [&str; 5] = ["init", "--agents", ".claude/agents", "--skills", ".claude/skills"];

fn write(project: &Project, path: &str, text: &str) {
    let path = project.folder().join(path);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
}

/// A project with one skill, and the agent `helper` with these lines of front matter.
fn claude_folder(keys: &str) -> (Project, Binary) {
    let (project, binary) = empty();
    write(&project, ".claude/agents/helper.md", &format!("---\ndescription: Reviews code.\n{keys}\n---\nReview."));
    write(&project, ".claude/skills/lint/SKILL.md", "---\ndescription: Lint the code.\n---\nRun clippy.");
    (project, binary)
}

fn tools(binary: &Binary) -> Vec<String> {
    let prompt = binary.run(&["prompt", "helper", "--json", "--trust"]).exits(0).json();
    each(&prompt["tools"], "name").into_iter().map(str::to_owned).collect()
}

#[test]
fn init_keeps_the_imports_and_its_comments_are_settings_that_work() {
    let (project, binary) = claude_folder("tools: Read, Edit, Write, Bash\nmodel: haiku");
    binary.run(&INIT).exits(0).prints("\n  workforce ls\n");
    let listed = binary.run(&["ls", "--json"]).exits(0).json();
    assert_eq!([each(&listed["workers"], "id"), each(&listed["skills"], "id")], [["helper"], ["lint"]]);
    binary.run(&["check", "--strict", "--trust"]).exits(1).prints("unknown-model").prints("unknown-tool");

    let settings = fs::read_to_string(project.root().join("workforce.toml")).unwrap();
    let is_setting = |line: &&str| line.starts_with('[') || line.contains(" = ");
    let lines = settings.lines().map(|line| line.trim_start_matches("# ")).filter(is_setting);
    project.write("workforce.toml", &lines.collect::<Vec<_>>().join("\n"));
    binary.run(&["check", "--strict", "--trust"]).exits(0);
    binary.run(&["run", "helper", "Hello"]).exits(1).says("anthropic/claude-haiku").says("ANTHROPIC_API_KEY");

    let before = files(&project.root());
    binary.run(&INIT).exits(0).prints("unchanged").prints("agents = [\".claude/agents\"]");
    assert_eq!(files(&project.root()), before);
}

#[test]
fn init_writes_paths_from_the_project_and_refuses_a_missing_folder() {
    let (project, binary) = claude_folder("");
    binary.run(&["init", "--agents", ".claude/agnets"]).exits(1).says(".claude/agnets: it cannot be imported");
    assert!(!project.root().exists());

    let made = binary.run(&["init", ".claude", "--agents", ".claude/agents", "--json"]).exits(0).json();
    assert_eq!(made["written"], json!([".claude/workforce/workforce.toml"]));
    binary.run(&["check", "--strict", "--root", ".claude/workforce"]).exits(0).prints("1 worker");

    binary.run(&["init", "apart", "--agents", ".claude/agents"]).exits(0);
    binary.run(&["check", "--root", "apart/workforce"]).exits(0).prints("needs-trust").prints("0 workers");
    binary.run(&["check", "--strict", "--trust", "--root", "apart/workforce"]).exits(0).prints("1 worker");
}

#[test]
fn an_agent_in_plan_mode_only_reads() {
    let powers = |keys: &str| {
        let (project, binary) = claude_folder(keys);
        let grant = r#"["readFile", "writeFile", "editFile", "shell", "hire"]"#;
        project.write("workforce.toml", &format!("import.agents = [\".claude/agents\"]\ntools.grant = {grant}\n"));
        tools(&binary).into_iter().filter(|name| grant.contains(name)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(powers("permissionMode: default"), "editFile hire readFile shell writeFile");
    assert_eq!(powers("permissionMode: plan"), "readFile");
    assert_eq!(powers("permissionMode: plan\ntools: Read, Bash\ndisallowedTools: Read"), "");
}

#[test]
fn check_says_what_does_not_carry_over_and_what_to_do() {
    let (_project, binary) = claude_folder(
        "tools: Bash, WebFetch, NotebookRun, mcp__github__search\nmodel: claude-opus-4-1\nisolation: worktree\n\
         hooks: {PreToolUse: [{matcher: Bash}]}",
    );
    [
        "`hooks` cannot run here",
        "`isolation` cannot run here",
        "grant `shell`, `webFetch` under [tools]",
        "for `mcp__github__search`, add the server",
        "nothing like `NotebookRun`",
        "write `anthropic/claude-opus-4-1`",
    ]
    .into_iter()
    .fold(binary.run(&["check", "--agents", ".claude/agents"]).exits(0), Ran::prints);
    binary.run(&["check", "--root", ".claude"]).prints("name this folder with `--agents`");
}

#[test]
fn a_first_run_leaves_nothing_for_git_to_add() {
    let (project, binary) = claude_folder("");
    let git = |words: &[&str]| Ran::from(binary.program("git").args(words).output().unwrap()).exits(0).stdout;
    git(&["init"]);
    let before = git(&["status", "--porcelain"]);
    binary.run(&["run", "helper", "Hello", "--agents", ".claude/agents"]).exits(0);
    assert!(project.state().exists());
    assert_eq!(git(&["status", "--porcelain"]), before);
}
