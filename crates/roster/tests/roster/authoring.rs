//! Files as people and their editors write them.

use serde_json::json;
use workforce_roster::{CatalogContext, LoadOptions, Routing};

use crate::project::*;

#[test]
fn every_way_of_saving_gives_the_clean_file() {
    let clean = "---\ndescription: Café.\ntools: [a]\n---\nOne.\n\nTwo.\n";
    let expected = worker(&load_file(WORKER, clean)).definition();
    assert_eq!(expected, json!({"description": "Café.", "instructions": "One.\n\nTwo.", "tools": ["a"]}));
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let forms = [
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        clean.replace('\n', "\r").into(),
        format!("\n  \n{clean}\n\n").into(),
        clean.replace("---", "--- \t").into(),
    ];
    for form in forms {
        let loaded = load_file(WORKER, &form);
        assert_eq!((worker(&loaded).definition(), codes(&loaded.diagnostics)), (expected.clone(), String::new()));
    }
}

#[test]
fn text_in_an_unmarked_encoding_is_refused_at_its_line_and_never_guessed() {
    let table: [(&[u8], &str); 3] = [
        (b"---\ndescription: Caf\xe9 \x96 ok\n---\nBody", "line 2"),
        (&utf16("---\ndescription: x\n---\nBody", u16::to_le_bytes), "line 1"),
        (b"\x89PNG\0\x01\x02", "line 1"),
    ];
    for (bytes, line) in table {
        let loaded = load_file(WORKER, bytes);
        assert_eq!((loaded.roster.workers.len(), &*codes(&loaded.diagnostics)), (0, "!invalid-encoding"));
        assert!(loaded.diagnostics[0].message().contains(line), "{}", loaded.diagnostics[0]);
    }
}

#[test]
fn an_unclosed_fence_is_an_error_at_its_line() {
    for text in ["\n---\ndescription: x\nBody", "\n---\ndescription: x\n\n# Title\nSome prose.\n\n---\nMore."] {
        let loaded = load_file(SKILL, text);
        assert_eq!((&*codes(&loaded.diagnostics), loaded.diagnostics[0].line()), ("!invalid-fence", 2), "{text}");
        assert!(loaded.roster.skills.is_empty());
    }
}

#[test]
fn a_restriction_outside_the_fences_keeps_the_file_out() {
    let hide = "disable-model-invocation: true";
    for (above, below) in
        [("", "---"), ("--", "---"), ("# Title\n\n---", "---"), ("—", "—"), ("---\nname: s\n---\n---", "---")]
    {
        let loaded = load_file(SKILL, format!("{above}\n{hide}\n{below}\nBody"));
        assert_eq!(codes(&loaded.diagnostics), "!invalid-fence", "{above}");
    }
    let example = load_file(SKILL, format!("{PLAIN}\n```\n---\n{hide}\n---\n```"));
    assert_eq!((skill(&example).disable_model_invocation, &*codes(&example.diagnostics)), (false, ""));
}

#[test]
fn a_description_that_is_not_yaml_is_read_whole() {
    let dialogue = "Use it. Examples:\n\n<example>\nContext: A build broke.\nuser: \"Why?\"\nassistant: \"Let me look: one moment\"\n# not a comment\n</example>";
    for (written, meant) in [
        ("Use when: the build fails", "Use when: the build fails"),
        ("Use when: it fails\n  or hangs", "Use when: it fails or hangs"),
        ("Use when: it fails, see #ops", "Use when: it fails, see #ops"),
        ("Starts here\nand goes on", "Starts here and goes on"),
        ("[WIP] Sorts mail", "[WIP] Sorts mail"),
        ("`git` helper", "`git` helper"),
        ("**Bold** start", "**Bold** start"),
        ("'It's quoted'", "It's quoted"),
        ("\"Fast\" and \"safe\"", "\"Fast\" and \"safe\""),
        (r#""Reads C:\data""#, r"Reads C:\data"),
        (dialogue, dialogue),
    ] {
        let loaded = load_file(WORKER, fenced(&format!("name: W\ndescription: {written}\ntools: [a]\ncolor: red")));
        assert_eq!((&*worker(&loaded).description, &*codes(&loaded.diagnostics)), (meant, "repaired-yaml"));
        assert_eq!((items(&worker(&loaded).tools), loaded.diagnostics[0].line()), (vec!["a"], 3));
        assert_eq!(worker(&loaded).extra.keys().collect::<Vec<_>>(), ["color"]);
    }
}

#[test]
fn folded_and_block_descriptions_are_read_whole() {
    for (written, meant) in [
        ("one\n  two", "one two"),
        (">\n  one\n  two", "one two"),
        ("|\n  one\n  ---\n  two", "one\n---\ntwo"),
        ("a --- b", "a --- b"),
        ("\n  Use when: asked", "Use when: asked"),
        ("[draft]", "[draft]"),
    ] {
        let loaded = load_file(SKILL, fenced(&format!("description: {written}")));
        assert_eq!((&*skill(&loaded).description, &*codes(&loaded.diagnostics)), (meant, ""));
    }
}

#[test]
fn a_comment_that_cuts_a_description_is_named() {
    let loaded = load_file(SKILL, fenced("description: Post to #ops daily"));
    assert_eq!((&*skill(&loaded).description, &*codes(&loaded.diagnostics)), ("Post to", "cut-by-comment"));
    assert!(loaded.diagnostics[0].message().contains("`#ops daily`"));
}

#[test]
fn a_body_and_a_long_description_are_untouched() {
    let (description, body) =
        ("word ".repeat(1140), "  indented ${HOME} {{ x }} $(date)\n\n---\n\nname: x\n---\n!`ls`");
    let loaded = load_file(WORKER, format!("---\ndescription: {description}\n---\n\n{body}\n"));
    assert_eq!((&*worker(&loaded).description, &*worker(&loaded).instructions), (description.trim(), body));
    assert_eq!(codes(&loaded.diagnostics), "");
}

#[test]
fn every_form_of_a_tool_list_is_the_same_list() {
    for form in [
        "Read, Grep",
        "[Read, Grep]",
        "\n  - Read\n  - Grep",
        "\n- Read\n- Grep",
        "Read Grep",
        "\"Read,Grep,\"",
        "\n\t- Read\n\t- Grep",
    ] {
        assert_eq!(
            items(&worker(&load_file(WORKER, described(&format!("tools: {form}")))).tools),
            ["readFile", "searchFiles"]
        );
    }
    for form in ["*", "[*]", "\"*\"", "\n  - *", "* # all of them"] {
        assert_eq!(items(&worker(&load_file(WORKER, described(&format!("tools: {form}")))).tools), ["*"]);
    }
}

#[test]
fn a_pattern_in_brackets_never_grants_more_than_it_says() {
    let loaded = load_file(
        WORKER,
        described("tools: Read, Bash(git add:*)\napprove: [Edit(src/*)]\ndisallowedTools: Write(a, b)"),
    );
    let worker = worker(&loaded);
    assert_eq!(
        [&worker.tools, &worker.approve, &worker.disallowed_tools].map(items),
        [["readFile"], ["editFile"], ["writeFile"]]
    );
    assert_eq!(codes(&loaded.diagnostics), "tool-pattern tool-pattern tool-pattern");
    assert_eq!((loaded.diagnostics[0].line(), loaded.diagnostics[0].column()), (3, 14));
}

#[test]
fn every_spelling_of_true_hides() {
    for key in ["disable-model-invocation", "disableModelInvocation", "disable_model_invocation"] {
        for (value, hidden) in
            [(" yes", true), (" \"true\"", true), (" True", true), (" on", true), ("true", true), (" no", false)]
        {
            assert_eq!(skill(&load_file(SKILL, described(&format!("{key}:{value}")))).disable_model_invocation, hidden);
        }
    }
}

#[test]
fn a_repair_never_swallows_a_restriction() {
    for hide in [
        "<<: *base",
        "<<: {disable-model-invocation: true}",
        "\"disable-model-invocation\": true",
        "disable-model-invocation : true",
        "Disable Model Invocation: true",
        "disable-model-invocaton: true",
        "? disable-model-invocation\n: true",
        " disable-model-invocation: true",
        "<example>\ndisable-model-invocation: true\n</example>",
        "<example>\ndisable-model-invocation: true",
    ] {
        let loaded = load_file(
            SKILL,
            fenced(&format!("base: &base {{disable-model-invocation: true}}\ndescription: a: b\n{hide}")),
        );
        match loaded.roster.skills.first() {
            Some(skill) => assert!(skill.disable_model_invocation, "{hide}"),
            None => assert!(codes(&loaded.diagnostics).contains('!'), "{hide}"),
        }
    }
}

#[test]
fn a_repaired_value_goes_to_its_own_key() {
    let loaded = load_file(WORKER, fenced("? \nlimits:\n\tsteps: 1"));
    assert_eq!(worker(&loaded).limits.steps, Some(1));
}

#[test]
fn a_restriction_that_cannot_be_read_keeps_the_file_out() {
    for (keys, code) in [
        ("disable-model-invocation: maybe", "!invalid-value"),
        ("disable-model-invocation:", "!invalid-value"),
        ("tools: {write: false}", "!invalid-value"),
        ("tools: Bash(git", "!invalid-value"),
        ("delegates: false", "!invalid-value"),
        ("approve: [[shell]]", "!invalid-value"),
        ("approve: “shell”", "!invalid-value"),
        ("limits: {steps: -1}", "!invalid-value"),
        ("limits: {seconds: 1e300}", "!invalid-value"),
        ("limits: 5", "!invalid-value"),
        ("skills: {dynamicActivation: perhaps}", "!invalid-value"),
        ("tools: [a", "!invalid-yaml"),
        ("  approve: [shell]", "!invalid-yaml"),
        ("approve = [shell]", "!invalid-yaml"),
        ("tools: [a]\ntools: [b]", "!duplicate-key"),
        ("disable-model-invocation: true\ndisableModelInvocation: false", "!duplicate-key"),
        ("skills:\n  allowed: [a]\n  allowed: [b]", "!duplicate-key"),
        ("skills: {allowed: [a]}\nskills.allowed: [b]", "!duplicate-key"),
        ("aprove: [shell]", "!unknown-key"),
        ("disable-model-invoke: true", "!unknown-key"),
        ("skills: {alowed: [a]}", "!unknown-key"),
        ("skills:\nallowed: [a]", "!unknown-key"),
        ("limits: {maxSteps: 3}", "!unknown-key"),
    ] {
        let loaded = load_file(WORKER, described(keys));
        assert_eq!((&*codes(&loaded.diagnostics), loaded.roster.workers.len()), (code, 0), "{keys}");
        assert!(!loaded.roster.is_gone("tree", "w"));
    }
    let resource = load_file("workforce/org/resources/r.md", described("llmReadible: false"));
    assert_eq!((&*codes(&resource.diagnostics), resource.roster.resources.len()), ("!unknown-key", 0));
}

#[test]
fn a_misspelt_or_repeated_label_is_a_warning() {
    let loaded = load_file(WORKER, described("exmaples: [a]\nname: One\nname: Two\ntags: {a: b}\nwibble: 1"));
    assert_eq!(codes(&loaded.diagnostics), "unknown-key duplicate-key invalid-value unknown-key");
    assert_eq!(loaded.diagnostics[0].help(), Some("did you mean `examples`?"));
    assert_eq!(worker(&loaded).name.as_deref(), Some("Two"));
}

#[test]
fn the_keys_of_other_products_are_kept() {
    let keys = "name: Code Reviewer\ncolor: red\nhooks: {Stop: [{run: x}]}\nmetadata: [1, null]\nallowed-tools: Bash(*)\ncontent: x\nnovel: 1.5";
    let loaded = load_file(SKILL, described(keys));
    assert_eq!((&*skill(&loaded).name, &*codes(&loaded.diagnostics)), ("s", ""));
    let expected = json!({"color": "red", "hooks": {"Stop": [{"run": "x"}]}, "metadata": [1, null], "allowed-tools": "Bash(*)", "content": "x", "novel": 1.5});
    assert_eq!(json!(skill(&loaded).extra), expected);
}

#[test]
fn a_flow_has_keys_of_its_own() {
    let project = Project::new(&[(WORKER, &described("flow: coder\ndocument: brief\ndocumnet: x"))]);
    assert_eq!(codes(&project.load().diagnostics), "");
    let flow_keys = [("coder".to_owned(), vec!["document".to_owned()])].into();
    let loaded = project.loader_with(LoadOptions { flow_keys, ..project.options() }).load().unwrap();
    assert_eq!(
        (&*codes(&loaded.diagnostics), loaded.diagnostics[0].help()),
        ("unknown-key", Some("did you mean `document`?"))
    );
    assert_eq!(worker(&loaded).extra["document"], "brief");
}

#[test]
fn every_key_of_a_worker_is_read() {
    let keys = "version: 1.10\ntags: a, b\nexamples: [Where is it?]\nflow: coordinator\nmodel: [GPT-4.1, inherit]\ndelegates: all\n\
        discover: []\nresources: teams/*\nskills:\n  allowed: [x*]\n  active: y\n  dynamic_activation: off\n  catalog-context: auto\n\
        input: {type: object}\nlimits: {tokens: 10_000, cost: 0.5}\nlimits.steps: 9\nrouting: roundRobin\nfallback: desk";
    let loaded = load_file(WORKER, described(keys));
    assert_eq!(codes(&loaded.diagnostics), "");
    let expected = json!({
        "description": "Plain.", "instructions": "Body.", "version": "1.10", "tags": ["a", "b"], "examples": ["Where is it?"],
        "flow": "coordinator", "model": ["GPT-4.1", "inherit"], "delegates": ["*"], "discover": [], "resources": ["teams/*"],
        "skills": {"allowed": ["x*"], "active": ["y"], "dynamicActivation": false, "catalogContext": "auto"},
        "input": {"type": "object"}, "limits": {"steps": 9, "tokens": 10000, "cost": 0.5}, "routing": "round-robin", "fallback": "desk",
    });
    let worker = worker(&loaded);
    assert_eq!(worker.definition(), expected);
    assert_eq!(
        (worker.routing, worker.skills.catalog_context),
        (Some(Routing::RoundRobin), Some(CatalogContext::Auto))
    );
}

#[test]
fn a_bare_list_of_skills_is_active_and_a_missing_description_is_the_first_sentence() {
    let loaded = load_file(WORKER, "---\nskills: [a]\n---\n# Title\n\nYou sort **mail** for v1.2. Be brief.");
    assert_eq!(
        (&*worker(&loaded).description, &*codes(&loaded.diagnostics)),
        ("You sort mail for v1.2.", "missing-description")
    );
    assert_eq!((&worker(&loaded).skills.active[..], &worker(&loaded).skills.allowed), (&["a".to_owned()][..], &None));
}

#[test]
fn a_forked_skill_is_left_out_with_a_warning() {
    let loaded = load_file(SKILL, described("context: fork"));
    assert_eq!((&*codes(&loaded.diagnostics), loaded.roster.skills.len()), ("forked-skill", 0));
}
