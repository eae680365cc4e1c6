//! The layout: ids, owners, and files that stand in the wrong place.

use workforce_roster::Scope;

use crate::project::*;

#[test]
fn ids_and_scopes_come_from_paths() {
    let loaded = Project::new(&[
        (WORKER, PLAIN),
        (SKILL, PLAIN),
        ("workforce/org/resources/guides/setup.md", "# Setting up\n\nText."),
        ("workforce/org/workers/w/references/notes.txt", "First paragraph\nwraps.\n\nSecond."),
        ("workforce/teams/eng/TEAM.md", "---\nname: Engineering\n---\nShared.\n"),
        ("workforce/teams/eng/resources/secret.md", &described("llmReadable: false")),
        ("workforce/teams/eng/skills/t/SKILL.md", PLAIN),
        ("workforce/teams/eng/workers/coder/WORKER.md", PLAIN),
        ("workforce/teams/eng/workers/coder/skills/u/SKILL.md", PLAIN),
        ("workforce/teams/ops/workers/oncall/WORKER.md", PLAIN),
    ])
    .load();
    assert_eq!(codes(&loaded.diagnostics), "");
    assert_eq!(worker_ids(&loaded), ["eng.coder", "ops.oncall", "w"]);
    assert_eq!(skill_ids(&loaded), ["s", "teams/eng/t", "teams/eng/workers/coder/u"]);
    assert_eq!(loaded.roster.skills[2].scope, Scope::Worker("eng.coder".into()));
    assert_eq!(&*worker(&loaded).instructions, "Shared.\n\nBody.");
    assert_eq!(loaded.roster.teams.len(), 2);
    let resources: Vec<_> = loaded.roster.resources.iter().map(|r| (&*r.id, &*r.description, r.llm_readable)).collect();
    let expected = [
        ("guides/setup", "Setting up", true),
        ("teams/eng/secret", "Plain.", false),
        ("workers/w/notes", "First paragraph wraps.", true),
    ];
    assert_eq!(resources, expected);
}

#[test]
fn a_file_name_in_another_case_loads_with_a_warning() {
    let loaded =
        Project::new(&[("workforce/org/workers/w/worker.md", PLAIN), ("workforce/org/skills/s/SKILL.MD", PLAIN)])
            .load();
    assert_eq!((worker_ids(&loaded), skill_ids(&loaded)), (vec!["w"], vec!["s"]));
    assert_eq!((&*codes(&loaded.diagnostics), skill(&loaded).files.len()), ("file-name-case file-name-case", 0));
}

#[test]
fn litter_is_ignored() {
    let project = Project::new(&[(WORKER, PLAIN), ("workforce/org/workers/w/cases.yaml", "[]")]);
    for folder in ["workforce", "workforce/org/workers", "workforce/org/workers/w", "workforce/org/resources"] {
        for name in [
            "README.md",
            ".DS_Store",
            ".WORKER.md.swp",
            "WORKER.md~",
            "#a.md#",
            ".git/WORKER.md",
            "node_modules/x/SKILL.md",
        ] {
            project.write(&format!("{folder}/{name}"), "x");
        }
    }
    let loaded = project.load();
    assert_eq!((&*codes(&loaded.diagnostics), loaded.roster.resources.len()), ("", 0));
}

#[test]
fn whatever_is_not_loaded_is_named() {
    for (path, expected, help) in [
        ("org/workers/w/notes.md", "missing-file stray-file", "workers/w/WORKER.md"),
        ("org/workers/WORKER.md", "!misplaced-file", "org/workers/<worker>/WORKER.md"),
        ("teams/TEAM.md", "!misplaced-file", "teams/<team>/TEAM.md"),
        ("teams/eng/WORKER.md", "!misplaced-file", "workers/<worker>"),
        ("teams/eng/worker/w/WORKER.md", "stray-file !misplaced-file", "did you mean `workers`?"),
        ("org/skills/group/s/SKILL.md", "missing-file stray-file !misplaced-file", "group/SKILL.md"),
        ("org/skills/s.md", "stray-file", "holds a SKILL.md"),
        ("org/resources/logo.png", "stray-file", ".txt"),
        ("org/workers/a.b/WORKER.md", "!invalid-name", "rename"),
        ("teams/hired/workers/w/WORKER.md", "!invalid-name", "rename"),
        ("teams/org/workers/w/WORKER.md", "!invalid-name", "rename"),
    ] {
        let loaded = load_file(&format!("workforce/{path}"), PLAIN);
        assert_eq!(codes(&loaded.diagnostics), expected, "{path}");
        assert!(loaded.diagnostics[0].help().unwrap().replace('\\', "/").contains(help), "{:?}", loaded.diagnostics);
        assert!(loaded.roster.workers.is_empty() && loaded.roster.skills.is_empty());
    }
}

#[test]
fn a_broken_team_is_kept_out_and_is_not_gone() {
    for team in ["---\nname: [\n---\n", "---\napprove: [shell]\n---\n"] {
        let loaded = Project::new(&[
            (WORKER, PLAIN),
            ("workforce/teams/eng/TEAM.md", team),
            ("workforce/teams/eng/skills/t/SKILL.md", PLAIN),
            ("workforce/teams/eng/workers/coder/WORKER.md", PLAIN),
        ])
        .load();
        assert!(codes(&loaded.diagnostics).ends_with(" owner-kept-out owner-kept-out"));
        assert_eq!((worker_ids(&loaded), skill_ids(&loaded)), (vec!["w"], vec![]));
        let gone = [("tree", "eng.coder"), ("tree", "w"), ("agents:x", "left"), ("tree", "left")];
        assert_eq!(gone.map(|(origin, id)| loaded.roster.is_gone(origin, id)), [false, false, false, true]);
    }
}

#[test]
fn a_shadowed_skill_stays_and_both_files_are_named() {
    let near = "workforce/org/workers/w/skills/s/SKILL.md";
    let project = Project::new(&[(WORKER, PLAIN), (SKILL, PLAIN), (near, PLAIN)]);
    let loaded = project.load();
    assert_eq!((skill_ids(&loaded), &*codes(&loaded.diagnostics)), (vec!["s", "workers/w/s"], "shadowed-skill"));
    assert!(
        loaded.roster.skills.iter().all(|skill| loaded.diagnostics[0].message().contains(skill.path.to_str().unwrap()))
    );
}

#[test]
fn a_skill_gives_out_only_its_own_text_files() {
    let project = Project::new(&[(SKILL, PLAIN), (WORKER, PLAIN)]);
    for (name, bytes) in [
        ("docs/a.md", &b"A\r\n"[..]),
        ("logo.png", b"\x89\0"),
        (".env", b"KEY=1"),
        ("inner/SKILL.md", b"x"),
        ("inner/b.md", b"B"),
    ] {
        project.write(&format!("workforce/org/skills/s/{name}"), bytes);
    }
    let loaded = project.load();
    let skill = skill(&loaded);
    assert_eq!(skill.files, ["docs/a.md", "logo.png"]);
    assert_eq!(skill.read_file("docs/a.md").unwrap(), "A\n");
    assert!(skill.read_file("logo.png").unwrap_err().contains("not UTF-8"));
    for path in [".env", "inner/b.md", "../../workers/w/WORKER.md", "docs/../docs/a.md"] {
        assert!(skill.read_file(path).unwrap_err().contains("has no file"));
    }
}

#[test]
fn a_missing_root_says_what_to_run() {
    let project = Project::new(&[]);
    assert!(project.loader().load().unwrap_err().to_string().contains("workforce init"));
    project.write(".claude/agents/a.md", PLAIN);
    let error = project.loader().load().unwrap_err();
    assert!(error.to_string().contains(&format!("--agents {}", project.path(".claude/agents").display())), "{error}");
    project.write("workforce", "a file");
    assert_eq!(codes(&project.loader().load().unwrap_err().diagnostics), "!unreadable");
}
