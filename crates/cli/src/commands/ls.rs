//! `workforce ls`.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use crate::args::Global;
use crate::failure::{Done, Exit};
use crate::output::{
    BOLD, {self},
};

#[derive(Serialize)]
struct Item<'a> {
    id: &'a str,
    description: &'a str,
    path: Cow<'a, str>,
}

fn sorted<'a>(items: impl Iterator<Item = (&'a str, &'a String, &'a Path)>) -> Vec<Item<'a>> {
    let mut items: Vec<_> =
        items.map(|(id, description, path)| Item { id, description, path: path.to_string_lossy() }).collect();
    items.sort_by_key(|item| item.id);
    items
}

pub(super) fn run(global: &Global) -> Done {
    let snapshot = global.builder().read()?;
    global.mention(&snapshot.diagnostics);
    let roster = &snapshot.catalog.roster;
    let workers = sorted(
        snapshot.catalog.profiles().map(|profile| (profile.id(), &profile.worker.description, &*profile.worker.path)),
    );
    let skills = sorted(roster.skills.iter().map(|skill| (&*skill.id, &skill.description, &*skill.path)));
    let resources =
        sorted(roster.resources.iter().map(|resource| (&*resource.id, &resource.description, &*resource.path)));
    if global.json {
        output::json(&json!({"workers": workers, "skills": skills, "resources": resources}));
        return Ok(Exit::Success);
    }
    for (heading, items) in [("Workers", workers), ("\nSkills", skills), ("\nResources", resources)] {
        output::line(format_args!("{BOLD}{heading}{BOLD:#} ({})", items.len()));
        output::table("  ", items.iter().map(|item| [item.id.to_owned(), item.description.to_owned()]));
    }
    Ok(Exit::Success)
}
