//! The agents of Claude Code, Copilot, OpenCode, Cursor, Gemini CLI and Codex.

use serde_json::json;
use workforce::Workforce;
use workforce_tests::Project;

use crate::support::*;

const GRANTED: [&str; 5] = ["readFile", "searchFiles", "writeFile", "editFile", "shell"];
const EFFECTS: &str = "writeFile editFile shell";

async fn importing(project: &Project) -> Workforce {
    open(staged(project).agents(project.folder().join("agents")).grant(GRANTED)).await
}

#[tokio::test]
async fn each_products_names_give_our_tools_and_other_files_give_no_worker() {
    let codex = "name = 'codex'\ndescription = 'Reads.'\nsandbox_mode = 'read-only'\nmodel_reasoning_effort = 'xhigh'\n\
                 developer_instructions = 'Only read.'\n[tools]\nweb_search = true\n[[skills.config]]\npath = 'x/SKILL.md'";
    let project = Project::new(&[
        ("../agents/codex.toml", codex),
        ("../agents/gemini.md", "---\ndescription: A.\nkind: local\ntools: [read_file, replace]\n---\nB."),
        ("../agents/copilot.agent.md", "---\ndescription: A.\ntools: ['search', 'execute']\n---\nB."),
        ("../agents/opencode.md", "---\ndescription: A.\ntools: {write: false, bash: false}\n---\nB."),
        ("../agents/made.md", "<!-- Generated.\n     Do not edit. -->\n\n---\ndescription: A.\ntools: Grep\n---\nB."),
        ("../agents/remote.md", "---\nkind: remote\nname: far\nagent_card_url: https://example.com\n---"),
        ("../agents/notes.md", "# Notes\n\nNot an agent."),
        ("../agents/config.toml", "model = 'x'"),
        ("../agents/kit/agents/kit.md", "---\ndescription: A.\ntools: []\n---\nB."),
        ("../agents/kit/commands/go.md", "---\ndescription: A command.\n---\nGo."),
        ("../agents/kit/skills/s/SKILL.md", "---\ndescription: A skill.\n---\nGo."),
        ("../agents/kit/skills/s/more.md", "---\ndescription: Its file.\n---\nGo."),
        ("../a.txt", "one\ntwo\nthree\n"),
    ]);
    let team = importing(&project).await;
    let mut held = Vec::new();
    for event in team.inventory(0, 20).await.unwrap() {
        let tools = tool_names(&team, &event.id).await.into_iter().filter(|tool| GRANTED.contains(&&**tool));
        held.push(format!("{}: {}", event.id, tools.collect::<Vec<_>>().join(" ")));
    }
    let expected = [
        "codex: readFile searchFiles",
        "copilot: searchFiles shell",
        "gemini: editFile readFile",
        "kit: ",
        "made: searchFiles",
        "opencode: editFile readFile searchFiles",
    ];
    assert_eq!(held, expected);
    assert!(team.prompt("codex").await.unwrap().system.starts_with("Only read."));
    let lines = call(&team, "gemini", "read_file", json!({"file_path": "a.txt", "offset": 2, "limit": 1})).await;
    assert!(lines.content.starts_with("two\n\n[Lines 2 to 2 of 3."), "{lines:?}");
    let found = call(&team, "made", "Grep", json!({"pattern": "TWO", "path": "a.txt", "-i": true, "-A": 1})).await;
    assert_eq!(found.content, "a.txt:2: two\na.txt-3- three");
}

/// A line that restricts, and the tools that its product would then not offer.
type Restriction = (&'static str, &'static str);

const IN_MARKDOWN: &[Restriction] = &[
    ("tools: Read, Bash", "searchFiles writeFile editFile delegate"),
    ("tools: [read_file, write_file]", "searchFiles editFile shell delegate"),
    ("tools: ['search', 'edit']", "readFile shell delegate"),
    ("tools: {bash: false, task: false}", "shell delegate"),
    ("tools: Bash(git diff:*)", "readFile searchFiles writeFile editFile shell"),
    ("disallowedTools: Write, Agent", "writeFile delegate"),
    ("disallowedTools: [run_shell_command, Skill]", "shell loadSkill"),
    ("allowedTools: Grep", "readFile writeFile editFile shell"),
    ("permissionMode: plan", EFFECTS),
    ("permission: {edit: deny}", "writeFile editFile"),
    ("permission: {'*': deny, grep: allow}", "readFile writeFile editFile shell delegate loadSkill"),
    ("permission: {bash: maybe}", "shell"),
    ("readonly: true", EFFECTS),
    ("readonly: [yes]", EFFECTS),
    ("agents: []", "delegate"),
    ("kind: local", "delegate"),
    ("disable: true", "readFile searchFiles writeFile editFile shell delegate loadSkill"),
];
const IN_TOML: &[Restriction] = &[
    ("sandbox_mode = 'read-only'", EFFECTS),
    ("sandbox_mode = 'readonly-ish'", EFFECTS),
    ("sandbox_mode = 'workspace-write'", ""),
    ("default_permissions = ':read-only'", EFFECTS),
    ("default_permissions = 'ours'", EFFECTS),
    ("features.shell_tool = false", "shell"),
    ("features.multi_agent = false", "delegate"),
    ("agents.enabled = false", "delegate"),
    ("skills.config = [{path = '/a/lint/SKILL.md', enabled = false}]", "loadSkill"),
];

#[tokio::test]
async fn no_mix_of_restricting_keys_leaves_a_worker_with_more_than_it_says() {
    let project = solo("").skill("lint", "Lints.", "");
    let mut random = fastrand::Rng::with_seed(7);
    let mut denials = Vec::new();
    for number in 0..400 {
        let is_toml = number % 3 == 0;
        let count = random.usize(1..4);
        let mut chosen = random.choose_multiple(if is_toml { IN_TOML } else { IN_MARKDOWN }, count);
        random.shuffle(&mut chosen);
        let lines = chosen.iter().map(|(line, _)| *line).collect::<Vec<_>>().join("\n");
        if is_toml {
            let text = format!("description = 'A.'\ndeveloper_instructions = 'B.'\n{lines}");
            project.write(&format!("../agents/a{number}.toml"), &text);
        } else {
            project.write(&format!("../agents/a{number}.agent.md"), &format!("---\ndescription: A.\n{lines}\n---\nB."));
        }
        denials.push((lines, chosen.into_iter().flat_map(|(_, denied)| denied.split(' ')).collect::<Vec<_>>()));
    }
    let team = importing(&project).await;
    let said: String = team.diagnostics().iter().map(ToString::to_string).collect();
    let mut loaded = 0;
    for (number, (lines, denied)) in denials.iter().enumerate() {
        let Ok(prompt) = team.prompt(&format!("a{number}")).await else {
            assert!(said.contains(&format!("a{number}.")), "no word on\n{lines}");
            continue;
        };
        loaded += 1;
        assert!(prompt.tools.iter().all(|tool| !denied.contains(&&*tool.name)), "{lines}\n{:?}", prompt.tools);
    }
    assert!(loaded > 150, "{loaded}");
}
