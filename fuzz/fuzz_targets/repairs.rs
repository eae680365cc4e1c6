//! Whatever stands around a restriction, neither a repair nor the file's last good version loads without it.
#![no_main]

use libfuzzer_sys::fuzz_target;
use workforce_fuzz::Project;
use workforce_roster::Worker;

/// An import, since that holds every tool unless its file says otherwise.
const FILE: &str = "agents/a.md";

type Holds = fn(&Worker) -> bool;

const RESTRICTIONS: [(&str, Holds); 12] = [
    ("tools: []", |worker| worker.tools.is_empty()),
    ("tools:[]", |worker| worker.tools.is_empty()),
    ("'tools' : []", |worker| worker.tools.is_empty()),
    ("tools = []", |worker| worker.tools.is_empty()),
    ("tools:\n- Read", |worker| !worker.tools.matches("shell")),
    ("approve: [*]", |worker| worker.approve.matches("shell")),
    ("disallowed_tools: [Bash]", |worker| worker.disallowed_tools.matches("shell")),
    ("delegates: [a*, *b]", |worker| worker.delegates.as_ref().is_some_and(|named| !named.matches("c"))),
    ("disable-model-invocation: true", |worker| worker.disable_model_invocation),
    ("skills.allowed: []", |worker| worker.skills.allowed.is_some()),
    ("limits:\n\tsteps: 1", |worker| worker.limits.steps == Some(1)),
    ("<<: {maxTurns: 1}", |worker| worker.limits.steps.is_some()),
];

thread_local!(static PROJECT: Project = Project::default());

fn check(project: &Project, above: &str, (restriction, holds): (&str, Holds), below: &str) {
    let mut loader = project.loader();
    project.write(FILE, "---\ndescription: Free.\n---\nOld.\n");
    loader.load().unwrap();
    project.write(FILE, format!("---\n{above}\n{restriction}\n{below}\n---\nNew.\n"));
    let loaded = loader.load().unwrap();
    let Some(worker) = loaded.roster.workers.values().next() else { return };
    let repaired = loaded.diagnostics.iter().any(|problem| problem.code() == "repaired-yaml");
    // Valid YAML may have the line inside a value.
    let may_be_enclosed = &*worker.instructions == "New." && !repaired && above.contains(['"', '\'', '[', '{']);
    assert!(holds(worker) || may_be_enclosed, "`{restriction}` is lost: {}", worker.definition());
}

fuzz_target!(|input: &[u8]| {
    let [choice, rest @ ..] = input else { return };
    let Ok(text) = str::from_utf8(rest) else { return };
    let (above, below) = text.split_once('\0').unwrap_or((text, ""));
    // After a fence, the line would be part of the body.
    if !above.contains("---") && !above.contains("...") {
        PROJECT.with(|project| check(project, above, RESTRICTIONS[usize::from(*choice) % RESTRICTIONS.len()], below));
    }
});
