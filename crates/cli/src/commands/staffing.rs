//! `workforce hire` and `workforce fire`.

use clap::Args;
use serde_json::json;
use workforce_core::inventory::Hire;
use workforce_runtime::Workforce;

use super::run::or_stdin;
use crate::args::Global;
use crate::failure::{Done, Exit};
use crate::output;

#[derive(Args)]
pub(crate) struct HireOptions {
    /// Its id will be `hired.<NAME>`
    name: String,
    /// The line that others choose it on
    #[arg(long, value_name = "TEXT")]
    description: String,
    /// Its system prompt, or `-` to read that from stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: String,
    /// The granted tools that it uses
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tools: Option<Vec<String>>,
}

pub(super) async fn hire(global: &Global, team: &Workforce, options: HireOptions) -> Done {
    let hire = Hire::new(options.name, options.description, or_stdin(options.instructions)?);
    let worker = team.hire(options.tools.into_iter().fold(hire, Hire::tools)).await?;
    match global.json {
        true => output::json(&json!({"worker": worker})),
        false => output::line(format_args!("Hired {worker}.")),
    }
    Ok(Exit::Success)
}

pub(super) async fn fire(global: &Global, team: &Workforce, worker: &str) -> Done {
    let fired: Vec<String> =
        team.host().world.fire(worker, None).await?.into_iter().map(|event| event.worker).collect();
    match global.json {
        true => output::json(&json!({"fired": fired})),
        false => output::line(format_args!("Fired {}.", fired.join(", "))),
    }
    Ok(Exit::Success)
}
