//! `workforce run`.

use std::io::Read;

use clap::Args;
use workforce::{Effort, Workforce};
use workforce_runtime::scheduler::MAX_TASK_BYTES;

use crate::args::{Global, OnBehalf};
use crate::failure::{Done, Failure};
use crate::follow::Follower;

#[derive(Args)]
pub(crate) struct Options {
    /// The worker's id
    worker: String,
    /// What to do, or `-` to read it from stdin. A leading `/name` invokes that skill
    task: String,
    /// Send an image or a PDF with the task
    #[arg(long, value_name = "FILE")]
    attach: Vec<std::path::PathBuf>,
    /// Continue this conversation, or start it
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    #[command(flatten)]
    on_behalf: OnBehalf,
    /// How much the model's choice of words varies, from 0 to 2
    #[arg(long, value_name = "N")]
    temperature: Option<f64>,
    /// The most tokens that one reply may have
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_tokens: Option<u32>,
    /// How much the model reasons: none, low, medium or high
    #[arg(long, value_parser = effort)]
    effort: Option<Effort>,
}

fn effort(word: &str) -> Result<Effort, serde_json::Error> {
    serde_json::from_value(word.into())
}

/// `text`, or all of stdin if that is `-`.
pub(super) fn or_stdin(text: String) -> Result<String, Failure> {
    if text != "-" {
        return Ok(text);
    }
    let mut bytes = Vec::new();
    let mut stdin = std::io::stdin().take(MAX_TASK_BYTES as u64 + 1);
    stdin.read_to_end(&mut bytes).map_err(Failure::at("stdin".as_ref()))?;
    if bytes.len() > MAX_TASK_BYTES {
        return Err(Failure::said("stdin: a text is limited to 8 MiB; put long texts in a file or a resource"));
    }
    let text = workforce_roster::decode(&bytes).map_err(|error| Failure::said(format_args!("stdin: {error}")))?;
    Ok(text.into_owned())
}

pub(super) async fn run(global: &Global, team: &Workforce, options: Options) -> Done {
    let mut task = options.on_behalf.task(&options.worker, &or_stdin(options.task)?);
    for file in &options.attach {
        task = task.attach(workforce::Attachment::from_file(file).map_err(Failure::said)?);
    }
    if let Some(conversation) = options.conversation {
        task = task.conversation(conversation);
    }
    if let Some(temperature) = options.temperature {
        task = task.temperature(temperature);
    }
    if let Some(max_tokens) = options.max_tokens {
        task = task.max_tokens(max_tokens);
    }
    if let Some(effort) = options.effort {
        task = task.effort(effort);
    }
    let run = team.start(task).await?;
    let mut follower = Follower::new(global, team);
    let outcome = follower.follow(run).await?;
    Ok(follower.conclude(&outcome))
}
