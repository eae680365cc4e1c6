//! The restrictions in other products' agents, skills and settings.

use serde_json::json;
use workforce::Task;
use workforce::{Status, Workforce};
use workforce_tests::{Project, eventually};

use crate::support::*;

const GRANTED: [&str; 5] = ["readFile", "searchFiles", "writeFile", "editFile", "shell"];
const UNATTENDED: [&str; 3] = ["writeFile", "editFile", "shell"];

/// A project with the skill `lint`, and the imported agents `other` and `agent`, which has these keys.
fn imported(keys: &str) -> Project {
    let settings = format!(
        "import.agents = ['.claude/agents']\n[tools]\ngrant = {GRANTED:?}\nunattended = {UNATTENDED:?}\nsandbox.enabled = false\n"
    );
    Project::new(&[
        ("workforce.toml", &settings),
        ("../.claude/agents/agent.md", &format!("---\ndescription: Reviews.\n{keys}\n---\nReview.")),
        ("../.claude/agents/other.md", "---\ndescription: Helps.\ntools: Read\n---\nHelp."),
        ("../notes.txt", "a plain word"),
        ("../vault/deep/plan.txt", "a hidden word"),
    ])
    .skill("lint", "Lints.", "")
}

/// The tools that `agent` has, each with `!` if a call of it waits.
async fn powers(team: &Workforce) -> String {
    let calls = [
        ("readFile", json!({"path": "notes.txt"})),
        ("writeFile", json!({"path": "new.txt", "content": "x"})),
        ("shell", json!({"command": "true"})),
        ("loadSkill", json!({"name": "lint"})),
        delegate("other", "Help"),
    ];
    let offered = tool_names(team, "agent").await;
    let mut powers = Vec::new();
    for call in calls.into_iter().filter(|(name, _)| offered.iter().any(|offered| offered == name)) {
        let outcome = team.run("agent", &script(&[std::slice::from_ref(&call)])).await.unwrap();
        powers.push(format!("{}{}", call.0, if outcome.status == Status::Waiting { "!" } else { "" }));
    }
    powers.join(" ")
}

async fn trusted(project: &Project) -> Workforce {
    open(staged(project).trust()).await
}

#[tokio::test]
async fn each_dialects_restricting_keys_are_honoured() {
    let cases = [
        ("", "readFile writeFile shell loadSkill delegate"),
        ("permission: {edit: deny, bash: deny}", "readFile loadSkill delegate"),
        ("permission: {edit: ask, webfetch: deny, task: deny}", "readFile writeFile! shell loadSkill"),
        ("permission: {'*': deny, read: allow, bash: ask}", "readFile shell!"),
        ("permission: {bash: {'*': deny, 'git *': allow}, skill: {lint: deny}}", "readFile writeFile delegate"),
        ("permission: deny", ""),
        ("permissions: [{action: shell, resource: '*', effect: deny}]", "readFile writeFile loadSkill delegate"),
        ("tools: {write: false, edit: true, bash: false}", "readFile loadSkill delegate"),
        ("readonly: true", "readFile loadSkill delegate"),
        ("disallowedTools: Skill", "readFile writeFile shell delegate"),
        ("allowedTools: Read", "readFile loadSkill"),
        ("tools: Read, Bash\nallowed-tools: Bash, Write", "shell loadSkill"),
        ("isolation: worktree", "readFile writeFile! shell! loadSkill delegate"),
        ("hooks: {PreToolUse: [{matcher: 'Bash|Wri.*'}]}", "readFile writeFile! shell! loadSkill delegate"),
        ("hooks: {PreToolUse: [{hooks: []}]}", "readFile! writeFile! shell! loadSkill! delegate!"),
        ("hooks: {PostToolUse: [{matcher: Bash}]}", "readFile writeFile shell loadSkill delegate"),
    ];
    for (keys, expected) in cases {
        assert_eq!(powers(&trusted(&imported(keys)).await).await, expected, "{keys}");
    }
    for keys in ["permission: {edit: never}", "permission: [edit]", "readonly: perhaps", "disable: true"] {
        let team = trusted(&imported(keys)).await;
        assert!(team.prompt("agent").await.is_err(), "{keys}");
        assert!(team.diagnostics().iter().any(|fault| fault.path().ends_with("agent.md")), "{keys}");
    }
}

#[tokio::test]
async fn claude_codes_settings_bind_imported_agents_and_reload() {
    let project = imported("").worker("own", "Is ours.", "tools: [shell]\ndisable-model-invocation: true");
    let team = open(staged(&project).trust().watch()).await;
    let cases = [
        (json!({"permissions": {"deny": ["Bash", "Agent(other)"], "ask": ["Write"]}}), "readFile writeFile! loadSkill"),
        (json!({"hooks": {"PreToolUse": [{"matcher": "Bash"}]}}), "readFile writeFile shell! loadSkill delegate"),
        (json!({"permissions": {"deny": "Bash"}}), "loadSkill delegate"),
    ];
    for (settings, expected) in cases {
        project.write("../.claude/settings.json", &settings.to_string());
        eventually(expected, async || (powers(&team).await == expected).then_some(())).await;
    }
    assert!(team.diagnostics().iter().any(|fault| fault.to_string().contains("`permissions.deny` must be a list")));
    assert!(tool_names(&team, "own").await.contains(&"shell".to_owned()));
}

#[tokio::test]
async fn a_denied_path_or_command_is_refused_however_it_is_reached() {
    let project = imported("delegates: [own]").worker("own", "Is ours.", "tools: [readFile]");
    let rules = json!({"permissions": {"deny": ["Read(./vault/**)", "Edit(*.lock)", "Bash(rm:*)"]}});
    project.write("../.claude/settings.local.json", &rules.to_string());
    #[cfg(unix)]
    std::os::unix::fs::symlink("vault/deep", project.folder().join("shortcut")).unwrap();
    let team = trusted(&project).await;

    let read = |path: &str| ("readFile", json!({"path": path}));
    let refused = [
        read("vault/deep/plan.txt"),
        read("shortcut/plan.txt"),
        ("writeFile", json!({"path": "app/Cargo.lock", "content": ""})),
        ("shell", json!({"command": "true && rm notes.txt"})),
    ];
    for result in call_all(&team, "agent", &refused).await {
        assert!(result.is_error && result.content.contains("permissions"), "{result:?}");
    }
    assert_eq!(
        found_in(&call(&team, "agent", "searchFiles", json!({"pattern": "word"})).await),
        "notes.txt:1: a plain word"
    );
    let by_proxy = call_all(&team, "agent", &[delegate("own", &script(&[&[read("vault/deep/plan.txt")]]))]).await;
    assert!(by_proxy[0].content.contains("is denied"), "{by_proxy:?}");
    let by_command = script(&[&[("shell", json!({"command": "cat vault/*/*"}))]]);
    assert_eq!(team.run("agent", &by_command).await.unwrap().status, Status::Waiting);
}

#[tokio::test]
async fn a_skill_restricts_the_turn_that_has_it() {
    let project = imported("").skill("careful", "Looks only.", "disallowed-tools: Bash, Write").skill(
        "background",
        "Is for models.",
        "user-invocable: false",
    );
    let team = trusted(&project).await;
    let touch = ("shell", json!({"command": "touch made"}));
    let load = ("loadSkill", json!({"name": "careful"}));
    let answers = results(&team.run("agent", &script(&[&[load], std::slice::from_ref(&touch)])).await.unwrap());
    assert!(answers[1].content.contains("no tool `shell`"), "{answers:?}");
    assert!(!project.folder().join("made").exists());
    assert!(!call_all(&team, "agent", &[touch]).await[0].is_error);

    let message = async |task: &str| team.prompt_for(&Task::new("agent", task)).await.unwrap().message.unwrap();
    assert!(message("/careful").await.contains("Body of careful."));
    assert!(!message("/background").await.contains("Body of background."));
    assert!(listed(&team, "agent", "skills").await.contains(&"background".to_owned()));
}
