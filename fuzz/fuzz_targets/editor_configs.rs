//! Every server in an editor's file becomes a record or a problem, and neither shows a credential or depends on one.
#![no_main]

#[path = "../../crates/connect/src/services/providers/config.rs"]
mod config;
#[path = "../../crates/connect/src/services/identity.rs"]
mod identity;
#[allow(dead_code)]
#[path = "../../crates/connect/src/services/places.rs"]
mod places;
#[allow(dead_code)]
#[path = "../../crates/connect/src/services/record.rs"]
mod record;

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use workforce_fuzz::Project;

use crate::places::Places;
use crate::record::Record;

const SECRET: &str = "hunter2";

/// Stands in for the client's.
mod mcp {
    pub type Variables = std::collections::BTreeMap<String, String>;

    pub fn own_variables() -> Variables {
        Variables::new()
    }
}

/// Stands in for the providers'.
#[allow(dead_code)]
#[derive(PartialEq)]
enum BuiltInSource {
    Ares,
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    VsCode,
    Path,
}

/// Likewise.
#[derive(Debug, Default)]
struct Findings {
    records: Vec<Record>,
    problems: Vec<String>,
    is_unreadable: bool,
}

impl Findings {
    fn add(&mut self, record: Record) {
        self.records.push(record);
    }

    fn unreadable(&mut self, _: &str, message: impl Into<String>) {
        self.is_unreadable = true;
        self.problems.push(message.into());
    }

    fn problem(&mut self, _: Option<&str>, _: Option<&str>, message: String) {
        self.problems.push(message);
    }

    fn ids(&self) -> Vec<&str> {
        self.records.iter().map(Record::service_id).collect()
    }
}

thread_local!(static PROJECT: Project = Project::default());

fn read(text: &str) -> Findings {
    let found = PROJECT.with(|project| {
        project.write(".mcp.json", text);
        config::read(BuiltInSource::ClaudeCode, &Places::new(project.path("")))
    });
    assert!(found.problems.iter().all(|problem| problem.is_ascii() && !problem.contains(SECRET)), "{found:?}");
    assert!(found.ids().concat().chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), "{found:?}");
    found
}

/// The server with `secret` in each place that editors keep one.
fn read_with(secret: &str, server: &Value) -> Findings {
    let mut server = server.clone();
    (server["env"], server["headers"]) = (json!({"KEY": secret}), json!({"Authorization": secret}));
    if let Some(args) = server["args"].as_array_mut() {
        // The first is for an option at the end of the input to take.
        args.extend(["value", "--api-key", secret, &format!("--token={secret}")].map(Value::from));
    }
    if let Some(rest) = server["url"].as_str() {
        server["url"] = format!("https://user:{secret}@host{rest}?key={secret}").into();
    }
    read(&json!({"mcpServers": {"name": server}}).to_string())
}

fuzz_target!(|text: &str| {
    read(text);
    let listed = format!("{{\"mcpServers\": {text}}}");
    let found = read(&listed);
    if let Ok(Value::Object(servers)) = serde_json::from_str(text) {
        let enabled = servers.values().filter(|server| server["disabled"] != true).count();
        assert!(!found.is_unreadable && found.records.len() + found.problems.len() == enabled, "{found:?}");
    }

    // Mutation seldom writes a whole entry, so the words of the input make two more.
    let mut words = text.split('\n');
    for server in [json!({"command": words.next(), "args": words.collect::<Vec<_>>()}), json!({"url": text})] {
        let (one, other) = (read_with(SECRET, &server), read_with("swordfish", &server));
        assert!(text.to_lowercase().contains("hunter") || !format!("{one:?}").contains(SECRET), "{one:?}");
        assert_eq!(one.ids(), other.ids(), "{server}");
    }
});
