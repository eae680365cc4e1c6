//! The limits, at them and just past them, under caps on memory and processor time that end a run which has no bound.

use serde_json::json;
use workforce_tests::{Answer, Binary, Project, Provider, Ran};

use crate::support::*;

const WORKER: &str = "org/workers/w/WORKER.md";

fn capped(binary: &Binary, arguments: &[&str]) -> Ran {
    let mut shell = binary.program("sh");
    shell.args(["-c", r#"ulimit -d 524288 && ulimit -t 60 && exec "$0" "$@""#, PATH]).args(arguments);
    // Each thread's stack counts as data, and machines differ in their cores.
    shell.env("TOKIO_WORKER_THREADS", "2").env("RAYON_NUM_THREADS", "2").output().unwrap().into()
}

fn check(text: &str) -> Ran {
    let project = Project::new(&[(WORKER, text)]);
    capped(&binary(&project), &["check", "--json"])
}

fn run(project: &Project, worker: &str, answers: impl IntoIterator<Item = Answer>) -> (Ran, Provider) {
    let provider = Provider::start(answers);
    (capped(&provider.serving(binary(project)), &["run", worker, "Go.", "--state", "memory"]), provider)
}

/// For each request, whether it offered `delegate`.
fn could_delegate(provider: &Provider) -> Vec<bool> {
    provider.requests().iter().map(|request| request["tools"].to_string().contains(r#""name":"delegate""#)).collect()
}

#[test]
fn a_file_loads_at_each_limit_and_is_refused_past_it() {
    fn fenced(keys: &str) -> String {
        format!("---\ndescription: W.\nmetadata: {keys}\n---\n")
    }
    type File = fn(usize) -> String;
    let files: [(File, usize, &str); 4] = [
        (|bytes| fenced("a") + &"x".repeat(bytes - fenced("a").len()), 1 << 20, "1 MiB"),
        (|bytes| fenced(&"x".repeat(bytes + "---\n---\n".len() - fenced("").len())), 64 << 10, "64 KiB"),
        (|levels| fenced(&("[".repeat(levels - 1) + &"]".repeat(levels - 1))), 32, "32 levels"),
        (|aliases| fenced(&format!("[&a 1{}]", ", *a".repeat(aliases))), 100, "100 aliases"),
    ];
    for (file, most, limit) in files {
        assert_eq!(check(&file(most)).exits(0).json()["workers"], 1, "{limit}");
        check(&file(most + 1)).exits(1).prints(limit);
    }
}

#[test]
fn a_folder_is_read_sixteen_deep() {
    let check = |depth: usize| {
        let project = Project::new(&[(&format!("org/resources/{}r.md", "d/".repeat(depth - 2)), "Text.")]);
        capped(&binary(&project), &["check", "--json"])
    };
    assert_eq!(check(16).exits(0).json()["resources"], 1);
    check(17).exits(1).prints("16 folders deep");
}

#[test]
fn a_template_cannot_exhaust_memory_time_or_the_stack() {
    let repeated =
        |step: &str, end: &str| format!("{{% set a = [1] %}}{}{end}", format!("{{% set a = {step} %}}").repeat(60));
    for (body, limit) in [
        ("{{ 'x' * 99999999999 }}".to_owned(), "100000 instructions"),
        (repeated("a ~ a", ""), "100000 instructions"),
        (repeated("a + a", "{{ a | list }}"), "100000 instructions"),
        (repeated("[a, a]", "{{ a ~ '' }}"), "100000 instructions"),
        (repeated("(a, a)", "{{ a ~ '' }}"), "100000 instructions"),
        (repeated("{1: a, 2: a}", "{{ a ~ '' }}"), "100000 instructions"),
        (repeated("dict(b=a, c=a)", "{{ a ~ '' }}"), "100000 instructions"),
        (repeated("a | zip(a)", "{{ a ~ '' }}"), "100000 instructions"),
        (format!("{{% block b %}}{}{{% endblock %}}", repeated("[a, a]", "{{ a ~ '' }}")), "100000 instructions"),
        ("{{ (['x' * 999999] * 9999) ~ '' }}".to_owned(), "100000 instructions"),
        ("{{ ('%(a)s' * 9999) | format(a='x' * 99999) }}".to_owned(), "100000 instructions"),
        ("{{ ([[1]] * 9999) | map('batch', 9999, 1) }}".to_owned(), "unknown filter"),
        (repeated("[a]", ""), "32 levels"),
        ("{% set n = namespace() %}{% set n.a = n %}{{ n }}".to_owned(), "namespace is unknown"),
        (format!("{{{{ 1{} }}}}", "+1".repeat(99_999)), "256 words and signs in one tag"),
        (format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(9999)), "100 `elif` tags"),
        ("{{ 1 }}".repeat(40_000), "100000 words and signs"),
    ] {
        check(&format!("---\ndescription: W.\ntemplate: true\n---\n{body}")).exits(1).prints(limit);
    }
}

#[test]
fn a_tool_result_is_whole_at_64_kib_and_says_how_to_read_on_past_it() {
    let sent = |bytes: usize| {
        let project = Project::new(&[("org/resources/r.md", &"x".repeat(bytes))]).worker("w", "Reads.", "");
        let read = Answer::call("readResource", json!({"uri": "resource://r"}));
        let (ran, provider) = run(&project, "w", [read, Answer::say("Done.")]);
        ran.exits(0);
        provider.requests()[1]["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    };
    assert!(sent(64 << 10) == "x".repeat(64 << 10));
    let cut = sent((64 << 10) + 1);
    assert!(cut.len() <= 64 << 10 && cut.ends_with("call readResource again with offset 65280.]"));
}

#[test]
fn a_turn_has_fifty_model_calls() {
    let project = Project::new(&[]).worker("w", "Looks.", "");
    let looks =
        |count| (0..count).map(|n| Answer::call("discover", json!({"offset": n}))).chain([Answer::say("Done.")]);
    run(&project, "w", looks(49)).0.exits(0).prints("Done.");
    let (ran, provider) = run(&project, "w", looks(50));
    ran.exits(1).says("50 model calls");
    assert_eq!(provider.requests().len(), 50);
}

#[test]
fn delegation_is_withheld_five_deep() {
    let project = (0..7).fold(Project::new(&[]), |project, n| project.worker(&format!("w{n}"), "Passes on.", ""));
    let down = (1..=5).map(|n| delegate(&format!("w{n}")));
    let (ran, provider) = run(&project, "w0", down.chain(vec![Answer::say("Done."); 6]));
    ran.exits(0);
    assert_eq!(could_delegate(&provider)[..7], [true, true, true, true, true, false, true]);
}

#[test]
fn delegation_is_withheld_after_a_hundred_runs() {
    let project = Project::new(&[("workforce.toml", "[limits]\nsteps = 200")]);
    let project = project.worker("boss", "Passes on.", "").worker("clerk", "Works.", "delegates: []");
    let errands = (0..100).flat_map(|_| [delegate("clerk"), Answer::say("Did it.")]);
    let (ran, provider) = run(&project, "boss", errands.chain([Answer::say("Done.")]));
    ran.exits(0).prints("Done.");
    assert_eq!(could_delegate(&provider)[198..], [true, false, false]);
}

#[test]
fn a_tree_past_its_total_size_is_refused_before_it_is_read() {
    let project = Project::new(&[("org/resources/r.md", &"x".repeat(1 << 20))]);
    let resources = project.folder().join("workforce/org/resources");
    for number in 0..3000 {
        std::os::unix::fs::symlink("r.md", resources.join(format!("r{number}.md"))).unwrap();
    }
    capped(&binary(&project), &["check", "--json"]).exits(1).prints("3001 MiB").prints("limit of 512 MiB");
}

#[test]
fn a_task_on_stdin_that_never_ends_is_refused() {
    let project = Project::new(&[]).worker("w", "Works.", "");
    let line = r#"ulimit -d 524288 && yes | "$0" run w - --state memory"#;
    let mut shell = binary(&project).program("sh");
    shell.args(["-c", line, PATH]).env("TOKIO_WORKER_THREADS", "2").env("RAYON_NUM_THREADS", "2");
    Ran::from(shell.output().unwrap()).exits(1).says("limited to 8 MiB");
}

#[test]
fn a_huge_table_pdf_api_or_attachment_is_refused_before_it_is_read() {
    let settings = "[openapi.shop]\nspec = 'shop.json'\nurl = 'https://shop.example.com'";
    let project =
        Project::new(&[("workforce.toml", settings), ("org/resources/a.md", "# A")]).worker("w", "Works.", "");
    for path in ["org/resources/table.csv", "org/resources/paper.pdf", "../shop.json", "../photo.png"] {
        std::fs::File::create(project.root().join(path)).unwrap().set_len(1 << 30).unwrap();
    }
    let checked = capped(&binary(&project), &["check", "--trust", "--format", "short"]).exits(1).to_string();
    for name in ["table.csv", "paper.pdf", "shop.json"] {
        assert!(checked.lines().any(|line| line.contains(name) && line.contains("32 MiB")), "{name}: {checked}");
    }
    let run = |more: &[&str]| capped(&binary(&project), &[&["run", "w", "Go.", "--state", "memory"], more].concat());
    run(&["--attach", "photo.png"]).says("over the limit of 20 MiB");
    run(&["--context", &json!("x".repeat(65 << 10)).to_string()]).says("64 KiB");
    run(&["--user", &"u".repeat(257)]).says("256");
}

#[test]
fn a_broken_line_of_the_settings_is_shown_without_its_value() {
    for (line, shown) in [("token = \"sk-A1", "| token = \"*****"), ("sk-A1==", "| *****=="), ("[mcp.a", "| [mcp.a")] {
        let ran = binary(&Project::new(&[("workforce.toml", line)])).run(&["check"]).exits(1).to_string();
        assert!(ran.contains(shown) && !ran.contains("sk-A1"), "{ran}");
    }
}

#[test]
fn a_huge_gitignore_is_not_read() {
    let with_huge_gitignore = |project: Project| {
        std::fs::create_dir_all(project.folder().join(".git")).unwrap();
        std::fs::File::create(project.folder().join(".gitignore")).unwrap().set_len(4 << 30).unwrap();
        project
    };
    let empty = with_huge_gitignore(Project::new(&[]));
    capped(&binary(&empty), &["init"]).exits(1).says(".gitignore").says("1 MiB");

    let project = with_huge_gitignore(Project::new(&[]).worker("w", "Lists.", "tools: listFiles"));
    let (ran, provider) = run(&project, "w", [Answer::call("listFiles", json!({})), Answer::say("Done.")]);
    ran.exits(0);
    assert!(provider.requests()[1].to_string().contains(".gitignore is over the limit of 1 MiB"));
}
