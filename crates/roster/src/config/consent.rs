//! Which settings need trust.

use std::mem::take;
use std::path::Path;

use serde_json::{Value, json};

use super::tools::READING_TOOLS;
use super::{Config, Embeddings, shown};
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
        request("tools.unattended", "skips approval for", take(&mut tools.unattended));
        request("tools.shell_env", "gives the shell", take(&mut tools.shell_env));
        request("tools.read", "lets the file tools read", take(&mut tools.read));
        request("tools.sandbox.read", "lets commands read", take(&mut tools.sandbox.read));
        request("tools.sandbox.write", "lets commands write", take(&mut tools.sandbox.write));
        for (key, folders) in [("import.skills", &mut self.import_skills), ("import.agents", &mut self.import_agents)] {
            let outside = folders.extract_if(.., |folder| !resolve(&project.join(folder)).starts_with(project));
            let outside = outside.map(|folder| resolve(&project.join(folder)).display().to_string());
            request(key, "reads, outside the project,", outside.collect());
        }
        let embeddings = match &self.search.embeddings {
            Some(Embeddings::Provider(name)) => Some(("sends descriptions and requests to", name.clone())),
            Some(Embeddings::Hub(name)) => Some(("downloads and runs", name.clone())),
            Some(Embeddings::Folder(folder)) => Some(resolve(&project.join(folder)))
                .filter(|folder| !folder.starts_with(project))
                .map(|folder| ("reads, outside the project,", folder.display().to_string())),
            _ => None,
        };
        if let Some((verb, name)) = embeddings {
            self.search.embeddings = None;
            request("search.embeddings", verb, vec![name]);
        }
        request("nodes.delegates", "lets workers delegate to the nodes' reasoners", take(&mut self.nodes.delegates));
        request("network.allow", "lets callers and registries name", take(&mut self.network.allow));
        request("serve.public", "answers with no token for", take(&mut self.serve.public));
        request(
            "serve.signing_key_env",
            "signs with the key in",
            self.serve.signing_key_env.take().into_iter().collect(),
        );
        let bundles = take(&mut self.ard.spiffe_bundles).into_iter();
        let bundles = bundles.map(|(domain, file)| format!("{} for {domain}", resolve(&project.join(file)).display()));
        request("ard.spiffe_bundles", "trusts the keys in", bundles.collect());
        requests.extend(self.withhold_addresses());
        requests
    }

    /// The settings that may hold a secret, so that what is shown is less than what is trusted.
    fn withhold_addresses(&mut self) -> Vec<Request> {
        let mut requests = Vec::new();
        let mut request = |key: &str, action: String, exact: Value| {
            requests.push(Request { place: self.places.key(key), summary: format!("{key} {action}"), exact });
        };
        for (name, provider) in take(&mut self.providers) {
            let action = sends("prompts", provider.api_key_env.as_deref(), [&provider.base_url]);
            let key = format!("providers.{name}");
            if provider.headers.is_empty() {
                request(&key, action, json!(provider.base_url));
            } else {
                let action = format!("{action}{}", shown::headers(&provider.headers));
                request(&key, action, json!([provider.base_url, provider.headers]));
            }
        }
        let sandbox = take(&mut self.tools.sandbox);
        if sandbox.network {
            request("tools.sandbox.network", "lets commands use the network".to_owned(), Value::Null);
        }
        if !sandbox.enabled {
            request("tools.sandbox.enabled", "lets commands run with no sandbox".to_owned(), Value::Null);
        }
        for (name, server) in take(&mut self.mcp) {
            let folder = server.cwd.as_deref().map(Path::to_string_lossy);
            let started = json!([server.command, server.args, server.env, folder, server.service, server.digest]);
            let called = json!([server.url, server.headers, server.transport]);
            request(&format!("mcp.{name}"), shown::mcp_server(&server), json!([started, called]));
        }
        for (name, remote) in take(&mut self.remotes) {
            let action = sends("tasks", remote.token_env.as_deref(), &remote.url);
            request(&format!("remotes.{name}"), action, json!([remote.url, remote.protocol]));
        }
        for (name, registry) in take(&mut self.registries) {
            let action = sends("searches", registry.token_env.as_deref(), [&registry.url]);
            request(&format!("registries.{name}"), action, json!(registry.url));
        }
        if take(&mut self.ard.discover) {
            request("ard.discover", "lets workers use what the registries list".to_owned(), Value::Null);
        }
        for (domain, origin) in take(&mut self.network.resolve) {
            request(
                &format!("network.resolve.{domain}"),
                format!("leads to {}", shown::address(&origin)),
                json!(origin),
            );
        }
        for (key, verb, addresses) in [
            ("ard.referrals", "follows referrals to", take(&mut self.ard.referrals)),
            ("serve.url", "sends callers to", self.serve.url.take().into_iter().collect()),
            ("serve.origins", "answers the web pages of", take(&mut self.serve.origins)),
        ] {
            if !addresses.is_empty() {
                request(key, format!("{verb} {}", joined(&addresses)), json!(addresses));
            }
        }
        requests
    }
}

fn sends<'a>(what: &str, key_env: Option<&str>, addresses: impl IntoIterator<Item = &'a String>) -> String {
    let credential = key_env.map(|name| format!(" and the key in `{name}`"));
    format!("sends {what}{} to {}", credential.unwrap_or_default(), joined(addresses))
}

fn joined<'a>(addresses: impl IntoIterator<Item = &'a String>) -> String {
    addresses.into_iter().map(|address| shown::address(address)).collect::<Vec<_>>().join(", ")
}
