//! Claude Code's plugins, and the instructions that every worker shares.

use serde_json::json;
use workforce::Task;
use workforce::{Builder, Status};
use workforce_tests::{Project, eventually};

use crate::support::*;

const REVIEWER: &str =
    "---\nname: code-reviewer\ndescription: Reviews.\nskills: [style]\n---\nSee ${CLAUDE_PLUGIN_ROOT}/x.";

fn marketplace() -> Project {
    let listed = json!({"plugins": [
        {"name": "web", "source": "./plugins/web"},
        {"name": "db", "source": "./plugins/database", "agents": ["./crew/reviewer.md"]},
        {"name": "far", "source": {"source": "github", "repo": "a/b"}},
    ]});
    let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "Read", "hooks": []}]}}).to_string();
    let project = solo("");
    for (path, text) in [
        (".claude-plugin/marketplace.json", &*listed.to_string()),
        ("plugins/web/.claude-plugin/plugin.json", r#"{"name": "web"}"#),
        ("plugins/web/agents/code-reviewer.md", REVIEWER),
        ("plugins/web/skills/style/SKILL.md", "---\ndescription: Web style.\n---\nWeb rules."),
        ("plugins/web/skills/deploy/SKILL.md", "---\ndescription: Deploys.\n---\nRead ${CLAUDE_SKILL_DIR}/a.md, $0."),
        ("plugins/web/commands/ship.md", "---\ndescription: Ships.\n---\nShip $ARGUMENTS."),
        ("plugins/web/hooks/hooks.json", &hooks),
        ("plugins/database/crew/reviewer.md", REVIEWER),
        ("plugins/database/skills/style/SKILL.md", "---\ndescription: SQL style.\n---\nSQL rules."),
        ("plugins/database/hooks/hooks.json", "{}"),
    ] {
        project.write(&format!("../market/{path}"), text);
    }
    project
}

fn importing(project: &Project) -> Builder {
    staged(project).plugins(project.folder().join("market"))
}

#[tokio::test]
async fn a_plugin_is_a_team_whose_skills_are_everyones_and_whose_commands_are_a_persons() {
    let project = marketplace();
    let team = open(importing(&project)).await;
    assert_eq!(listed(&team, "solo", "workers").await, ["db.code-reviewer", "web.code-reviewer"]);
    assert_eq!(listed(&team, "solo", "skills").await, ["db:style", "web:deploy", "web:style"]);
    let prompt = team.prompt("db.code-reviewer").await.unwrap().system;
    assert!(prompt.contains("plugins/database/x.") && prompt.contains("SQL rules."), "{prompt}");

    let load = async |name: &str| call(&team, "solo", "loadSkill", json!({"name": name, "input": "v2 now"})).await;
    assert_eq!(load("deploy").await.content, "Read skill://web:deploy/a.md, v2.");
    for name in ["style", "ship", "web:ship"] {
        assert_refused(&load(name).await, "no skill");
    }
    for task in ["/ship it", "/web:ship it"] {
        assert_says(team.prompt_for(&Task::new("solo", task)).await.unwrap().message.unwrap(), "Ship it.");
    }
}

#[tokio::test]
async fn hooks_are_told_of_once_and_what_they_guard_waits() {
    let project = marketplace();
    let team = open(importing(&project)).await;
    let said: Vec<String> = team.diagnostics().iter().map(ToString::to_string).collect();
    assert_eq!(said.len(), 2, "{said:?}");
    assert_says(said.concat(), "and those of 1 more, never run");
    let reading = script(&[&[("readFile", json!({"path": "a.txt"}))]]);
    assert_eq!(team.run("web.code-reviewer", &reading).await.unwrap().status, Status::Waiting);
    assert_eq!(team.run("db.code-reviewer", &reading).await.unwrap().status, Status::Completed);
}

#[tokio::test]
async fn a_denial_binds_a_plugins_skill_and_agent_by_either_name() {
    let project = marketplace();
    let denied = json!({"permissions": {"deny": ["Skill(web:style)", "Skill(deploy)", "Agent(web:code-reviewer)"]}});
    project.write("../.claude/settings.json", &denied.to_string());
    let team = open(importing(&project)).await;
    assert!(listed(&team, "db.code-reviewer", "skills").await.is_empty());
    assert_eq!(listed(&team, "db.code-reviewer", "workers").await, ["solo"]);
}

#[tokio::test]
async fn shared_instructions_precede_every_body_and_all_of_it_reloads() {
    let project = marketplace();
    project.write("workforce.toml", "[import]\ninstructions = ['AGENTS.md', '.env']");
    project.write("org/TEAM.md", "---\ntemplate: true\n---\nSign as {{ worker.id }}.");
    project.write("../AGENTS.md", "Use tabs.\n");
    project.write("../.env", "KEY=1");
    let team = open(importing(&project).watch()).await;
    assert!(team.prompt("solo").await.unwrap().system.starts_with("Sign as solo.\n\nUse tabs.\n\nYou are solo."));
    assert!(codes(&team).contains(&"missing-import"));
    assert_refused(&call(&team, "db.code-reviewer", "readFile", json!({"path": "AGENTS.md"})).await, "protected");

    let shows = async |worker: &str, text: &str| {
        let has_it = async || team.prompt(worker).await.ok().filter(|prompt| prompt.system.contains(text));
        eventually("the save is in the prompt", has_it).await;
    };
    project.write("../AGENTS.md", "Use spaces.\n");
    shows("web.code-reviewer", "Use spaces.").await;
    project.write(
        "../market/.claude-plugin/marketplace.json",
        r#"{"plugins": [{"name": "www", "source": "./plugins/web"}]}"#,
    );
    shows("www.code-reviewer", "Web rules.").await;
}
