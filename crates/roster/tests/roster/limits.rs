//! Each limit refuses, names itself, and stops nothing else.

use workforce_roster::limits::*;

use crate::project::*;

#[test]
fn a_file_over_a_limit_is_refused_by_name() {
    let nested = |depth: usize| described(&format!("x: {}{}", "[".repeat(depth), "]".repeat(depth)));
    let aliases = |count: usize| described(&format!("x: &a 1\ny: [{}]", "*a,".repeat(count)));
    let doubling: String = (0..40).map(|n| format!("a{}: &a{} [*a{n}, *a{n}]\n", n + 1, n + 1)).collect();
    let sized = |bytes: usize| format!("{PLAIN}{}", "x".repeat(bytes - PLAIN.len()));
    for (text, limit) in [
        (sized(MAX_FILE_BYTES + 1), "1 MiB"),
        (described(&format!("x: {}", "y".repeat(MAX_FRONT_MATTER_BYTES))), "64 KiB"),
        (nested(MAX_YAML_DEPTH), "32 levels"),
        (nested(20_000), "32 levels"),
        (aliases(MAX_YAML_ALIASES + 1), "100 aliases"),
        (described(&format!("a0: &a0 x\n{doubling}")), "aliases expand"),
    ] {
        let loaded = Project::new(&[(SKILL, &text), (WORKER, PLAIN)]).load();
        assert_eq!(
            (&*codes(&loaded.diagnostics), skill_ids(&loaded), worker_ids(&loaded)),
            ("!over-limit", vec![], vec!["w"]),
            "{limit}"
        );
        assert!(loaded.diagnostics[0].message().contains(limit), "{}", loaded.diagnostics[0]);
    }
    for text in [sized(MAX_FILE_BYTES), nested(MAX_YAML_DEPTH - 1), aliases(MAX_YAML_ALIASES)] {
        assert_eq!(skill_ids(&load_file(SKILL, text)), ["s"]);
    }
}

#[test]
fn a_folder_that_is_too_deep_is_not_read() {
    let at = |depth: usize, name: &str| format!("x/{}{name}.md", "d/".repeat(depth));
    let project = Project::new(&[(&at(MAX_FOLDER_DEPTH, "near"), PLAIN), (&at(MAX_FOLDER_DEPTH + 1, "far"), PLAIN)]);
    let loaded = project.import(&[], &["x"]);
    assert_eq!((worker_ids(&loaded), &*codes(&loaded.diagnostics)), (vec!["near"], "!over-limit"));
    assert!(!loaded.roster.is_gone("agents:x", "far"));
}

#[cfg(unix)]
#[test]
fn a_tree_with_too_many_declarations_is_refused() {
    let project = Project::new(&[]);
    for index in 0..450 {
        project.write(&format!("team/resources/{index}.md"), "x");
        project.link(&format!("workforce/teams/{index}"), "team");
    }
    assert!(project.loader().load().unwrap_err().to_string().contains("200000 declarations"));
}

#[cfg(unix)]
#[test]
fn a_special_file_is_not_opened() {
    let project = Project::new(&[("workforce/org/skills/s/a", "")]);
    let _socket = std::os::unix::net::UnixListener::bind(project.path(SKILL)).unwrap();
    assert!(project.load().diagnostics[0].message().contains("not a regular file"));
}
