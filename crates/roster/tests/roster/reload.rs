//! A second load.

use std::fs::File;
use std::sync::Arc;

use crate::project::*;

#[test]
fn what_did_not_change_keeps_its_arc() {
    let project = Project::new(&[
        (SKILL, PLAIN),
        ("workforce/teams/t/TEAM.md", "Shared."),
        ("workforce/teams/t/workers/w/WORKER.md", PLAIN),
    ]);
    let mut loader = project.loader();
    let first = loader.load().unwrap();
    project.write(SKILL, PLAIN);
    assert!(Arc::ptr_eq(&first.roster, &loader.load().unwrap().roster));

    project.write("workforce/org/skills/s/new.md", "New.");
    let second = loader.load().unwrap();
    assert!(Arc::ptr_eq(worker(&first), worker(&second)) && skill(&second).files == ["new.md"]);

    project.write("workforce/teams/t/TEAM.md", "Changed.");
    let third = loader.load().unwrap();
    assert!(Arc::ptr_eq(skill(&second), skill(&third)) && worker(&third).instructions.starts_with("Changed."));
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let project = Project::new(&[(SKILL, PLAIN)]);
    let backdate =
        || File::options().write(true).open(project.path(SKILL)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    backdate();
    let mut loader = project.loader();
    loader.load().unwrap();
    project.write(SKILL, PLAIN.replace("Body", "Text"));
    backdate();
    assert_eq!(&*skill(&loader.load().unwrap()).body, "Text.");
}

#[test]
fn a_syntax_fault_keeps_the_last_good_version_unless_it_touches_a_restriction() {
    for (edit, kept) in [
        (fenced("description: \"unclosed\ntools:\n  - a"), true),
        ("---\ndescription: New.\ntools:\n  - a\nBody".to_owned(), true),
        (String::new(), true),
        ("---\ndescription: New.\ntemplate: true\ntools:\n  - a\n---\n{% if".to_owned(), true),
        (described("tools: [a"), false),
        (described("tools: {a: 1}"), false),
        (fenced("description: \"unclosed\ntools:\n  - a\ndisable-model-invocation: true"), false),
    ] {
        let project = Project::new(&[(WORKER, &described("tools:\n  - a"))]);
        let mut loader = project.loader();
        let good = loader.load().unwrap();
        project.write(WORKER, &edit);
        for loaded in [loader.load().unwrap(), loader.load().unwrap()] {
            assert!(codes(&loaded.diagnostics).starts_with('!') && !loaded.roster.is_gone("tree", "w"), "{edit}");
            assert_eq!(
                loaded.roster.workers.get("w").map(Arc::as_ptr),
                kept.then(|| Arc::as_ptr(worker(&good))),
                "{edit}"
            );
        }
        project.remove(WORKER);
        assert!(loader.load().unwrap().roster.is_gone("tree", "w"));
    }
}
