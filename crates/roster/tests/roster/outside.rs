//! The sections of `workforce.toml` that concern other programs.

use workforce_roster::{LoadOptions, Protocol, Transport, render};

use crate::project::*;

const FULL: &str = r#"
[mcp.files]
command = "npx"
args = ["-y", "a,b", " c ", "--api-key", "hunter2", "--token=hunter2", "postgres://me:hunter2@db/x?a&pw=hunter2&script", "X_KEY=1;evil"]
env = { KEY = "hunter2", OTHER = "${HOME_KEY:-hunter2}" }
approve = ["write*"]
[mcp.web]
type = "streamable-http"
url = "https://example.com/mcp?key=hunter2"
headers = { Authorization = "Bearer hunter2" }
[remotes.legal]
url = "https://example.com/a,b"
token_env = "LEGAL"
[remotes.plane]
protocol = "agentfield"
url = ["http://me:hunter2@one", "http://two"]
[registries.main]
url = "https://example.com/ard"
[ard]
discover = true
referrals = ["*.example.com"]
hops = 1
publishers = []
attestations = ["SOC2"]
spiffe_bundles = { "example.com" = "bundle.json" }
[network]
allow = ["10.0.0.0/8", "[::1]:80"]
resolve = { "example.com" = "http://localhost:1" }
[serve]
publish = ["support.*"]
public = ["cards"]
url = "https://example.com"
signing_key_env = "SIGNING"
origins = ["https://example.com"]
queue = 0
[nodes]
delegates = ["*"]
timeout = 5
"#;

#[test]
fn every_section_is_read() {
    let project = Project::new(&[(CONFIG, FULL)]);
    let loaded = project.loader_with(LoadOptions { trust: true, ..project.options() }).load().unwrap();
    assert_eq!(codes(&loaded.diagnostics), "");
    let config = &loaded.roster.config;
    assert_eq!(config.mcp["files"].args[..3], ["-y", "a,b", " c "]);
    assert_eq!(config.mcp["files"].approve, ["write*"]);
    assert_eq!(config.mcp["web"].transport, Some(Transport::Http));
    let (legal, plane) = (&config.remotes["legal"], &config.remotes["plane"]);
    assert_eq!(
        (legal.protocol, legal.url.len(), plane.protocol, plane.url.len()),
        (Protocol::A2a, 1, Protocol::AgentField, 2)
    );
    assert_eq!(config.registries["main"].url, "https://example.com/ard");
    assert_eq!(config.network.resolve["example.com"], "http://localhost:1");
    assert_eq!((config.ard.discover, config.serve.queue, config.nodes.timeout), (true, Some(0), Some(5.0)));
}

#[test]
fn without_trust_only_the_restrictions_hold() {
    let roster = load_file(CONFIG, FULL).roster;
    let (config, shown) = (&roster.config, roster.trust.settings.join("\n"));
    assert!(config.mcp.is_empty() && config.remotes.is_empty() && config.registries.is_empty());
    assert!(!config.ard.discover && config.ard.referrals.is_empty() && config.ard.spiffe_bundles.is_empty());
    assert!(config.network == Default::default() && config.nodes.delegates.is_empty());
    let serve = &config.serve;
    assert!(
        serve.public.is_empty() && serve.origins.is_empty() && serve.url.is_none() && serve.signing_key_env.is_none()
    );
    assert_eq!(serve.publish.as_deref().unwrap(), ["support.*"]);
    assert_eq!((config.ard.hops, &config.ard.publishers, config.ard.attestations.len()), (Some(1), &Some(vec![]), 1));
    assert_eq!(roster.trust.settings.len(), 15);
    assert!(!shown.contains("hunter2"), "{shown}");
    assert!(
        ["npx -y a,b", "X_KEY=1;evil", "&script", "`HOME_KEY`", "`LEGAL`"].iter().all(|part| shown.contains(part)),
        "{shown}"
    );
}

#[test]
fn a_change_to_a_hidden_value_needs_trust_again() {
    let project = Project::new(&[(CONFIG, FULL)]);
    project.load().roster.trust.record().unwrap();
    for (at, secret) in FULL.match_indices("hunter2") {
        project.write(CONFIG, format!("{}other{}", &FULL[..at], &FULL[at + secret.len()..]));
        assert!(!project.load().roster.trust.trusted, "{}", &FULL[..at]);
    }
    project.write(CONFIG, FULL.replace("write*", "*").replace("hops = 1", "hops = 0").replace("support.*", "a"));
    assert!(project.load().roster.trust.trusted);
}

#[test]
fn a_fault_stops_the_load_and_names_its_line() {
    for (text, code, line) in [
        ("[mcp.a__b]\ncommand = 'x'", "!invalid-value", 1),
        ("[mcp.a_]\ncommand = 'x'", "!invalid-value", 1),
        ("[mcp.abcdefghijklmnopqrstuvwxy]\ncommand = 'x'", "!invalid-value", 1),
        ("[mcp.a]\ntimeout = 1", "!invalid-value", 1),
        ("[mcp.a]\ncommand = 'x'\nurl = 'http://x'", "!invalid-value", 1),
        ("[mcp.a]\ncommand = ''", "!invalid-value", 2),
        ("[mcp.a]\ncommand = 'x'\nargs = 'hunter2, b'", "!invalid-value", 3),
        ("[mcp.a]\ncommand = 'x'\ntype = 'sse'", "!invalid-value", 3),
        ("[mcp.a]\ncommand = 'x'\naprove = ['*']", "!unknown-key", 3),
        ("[remotes.'a.b']\nurl = 'http://x'", "!invalid-value", 1),
        ("[remotes.hired]\nurl = 'http://x'", "!invalid-value", 1),
        ("[remotes.a]\nurl = []", "!invalid-value", 2),
        ("[remotes.a]\nurl = 'http://x'\ntoken_env = 'sk-hunter2'", "!invalid-value", 3),
        ("[registries.a]\nurl = 'hunter2'", "!invalid-value", 2),
        ("[ard]\npublisher = []", "!unknown-key", 2),
        ("[network]\nallow = ['10.0.0.0/33']", "!invalid-value", 2),
        ("[network.resolve]\nexample.com = 'http://x'", "!invalid-value", 2),
        ("[network]\nallow = ['*.example.com']", "!invalid-value", 2),
        ("[network.resolve]\n'example.com' = 'http://x/path'", "!invalid-value", 2),
        ("[serv]\npublish = []", "!unknown-key", 1),
        ("[serve]\npublish = false", "!invalid-value", 2),
        ("[serve]\npublic = ['card']", "!invalid-value", 2),
        ("[nodes]\npublish = []", "!unknown-key", 2),
        ("[tools]\npublish = []", "!unknown-key", 2),
        ("hops = 0", "!unknown-key", 1),
    ] {
        let problems = Project::new(&[(CONFIG, text)]).loader().load().expect_err(text).diagnostics;
        assert_eq!((&*codes(&problems), problems[0].line()), (code, line), "{text}");
        assert!(!render(&problems[0], false).contains("hunter2"));
    }
}
