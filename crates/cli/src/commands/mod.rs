//! One module for each command.

pub(crate) mod arguments;
pub(crate) mod call;
pub(crate) mod chat;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod discover;
pub(crate) mod doctor;
pub(crate) mod find;
pub(crate) mod init;
pub(crate) mod inventory;
pub(crate) mod login;
mod ls;
pub(crate) mod new;
mod prompt;
pub(crate) mod reports;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod schema;
pub(crate) mod serve;
pub(crate) mod services;
pub(crate) mod staffing;
pub(crate) mod state;
pub(crate) mod test;
pub(crate) mod triggers;
pub(crate) mod trust;
pub(crate) mod users;

use clap::CommandFactory;
use workforce::Workforce;

use crate::args::Global;
use crate::commands::arguments::{Arguments, Command};
use crate::failure::{Done, Exit};
use crate::output;

pub(crate) async fn dispatch(Arguments { command, global }: Arguments) -> Done {
    let global = &global;
    global.cluster.check()?;
    match command {
        Command::Init(options) => init::run(global, options),
        Command::New(kind) => new::run(global, kind),
        Command::Check(options) => check::run(global, options).await,
        Command::Doctor(options) => Ok(doctor::run(global, options).await),
        Command::Test(options) => test::run(global, options).await,
        Command::Ls => ls::run(global),
        Command::Prompt { worker, task, on_behalf } => prompt::run(global, &worker, task.as_deref(), &on_behalf).await,
        Command::Discover(options) => discover::run(global, options).await,
        Command::Find(options) => find::run(global, options).await,
        Command::Run(options) => {
            with_team(global, async |team| {
                Global::warm(team).await?;
                run::run(global, team, options).await
            })
            .await
        }
        Command::Call(options) => with_team(global, async |team| call::run(global, team, options).await).await,
        Command::Chat(options) => chat::run(global, options).await,
        Command::Runs(options) => runs::run(global, options).await,
        Command::Serve(options) => serve::serve(global, options).await,
        Command::Dev(options) => serve::dev(global, options).await,
        Command::Token => serve::token(global),
        Command::Mcp { action: None } => serve::mcp(global).await,
        Command::Mcp { action: Some(action) } => login::run(global, action).await,
        Command::Inventory(action) => inventory::run(global, action).await,
        Command::Triggers { action } => with_team(global, async |team| triggers::run(global, team, action).await).await,
        Command::Diff(options) => diff::run(global, options).await,
        Command::Gaps(since) => reports::gaps(global, since).await,
        Command::Usage(options) => reports::usage(global, options).await,
        Command::Users(action) => users::run(global, action).await,
        Command::State(action) => state::run(global, action).await,
        Command::Hire(options) => with_team(global, async |team| staffing::hire(global, team, options).await).await,
        Command::Fire { worker } => with_team(global, async |team| staffing::fire(global, team, &worker).await).await,
        Command::Services(options) => services::run(global, options).await,
        Command::Trust(options) => trust::run(global, options).await,
        Command::Schema(options) => Ok(schema::run(options)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "workforce", &mut script);
            output::verbatim(&String::from_utf8_lossy(&script));
            Ok(Exit::Success)
        }
    }
}

/// Opens the workforce for `work`, and closes it however that ends, so that the state is one file again.
async fn with_team(global: &Global, work: impl AsyncFnOnce(&Workforce) -> Done) -> Done {
    let team = global.open().await?;
    let done = work(&team).await;
    team.close().await;
    done
}
