//! `workforce new`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::init::create;
use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::output::{
    brief, safe, {self},
};

#[derive(Subcommand)]
pub(crate) enum Kind {
    /// Add a worker: `<name>` at org level, or `<team>.<name>`
    Worker {
        #[command(flatten)]
        named: Named,
        /// The team that it belongs to
        #[arg(long)]
        team: Option<String>,
    },
    /// Add a skill, for everyone unless a team or a worker is named
    Skill {
        #[command(flatten)]
        named: Named,
        /// Only for this team
        #[arg(long)]
        team: Option<String>,
        /// Only for this worker
        #[arg(long, value_name = "ID", conflicts_with = "team")]
        worker: Option<String>,
    },
    /// Add a team
    Team(Named),
}

#[derive(Args)]
pub(crate) struct Named {
    /// Its name
    name: String,
    /// What it is for, in one line
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

/// A name that is safe as a folder on every system, and as a part of an id.
fn checked(name: &str) -> Result<&str, Failure> {
    let is_plain =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    if is_plain && name.len() <= 64 {
        Ok(name)
    } else {
        Err(Failure::said(format!("the name `{}` must be up to 64 letters, digits, `-` or `_`", brief(name, 80))))
    }
}

fn team_folder(team: Option<&str>) -> Result<PathBuf, Failure> {
    match team {
        None => Ok("org".into()),
        Some(team @ ("org" | "hired")) => Err(Failure::said(format!("the team name `{team}` is reserved"))),
        Some(team) => Ok(["teams", checked(team)?].iter().collect()),
    }
}

/// The folder and the name of the worker `id`.
fn worker_folder<'a>(id: &'a str, team: Option<&str>) -> Result<(PathBuf, &'a str), Failure> {
    let (team, name) =
        id.split_once(['.', '/']).filter(|_| team.is_none()).map_or((team, id), |(team, name)| (Some(team), name));
    Ok((team_folder(team)?.join("workers").join(checked(name)?), name))
}

impl Named {
    fn description(&self, start: &str, name: &str) -> String {
        let text = self.description.clone().unwrap_or_else(|| format!("{start} {}.", name.replace(['-', '_'], " ")));
        // A JSON string is a YAML string, whatever is in it.
        format!("description: {}", json!(text))
    }
}

pub(super) fn run(global: &Global, kind: Kind) -> Done {
    let (file, text) = match &kind {
        Kind::Worker { named, team } => {
            let (folder, name) = worker_folder(&named.name, team.as_deref())?;
            let keys = format!(
                "# Others choose this worker on its description, and on examples of the requests that it should get.\n\
                 {}\nexamples: []\n# tools: [readFile]\n# delegates: []",
                named.description("Handles requests about", name)
            );
            (
                folder.join("WORKER.md"),
                format!("---\n{keys}\n---\nYou handle {name}. Answer briefly, and say so when you do not know.\n"),
            )
        }
        Kind::Skill { named, team, worker } => {
            let name = checked(&named.name)?;
            let owner = match worker {
                Some(id) => {
                    Some(worker_folder(id, None)?.0).filter(|folder| global.root.join(folder).is_dir()).ok_or_else(
                        || Failure::said(format!("there is no worker `{id}`; `workforce new worker {id}` adds it")),
                    )?
                }
                None => team_folder(team.as_deref())?,
            };
            let keys = format!("name: {}\n{}", json!(name), named.description("The steps for", name));
            let body = "1. Say what to find out first.\n2. Say what to do with it.\n3. Say what a good answer holds.";
            (owner.join("skills").join(name).join("SKILL.md"), format!("---\n{keys}\n---\n{body}\n"))
        }
        Kind::Team(named) => {
            let keys = format!(
                "# The text below comes before the instructions of each worker of the team.\n{}",
                named.description("Looks after", &named.name)
            );
            (
                team_folder(Some(&named.name))?.join("TEAM.md"),
                format!("---\n{keys}\n---\nYou are part of the {} team.\n", named.name),
            )
        }
    };
    let path = global.root.join(file);
    if !create(&path, &text)? {
        return Err(Failure::at(&path)("it exists already, and was left as it is"));
    }
    if global.json {
        output::json(&json!({"path": path.to_string_lossy()}))
    } else {
        output::line(format_args!("Wrote {}", safe(&path.to_string_lossy())))
    }
    Ok(Exit::Success)
}
