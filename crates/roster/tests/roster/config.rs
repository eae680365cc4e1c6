//! `workforce.toml`, and trust.

use workforce_roster::{Format, LoadOptions, Price, render};

use crate::project::*;

const FULL: &str = r#"model = "smart"
[models]
smart = ["anthropic/a", "local/b"]
[providers.local]
format = "ollama"
base-url = "http://user:hunter2@localhost:1/v1?key=hunter2"
apiKeyEnv = "LOCAL_KEY"
retries = 0
[prices."openai/gpt-4.1"]
input = 2
output = 8.5
[context]
"local/b" = 8_192
[tools]
grant = ["readFile", "shell"]
unattended = ["shell"]
shell_env = ["CI"]
[limits]
steps = 9
depth = 2
[limits.tree]
cost = 1.5
[import]
agents = ["../outside"]
"#;

#[test]
fn every_setting_is_read_however_it_was_saved() {
    let project = Project::new(&[("../outside/a.md", PLAIN)]);
    project.write(CONFIG, utf16(&format!("\u{feff}{}", FULL.replace('\n', "\r\n")), u16::to_le_bytes));
    let loaded = project.loader_with(LoadOptions { trust: true, ..project.options() }).load().unwrap();
    assert_eq!((&*codes(&loaded.diagnostics), worker_ids(&loaded)), ("", vec!["a"]));
    let config = &loaded.roster.config;
    assert_eq!((&*config.model[0], &*config.models["smart"][1]), ("smart", "local/b"));
    let local = &config.providers["local"];
    assert_eq!(
        (local.format, local.api_key_env.as_deref(), local.retries),
        (Format::Ollama, Some("LOCAL_KEY"), Some(0))
    );
    assert_eq!(config.prices["openai/gpt-4.1"], Price { input: 2.0, output: 8.5, ..Price::default() });
    assert_eq!(
        (config.context["local/b"], config.limits.steps, config.depth, config.tree_limits.cost),
        (8192, Some(9), Some(2), Some(1.5))
    );
    assert_eq!(config.tools.grant, ["readFile", "shell"]);
    let line = |key| config.places.key(key).warning(workforce_roster::Code::IgnoredKey, "", "").line();
    assert_eq!(
        ["models.smart", "prices.openai/gpt-4.1.output", "providers.local.base_url", "limits.runs"].map(line),
        [3, 11, 6, 18]
    );
}

#[test]
fn what_needs_trust_is_off_until_it_is_recorded() {
    let project = Project::new(&[(CONFIG, FULL), ("../outside/a.md", PLAIN)]);
    let before = project.load();
    let (config, trust) = (&before.roster.config, &before.roster.trust);
    assert_eq!(
        (codes(&before.diagnostics), trust.settings.len(), trust.trusted),
        (["needs-trust"; 5].join(" "), 5, false)
    );
    assert_eq!(config.tools.grant, ["readFile"]);
    assert!(config.providers.is_empty() && config.tools.unattended.is_empty() && config.tools.shell_env.is_empty());
    assert!(before.roster.workers.is_empty() && before.roster.declaration_paths.contains(&project.path("../outside")));
    assert!(before.diagnostics.iter().all(|problem| !render(problem, false).contains("hunter2")));

    assert!(trust.record().unwrap().starts_with(project.path("../user")));
    assert_eq!((worker_ids(&project.load()), &*codes(&project.load().diagnostics)), (vec!["a"], ""));
    for (from, to, trusted) in [
        ("steps = 9", "steps = 8", true),
        ("?key=", "?other=", false),
        ("LOCAL_KEY", "AWS_KEY", false),
        ("\"CI\"", "\"CI\", \"X\"", false),
    ] {
        project.write(CONFIG, FULL.replace(from, to));
        assert_eq!(project.load().roster.trust.trusted, trusted, "{to}");
    }
    project.write("copy/workforce.toml", FULL);
    let copy = project.loader_with(LoadOptions { root: project.path("copy"), ..project.options() }).load().unwrap();
    assert!(!copy.roster.trust.trusted);

    project.write(CONFIG, FULL);
    assert_eq!(
        (trust.revoke().unwrap(), trust.revoke().unwrap(), project.load().roster.trust.trusted),
        (true, false, false)
    );
}

#[test]
fn a_broken_config_fails_the_load_and_shows_no_value() {
    for (text, code, line) in [
        ("\nmodel = hunter2", "!invalid-config", 2),
        ("model = “a”", "!invalid-config", 1),
        ("[limits]\nsteps = \"many\"", "!invalid-value", 2),
        ("[tool]\ngrant = []", "!unknown-key", 1),
        ("grant = []", "!unknown-key", 1),
        ("[models]\ngpt-4.1 = \"openai/x\"", "!invalid-value", 2),
        ("[providers.x]\nformat = \"openai\"", "!invalid-value", 1),
        ("[providers.x]\nbase_url = \"localhost\"", "!invalid-value", 2),
        ("[providers.x]\nbase_url = \"http://x\"\napi_key_env = \"sk-hunter2\"", "!invalid-value", 3),
    ] {
        let problems = Project::new(&[(CONFIG, text)]).loader().load().unwrap_err().diagnostics;
        assert_eq!((&*codes(&problems), problems[0].line()), (code, line), "{text}");
        assert!(!render(&problems[0], false).contains("hunter2"));
    }
}

#[test]
fn unknown_keys_and_tools_are_warnings() {
    let loaded = load_file(CONFIG, "modle = \"a\"\n[tools]\ngrant = [\"readfile\"]\n[elsewhere]\na = 1");
    assert_eq!(codes(&loaded.diagnostics), "unknown-key unknown-tool unknown-key");
    assert_eq!(
        [0, 1].map(|at| loaded.diagnostics[at].help().unwrap()),
        ["did you mean `model`?", "did you mean `readFile`?"]
    );
    assert!(loaded.roster.config.tools.grant.is_empty());
}
