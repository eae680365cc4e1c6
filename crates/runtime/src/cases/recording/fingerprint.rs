//! What a model was shown of the author's files. None of the framework's wording is in it, so an upgrade keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use workforce_core::catalog::RESOURCE_SCHEME;
use workforce_core::discovery::Discovered;
use workforce_core::discovery::Query;
use workforce_core::discovery::{RESOURCES, SKILLS, WORKERS};
use workforce_core::model::{Message, Request, ToolCall, ToolResult};
use workforce_core::reach::{Reach, SHORTLIST_LENGTH, SKILL_SCHEME};
use workforce_core::wording::Placement;
use workforce_roster::{Roster, Worker, digest};

/// The digest of each thing that was shown, by the name that [`Item`] displays.
pub(super) type Fingerprint = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Worker,
    Colleague,
    Tool,
    Skill,
    SkillText,
    SkillFile,
    Resource,
    ResourceText,
}

/// Each kind, with its name in a recording and in a message.
const KINDS: [(Kind, &str, &str); 8] = [
    (Kind::Worker, "worker", "its file"),
    (Kind::Colleague, "colleague", "a colleague's description"),
    (Kind::Tool, "tool", "a tool"),
    (Kind::Skill, "skill", "a skill's description"),
    (Kind::SkillText, "skill-text", "a skill's text"),
    (Kind::SkillFile, "skill-file", "a skill's file"),
    (Kind::Resource, "resource", "a resource's description"),
    (Kind::ResourceText, "resource-text", "a resource's text"),
];

/// One thing of the author's that a model can be shown.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Item {
    kind: Kind,
    name: String,
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", KINDS[self.kind as usize].1, self.name)
    }
}

impl Item {
    fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.to_owned() }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (label, name) = text.split_once(' ')?;
        KINDS.iter().find(|(_, known, _)| *known == label).map(|(kind, ..)| Self::new(*kind, name))
    }

    /// Says that it `has_changed`, or whatever else has happened to it.
    pub(super) fn describe(&self, has_changed: &str, worker: &str) -> String {
        let what = KINDS[self.kind as usize].2;
        if self.kind == Kind::Worker {
            format!("`{}` {has_changed}: {what}", self.name)
        } else {
            format!("`{}` {has_changed}: {what}, which `{worker}` is shown", self.name)
        }
    }

    /// Whether the settings or a server decide that it is shown, so that the tree's digest says nothing of it.
    pub(super) fn is_outside_the_tree(&self) -> bool {
        self.kind == Kind::Tool
    }

    /// Its digest today, unless it is out of reach.
    pub(super) fn digest(&self, reach: &Reach) -> Option<String> {
        let name = self.name.as_str();
        let skill = |name: &str| {
            let in_context = || reach.active_skills().chain(reach.invocable_skills()).find(|it| *it.name == *name);
            reach.skill(name).or_else(in_context)
        };
        let content = match self.kind {
            Kind::Worker => definition(&reach.profile().worker),
            Kind::Colleague => reach.delegate(name).map(|it| json!([it.worker.description, it.worker.input]))?,
            Kind::Tool => {
                let tools = reach.held_tools();
                let spec = &tools.iter().find(|tool| tool.spec.name == name)?.spec;
                // The descriptions of the built-in tools are our wording.
                json!((spec.original_name.is_some() || spec.is_declared).then_some(spec))
            }
            Kind::Skill => skill(name).map(|it| json!([it.description, it.when_to_use, it.argument_hint]))?,
            Kind::SkillText => skill(name).map(|it| json!([&*it.body, it.files]))?,
            Kind::SkillFile => {
                let (name, path) = name.split_once('/')?;
                json!(skill(name)?.read_file(path).ok()?)
            }
            Kind::Resource => json!(reach.resource(name)?.description),
            Kind::ResourceText => json!(&*reach.resource(name)?.body),
        };
        Some(short_digest(&content))
    }
}

pub(super) fn short_digest(content: &impl Serialize) -> String {
    digest(&json!(content)).trim_start_matches("sha256:").chars().take(16).collect()
}

/// A worker's file, but for its model, which a replay does not call, and the keys that have no effect.
fn definition(worker: &Worker) -> Value {
    let mut definition = worker.definition();
    if let Some(keys) = definition.as_object_mut() {
        keys.retain(|key, _| key != "model" && key != "extra");
    }
    definition
}

/// Changes whenever a worker, a skill or a resource does.
pub(super) fn tree_digest(roster: &Roster) -> String {
    let workers = roster.workers.values().map(|it| short_digest(&(it.id.as_str(), definition(it))));
    let skills = roster.skills.iter().map(|it| short_digest(&(&*it.id, &it.description, &*it.body)));
    let resources = roster.resources.iter().map(|it| short_digest(&(&*it.id, &it.description, &*it.body)));
    short_digest(&workers.chain(skills).chain(resources).collect::<BTreeSet<_>>())
}

/// All that `request` holds of the author's.
pub(super) async fn items_in(request: &Request, reach: &Reach) -> BTreeSet<Item> {
    let mut items = BTreeSet::from([Item::new(Kind::Worker, reach.profile().id())]);
    items.extend(reach.held_tools().iter().map(|tool| Item::new(Kind::Tool, &tool.spec.name)));
    items.extend(reach.active_skills().map(|skill| Item::new(Kind::SkillText, &skill.name)));
    if reach.worker_placement() == Some(Placement::Prompt) {
        items.extend(reach.delegates().iter().map(|worker| Item::new(Kind::Colleague, worker.id())));
    }
    if reach.skill_placement() == Some(Placement::Prompt) {
        items.extend(reach.skills().map(|skill| Item::new(Kind::Skill, &skill.name)));
    }
    if reach.resource_placement() == Some(Placement::Prompt) {
        items.extend(reach.resources().map(|resource| Item::new(Kind::Resource, &resource.id)));
    }

    let mut calls: &[ToolCall] = &[];
    for message in &request.messages {
        match message {
            Message::User(user) if !user.text.is_empty() => {
                items.extend(user.skill.iter().map(|name| Item::new(Kind::SkillText, name)));
                items.extend(user.passages.iter().map(|id| Item::new(Kind::ResourceText, id)));
                items.extend(shortlisted(reach, &user.text).await);
            }
            Message::Assistant(reply) => calls = &reply.calls,
            Message::Tool(result) if !result.is_error => {
                let call = calls.iter().find(|call| call.id == result.call_id);
                items.extend(call.into_iter().flat_map(|call| returned(call, result)));
            }
            _ => {}
        }
    }
    items
}

async fn shortlisted(reach: &Reach, task: &str) -> Vec<Item> {
    let mut items = Vec::new();
    for (domain, placement) in [(WORKERS, reach.worker_placement()), (SKILLS, reach.skill_placement())] {
        if placement == Some(Placement::Shortlist) {
            let query = Query::search(task).domain(domain).page(0, SHORTLIST_LENGTH);
            items.extend(listed(&reach.search_all(&query).await));
        }
    }
    items
}

fn returned(call: &ToolCall, result: &ToolResult) -> Vec<Item> {
    let argument = |field: &str| call.arguments[field].as_str().unwrap_or_default().trim();
    match call.name.as_str() {
        "discover" => listed(&serde_json::from_str(&result.content).unwrap_or_default()),
        "loadSkill" => vec![Item::new(Kind::SkillText, argument("name"))],
        "readResource" => match argument("uri").strip_prefix(SKILL_SCHEME) {
            Some(file) => vec![Item::new(Kind::SkillFile, &file.replacen("/./", "/", 1))],
            None => vec![Item::new(Kind::ResourceText, argument("uri").trim_start_matches(RESOURCE_SCHEME))],
        },
        _ => Vec::new(),
    }
}

fn listed(found: &Discovered) -> Vec<Item> {
    let mut items = Vec::new();
    for listing in &found.domains {
        let kind = match listing.domain.as_str() {
            WORKERS => Kind::Colleague,
            SKILLS => Kind::Skill,
            RESOURCES => Kind::Resource,
            _ => continue,
        };
        for entry in &listing.entries {
            items.push(Item::new(kind, &entry.id));
            if entry.excerpt.is_some() {
                items.push(Item::new(Kind::ResourceText, &entry.id));
            }
        }
    }
    items
}
