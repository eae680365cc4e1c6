//! Which settings need trust.

use std::collections::BTreeMap;
use std::mem::take;
use std::path::Path;

use serde_json::{Value, json};

use super::OpenApi;
use super::built_in::{ASK_USER, READING_TOOLS};
use super::{Config, Embeddings, shown};
use crate::Places;
use crate::config::request::Request;
use crate::diagnostic::listed;
use crate::paths::resolve;

/// The settings that were withheld so far.
struct Withheld {
    places: Places,
    requests: Vec<Request>,
}

impl Withheld {
    /// Trust covers `key` and `value`. `action` is only shown, and must hold no secret.
    fn add(&mut self, key: &str, value: Value, action: &str) {
        let summary = format!("{key} {action}");
        self.requests.push(Request { place: self.places.key(key), key: key.to_owned(), value, summary });
    }

    /// A list whose order means nothing.
    fn names(&mut self, key: &str, verb: &str, mut names: Vec<String>) {
        if !names.is_empty() {
            names.sort();
            self.add(key, json!(names), &format!("{verb} {}", listed(names.iter().map(String::as_str))));
        }
    }

    fn addresses(&mut self, key: &str, verb: &str, addresses: &[String]) {
        if !addresses.is_empty() {
            self.add(key, json!(addresses), &format!("{verb} {}", shown::addresses(addresses)));
        }
    }

    /// Keys that are not set are left out, so that a release which adds a key revokes nothing.
    fn table(&mut self, key: &str, mut table: Value, action: &str) {
        if let Some(table) = table.as_object_mut() {
            table.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
        }
        self.add(key, table, action);
    }
}

impl Config {
    /// Removes each setting that needs trust, and says what it would do. One function does both, so that nothing can
    /// be shown and left on, or be off and not shown.
    pub(crate) fn withhold(&mut self, project: &Path) -> Vec<Request> {
        let mut withheld = Withheld { places: self.places.clone(), requests: Vec::new() };
        self.withhold_tools(&mut withheld);
        self.withhold_declared(&mut withheld);
        self.withhold_files(project, &mut withheld);
        self.withhold_programs(&mut withheld);
        self.withhold_network(&mut withheld);
        self.withhold_triggers(&mut withheld);
        withheld.requests
    }

    fn withhold_triggers(&mut self, withheld: &mut Withheld) {
        let triggers = take(&mut self.triggers);
        let allowed = triggers.allow.iter().map(str::to_owned).collect();
        withheld.names("triggers.allow", "lets schedules and webhooks start", allowed);
        let secrets = triggers.secrets.iter().map(|(trigger, variable)| format!("{trigger} by {variable}"));
        withheld.names("triggers.secrets", "checks the deliveries of", secrets.collect());
        for (name, notify) in take(&mut self.notify) {
            let action = format!("sends runs' answers, errors and waits to the address in `{}`", notify.url_env);
            withheld.table(&format!("notify.{name}"), json!(notify), &action);
        }
    }

    fn withhold_tools(&mut self, withheld: &mut Withheld) {
        let tools = &mut self.tools;
        let fetches = tools.grant.iter().any(|tool| tool == "webFetch");
        if let Some(hosts) = tools.web_hosts.clone().filter(|_| fetches) {
            // It stays in force. Trust covers it, so that taking it away needs new trust.
            withheld.names("tools.web_hosts", "lets `webFetch` read", hosts);
        }
        let acting = tools.grant.extract_if(.., |tool| !READING_TOOLS.contains(&tool.as_str()) && tool != ASK_USER);
        withheld.names("tools.grant", "grants", acting.collect());
        withheld.names("tools.unattended", "skips approval for", take(&mut tools.unattended));
        withheld.names("tools.shell_env", "gives the shell", take(&mut tools.shell_env));
        withheld.names("tools.read", "lets the file tools read", take(&mut tools.read));
        let sandbox = take(&mut tools.sandbox);
        withheld.names("tools.sandbox.read", "lets commands read", sandbox.read);
        withheld.names("tools.sandbox.write", "lets commands write", sandbox.write);
        if sandbox.network {
            withheld.add("tools.sandbox.network", json!(true), "lets commands use the network");
        }
        if !sandbox.enabled {
            withheld.add("tools.sandbox.enabled", json!(false), "lets commands run with no sandbox");
        }
    }

    fn withhold_declared(&mut self, withheld: &mut Withheld) {
        for (name, tool) in take(&mut self.tools.custom) {
            // What a model is told of it can be reworded with no new trust.
            let table = json!({
                "command": tool.command, "env": tool.env, "network": tool.network.then_some(true), "url": tool.url,
                "method": tool.method, "headers": tool.headers, "read_only": tool.read_only, "input": tool.input,
            });
            withheld.table(&format!("tools.custom.{name}"), table, &shown::custom_tool(&tool));
        }
        for (name, api) in take(&mut self.openapi) {
            let spec = api.spec.display();
            let action = match &api.url {
                Some(url) => sends(&format!("the calls in `{spec}`"), api.token_env.as_deref(), [url]),
                None => format!("calls the servers that `{spec}` names"),
            };
            let table = json!(OpenApi { timeout: None, ..api.clone() });
            withheld.table(&format!("openapi.{name}"), table, &(action + &shown::headers(&api.headers)));
        }
    }

    /// The settings that name files. Trust covers where each path leads, so a link that changes revokes it.
    fn withhold_files(&mut self, project: &Path, withheld: &mut Withheld) {
        const READS: &str = "reads, outside the project,";
        let is_outside = |path: &Path| !resolve(&project.join(path)).starts_with(project);
        let real = |path: &Path| resolve(&project.join(path)).display().to_string();
        for (key, folders) in [
            ("import.skills", &mut self.import_skills),
            ("import.agents", &mut self.import_agents),
            ("import.plugins", &mut self.import_plugins),
        ] {
            let outside = folders.extract_if(.., |import| is_outside(&import.path));
            withheld.names(key, READS, outside.map(|import| real(&import.path)).collect());
        }
        let outside = self.import_instructions.extract_if(.., |file| is_outside(file));
        withheld.names("import.instructions", READS, outside.map(|file| real(&file)).collect());
        let embeddings = match &self.search.embeddings {
            Some(Embeddings::Provider(name)) => {
                Some(("provider", "sends descriptions, resources and requests to", name.clone()))
            }
            Some(Embeddings::Hub(name)) => Some(("hub", "downloads and runs", name.clone())),
            Some(Embeddings::Folder(folder)) if is_outside(folder) => Some(("folder", READS, real(folder))),
            _ => None,
        };
        if let Some((kind, verb, name)) = embeddings {
            self.search.embeddings = None;
            withheld.add("search.embeddings", json!({kind: name}), &format!("{verb} `{name}`"));
        }
        let bundles = take(&mut self.ard.spiffe_bundles).into_iter();
        let bundles: BTreeMap<String, String> = bundles.map(|(domain, file)| (domain, real(&file))).collect();
        if !bundles.is_empty() {
            let files: Vec<String> = bundles.iter().map(|(domain, file)| format!("`{file} for {domain}`")).collect();
            withheld.add("ard.spiffe_bundles", json!(bundles), &format!("trusts the keys in {}", files.join(", ")));
        }
    }

    fn withhold_programs(&mut self, withheld: &mut Withheld) {
        for (name, provider) in take(&mut self.providers) {
            let action = sends("prompts", provider.api_key_env.as_deref(), [&provider.base_url]);
            let action = action + &shown::headers(&provider.headers);
            let table = json!({
                "base_url": provider.base_url, "api_key_env": provider.api_key_env, "headers": provider.headers,
            });
            withheld.table(&format!("providers.{name}"), table, &action);
        }
        for (name, server) in take(&mut self.mcp) {
            let table = json!({
                "command": server.command, "args": server.args, "env": server.env,
                "cwd": server.cwd.as_deref().map(Path::to_string_lossy),
                "service": server.service, "digest": server.digest,
                "url": server.url, "headers": server.headers, "transport": server.transport,
            });
            withheld.table(&format!("mcp.{name}"), table, &shown::mcp_server(&server));
        }
        for (name, remote) in take(&mut self.remotes) {
            let action = sends("tasks", remote.token_env.as_deref(), &remote.url);
            let table = json!({"url": remote.url, "token_env": remote.token_env, "protocol": remote.protocol});
            withheld.table(&format!("remotes.{name}"), table, &action);
        }
        for (name, registry) in take(&mut self.registries) {
            let action = sends("searches", registry.token_env.as_deref(), [&registry.url]);
            let table = json!({"url": registry.url, "token_env": registry.token_env});
            withheld.table(&format!("registries.{name}"), table, &action);
        }
    }

    fn withhold_network(&mut self, withheld: &mut Withheld) {
        let delegates = take(&mut self.nodes.delegates);
        withheld.names("nodes.delegates", "lets workers delegate to the nodes' reasoners", delegates);
        withheld.names("network.allow", "lets callers and registries name", take(&mut self.network.allow));
        for (domain, origin) in take(&mut self.network.resolve) {
            let action = format!("leads to {}", shown::addresses([&origin]));
            withheld.add(&format!("network.resolve.{domain}"), json!(origin), &action);
        }
        if take(&mut self.ard.discover) {
            withheld.add("ard.discover", json!(true), "lets workers use what the registries list");
        }
        withheld.addresses("ard.referrals", "follows referrals to", &take(&mut self.ard.referrals));
        let serve = &mut self.serve;
        withheld.names("serve.public", "answers with no token for", take(&mut serve.public));
        withheld.names("serve.signing_key_env", "signs with the key in", Vec::from_iter(serve.signing_key_env.take()));
        if let Some(auth) = serve.auth.take() {
            let approvers =
                auth.approvers.as_ref().map(|it| format!(", and those with `{}` = `{}` approve", it.claim, it.value));
            let keys = auth.jwks.as_ref().map(|jwks| format!(", by the keys in {}", shown::addresses([jwks])));
            let action = format!("signs in the users of {}", shown::addresses([&auth.issuer]));
            withheld.table(
                "serve.auth",
                json!(auth),
                &(action + &keys.unwrap_or_default() + &approvers.unwrap_or_default()),
            );
        }
        withheld.addresses("serve.url", "sends callers to", serve.url.take().as_slice());
        withheld.addresses("serve.origins", "answers the web pages of", &take(&mut serve.origins));
    }
}

fn sends<'a>(what: &str, key_env: Option<&str>, addresses: impl IntoIterator<Item = &'a String>) -> String {
    let credential = key_env.map(|name| format!(" and the key in `{name}`"));
    format!("sends {what}{} to {}", credential.unwrap_or_default(), shown::addresses(addresses))
}
