//! Places, rendering, hints and link checks.

use serde_json::json;
use workforce_roster::{Code, Place, broken_links, digest, nearest, render};

use crate::project::*;

#[test]
fn keys_and_items_are_found_in_any_spelling_and_beside_a_repair() {
    let loaded = load_file(
        WORKER,
        "\n---\ndescription: é: b\nskills:\n  dynamic_activation: true\n  active: [é-b, é]\nmaxTurns: 3\n---\nBody",
    );
    let places = &worker(&loaded).places;
    let position =
        |place: Place| Some(place.warning(Code::IgnoredKey, "", "")).map(|at| (at.line(), at.column())).unwrap();
    let keys = ["skills.dynamicActivation", "skills.allowed", "limits.steps", "tools"];
    assert_eq!(keys.map(|key| position(places.key(key))), [(5, 3), (4, 1), (7, 1), (1, 1)]);
    assert_eq!(["é", "absent"].map(|item| position(places.item("skills.active", item))), [(6, 17), (6, 3)]);
}

#[test]
fn a_diagnostic_prints_as_rustc_does_and_serialises_exactly() {
    let problem = load_file(WORKER, described("aprove: [shell]")).diagnostics.remove(0);
    let path = problem.path().display().to_string();
    let expected = format!(
        "error[unknown-key]: `aprove` is not a known key\n --> {path}:3:1\n  |\n3 | aprove: [shell]\n  | ^^^^^^\n  |\n  = help: did you mean `approve`?"
    );
    assert_eq!(render(&problem, false), expected);
    assert_eq!(problem.to_string(), format!("{path}:3:1: error[unknown-key]: `aprove` is not a known key"));
    let fields = json!({
        "severity": "error", "code": "unknown-key", "path": path, "line": 3, "column": 1,
        "message": "`aprove` is not a known key", "help": "did you mean `approve`?",
    });
    assert_eq!(json!(problem), fields);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    for keys in ["\"\\e[2J\\u202e\": 1", "tools: \u{1b}[2J\u{202e}"] {
        let problem = load_file(WORKER, described(keys)).diagnostics.remove(0);
        assert!(!format!("{problem}{}", render(&problem, false)).contains(['\u{1b}', '\u{202e}']));
    }
}

#[test]
fn the_nearest_names_are_close_ones() {
    let names = ["eng.reviewer", "review", "readFile", "shell"];
    assert_eq!(nearest("reviewer", names, 3), ["eng.reviewer", "review"]);
    assert_eq!(nearest("READFIEL", names, 3), ["readFile"]);
    assert!(nearest("x", names, 3).is_empty());
}

#[test]
fn a_digest_is_of_canonical_json() {
    assert_eq!(digest(&json!({})), "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a");
    assert_eq!(digest(&json!({"a": 1, "b": 2.0})), digest(&json!({"b": 2, "a": 1})));
}

#[test]
fn only_relative_links_to_nothing_are_broken() {
    let body = "[ok](./a%20b.md#top) [web](https://example.com/x) [top](#top) `[code](no.md)` [up](../s/SKILL.md)\n\
        See [typo](guide.mb) and\n![picture][p]\n\n[p]: gone.png";
    let project = Project::new(&[
        (SKILL, &PLAIN.replace("Body.", body)),
        ("workforce/org/skills/s/a b.md", ""),
        ("workforce/org/skills/s/guide.md", ""),
    ]);
    let problems = broken_links(&project.load().roster);
    assert_eq!(problems.iter().map(|at| (at.line(), at.column())).collect::<Vec<_>>(), [(5, 5), (6, 1)]);
    assert_eq!(problems[0].help(), Some("did you mean `guide.md`?"));
}
