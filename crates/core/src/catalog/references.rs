//! Warnings about what a worker's file names and cannot have.

use workforce_roster::WEB_SEARCH;
use workforce_roster::{Code, Diagnostic, Limits, Patterns, Places, Worker, pattern_matches};

use super::profile::Profile;
use super::{Catalog, HIRED_ORIGIN};
use crate::discovery::{BUILT_IN_DOMAINS, HELD_DOMAINS};
use crate::text::{did_you_mean, quoted};
use crate::tool::names::{BUILT_IN_TOOL_NAMES, OWN_TOOL_NAMES, may_pick_from};

pub(super) fn check(catalog: &Catalog, worker: &Worker, profile: Option<&Profile>, found: &mut Vec<Diagnostic>) {
    let mut checker = Checker { catalog, worker, found };
    checker.tools(profile);
    checker.delegates(profile);
    checker.limits();
    checker.found.extend(check_callers(catalog, &worker.places, worker.callers.as_ref()));
    checker.found.extend(super::triggers::check(worker, &catalog.roster.config));
    if let Some(profile) = profile {
        checker.skills(profile);
        checker.resources(profile);
        checker.domains(profile);
        checker.routing(profile);
        checker.renames(profile);
    }
}

/// Warns of each item of a file's `callers` that matches no worker.
pub(super) fn check_callers(catalog: &Catalog, places: &Places, callers: Option<&Patterns>) -> Vec<Diagnostic> {
    let ids = || catalog.roster.workers.keys().map(|id| id.as_str());
    let is_idle = |item: &&str| !item.starts_with("hired.") && !ids().any(|id| pattern_matches(item, id));
    let warn = |item: &str| {
        let help = match catalog.profiles().find(|other| other.ids().any(|id| id == item)) {
            Some(renamed) => format!("it is now `{}`, which must be named so to call", renamed.id()),
            None => did_you_mean(item, ids()).unwrap_or_else(|| "a team's workers are `<team>.*`".to_owned()),
        };
        places.item("callers", item).warning(
            Code::UnknownCaller,
            format!("`{item}` in `callers` matches no worker"),
            help,
        )
    };
    callers.into_iter().flat_map(Patterns::iter).filter(is_idle).map(warn).collect()
}

/// What can be done about each kind of tool that an imported agent goes without.
fn import_help(dropped: &[&str]) -> String {
    let (built_in, others): (Vec<&str>, Vec<&str>) =
        dropped.iter().partition(|name| BUILT_IN_TOOL_NAMES.contains(name));
    let (served, foreign): (Vec<&str>, Vec<&str>) = others.iter().partition(|name| name.starts_with("mcp__"));
    let (search, foreign): (Vec<&str>, Vec<&str>) = foreign.iter().partition(|name| **name == WEB_SEARCH);
    let advice = [
        (search, "for {}, name a declared or MCP tool as `web_search` under [tools]"),
        (built_in, "grant {} under [tools] in workforce.toml, then run `workforce trust`"),
        (served, "for {}, add the server that `workforce services` lists, or name it under [mcp]"),
        (foreign, "Workforce has nothing like {}"),
    ];
    let advice = advice.into_iter().filter(|(names, _)| !names.is_empty());
    advice.map(|(names, text)| text.replace("{}", &quoted(names, ", "))).collect::<Vec<_>>().join("; ")
}

struct Checker<'a> {
    catalog: &'a Catalog,
    worker: &'a Worker,
    found: &'a mut Vec<Diagnostic>,
}

impl Checker<'_> {
    fn warn(&mut self, key: &str, item: &str, code: Code, message: String, help: impl Into<String>) {
        self.found.push(self.worker.places.item(key, item).warning(code, message, help));
    }

    /// `item`, a name or a pattern under `key`, matches none of `real`.
    fn missing<'n>(
        &mut self,
        key: &str,
        item: &str,
        kind: (Code, &str),
        real: impl Iterator<Item = &'n str>,
        help: &str,
    ) {
        let (code, noun) = kind;
        let (code, message) = if item.contains('*') {
            (Code::EmptyPattern, format!("the pattern `{item}` in `{key}` matches no {noun}"))
        } else {
            (code, format!("`{key}` names `{item}`, and there is no such {noun}"))
        };
        self.warn(key, item, code, message, did_you_mean(item, real).unwrap_or_else(|| help.to_owned()));
    }

    fn tools(&mut self, profile: Option<&Profile>) {
        let worker = self.worker;
        let grants = &self.catalog.grants;
        let ruled = worker.approve_when.iter().map(|rule| rule.tool.as_str());
        if worker.tools.is_empty()
            && worker.approve.is_empty()
            && ruled.len() == 0
            && worker.disallowed_tools.is_empty()
        {
            return;
        }
        let app_tools =
            grants.tools.iter().filter(|tool| profile.is_none_or(|p| p.flow.flow.tools.allows(&tool.spec.name)));
        let flow_tools = profile.iter().flat_map(|profile| &profile.flow.own_tools);
        let granted: Vec<&str> =
            app_tools.chain(flow_tools).map(|tool| &*tool.spec.name).chain(OWN_TOOL_NAMES).collect();
        let servers = || self.catalog.roster.config.mcp.keys();
        let unmatched = |item: &&str| {
            !granted.iter().any(|name| pattern_matches(item, name))
                && !servers().any(|server| may_pick_from(item, server))
        };
        let grant_help = "grant it with `grant` under [tools] in workforce.toml, then run `workforce trust`";

        let dropped: Vec<&str> = worker.tools.iter().filter(unmatched).collect();
        if let Some(first) = dropped.first().filter(|_| worker.imported) {
            let message =
                format!("these tools are not granted here, and are dropped: {}", quoted(dropped.clone(), ", "));
            self.warn("tools", first, Code::UnknownTool, message, import_help(&dropped));
        }
        for &item in dropped.iter().filter(|_| !worker.imported) {
            if item.contains('*') {
                self.missing("tools", item, (Code::UnknownTool, "granted tool"), granted.iter().copied(), "remove it");
                continue;
            }
            let help = match did_you_mean(item, granted.iter().copied().chain(BUILT_IN_TOOL_NAMES)) {
                _ if grants.tools.iter().any(|tool| tool.spec.name == item) => {
                    "the app withholds it from this flow".to_owned()
                }
                _ if BUILT_IN_TOOL_NAMES.contains(&item) => grant_help.to_owned(),
                _ if item.starts_with("mcp__") => {
                    "name its server under [mcp] in workforce.toml, then run `workforce trust`".to_owned()
                }
                Some(hint) => hint,
                None => "declare it as [tools.custom.NAME] in workforce.toml and run `workforce trust`, or register it in the app with `.tool(..)`".to_owned(),
            };
            self.warn(
                "tools",
                item,
                Code::UnknownTool,
                format!("the tool `{item}` is not granted, and is dropped"),
                help,
            );
        }
        let known = || granted.iter().copied().chain(BUILT_IN_TOOL_NAMES);
        let waits_anyway = |item: &&str| {
            grants.tools.iter().any(|tool| tool.spec.name == *item && tool.spec.is_attended)
                && !grants.unattended.matches(item)
        };
        for item in ruled.clone().filter(waits_anyway) {
            let message = format!("every call of `{item}` waits, whatever this rule says");
            let help = format!("to let the others run, add `{item}` to `unattended` under [tools] in workforce.toml");
            self.found.push(worker.places.item("approve", item).note(Code::RestrictionMatchesNothing, message, help));
        }
        // An import's `approve` also holds the built-in tools that its hooks would have guarded, granted or not.
        let is_ours = |item: &&str| *item == WEB_SEARCH || (worker.imported && BUILT_IN_TOOL_NAMES.contains(item));
        let restricted = worker.approve.iter().chain(ruled).filter(|item| !is_ours(item));
        for item in restricted.filter(unmatched).filter(|item| !dropped.contains(item)) {
            self.idle_restriction("approve", item, did_you_mean(item, known()));
        }
        let is_built_in = |item: &str| BUILT_IN_TOOL_NAMES.iter().any(|name| pattern_matches(item, name));
        let uses_servers = profile.is_some_and(|profile| !profile.servers.is_empty());
        for item in worker.disallowed_tools.iter().filter(unmatched).filter(|item| !is_built_in(item)) {
            // An imported agent often denies tools that only its own product has.
            let hint = did_you_mean(item, known());
            if !worker.imported || hint.is_some() || (uses_servers && item.starts_with("mcp__")) {
                self.idle_restriction("disallowedTools", item, hint);
            }
        }
    }

    fn idle_restriction(&mut self, key: &str, item: &str, hint: Option<String>) {
        let message = format!("`{item}` in `{key}` matches no granted tool, so it restricts nothing");
        let help = hint.unwrap_or_else(|| "remove it, or name an MCP server's tool as `mcp__server__tool`".to_owned());
        self.warn(key, item, Code::RestrictionMatchesNothing, message, help);
    }

    fn delegates(&mut self, profile: Option<&Profile>) {
        let worker = self.worker;
        let catalog = self.catalog;
        let named = worker.delegates.iter().flat_map(Patterns::iter).map(|item| ("delegates", item));
        for (key, item) in named.chain(worker.fallback.as_deref().map(|item| ("fallback", item))) {
            let ids = || catalog.roster.workers.keys().map(|id| id.as_str());
            // Hires and remote workers are not known until the workforce runs.
            let config = &catalog.roster.config;
            let group = item.split('.').next().unwrap_or(item);
            let comes_later = (item.contains('.') && group == HIRED_ORIGIN)
                || config.remotes.keys().any(|remote| pattern_matches(group, remote))
                || (!catalog.roster.workers.contains_key(item)
                    && profile
                        .is_some_and(|p| p.flow.flow.parts.nodes.iter().any(|nodes| pattern_matches(nodes, item))));
            if comes_later || (item.contains('*') && ids().any(|id| pattern_matches(item, id))) {
                continue;
            }
            let renamed = || catalog.profiles().find(|other| other.ids().any(|id| id == item));
            let target = catalog.profile(item).or_else(renamed);
            let declared = catalog.roster.workers.get(target.map_or(item, |target| target.id()));
            let why = match (declared, target, profile) {
                (None, ..) => {
                    let help = "`workforce ls` lists the ids; a team worker's is `<team>.<worker>`";
                    self.missing(key, item, (Code::UnknownDelegate, "worker"), ids(), help);
                    continue;
                }
                (Some(_), None, _) => "its own file has an error",
                (Some(other), ..) if other.id == worker.id => "a worker cannot delegate to itself",
                (Some(other), ..) if other.disable_model_invocation => "it has `disable-model-invocation`",
                (Some(other), ..) if !other.admits_caller(&worker.id) => {
                    "its `callers`, or its team's, leave this worker out"
                }
                (_, Some(other), Some(profile)) if !profile.may_delegate_to(other) => "the flow does not grant it",
                _ => continue,
            };
            let message = format!("`{key}` names `{item}`, which is out of reach: {why}");
            self.warn(key, item, Code::UnknownDelegate, message, format!("mend that, or remove it from `{key}`"));
        }
    }

    fn skills(&mut self, profile: &Profile) {
        let settings = &self.worker.skills;
        let skills = &self.catalog.library.skills;
        let near = || skills.unshadowed(&profile.scopes).map(|number| &skills.items[number]);
        let allowed = settings.allowed.iter().flat_map(Patterns::iter).map(|item| ("skills.allowed", item));
        for (key, item) in allowed.chain(settings.active.iter().map(|item| ("skills.active", item.as_str()))) {
            let is_pattern = key == "skills.allowed" && item.contains('*');
            if is_pattern && near().any(|skill| pattern_matches(item, &skill.name)) {
                continue;
            }
            let why = match skills.nearest(item, &profile.scopes).map(|number| &skills.items[number]) {
                None => {
                    let help = "a worker has the skills in its own folder, in its team's and in org/skills";
                    self.missing(
                        key,
                        item,
                        (Code::UnknownSkill, "skill in its folders"),
                        near().map(|s| &*s.name),
                        help,
                    );
                    continue;
                }
                Some(skill) if !profile.is_granted(skill) => "the flow does not grant it",
                Some(skill) if skill.disable_model_invocation && key == "skills.active" => {
                    "it has `disable-model-invocation`"
                }
                Some(_) => continue,
            };
            let message = format!("`{key}` names `{item}`, which is out of reach: {why}");
            self.warn(key, item, Code::UnknownSkill, message, format!("remove it from `{key}`"));
        }
    }

    fn resources(&mut self, profile: &Profile) {
        let resources = &self.catalog.library.resources;
        let near = || resources.in_scopes(&profile.scopes).map(|number| &*resources.items[number].id);
        for item in self.worker.resources.iter().flat_map(Patterns::iter) {
            if !near().any(|id| pattern_matches(item, id)) {
                let help = "`workforce ls` lists the ids; a team resource's is `teams/<team>/<name>`";
                self.missing("resources", item, (Code::UnknownResource, "resource in its folders"), near(), help);
            }
        }
    }

    fn domains(&mut self, profile: &Profile) {
        let carried = || profile.flow.domains.iter().map(String::as_str);
        for item in self
            .worker
            .discover
            .iter()
            .flatten()
            .filter(|item| !profile.flow.domains.contains(item) && !HELD_DOMAINS.contains(&item.as_str()))
        {
            let help = match did_you_mean(item, carried()) {
                Some(hint) if !BUILT_IN_DOMAINS.contains(&item.as_str()) => hint,
                _ if profile.flow.domains.is_empty() => "the flow has no door, and a file cannot add one".to_owned(),
                _ => format!("it carries {}, and a file cannot add to them", quoted(carried(), ", ")),
            };
            let message = format!("the flow `{}` carries no domain `{item}`", profile.flow.name);
            self.warn("discover", item, Code::UnknownDomain, message, help);
        }
    }

    fn renames(&mut self, profile: &Profile) {
        for id in self.worker.renamed_from.iter().filter(|id| !profile.other_ids.contains(id) || id.contains('*')) {
            let why = match self.catalog.roster.workers.get(id.as_str()) {
                Some(_) => "a worker still has that id",
                None if id.contains('*') => "it takes ids, and no patterns",
                None => "another worker names it first",
            };
            let message = format!("`{id}` in `renamedFrom` has no effect, since {why}");
            self.warn("renamedFrom", id, Code::InvalidRename, message, "remove it from `renamedFrom`");
        }
    }

    fn routing(&mut self, profile: &Profile) {
        let given = [("routing", self.worker.routing.is_some()), ("fallback", self.worker.fallback.is_some())];
        for (key, _) in given.into_iter().filter(|(_, given)| *given && profile.routing.is_none()) {
            let message = format!("`{key}` has no effect on the flow `{}`", profile.flow.name);
            self.found.push(self.worker.places.key(key).warning(Code::IgnoredKey, message, "add `flow: coordinator`"));
        }
    }

    fn limits(&mut self) {
        let numbers = |limits: Limits| {
            let Limits { steps, tokens, cost, seconds } = limits;
            [
                ("steps", steps.map(f64::from)),
                ("tokens", tokens.map(|n| n as f64)),
                ("cost", cost),
                ("seconds", seconds),
            ]
        };
        for ((key, own), (_, most)) in
            numbers(self.worker.limits).into_iter().zip(numbers(self.catalog.grants.limits.worker.0))
        {
            if let Some((own, most)) = own.zip(most).filter(|(own, most)| own > most) {
                let message = format!("`limits.{key}` is {own}, but a file cannot raise the limit of {most}");
                let help = format!("raise `{key}` under [limits] in workforce.toml");
                self.found.push(self.worker.places.key(&format!("limits.{key}")).warning(
                    Code::LimitNotRaised,
                    message,
                    help,
                ));
            }
        }
    }
}
