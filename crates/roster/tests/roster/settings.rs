//! Settings for models and for tools, in WORKER.md and in `workforce.toml`.

use serde_json::json;
use workforce_roster::{CatalogContext, Effort, Format, LoadOptions, ModelSettings, SandboxSettings, render};

use crate::project::*;

const SETTINGS: &str = r#"[models]
plain = "a/b"
[models.careful]
model = ["a/b", "gateway/c"]
temperature = 0
max_tokens = 900
effort = "high"
[providers.gateway]
format = "responses"
base_url = "https://gateway.example.com/v1"
effort = "none"
headers = { X-Key = "hunter2", X-Team = "${TEAM:-support}" }
[prices."a/b"]
input = 2
output = 8
cache_write = 2.5
[tools]
unattended = ["mcp__git", "mcp__shop__get*", "callConnected", "*File"]
read = ["../handbook"]
[tools.sandbox]
read = ["~/.rustup"]
write = ["/var/build"]
network = true
enabled = false
"#;

#[test]
fn a_worker_has_model_settings_and_a_catalog_context() {
    let keys = "catalogContext: false\nskills.catalogContext: auto\n\
        modelSettings: {temperature: 0.2, maxTokens: 500}\nmodelSettings.effort: none";
    let loaded = load_file(WORKER, described(keys));
    assert_eq!(codes(&loaded.diagnostics), "");
    let worker = worker(&loaded);
    assert_eq!(worker.catalog_context, Some(CatalogContext::Hidden));
    assert_eq!(
        worker.definition(),
        json!({
            "description": "Plain.",
            "instructions": "Body.",
            "catalogContext": false,
            "skills": {"catalogContext": "auto"},
            "modelSettings": {"temperature": 0.2, "max_tokens": 500, "effort": "none"},
        })
    );
}

#[test]
fn keys_that_a_worker_does_not_use_are_no_part_of_its_definition() {
    let loaded = load_file(WORKER, PLAIN);
    assert_eq!(worker(&loaded).definition(), json!({"description": "Plain.", "instructions": "Body."}));
}

#[test]
fn a_worker_with_a_bad_setting_stays_out() {
    for keys in ["catalogContext: some", "modelSettings: hot", "modelSettings: {effort: max}"] {
        assert_eq!(codes(&load_file(WORKER, described(keys)).diagnostics), "!invalid-value", "{keys}");
    }
}

#[test]
fn a_trusted_project_has_every_setting() {
    let project = Project::new(&[(CONFIG, SETTINGS)]);
    let loaded = project.loader_with(LoadOptions { trust: true, ..project.options() }).load().unwrap();
    assert_eq!(codes(&loaded.diagnostics), "");
    let config = &loaded.roster.config;
    let gateway = &config.providers["gateway"];
    assert_eq!((gateway.format, gateway.effort), (Format::Responses, Some(Effort::None)));
    assert_eq!(gateway.headers["X-Team"], "${TEAM:-support}");
    assert_eq!(config.prices["a/b"].cache_write, Some(2.5));
    assert_eq!(config.tools.read, ["../handbook"]);
    assert_eq!(
        config.tools.sandbox,
        SandboxSettings {
            read: vec!["~/.rustup".into()],
            write: vec!["/var/build".into()],
            network: true,
            enabled: false
        }
    );
}

#[test]
fn without_trust_an_alias_keeps_its_settings_and_nothing_is_widened() {
    let loaded = load_file(CONFIG, SETTINGS);
    let config = &loaded.roster.config;
    assert_eq!(config.models["careful"], ["a/b", "gateway/c"]);
    let careful = ModelSettings { temperature: Some(0.0), max_tokens: Some(900), effort: Some(Effort::High) };
    assert_eq!(config.model_settings, [("careful".to_owned(), careful)].into());
    assert_eq!(config.tools, workforce_roster::ToolSettings::default());
    assert!(config.tools.sandbox.enabled && !config.tools.sandbox.network);
    assert_eq!(codes(&loaded.diagnostics), ["needs-trust"; 7].join(" "));
    let listing = loaded.roster.trust.settings.join("\n");
    assert!(listing.contains("with the headers `X-Key`, `X-Team`, reading from the environment `TEAM`"), "{listing}");
    assert!(!listing.contains("hunter2"));
}

#[test]
fn a_change_to_a_header_or_to_what_tools_reach_needs_trust_again() {
    let project = Project::new(&[(CONFIG, SETTINGS)]);
    project.load().roster.trust.record().unwrap();
    for (from, to, trusted) in [
        ("\"high\"", "\"low\"", true),
        ("hunter2", "hunter3", false),
        ("../handbook", "..", false),
        ("~/.rustup", "~", false),
        ("/var/build", "/var", false),
        ("mcp__git", "mcp__*", false),
    ] {
        project.write(CONFIG, SETTINGS.replace(from, to));
        assert_eq!(project.load().roster.trust.trusted, trusted, "{to}");
    }
}

#[test]
fn a_bad_setting_stops_the_load_and_shows_no_value() {
    let provider = "[providers.x]\nbase_url = 'http://x'";
    for (text, code, line) in [
        ("[models.smart]\neffort = 'low'".to_owned(), "!invalid-value", 1),
        ("[models.smart]\nmodel = []".to_owned(), "!invalid-value", 2),
        ("[models.smart]\nmodel = 'a/b'\nmax_tokens = 0".to_owned(), "!invalid-value", 3),
        (format!("{provider}\nheaders = {{ 'X-Key: hunter2' = '' }}"), "!invalid-value", 3),
        (format!("{provider}\nheaders = {{ X-Key = \"hunter2\\nHost: y\" }}"), "!invalid-value", 3),
        ("[tools]\nsandbox = false".to_owned(), "!invalid-value", 2),
        ("[tools]\nread = ['~other/notes']".to_owned(), "!invalid-value", 2),
        ("[tools.sandbox]\nnetwork = ['example.com']".to_owned(), "!invalid-value", 2),
        ("[tools.sandbox]\ngrant = []".to_owned(), "!unknown-key", 2),
    ] {
        let problems = Project::new(&[(CONFIG, &text)]).loader().load().unwrap_err().diagnostics;
        assert_eq!((&*codes(&problems), problems[0].line()), (code, line), "{text}");
        assert!(!render(&problems[0], false).contains("hunter2"));
    }
}

#[test]
fn an_unattended_item_that_names_no_tool_gets_a_note() {
    let project = Project::new(&[(CONFIG, "[tools]\nunattended = ['shel']")]);
    let loaded = project.loader_with(LoadOptions { trust: true, ..project.options() }).load().unwrap();
    assert_eq!(codes(&loaded.diagnostics), "~unknown-tool");
    assert!(render(&loaded.diagnostics[0], false).starts_with("note[unknown-tool]"));
    assert_eq!(loaded.diagnostics[0].help(), Some("did you mean `shell`?"));
}
