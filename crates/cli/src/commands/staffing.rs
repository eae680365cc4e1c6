//! `workforce hire` and `workforce fire`.

use clap::Args;
use serde_json::json;
use workforce::{Hire, Workforce};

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
    let mut hire = Hire::new(options.name, options.description, or_stdin(options.instructions)?);
    if let Some(tools) = options.tools {
        hire = hire.tools(tools);
    }
    let worker = team.hire(hire).await?;
    if global.json {
        output::json(&json!({"worker": worker}))
    } else {
        output::line(format_args!("Hired {worker}."))
    }
    Ok(Exit::Success)
}

pub(super) async fn fire(global: &Global, team: &Workforce, worker: &str) -> Done {
    let fired: Vec<String> = team.host().world.fire(worker, None, &Default::default()).await?;
    if global.json {
        output::json(&json!({"fired": fired}))
    } else {
        output::line(format_args!("Fired {}.", fired.join(", ")))
    }
    Ok(Exit::Success)
}
