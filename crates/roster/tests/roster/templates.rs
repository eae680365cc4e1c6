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
fn the_bounds_change_no_result() {
    for (body, text) in [
        ("{{ [1] + [worker.id] * 2 }} {{ (1, worker.id) }} {{ range(9)[2:4] }}", "[1, 'w', 'w'] (1, 'w') [2, 3]"),
        ("{{ dict(a=1).a }}{{ {'b': worker.id} | items | first | join }}{{ [] | first | default('-') }}", "1bw-"),
        ("{{ '%.1f%%' | format(2) }} {{ '%(a)s' | format(a='b') }}", "2.0% b"),
        ("{% macro m(a) %}<{{ a + 1 }}{{ caller() }}>{% endmacro %}{% call m(1) %}x{% endcall %}", "<2x>"),
        ("{% for a in [[1], 2] recursive %}{{ loop(a) ~ '!' if a is sequence else a }}{% endfor %}", "1!2"),
        ("{% for a in range(4) if a % 2 %}{{ loop.cycle('x', 'y') }}{{ a * 2 }}{% endfor %}", "x2y6"),
    ] {
        assert_eq!(&*worker(&load_file(WORKER, template(body))).instructions, text);
    }
}

/// A test's thread has a stack as small as the loader's threads have.
#[test]
fn the_deepest_template_that_is_allowed_fits_the_stack() {
    for tag in ["-".repeat(254) + "1", "1".to_owned() + &"|e".repeat(127), "1".to_owned() + &"*1".repeat(127)] {
        let (open, branches) = ("{% if 1 %}".repeat(140), "{% elif 0 %}".repeat(99));
        let body = format!("{open}{{% if 0 %}}{branches}{{% elif 1 %}}{{{{ {tag} }}}}{}", "{% endif %}".repeat(141));
        assert_eq!(&*worker(&load_file(WORKER, template(&body))).instructions, "1");
    }
}

#[test]
fn a_template_that_fails_keeps_its_worker_out() {
    for (body, code, words) in [
        ("Hello {{ shpo }}", "!invalid-template", "`shpo`"),
        ("{% if %}", "!invalid-template", "syntax"),
        ("{% include 'other' %}", "!invalid-template", "include"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "!over-limit", "instructions"),
        ("{% for a in range(99) %}{{ 'x' * 99999 }}{% endfor %}", "!over-limit", "1 MiB"),
        ("{{ [1] + 'a' }}", "!invalid-template", "operator"),
    ] {
        let loaded = load_file(WORKER, template(body));
        let problem = &loaded.diagnostics[0];
        assert_eq!((&*codes(&loaded.diagnostics), problem.line(), worker_ids(&loaded)), (code, 6, vec![]), "{problem}");
        assert!(problem.message().contains(words) && !loaded.roster.is_gone("tree", "w"), "{problem}");
    }
}
