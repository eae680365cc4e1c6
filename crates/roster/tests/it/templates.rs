//! `template: true`.

use workforce_roster::LoadOptions;

use crate::project::*;

fn template(body: &str) -> String {
    format!("---\ndescription: Plain.\ntemplate: true\n---\n\n{body}\n")
}

#[test]
fn a_template_sees_its_worker_its_team_and_the_variables() {
    let project = Project::new(&[
        (CONFIG, "[variables]\nshop = \"A & B\"\ndays = 5"),
        ("workforce/teams/eng/TEAM.md", &template("{{ worker.id }} of {{ team.name }}.")),
        ("workforce/teams/eng/workers/a/WORKER.md", &template("{{ shop }}: {{ days + 1 }}")),
        ("workforce/teams/eng/workers/b/WORKER.md", "---\ndescription: B.\n---\n{{ shop }}"),
    ]);
    let variables = [("days".to_owned(), 9.into())].into_iter().collect();
    let loaded = project.loader_with(LoadOptions { variables, ..project.options() }).load().unwrap();
    let texts: Vec<_> = loaded.roster.workers.values().map(|worker| &*worker.instructions).collect();
    assert_eq!(texts, ["eng.a of eng.\n\nA & B: 10", "eng.b of eng.\n\n{{ shop }}"]);
}

#[test]
fn a_template_that_fails_keeps_its_worker_out() {
    for (body, code, words) in [
        ("Hello {{ shpo }}", "!invalid-template", "`shpo`"),
        ("{% if %}", "!invalid-template", "syntax"),
        ("{% include 'other' %}", "!invalid-template", "include"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "!over-limit", "instructions"),
        ("{% for a in range(99) %}{{ 'x' * 99999 }}{% endfor %}", "!over-limit", "1 MiB"),
    ] {
        let loaded = load_file(WORKER, template(body));
        let problem = &loaded.diagnostics[0];
        assert_eq!((&*codes(&loaded.diagnostics), problem.line(), worker_ids(&loaded)), (code, 6, vec![]), "{problem}");
        assert!(problem.message().contains(words) && !loaded.roster.is_gone("tree", "w"), "{problem}");
    }
}
