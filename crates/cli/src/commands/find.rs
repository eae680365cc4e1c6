//! `workforce find`.

use std::collections::BTreeMap;

use clap::Args;
use serde_json::{Value, json};
use workforce_connect::ard::{
    Finder, Found, Hit, Kind, {self},
};

use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::output::{
    DIM, ERROR, GOOD, NAME, brief, {self},
};

#[derive(Args)]
pub(crate) struct Options {
    /// What is needed, in plain words
    #[arg(required_unless_present = "install")]
    query: Option<String>,
    /// Keep this type, or any other that is given: agent, mcp, skill, api or a media type
    #[arg(long = "type", value_name = "TYPE", value_parser = media_types, conflicts_with = "install")]
    types: Vec<MediaTypes>,
    /// The most hits, up to 100
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=100))]
    limit: u8,
    /// Verify the skill with this identifier, and install it in org/skills
    #[arg(long, value_name = "ID")]
    install: Option<String>,
}

#[derive(Clone)]
struct MediaTypes(Vec<String>);

fn media_types(name: &str) -> Result<MediaTypes, &'static str> {
    match Kind::ALL.iter().find(|kind| kind.as_str() == name) {
        Some(kind) => Ok(MediaTypes(kind.media_types().iter().map(|&name| name.to_owned()).collect())),
        None if name.contains('/') => Ok(MediaTypes(vec![name.to_owned()])),
        None => Err("name agent, mcp, skill, api or a media type"),
    }
}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    let snapshot = global.builder().read()?;
    global.mention(&snapshot.diagnostics);
    let roster = &snapshot.catalog.roster;
    let finder = ard::finder(&roster.config, &roster.project, &roster.root).map_err(Failure::said)?;
    if let Some(id) = &options.install {
        return install(global, &finder, id, options.query.as_deref()).await;
    }
    let types: Vec<String> = options.types.into_iter().flat_map(|types| types.0).collect();
    let filter = BTreeMap::from_iter((!types.is_empty()).then(|| ("type".to_owned(), types)));
    let found = finder.find(&options.query.unwrap_or_default(), &filter, options.limit.into()).await;
    if global.json {
        let hits: Vec<Value> = found.hits.iter().map(as_json).collect();
        output::json(&json!({"hits": hits, "problems": found.problems, "unfollowed": found.unfollowed}));
    } else {
        print(&found);
    }
    Ok(Exit::unless(found.hits.is_empty() && !found.problems.is_empty()))
}

async fn install(global: &Global, finder: &Finder, id: &str, need: Option<&str>) -> Done {
    let verified = finder.get(id, need).await.map_err(Failure::said)?;
    let folder = finder.install(&verified).map_err(Failure::said)?;
    let path = folder.to_string_lossy();
    if global.json {
        output::json(&json!({"id": id, "identity": verified.identity(), "digest": verified.digest(), "path": path}));
    } else {
        output::line(format_args!("Installed {}, signed by {}.", output::safe(&path), brief(verified.identity(), 200)));
    }
    Ok(Exit::Success)
}

fn as_json(hit: &Hit) -> Value {
    let verified = hit.verdict.as_ref().ok();
    json!({
        "id": hit.id,
        "name": hit.name,
        "type": hit.media_type,
        "description": hit.description,
        "source": hit.source,
        "score": hit.score,
        "verified": verified.is_some(),
        "identity": verified.map(|verified| verified.identity()),
        "refused": hit.verdict.as_ref().err(),
        "unusable": verified.and_then(|verified| verified.check_usable().err()).map(|why| why.to_string()),
    })
}

fn print(found: &Found) {
    found.problems.iter().for_each(output::warn);
    for referral in &found.unfollowed {
        output::progress(format_args!("{DIM}not followed: {}{DIM:#}", brief(referral, 400)));
    }
    if found.hits.is_empty() && found.problems.is_empty() {
        output::line("Nothing was found.");
    }
    for hit in &found.hits {
        output::line(format_args!("{NAME}{}{NAME:#}  {}", brief(&hit.id, 512), brief(&hit.description, 100)));
        let facts = format!("{} · score {} · from {}", hit.media_type, hit.score, hit.source);
        output::line(format_args!("  {DIM}{}{DIM:#}", brief(&facts, 400)));
        match &hit.verdict {
            Ok(verified) => {
                let unusable = verified.check_usable().err().map(|why| format!(", but no worker can use it: {why}"));
                let verdict = format!("signed by {}{}", verified.identity(), unusable.unwrap_or_default());
                output::line(format_args!("  {GOOD}verified{GOOD:#}: {}", brief(&verdict, 400)));
            }
            Err(refused) => {
                output::line(format_args!("  {ERROR}refused{ERROR:#}: {}", brief(&refused.to_string(), 400)))
            }
        }
    }
}
