//! The catalog as ARD entries: an A2A card for each worker, each skill, the MCP server, and the registry itself.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;
use workforce_connect::ard::canonical;
use workforce_core::discovery::skill_purpose;
use workforce_roster::{Config, Skill};
use workforce_search::{Document, Index};

use crate::published::{DEFAULT_DOMAIN, DEFAULT_VERSION, Published, segment};
use crate::shared::Shared;
use crate::{a2a, mcp};

pub(super) const REGISTRY_TYPE: &str = "application/ai-registry+json";

/// Who publishes.
pub(super) struct Host {
    pub(super) name: String,
    pub(super) domain: String,
    pub(super) did: String,
}

impl Host {
    pub(super) fn new(config: &Config, base: &str) -> Self {
        let settings = &config.serve;
        let url = Url::parse(base).ok();
        // A `Host` header is the caller's word, so it never names the publisher.
        let configured =
            url.as_ref().filter(|_| settings.url.is_some()).and_then(Url::domain).filter(|host| host.contains('.'));
        let domain = settings.domain.as_deref().or(configured).unwrap_or(DEFAULT_DOMAIN).to_lowercase();
        let is_reached_by_name = domain.ends_with("localhost") || configured.is_some_and(|host| host == domain);
        let port = url
            .as_ref()
            .and_then(Url::port)
            .filter(|_| is_reached_by_name)
            .map(|port| format!("%3A{port}"))
            .unwrap_or_default();
        Self {
            name: settings.name.clone().unwrap_or_else(|| "Workforce".to_owned()),
            did: format!("did:web:{domain}{port}"),
            domain,
        }
    }
}

/// `name` in the few characters that an identifier allows. Names that differ stay different.
pub(super) fn urn(domain: &str, kind: &str, name: &str) -> String {
    let escaped = segment(name);
    if escaped.contains('%') {
        format!("urn:air:{domain}:{kind}-escaped:{}", escaped.replace('_', "%5F").replace('%', "_"))
    } else {
        format!("urn:air:{domain}:{kind}:{name}")
    }
}

/// A skill as one SKILL.md.
pub(super) fn skill_file(skill: &Skill) -> String {
    // A JSON string is a YAML string.
    format!("---\nname: {}\ndescription: {}\n---\n{}\n", json!(skill.name), json!(skill_purpose(skill)), skill.body)
}

pub(crate) struct Entries {
    pub(super) base: String,
    pub(super) host: Host,
    pub(super) all: Vec<Value>,
    pub(super) index: Index,
}

struct Draft<'a> {
    kind: &'static str,
    document: Document<'a>,
    file: Option<&'a Path>,
    fields: Value,
    /// What a `url` serves, so that its digest can be signed.
    served: Option<&'a Skill>,
}

impl Entries {
    /// The entries of `published`, for a caller who reaches the server at `base`.
    pub(super) fn of(shared: &Shared, published: &Published, base: &str) -> Arc<Self> {
        let kept = published.memo.get_or_init(Mutex::<Option<Arc<Self>>>::default);
        let mut kept = kept.lock();
        let entries = kept
            .take()
            .filter(|kept| kept.base == base)
            .unwrap_or_else(|| Arc::new(Self::new(shared, published, base)));
        kept.insert(entries).clone()
    }

    fn new(shared: &Shared, published: &Published, base: &str) -> Self {
        let host = Host::new(published.config(), base);
        let reach = &published.reach;
        let workers = reach.delegates().into_iter().map(|profile| {
            let worker = &*profile.worker;
            let card = a2a::card(shared, profile, base);
            let fields = json!({"displayName": card["name"], "type": "application/a2a-agent-card+json", "version": card["version"], "data": card});
            let document = Document { id: &worker.id, description: &worker.description, tags: &worker.tags, examples: &worker.examples };
            Draft { kind: "worker", document, file: Some(&worker.path), fields, served: None }
        });
        let purposes: Vec<String> = reach.skills().map(|skill| skill_purpose(skill)).collect();
        let skills = reach.skills().zip(&purposes).map(|(skill, description)| {
            let url = format!("{base}/ard/skills/{}/SKILL.md", segment(&skill.name));
            let fields = json!({"displayName": skill.name, "type": "application/ai-skill+md", "url": url});
            let document = Document { id: &skill.name, description, tags: &skill.tags, examples: &skill.examples };
            Draft { kind: "skill", document, file: Some(&skill.path), fields, served: Some(skill) }
        });
        let tools: Vec<String> = reach.tool_specs().into_iter().map(|tool| tool.name).collect();
        let server = |id, description, fields| Draft {
            kind: "server",
            document: Document { id, description, ..Document::default() },
            file: None,
            fields,
            served: None,
        };
        let over_mcp = json!({
            "displayName": format!("{} MCP server", host.name), "type": "application/mcp-server-card+json",
            "version": DEFAULT_VERSION, "capabilities": tools, "data": mcp::server_card(&host.domain, base),
        });
        let registry = json!({"displayName": format!("{} registry", host.name), "type": REGISTRY_TYPE, "url": format!("{base}/ard")});
        let servers = [
            server("mcp", "The whole workforce as an MCP server.", over_mcp),
            server("registry", "This ARD registry.", registry),
        ];

        let drafts: Vec<Draft<'_>> = workers.chain(skills).chain(servers).collect();
        let index =
            Index::with_ranker(drafts.iter().map(|draft| draft.document), reach.world().catalog.grants.ranker.as_ref());
        let all = drafts.into_iter().map(|draft| draft.finish(shared, &host, published.since)).collect();
        Self { base: base.to_owned(), host, all, index }
    }
}

impl Draft<'_> {
    fn finish(self, shared: &Shared, host: &Host, since: Timestamp) -> Value {
        let Document { id, description, tags, examples } = self.document;
        let identifier = urn(&host.domain, self.kind, id);
        let mut entry = self.fields;
        let saved = self.file.and_then(|file| Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok());
        entry["identifier"] = identifier.as_str().into();
        (entry["description"], entry["tags"]) = (description.into(), tags.into());
        entry["updatedAt"] = format!("{:.0}", saved.unwrap_or(since)).into();
        // The schema refuses fewer than two, or more than five.
        if examples.len() >= 2 {
            entry["representativeQueries"] = examples.iter().take(5).cloned().collect();
        }
        let artifact =
            || entry.get("data").map(canonical).or_else(|| self.served.map(|skill| skill_file(skill).into_bytes()));
        if let Some(trust) =
            shared.signer.as_ref().and_then(|signer| Some(signer.trust_manifest(&host.did, &identifier, &artifact()?)))
        {
            entry["trustManifest"] = trust;
        }
        entry
    }
}
