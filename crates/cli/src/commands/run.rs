//! `workforce run`.

use clap::Args;
use workforce_runtime::{Task, Workforce};

use crate::args::Global;
use crate::failure::{Done, Failure};
use crate::follow::Follower;

#[derive(Args)]
pub(crate) struct Options {
    /// The worker's id
    worker: String,
    /// What to do, or `-` to read it from stdin. A leading `/name` invokes that skill
    task: String,
    /// Continue this conversation, or start it
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
}

/// `text`, or all of stdin if that is `-`.
pub(super) fn or_stdin(text: String) -> Result<String, Failure> {
    if text == "-" {
        std::io::read_to_string(std::io::stdin()).map_err(Failure::at("stdin".as_ref()))
    } else {
        Ok(text)
    }
}

pub(super) async fn run(global: &Global, team: &Workforce, options: Options) -> Done {
    let task = Task::new(options.worker, or_stdin(options.task)?);
    let run = team.start(options.conversation.into_iter().fold(task, Task::conversation)).await?;
    let mut follower = Follower::new(global, team);
    let outcome = follower.follow(run).await?;
    Ok(follower.conclude(&outcome))
}
