//! `workforce chat`.

use clap::Args;
use futures::FutureExt;
use rustyline::completion::Completer;
use rustyline::config::{Behavior, Config};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Context, Editor};
use workforce::{Run, Status, Task, Workforce};
use workforce_core::run::RunId;
use workforce_core::store::RunFilter;
use workforce_core::text::suggest;

use crate::args::OnBehalf;
use crate::args::{Global, shell_word};
use crate::cluster::Role;
use crate::failure::{Done, Exit, Failure};
use crate::follow::{Follower, while_reading};
use crate::output::{
    DIM, safe, {self},
};

const HELP: &str = "/<skill> [input] invokes a skill, /skills lists them, /new starts afresh, and /exit or Ctrl-D leaves.\n\
    End a line with \\ to go on in the next. Ctrl-C stops an answer.";
const COMMANDS: [&str; 5] = ["help", "skills", "new", "exit", "quit"];

#[derive(Args)]
pub(crate) struct Options {
    /// The worker's id. It can be left out where there is a front-desk, or only one worker
    worker: Option<String>,
    /// Continue this conversation, or start it
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    #[command(flatten)]
    on_behalf: OnBehalf,
    /// Look for changes this often, in milliseconds, where the file system sends no events
    #[arg(long, value_name = "MS")]
    poll: Option<u64>,
}

/// Completes what follows a leading `/`.
#[derive(Default)]
struct Names(Vec<String>);

impl Completer for Names {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = line[..at].strip_prefix('/');
        Ok((1, self.0.iter().filter(|name| typed.is_some_and(|typed| name.starts_with(typed))).cloned().collect()))
    }
}

impl rustyline::hint::Hinter for Names {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Names {}
impl rustyline::validate::Validator for Names {}
impl rustyline::Helper for Names {}

pub(super) async fn run(global: &Global, options: Options) -> Done {
    let mut builder = global.driving(Role::Command)?.watch();
    if let Some(millis) = options.poll {
        builder = builder.poll(std::time::Duration::from_millis(millis));
    }
    let team = builder.open().await?;
    global.mention(&team.diagnostics());
    let done = converse(global, &team, options).await;
    team.close().await;
    done
}

async fn default_worker(team: &Workforce) -> Result<String, Failure> {
    let world = team.host().world.current().await?;
    let only = world.staff().first().filter(|_| world.staff().len() == 1);
    let worker = only.or(world.profile("front-desk")).map(|profile| profile.id().to_owned());
    worker.ok_or_else(|| {
        Failure::said(format!("name the worker to talk with: {}", suggest("", world.staff().iter().map(|p| p.id()))))
    })
}

/// The skills that a person can invoke now, with their descriptions.
async fn skills(team: &Workforce, worker: &str) -> Result<Vec<[String; 2]>, Failure> {
    let reach = team.host().world.reach(worker).await?;
    let mut skills: Vec<_> =
        reach.invocable_skills().map(|skill| [skill.name.to_string(), skill.description.clone()]).collect();
    skills.sort();
    Ok(skills)
}

/// The next message, or `None` when the person leaves.
fn read(editor: &mut Editor<Names, DefaultHistory>, at_terminal: bool) -> Result<Option<String>, Failure> {
    let mut message = String::new();
    loop {
        let prompt = if message.is_empty() { "> " } else { ". " };
        match editor.readline(if at_terminal { prompt } else { "" }) {
            Ok(line) => match line.strip_suffix('\\') {
                Some(part) => message += &format!("{part}\n"),
                None => return Ok(Some(message + &line)),
            },
            Err(ReadlineError::Interrupted) => message.clear(),
            Err(ReadlineError::Eof) => return Ok(Some(message).filter(|message| !message.is_empty())),
            Err(error) => return Err(Failure::said(format_args!("cannot read from the terminal: {error}"))),
        }
    }
}

async fn converse(global: &Global, team: &Workforce, options: Options) -> Done {
    let worker = match options.worker {
        Some(worker) => worker,
        None => default_worker(team).await?,
    };
    let mut known = skills(team, &worker).await?;
    let mut conversation = options.conversation.unwrap_or_else(|| RunId::random().to_string());
    let at_terminal = std::io::IsTerminal::is_terminal(&std::io::stdin());
    let behavior = if at_terminal { Behavior::PreferTerm } else { Behavior::Stdio };
    let mut editor = Editor::with_config(Config::builder().auto_add_history(true).behavior(behavior).build())
        .map_err(Failure::said)?;
    let mut follower = Follower::of_series(global, team);
    let mut generation = team.generation();
    let mut exit = Exit::Success;
    output::progress(format_args!("{DIM}Talking with {}. /help has the commands.{DIM:#}", safe(&worker)));

    let mut terminated = std::pin::pin!(termination());
    // A person sees each failure and goes on. The later lines of a script would rest on an answer that never came.
    while at_terminal || exit == Exit::Success {
        editor.set_helper(Some(Names(
            known.iter().map(|[name, _]| name.clone()).chain(COMMANDS.map(str::to_owned)).collect(),
        )));
        let Some(message) = while_reading(|| read(&mut editor, at_terminal))? else { break };
        if std::mem::replace(&mut generation, team.generation()) != generation {
            output::progress(format_args!("{DIM}The files were reloaded.{DIM:#}"));
            global.mention(&team.diagnostics());
        }
        known = skills(team, &worker).await.unwrap_or_default();
        let first_word = message.split_whitespace().next();
        let is_skill = |name: &str| {
            known.iter().any(|[skill, _]| skill == name || skill.split_once(':').is_some_and(|(_, bare)| bare == name))
        };
        // A path, such as /etc/hosts, is no command.
        match first_word.and_then(|word| word.strip_prefix('/')).filter(|name| !name.contains('/') && !is_skill(name)) {
            _ if first_word.is_none() => {}
            Some("exit" | "quit") => break,
            Some("help") => output::progress(HELP),
            Some("skills") => output::table("/", known.iter().cloned()),
            Some("new") => conversation = RunId::random().to_string(),
            Some(name) => {
                let others = suggest(name, known.iter().map(|[name, _]| name.as_str()).chain(COMMANDS));
                exit = Failure::said(format!("there is no skill or command `{name}`: {others}")).report();
            }
            None => {
                let task = options.on_behalf.task(&worker, &message);
                let owner = options.on_behalf.user.as_deref().unwrap_or_default();
                exit = turn(team, &mut follower, task, (owner, &conversation), at_terminal)
                    .await
                    .unwrap_or_else(Failure::report);
            }
        }
        if terminated.as_mut().now_or_never().is_some() {
            return Ok(Exit::Interrupted);
        }
    }
    let model = global.model.as_ref().map(|model| format!(" --model {}", shell_word(model))).unwrap_or_default();
    let again = global.command(&format!(
        "chat {} --conversation {}{model}{}",
        shell_word(&worker),
        shell_word(&conversation),
        options.on_behalf.flags()
    ));
    output::progress(format_args!("{DIM}To come back: {}{DIM:#}", safe(&again)));
    Ok(if at_terminal { Exit::Success } else { exit })
}

/// Resolves on SIGTERM, which ends the chat where Ctrl-C only stops an answer.
fn termination() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate());
    async {
        #[cfg(unix)]
        if let Ok(mut signal) = signal {
            signal.recv().await;
            return;
        }
        std::future::pending().await
    }
}

async fn turn(
    team: &Workforce,
    follower: &mut Follower<'_>,
    task: Task,
    (owner, conversation): (&str, &str),
    at_terminal: bool,
) -> Done {
    // A call that was left waiting holds the conversation up, so the person is asked about it again.
    let latest = RunFilter {
        owner: Some(owner.to_owned()),
        conversation: Some(conversation.to_owned()),
        limit: Some(1),
        ..RunFilter::default()
    };
    let latest = team.host().runs.list(latest).await?;
    if let Some(waiting) =
        latest.first().filter(|run| at_terminal && run.status == Status::Waiting && run.questions.is_empty())
    {
        let exit = see_through(team, follower, team.resume(&waiting.run).await?, at_terminal).await?;
        if matches!(exit, Exit::Waiting | Exit::Interrupted) {
            output::warn("your message was not sent; /new starts another conversation");
            return Ok(exit);
        }
    }
    see_through(team, follower, team.start(task.conversation(conversation)).await?, at_terminal).await
}

async fn see_through(team: &Workforce, follower: &mut Follower<'_>, run: Run, at_terminal: bool) -> Done {
    let outcome = follower.follow(run).await?;
    if at_terminal && outcome.status == Status::Interrupted && outcome.outage.is_none() {
        team.cancel(&outcome.run).await?;
        output::progress(format_args!("{DIM}Stopped.{DIM:#}"));
        return Ok(Exit::Interrupted);
    }
    Ok(follower.conclude(&outcome))
}
