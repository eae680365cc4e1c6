//! Which settings need trust.

use std::path::Path;

use serde_json::json;

use super::{Config, READING_TOOLS};
use crate::load::resolve;
use crate::reader::listed;
use crate::trust::Request;

impl Config {
    /// Removes each setting that needs trust, and says what it would do. One function does both, so that nothing can
    /// be shown and left on, or be off and not shown.
    pub(crate) fn withhold(&mut self, project: &Path) -> Vec<Request> {
        let mut requests = Vec::new();
        let mut request = |key: &str, verb: &str, mut names: Vec<String>| {
            if !names.is_empty() {
                names.sort();
                let summary = format!("{key} {verb} {}", listed(names.iter().map(String::as_str)));
                requests.push(Request::new(self.places.key(key), summary));
            }
        };
        let tools = &mut self.tools;
        request(
            "tools.grant",
            "grants",
            tools.grant.extract_if(.., |tool| !READING_TOOLS.contains(&tool.as_str())).collect(),
        );
        request("tools.unattended", "skips approval for", std::mem::take(&mut tools.unattended));
        request("tools.shell_env", "gives the shell", std::mem::take(&mut tools.shell_env));
        for (key, folders) in [("import.skills", &mut self.import_skills), ("import.agents", &mut self.import_agents)] {
            let outside = folders.extract_if(.., |folder| !resolve(&project.join(folder)).starts_with(project));
            let outside = outside.map(|folder| resolve(&project.join(folder)).display().to_string());
            request(key, "reads, outside the project,", outside.collect());
        }
        for (name, provider) in std::mem::take(&mut self.providers) {
            let key = format!("providers.{name}");
            let credential = provider.api_key_env.as_ref().map(|name| format!(" and the key in `{name}`"));
            let address = without_secrets(&provider.base_url);
            let summary = format!("{key} sends prompts{} to {address}", credential.unwrap_or_default());
            requests.push(Request { place: self.places.key(&key), summary, exact: json!(provider.base_url) });
        }
        requests
    }
}

/// The address without a user, a password or a query. The host ends where a URL parser ends it.
fn without_secrets(address: &str) -> String {
    let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
    let rest = rest.split(['?', '#']).next().unwrap_or(rest).trim_start_matches(['/', '\\']);
    let (authority, path) = rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or(authority))
}
