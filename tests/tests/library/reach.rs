//! Listed means accepted, and narrowing never adds, on random trees, grants and settings.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};
use workforce::Task;
use workforce::{CatalogContext, Delegation, Discovery, Error, Flow, Resources, Skills, Workforce};
use workforce_tests::Project;

use crate::support::*;

const WORKERS: [&str; 5] = ["me", "ann", "red.bob", "red.cy", "blue.di"];
const SKILLS: [&str; 5] = ["sk-alpha", "sk-apex", "sk-beta", "sk-gamma", "sk-delta"];
const FILLERS: usize = 11;
const DOMAINS: [&str; 3] = ["workers", "skills", "resources"];
/// Each folder, and what the ids of its resources start with.
const SCOPES: [(&str, &str); 5] = [
    ("org", ""),
    ("teams/red", "teams/red/"),
    ("teams/blue", "teams/blue/"),
    ("org/workers/me", "workers/me/"),
    ("teams/red/workers/bob", "teams/red/workers/bob/"),
];

fn resource_ids() -> Vec<String> {
    SCOPES.iter().flat_map(|(_, prefix)| ["one", "two"].map(|name| format!("{prefix}res-{name}"))).collect()
}

fn some_of(rng: &mut Rng, names: &[impl ToString]) -> Vec<String> {
    names.iter().filter(|_| rng.u8(..3) > 0).map(ToString::to_string).collect()
}

fn maybe(rng: &mut Rng, names: &[impl ToString], pattern: &str) -> Option<Vec<String>> {
    let mut list = some_of(rng, names);
    list.extend((rng.u8(..4) == 0).then(|| pattern.to_owned()));
    (rng.u8(..5) < 2).then_some(list)
}

fn worker_keys(rng: &mut Rng) -> Vec<(&'static str, Value)> {
    let mut domains = maybe(rng, &DOMAINS, "skills");
    domains.iter_mut().for_each(Vec::dedup);
    let mut keys = vec![
        ("discover", json!(domains)),
        ("delegates", json!(maybe(rng, &WORKERS, "red.*"))),
        ("resources", json!(maybe(rng, &resource_ids(), "teams/*"))),
        ("skills.allowed", json!(maybe(rng, &SKILLS, "sk-a*"))),
        ("skills.active", json!((rng.u8(..4) == 0).then(|| [SKILLS[rng.usize(..5)]]))),
        ("skills.dynamicActivation", [json!(false), json!(true)].get(rng.usize(..8)).cloned().into()),
        ("skills.catalogContext", [json!(false), json!(true), json!("auto")].get(rng.usize(..5)).cloned().into()),
        ("catalogContext", [json!(false), json!(true), json!("auto")].get(rng.usize(..5)).cloned().into()),
        ("tools", json!((rng.u8(..3) == 0).then_some(["pay"]))),
        ("disable-model-invocation", json!(rng.u8(..6) == 0)),
    ];
    keys.retain(|(_, value)| !value.is_null());
    keys
}

fn declare(project: Project, id: &str, keys: &[(&str, Value)]) -> Project {
    project.worker(id, "Works.", &keys.iter().map(|(key, value)| format!("{key}: {value}\n")).collect::<String>())
}

fn random_material(rng: &mut Rng) -> Project {
    let project = Project::new(&[]);
    // A long `when_to_use` pushes a catalog over its budget once there are enough skills.
    let long = format!("when_to_use: {}", "Often. ".repeat(140));
    let extra = if rng.u8(..3) == 0 { 9 } else { 0 };
    let project = (0..extra).fold(project, |project, n| project.skill(&format!("sk-a{n}"), "Fills.", &long));
    // Long descriptions do the same for the list of workers.
    let fillers = if rng.u8(..3) == 0 { FILLERS } else { 0 };
    let long = "Works. ".repeat(57);
    let project = (0..fillers).fold(project, |project, n| project.worker(&format!("red.x{n}"), &long, ""));
    for (folder, _) in SCOPES {
        for name in SKILLS {
            let keys = ["", "", "", "disable-model-invocation: true", "context: fork"].get(rng.usize(..9));
            let text = keys.map(|keys| format!("---\ndescription: Helps.\n{keys}\n---\nHelp."));
            text.iter().for_each(|text| project.write(&format!("{folder}/skills/{name}/SKILL.md"), text));
        }
        for name in some_of(rng, &["one", "two"]) {
            let text = format!("---\nllmReadable: {}\n---\n# Facts", rng.u8(..4) > 0);
            project.write(&format!("{folder}/resources/res-{name}.md"), &text);
        }
    }
    project
}

fn random_flow(rng: &mut Rng) -> Flow {
    let everything = || vec!["*".to_owned()];
    let mut skills = Skills::new().allowed(maybe(rng, &SKILLS, "sk-a*").unwrap_or_else(everything));
    if let Some(&setting) = [CatalogContext::Listed, CatalogContext::Hidden, CatalogContext::Auto].get(rng.usize(..6)) {
        skills = skills.catalog_context(setting);
    }
    let mut door = Discovery::new().door(rng.u8(..8) > 0);
    if let Some(domain) = DOMAINS.get(rng.usize(..12)) {
        door = door.without(*domain);
    }
    let mut flow = Flow::agent().uses(door);
    if let Some(&setting) = [CatalogContext::Listed, CatalogContext::Hidden, CatalogContext::Auto].get(rng.usize(..8)) {
        flow = flow.catalog_context(setting);
    }
    flow = flow.uses(Delegation::new().allowed(maybe(rng, &WORKERS, "red.*").unwrap_or_else(everything)));
    if rng.u8(..8) > 0 {
        flow = flow.uses(skills.dynamic_activation(rng.u8(..8) > 0));
    }
    if rng.u8(..8) > 0 {
        flow = flow.uses(Resources::new().allowed(maybe(rng, &resource_ids(), "*one").unwrap_or_else(everything)));
    }
    flow
}

async fn opened(project: &Project, flow: Flow) -> Option<Workforce> {
    match staged(project).tool(Probe::new("pay")).flow("agent", flow).open().await {
        Err(Error::Setup(fault)) if fault.code() == "skills-unreachable" => None,
        team => Some(team.unwrap()),
    }
}

/// For each domain, the names that its tool really takes. `None` when the worker is kept out.
async fn accepted(team: &Workforce, worker: &str) -> Option<[BTreeSet<String>; 3]> {
    if let Err(fault) = team.prompt(worker).await {
        assert_says(fault, "neither in its prompt nor behind the door");
        return None;
    }
    let skills = SKILLS.map(str::to_owned).into_iter().chain((0..9).map(|n| format!("sk-a{n}")));
    let workers = WORKERS.map(str::to_owned).into_iter().chain((0..FILLERS).map(|n| format!("red.x{n}")));
    let mut tries: Vec<(usize, String, Call<'_>)> = workers.map(|id| (0, id.clone(), delegate(&id, "Hello"))).collect();
    tries.extend(skills.map(|name| (1, name.clone(), ("loadSkill", json!({"name": name})))));
    let read = |id: String| (2, id.clone(), ("readResource", json!({"uri": format!("resource://{id}")})));
    tries.extend(resource_ids().into_iter().map(read));
    let calls: Vec<_> = tries.iter().map(|(.., call)| call.clone()).collect();
    let mut accepted: [BTreeSet<String>; 3] = Default::default();
    for ((domain, name, _), result) in tries.into_iter().zip(call_all(team, worker, &calls).await) {
        accepted[domain].extend((!result.is_error).then_some(name));
    }
    Some(accepted)
}

/// The names in the list that follows `heading` in a system prompt.
fn in_prompt(system: &str, heading: &str) -> BTreeSet<String> {
    let lines = system.lines().skip_while(|line| !line.starts_with(heading)).skip(1);
    let names = lines.map_while(|line| line.strip_prefix("- ")?.split_once(": "));
    names.map(|(name, _)| name.trim_start_matches("resource://").to_owned()).collect()
}

/// Checks one worker, and says where each of its domains is listed.
async fn assert_listed_is_accepted(team: &Workforce, worker: &str, context: &str) -> Vec<(&'static str, &'static str)> {
    let Some(accepted) = accepted(team, worker).await else { return Vec::new() };
    // This request matches every worker, skill and resource.
    let prompt = team.prompt_for(&Task::new(worker, "Works. Helps. Fills. Facts.")).await.unwrap();
    let message = prompt.message.as_deref().unwrap();
    let description = |name: &str| prompt.tools.iter().find(|tool| tool.name == name).map(|tool| &*tool.description);
    let views = [("Colleagues", "delegate"), ("Skills that", "loadSkill"), ("Resources that", "readResource")];
    let mut places = Vec::new();
    for ((domain, (heading, tool)), accepted) in DOMAINS.into_iter().zip(views).zip(&accepted) {
        let at_the_door: BTreeSet<_> = listed(team, worker, domain).await.into_iter().collect();
        let after_request = if domain == "resources" { quoted(message) } else { in_prompt(message, heading) };
        let in_prompt = in_prompt(&prompt.system, heading);
        let has_domain = description("discover").is_some_and(|text| text.contains(domain));
        assert_eq!(if has_domain { &at_the_door } else { &in_prompt }, accepted, "{context}, {domain}");
        assert!([at_the_door, in_prompt.clone()].iter().all(|list| list.is_empty() || list == accepted), "{context}");
        assert!(after_request.is_subset(accepted), "{context}, {domain}");
        assert_eq!(description(tool).is_some(), !accepted.is_empty(), "{context}, {tool}");
        if let Some(text) = description(tool) {
            assert_eq!(text.contains("system context"), !in_prompt.is_empty(), "{context}: {text}");
            assert_eq!(text.contains("discover"), in_prompt.is_empty(), "{context}: {text}");
            assert_eq!(text.contains("after the user's message"), !after_request.is_empty(), "{context}: {text}");
            let known = ["system context", "discover first", "after the user's message"];
            places.extend(known.into_iter().find(|place| text.contains(place)).map(|place| (domain, place)));
        }
    }
    places
}

/// The ids of the resources that `message` quotes.
fn quoted(message: &str) -> BTreeSet<String> {
    let ids = message.lines().filter_map(|line| line.strip_prefix("[resource://")?.split([',', ']']).next());
    ids.map(str::to_owned).collect()
}

#[tokio::test]
async fn for_any_tree_what_is_listed_is_what_is_accepted_and_each_description_agrees_with_the_prompt() {
    let mut places = BTreeSet::new();
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let project = random_material(rng);
        let project = WORKERS.iter().fold(project, |project, id| declare(project, id, &worker_keys(rng)));
        let Some(team) = opened(&project, random_flow(rng)).await else { continue };
        for worker in ["me", "red.bob", "blue.di"] {
            places.extend(assert_listed_is_accepted(&team, worker, &format!("seed {seed}, {worker}")).await);
        }
    }
    assert_eq!(places.len(), 9, "the cases must cover every way of listing each domain: {places:?}");
}

#[tokio::test]
async fn for_any_tree_narrowing_a_grant_or_a_file_never_adds() {
    let mut shrunk = 0;
    for seed in 100..150 {
        let rng = &mut Rng::with_seed(seed);
        let project = random_material(rng);
        let project = WORKERS.iter().fold(project, |project, id| declare(project, id, &worker_keys(rng)));
        let (flow, mut keys) = (random_flow(rng), worker_keys(rng));
        let reach = async |project: &Project, flow: Flow| accepted(&opened(project, flow).await?, "red.bob").await;

        let all = json!(["*"]);
        let project = declare(project, "red.bob", &[("delegates", all.clone()), ("resources", all)]);
        let granted = reach(&project, flow.clone()).await;
        let project = declare(project, "red.bob", &keys);
        let by_file = reach(&project, flow.clone()).await;
        // Taking a skill out of `active` makes it loadable, so that list stays.
        for (_, list) in keys.iter_mut().filter(|(key, _)| *key != "skills.active") {
            list.as_array_mut().into_iter().for_each(|list| list.retain(|_| rng.bool()));
        }
        let project = declare(project, "red.bob", &keys);
        let by_shorter_lists = reach(&project, flow.clone()).await;
        // Withholding a tool from a colleague makes it safe to reach, so the grant of tools stays too.
        let flow = flow.uses(Delegation::new().allowed(some_of(rng, &WORKERS)));
        let by_app = reach(&project, flow.uses(Discovery::new().without(DOMAINS[rng.usize(..3)]))).await;

        let stages: Vec<_> = [granted, by_file, by_shorter_lists, by_app].into_iter().flatten().collect();
        for pair in stages.windows(2) {
            assert!(pair[0].iter().zip(&pair[1]).all(|(wide, narrow)| narrow.is_subset(wide)), "seed {seed}: {pair:?}");
            shrunk += usize::from(pair[0] != pair[1]);
        }
    }
    assert!(shrunk > 30, "only {shrunk} cases narrowed anything");
}

#[tokio::test]
async fn a_worker_with_side_effects_is_reached_only_by_one_that_holds_them_or_names_it() {
    let project = solo("")
        .worker("payer", "Pays.", "tools: pay")
        .worker("peer", "Pays too.", "tools: pay")
        .worker("reader", "Looks.", "tools: look")
        .worker("boss", "Leads.", "delegates: payer");
    let look = Probe::new("look").marked(workforce::ToolSpec::read_only);
    let team = open(staged(&project).tool(Probe::new("pay")).tool(look)).await;
    assert_eq!(listed(&team, "solo", "workers").await, ["boss", "reader"]);
    assert_eq!(listed(&team, "peer", "workers").await, ["boss", "payer", "reader", "solo"]);
    assert_eq!(listed(&team, "boss", "workers").await, ["payer"]);
}
