//! `workforce state`.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Map, json};
use workforce::Error;
use workforce_store::Location;

use crate::args::Global;
use crate::failure::{Done, Exit, Failure};
use crate::output::{
    safe, {self},
};

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Copy a SQLite state into an empty PostgreSQL one, and compare every row. The file is left as it is
    #[command(allow_missing_positional = true)]
    Copy {
        /// The SQLite file [default: the present state]
        from: Option<PathBuf>,
        /// A `postgres://` URL. PGPASSWORD keeps its password off the command line
        to: PathBuf,
    },
}

pub(super) async fn run(global: &Global, Action::Copy { from, to }: Action) -> Done {
    let from = match from {
        Some(from) => Location::parse(&from).map_err(Error::from)?,
        None => {
            global.builder().check_state().await?;
            global.builder().location()?
        }
    };
    let to = Location::parse(&to).map_err(Error::from)?;
    let (Location::File(file), Location::Postgres(url)) = (&from, &to) else {
        return Err(Failure::said(format_args!(
            "`state copy` goes from a SQLite file to a `postgres://` URL, not from {from} to {to}"
        )));
    };
    let rows = workforce_store::copy(file, url).await.map_err(Error::from)?;
    if global.json {
        let rows: Map<_, _> = rows.iter().map(|(table, count)| ((*table).to_owned(), json!(count))).collect();
        output::json(&json!({"from": from.to_string(), "to": to.to_string(), "rows": rows}));
    } else {
        output::table("", rows.iter().map(|(table, count)| [(*table).to_owned(), count.to_string()]));
        output::line(format_args!("Copied and verified. Set --state or WORKFORCE_STATE to {}", safe(&to.to_string())));
    }
    Ok(Exit::Success)
}
