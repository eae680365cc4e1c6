//! `check` finds what a team's merges break.

use workforce_tests::Project;

use crate::support::*;

const CONFLICT: &str = "<<<<<<< HEAD\nOurs.\n=======\nTheirs.\n>>>>>>> topic\n";

fn tree() -> Project {
    let project = Project::new(&[("org/resources/open hours.md", "Nine."), ("teams/hr/resources/pay.md", "Pay.")]);
    project.write("org/skills/greet/notes.txt", "Notes.");
    project.worker("hr.clerk", "Files.", "").skill("greet", "Greet.", "")
}

fn skill(keys: &str, body: &str) -> String {
    format!("---\ndescription: Helps with everything.\n{keys}\n---\n{body}")
}

#[test]
fn each_break_is_named_at_its_line() {
    let file = "org/skills/help/SKILL.md";
    for (path, text, expected) in [
        (file, skill("", CONFLICT), "SKILL.md:5:1: error[merge-conflict]"),
        ("org/resources/t.csv", format!("a,b\n{CONFLICT}"), "t.csv:2:1: error[merge-conflict]"),
        ("teams/hr/TEAM.md", CONFLICT.to_owned(), "TEAM.md:1:1: error[merge-conflict]"),
        ("workforce.toml", CONFLICT.to_owned(), "workforce.toml:1:1: error[merge-conflict]"),
        (file, skill("", "See resource://gone."), "SKILL.md:5:5: warning[broken-link]: `resource://gone`"),
        (file, skill("", "See [it](resource://teams/hr/pay)"), "belongs to another team"),
        (file, skill("", "See `skill://greet/gone.txt`"), "no such file in that skill"),
        ("teams/hr/TEAM.md", "Use skill://gone/a".to_owned(), "TEAM.md:1:5: warning[broken-link]"),
        ("teams/hr/workers/clerk/WORKER.md", skill("resources: []", "resource://teams/hr/pay"), "leaves it out"),
        (file, skill("template: true", "Hi."), "SKILL.md:3:1: warning[ignored-key]"),
        (file, skill("callers: [hr.*]", "Hi."), "error[unknown-key]: `callers` would restrict nothing here"),
        ("workforce.toml", "[import]\nskills = ['empty']".to_owned(), "warning[empty-import]"),
        ("workforce.toml", "[import]\nskills = [{ path = 'empty', digets = 'x' }]".to_owned(), "error[unknown-key]"),
        ("workforce.toml", "[import]\nskills = [{ path = 'empty', team = 'legal' }]".to_owned(), "no such team"),
    ] {
        let project = tree();
        std::fs::create_dir(project.folder().join("empty")).unwrap();
        project.write(path, &text);
        binary(&project).run(&["check", "--strict", "--format", "short"]).exits(1).prints(expected);
    }
}

#[test]
fn examples_and_live_links_are_no_breaks() {
    let project = tree();
    let body = format!(
        "```\n{CONFLICT}resource://sample\n```\nRead resource://open hours, resource://teams/hr/pay, resource://<id> \
         and skill://greet/notes.txt."
    );
    project.write("teams/hr/skills/help/SKILL.md", &skill("", &body));
    binary(&project).run(&["check", "--strict"]).exits(0);
}
