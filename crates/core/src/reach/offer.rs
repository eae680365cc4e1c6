//! The tools that a reach offers, and the check of a call against them.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use workforce_roster::ApprovalRule;
use workforce_roster::{foreign_tool, rules_cover};

use super::Reach;
use super::toolbox::unwrapped;
use crate::discovery::{MEMORIES, TOOLS, discover_spec};
use crate::model::ToolCall;
use crate::text::{one_line, suggest};
use crate::tool::names::{CALL_TOOL, CANCEL_DELEGATE, OWN_TOOL_NAMES, WAIT_FOR, picks_any};
use crate::tool::{GrantedTool, Handler, ToolSpec};
use crate::wording;

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

type OwnTool = LazyLock<Arc<GrantedTool>>;

static DISCOVER: OwnTool = LazyLock::new(|| Arc::new(GrantedTool::built_in(discover_spec(&[]), Handler::Discover)));

static LOAD_SKILL: OwnTool = LazyLock::new(|| {
    let properties =
        json!({"name": {"type": "string"}, "input": {"type": "string", "description": wording::SKILL_INPUT}});
    let spec = ToolSpec::new("loadSkill", "", object(properties, &["name"])).read_only();
    Arc::new(GrantedTool::built_in(spec, Handler::LoadSkill))
});

static READ_RESOURCE: OwnTool = LazyLock::new(|| {
    let properties = json!({"uri": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}});
    let spec = ToolSpec::new("readResource", "", object(properties, &["uri"])).read_only();
    Arc::new(GrantedTool::built_in(spec, Handler::ReadResource))
});

/// By whether the run has attachments, and then by whether its worker has `background: true`.
static DELEGATE: LazyLock<[[Arc<GrantedTool>; 2]; 2]> =
    LazyLock::new(|| [false, true].map(|attaches| [false, true].map(|background| delegate_tool(attaches, background))));

fn delegate_tool(has_attachments: bool, has_background: bool) -> Arc<GrantedTool> {
    let task = json!({"type": "string", "description": wording::DELEGATE_TASK});
    let mut properties = json!({"worker": {"type": "string"}, "task": task});
    if has_attachments {
        properties["attachments"] =
            json!({"type": "array", "items": {"type": "string"}, "description": wording::DELEGATE_ATTACHMENTS});
    }
    if has_background {
        properties["background"] = json!({"type": "boolean", "description": wording::DELEGATE_BACKGROUND});
        properties["continue"] = json!({"type": "string", "description": wording::DELEGATE_CONTINUE});
    }
    let parameters = object(properties, if has_background { &["task"] } else { &["worker", "task"] });
    // A repeated call continues the same child run.
    Arc::new(GrantedTool::built_in(ToolSpec::new("delegate", "", parameters).idempotent(), Handler::Delegate))
}

static BACKGROUND_TOOLS: LazyLock<[Arc<GrantedTool>; 2]> = LazyLock::new(|| {
    let runs = json!({"runs": {"type": "array", "items": {"type": "string"}, "description": wording::WAIT_FOR_RUNS}});
    let wait = ToolSpec::new(WAIT_FOR, wording::WAIT_FOR, object(runs, &[])).idempotent();
    let run = object(json!({"run": {"type": "string"}}), &["run"]);
    let cancel = ToolSpec::new(CANCEL_DELEGATE, wording::CANCEL_DELEGATE, run).idempotent();
    [GrantedTool::built_in(wait, Handler::WaitFor), GrantedTool::built_in(cancel, Handler::CancelDelegate)]
        .map(Arc::new)
});

static CALL_BEHIND_THE_DOOR: OwnTool = LazyLock::new(|| {
    let parameters = object(json!({"name": {"type": "string"}, "arguments": {"type": "object"}}), &["name"]);
    Arc::new(GrantedTool::built_in(ToolSpec::new(CALL_TOOL, wording::CALL_TOOL, parameters), Handler::CallTool))
});

/// `hire` and `fire`, for the app to grant.
pub fn staffing_tools() -> [GrantedTool; 2] {
    let hire = json!({
        "name": {"type": "string", "description": wording::HIRE_NAME},
        "description": {"type": "string", "description": wording::HIRE_DESCRIPTION},
        "instructions": {"type": "string"},
        "tools": {"type": "array", "items": {"type": "string"}, "description": wording::HIRE_TOOLS},
    });
    let hire = object(hire, &["name", "description", "instructions"]);
    let fire = object(json!({"worker": {"type": "string"}}), &["worker"]);
    [
        GrantedTool::built_in(ToolSpec::new("hire", wording::HIRE, hire).idempotent(), Handler::Hire),
        GrantedTool::built_in(ToolSpec::new("fire", wording::FIRE, fire), Handler::Fire),
    ]
}

/// An imported agent's instructions name its own product's tools, so its model may call those, with their arguments.
fn translated(call: &ToolCall, web_search: Option<&str>) -> Option<ToolCall> {
    const FIELDS: [(&str, &str); 7] = [
        ("file_path", "path"),
        ("filePath", "path"),
        ("dir_path", "path"),
        ("old_string", "old"),
        ("new_string", "new"),
        ("replace_all", "all"),
        ("include", "glob"),
    ];
    if call.name == workforce_roster::WEB_SEARCH {
        return Some(ToolCall { name: web_search?.to_owned(), ..call.clone() });
    }
    let name = foreign_tool(&call.name).filter(|name| !OWN_TOOL_NAMES.contains(name))?;
    let renamed = |(field, value): (&String, &Value)| {
        let ours = FIELDS.iter().find(|(theirs, _)| theirs == field).map_or(field.as_str(), |(_, ours)| ours);
        (ours.to_owned(), value.clone())
    };
    let arguments = Value::Object(call.arguments.as_object()?.iter().map(renamed).collect());
    Some(ToolCall { name: name.to_owned(), arguments, ..call.clone() })
}

/// A call that names a tool in reach, with arguments that satisfy its schema.
pub struct AcceptedCall {
    /// The tool.
    pub tool: Arc<GrantedTool>,
    /// Its arguments.
    pub arguments: Value,
    /// Whether a person must approve it first.
    pub needs_approval: bool,
    /// The rule that asks for that, if one does, as a person is told of it.
    pub rule: Option<String>,
    /// Whether its tool may have effects with no approval.
    pub is_unattended: bool,
}

impl Reach {
    /// The tools that the model is offered, in a stable order, each with its description if that follows from reach.
    /// A tool with nothing to act on is left out.
    fn offer(&self) -> impl Iterator<Item = (Arc<GrantedTool>, Option<String>)> {
        let held = self.held_tools();
        let behind_the_door = self.are_behind_the_door(&held);
        let has_background = self.profile.has_background();
        let delegate = &DELEGATE[usize::from(self.context.has_attachments)][usize::from(has_background)];
        let own = [
            (&*DISCOVER, self.describe_discover(behind_the_door)),
            (&*LOAD_SKILL, self.skill_placement().map(wording::load_skill)),
            (&*READ_RESOURCE, self.describe_read_resource()),
            (delegate, self.worker_placement().map(wording::delegate)),
        ];
        let own = own.into_iter().filter(|(_, description)| description.is_some());
        let held = if behind_the_door { vec![CALL_BEHIND_THE_DOOR.clone()] } else { held };
        // These stay when a limit has taken `delegate` away, since delegates may still be at work.
        let others = BACKGROUND_TOOLS.iter().filter(move |_| has_background).cloned().chain(held);
        own.map(|(tool, description)| (Arc::clone(tool), description)).chain(others.map(|tool| (tool, None)))
    }

    /// Whether the model is offered a tool called `name`.
    pub fn offers(&self, name: &str) -> bool {
        self.offer().any(|(tool, _)| tool.spec.name == name)
    }

    /// The tools that the model is offered, as it is told of them.
    pub fn tool_specs(&self) -> Vec<ToolSpec> {
        let described = |(tool, description): (Arc<GrantedTool>, Option<String>)| {
            let mut spec = tool.spec.clone();
            spec.description = description.unwrap_or(spec.description);
            spec
        };
        self.offer().map(described).collect()
    }

    fn describe_discover(&self, with_tools: bool) -> Option<String> {
        let held = with_tools.then_some(TOOLS).into_iter().chain(self.searchable_memories().map(|_| MEMORIES));
        let domains: Vec<&str> = self.domains().iter().map(String::as_str).chain(held).collect();
        (!domains.is_empty()).then(|| wording::discover(&domains))
    }

    fn describe_read_resource(&self) -> Option<String> {
        let has_files = self.skill_set().is_some_and(|skills| skills.has_files)
            || self.invoked_skills().any(|skill| !skill.files.is_empty());
        match self.resource_placement() {
            Some(placement) => Some(wording::read_resource(placement, self.quotes_passages(), has_files)),
            None => has_files.then(|| wording::READ_SKILL_FILES.to_owned()),
        }
    }

    /// Whether the tool itself, the app or a file asks for approval of every call.
    pub(super) fn is_named_for_approval(&self, tool: &ToolSpec) -> bool {
        let names = tool.names();
        tool.needs_approval
            || picks_any(&self.world.catalog.grants.approve, &names)
            || picks_any(&self.approve_patterns(), &names)
    }

    fn rule_that_holds(&self, tool: &ToolSpec, arguments: &Value) -> Option<String> {
        let is_for_tool = |rule: &ApprovalRule| picks_any(&[&rule.tool].into_iter().collect(), &tool.names());
        self.approval_rules().into_iter().filter(is_for_tool).find_map(|ApprovalRule { when, .. }| {
            let rule = when.as_str();
            match when.holds(arguments) {
                Ok(holds) => holds.then(|| format!("It waits because of the rule `{rule}`.")),
                Err(why) => Some(format!("It waits because the rule `{rule}` cannot be worked out: {why}.")),
            }
        })
    }

    /// Checks `call` against what is in reach now. The error is what the model reads.
    pub fn accept(&self, call: &ToolCall) -> Result<AcceptedCall, String> {
        let mut tools: Vec<_> = self.offer().map(|(tool, _)| tool).collect();
        let has_door_to_tools = tools.iter().any(|tool| matches!(tool.handler, Handler::CallTool));
        let inner = has_door_to_tools.then(|| unwrapped(call)).flatten();
        let call = inner.as_ref().unwrap_or(call);
        tools.extend(has_door_to_tools.then(|| self.held_tools()).into_iter().flatten());
        let is_offered = tools.iter().any(|tool| tool.spec.name == call.name);
        let web_search = self.world.catalog.roster.config.tools.web_search.as_deref();
        let translated = (self.profile.policy.imported && !is_offered).then(|| translated(call, web_search)).flatten();
        let call = translated.as_ref().unwrap_or(call);
        let Some(tool) = tools.iter().find(|tool| tool.spec.name == call.name) else {
            let others = suggest(&call.name, tools.iter().map(|tool| tool.spec.name.as_str()));
            return Err(wording::unknown_tool(&one_line(&call.name, 80), &others));
        };
        if let Some(sent) = &call.malformed {
            return Err(wording::malformed_arguments(&call.name, &one_line(sent, 200)));
        }
        let unattended = &self.world.catalog.grants.unattended;
        let mut is_unattended = picks_any(unattended, &tool.spec.names());
        let mut needs_approval = self.is_named_for_approval(&tool.spec);
        // A model that has not seen the tool's schema needs it to try again.
        let with_schema = |fault: String| {
            if inner.is_some() { wording::with_parameters(&fault, &tool.spec.parameters) } else { fault }
        };
        let mut arguments = tool.accept(&call.arguments).map_err(with_schema)?;
        if tool.spec.runs_commands {
            let line = arguments["command"].as_str().unwrap_or_default();
            needs_approval |= self.vet_command(line)?;
            is_unattended |= rules_cover(unattended.iter(), line);
        }
        if let Handler::LoadSkill = tool.handler
            && let Some(skill) = arguments["name"].as_str().and_then(|name| self.skill(name))
        {
            arguments["name"] = (*skill.name).into();
        }
        if let Handler::Delegate = tool.handler
            && let Some(worker) = arguments["worker"].as_str().and_then(|name| self.delegate_named(name))
        {
            arguments["worker"] = worker.id().into();
        }
        let rule = self.rule_that_holds(&tool.spec, &arguments);
        needs_approval |= rule.is_some();
        Ok(AcceptedCall { arguments, tool: tool.clone(), needs_approval, rule, is_unattended })
    }
}
