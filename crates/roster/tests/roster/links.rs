//! Symbolic links.

use crate::project::*;

#[test]
fn links_inside_the_project_are_followed() {
    let project = Project::new(&[
        ("real/org/workers/w/WORKER.md", PLAIN),
        ("shared/one/SKILL.md", PLAIN),
        ("shared/text.md", PLAIN),
    ]);
    project.link("workforce", "real");
    project.link("real/org/skills/a", "shared/one");
    project.link("real/org/skills/b/SKILL.md", "shared/text.md");
    let loaded = project.load();
    assert_eq!(
        (worker_ids(&loaded), skill_ids(&loaded), &*codes(&loaded.diagnostics)),
        (vec!["w"], vec!["a", "b"], "")
    );
    assert!(
        ["workforce", "real", "shared/one", "shared/text.md"]
            .iter()
            .all(|path| loaded.roster.declaration_paths.contains(&project.path(path)))
    );
}

#[test]
fn links_out_of_the_project_wait_for_trust() {
    for (link, target) in [
        ("workforce", "../out"),
        ("workforce/org/workers/w", "../out/org/workers/w"),
        (WORKER, "../out/org/workers/w/WORKER.md"),
    ] {
        let project = Project::new(&[("../out/org/workers/w/WORKER.md", PLAIN)]);
        project.link(link, target);
        let before = project.load();
        assert_eq!((worker_ids(&before), &*codes(&before.diagnostics)), (vec![], "needs-trust"), "{link}");
        assert!(!before.roster.is_gone("tree", "w"));
        before.roster.trust.record().unwrap();
        assert_eq!(worker_ids(&project.load()), ["w"]);
    }
}

#[test]
fn a_team_whose_file_cannot_be_reached_is_kept_out() {
    let project = Project::new(&[("workforce/teams/t/workers/w/WORKER.md", PLAIN)]);
    project.link("workforce/teams/t/TEAM.md", "nowhere");
    let loaded = project.load();
    assert_eq!((worker_ids(&loaded), &*codes(&loaded.diagnostics)), (vec![], "unreadable owner-kept-out"));
}

#[test]
fn a_flag_needs_no_trust_for_links_that_stay_inside_it() {
    let project = Project::new(&[("../out/real/s/SKILL.md", PLAIN), ("../other/t/SKILL.md", PLAIN)]);
    project.link("../out/twin", "../out/real");
    project.link("../out/real/loop", "../out");
    project.link("../out/t", "../other/t");
    let loaded = project.import(&["../out"], &[]);
    assert_eq!((skill_ids(&loaded), &*codes(&loaded.diagnostics)), (vec!["s"], "link-cycle needs-trust"));
}

#[test]
fn resources_and_bundled_files_cannot_link_out_even_with_trust() {
    let project = Project::new(&[(SKILL, PLAIN), (".env", "KEY=1"), ("workforce/org/skills/s/a.md", "A")]);
    project.link("workforce/org/resources/env.md", ".env");
    project.link("workforce/org/skills/s/env.md", ".env");
    project.link("workforce/org/skills/s/b.md", "workforce/org/skills/s/a.md");
    let loaded =
        project.loader_with(workforce_roster::LoadOptions { trust: true, ..project.options() }).load().unwrap();
    assert_eq!((&*codes(&loaded.diagnostics), loaded.roster.resources.len()), ("!link-escapes link-escapes", 0));
    assert_eq!((skill(&loaded).files.len(), skill(&loaded).read_file("b.md")), (2, Ok("A".to_owned())));

    project.remove("workforce/org/skills/s/a.md");
    project.link("workforce/org/skills/s/a.md", ".env");
    assert!(skill(&loaded).read_file("a.md").unwrap_err().contains("refused"));
}
