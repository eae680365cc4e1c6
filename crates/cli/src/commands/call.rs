//! `workforce call`.

use clap::Args;
use serde_json::{Map, Value};
use workforce::Workforce;

use super::run::or_stdin;
use crate::args::{Global, OnBehalf};
use crate::failure::{Done, Failure};
use crate::follow::Follower;

#[derive(Args)]
pub(crate) struct Options {
    /// The tool's name
    tool: String,
    /// Its arguments as a JSON object, or `-` to read that from stdin
    #[arg(default_value = "{}")]
    arguments: String,
    /// The worker whose reach and approvals apply
    #[arg(long = "as", value_name = "WORKER")]
    worker: String,
    #[command(flatten)]
    on_behalf: OnBehalf,
}

pub(super) async fn run(global: &Global, team: &Workforce, options: Options) -> Done {
    let arguments: Map<String, Value> = serde_json::from_str(&or_stdin(options.arguments)?)
        .map_err(|error| Failure::said(format_args!("the arguments are not a JSON object: {error}")))?;
    let task = options.on_behalf.task(&options.worker, &Value::Object(arguments).to_string()).call(options.tool);
    let mut follower = Follower::new(global, team).with_no_model();
    let outcome = follower.follow(team.start(task).await?).await?;
    Ok(follower.conclude(&outcome))
}
