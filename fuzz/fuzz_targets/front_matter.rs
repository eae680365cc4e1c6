//! Any file is loaded or refused with a reason, and `check --fix` changes no meaning.
#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use workforce_fuzz::Project;
use workforce_roster::{Diagnostic, Loaded, Severity, apply_fixes, broken_links, render};

const FILES: [&str; 5] = [
    "workforce/org/workers/w/WORKER.md",
    "workforce/org/skills/s/SKILL.md",
    "workforce/org/resources/r.md",
    "workforce/teams/t/TEAM.md",
    "agents/a.agent.md",
];

thread_local!(static PROJECTS: [Project; FILES.len()] = Default::default());

fn meaning(Loaded { roster, .. }: &Loaded) -> Vec<Value> {
    let workers = roster.workers.values().map(|worker| worker.definition());
    let skills = roster.skills.iter().map(|skill| {
        let texts = json!([skill.description, skill.when_to_use, skill.argument_hint, skill.body]);
        json!([texts, skill.tags, skill.examples, skill.extra, skill.disable_model_invocation])
    });
    let resources = roster.resources.iter().map(|one| json!([one.description, one.tags, one.body, one.llm_readable]));
    let teams = roster.teams.values().map(|team| json!([team.name, team.description]));
    workers.chain(skills).chain(resources).chain(teams).collect()
}

fn repairs(loaded: &Loaded) -> Vec<Diagnostic> {
    loaded.diagnostics.iter().filter(|problem| problem.code() == "repaired-yaml").cloned().collect()
}

fn check(project: &Project, file: &str, bytes: &[u8]) {
    project.write(file, bytes);
    let before = project.loader().load().unwrap();
    for problem in before.diagnostics.iter().chain(&broken_links(&before.roster)) {
        let shown = render(problem, false);
        assert!(!shown.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "a control code is shown: {shown:?}");
    }
    let refused = before
        .diagnostics
        .iter()
        .any(|problem| problem.severity() == Severity::Error || problem.code() == "forked-skill");
    assert_eq!(meaning(&before).is_empty(), refused, "{:?}", before.diagnostics);
    if !repairs(&before).is_empty() {
        apply_fixes(&repairs(&before)).unwrap();
        let after = project.loader().load().unwrap();
        assert_eq!(meaning(&before), meaning(&after), "{:?}", after.diagnostics);
        assert_eq!(repairs(&after), []);
    }
}

fuzz_target!(|input: &[u8]| {
    let [choice, rest @ ..] = input else { return };
    let kind = usize::from(choice & 0x7f) % FILES.len();
    // Half of the inputs get their fences for free.
    let bytes = if choice & 0x80 == 0 { [b"---\n", rest, b"\n---\nBody.\n"].concat() } else { rest.to_vec() };
    PROJECTS.with(|projects| check(&projects[kind], FILES[kind], &bytes));
});
