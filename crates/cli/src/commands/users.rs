//! `workforce users`.

use clap::Subcommand;
use serde_json::json;
use workforce_runtime::runs::Runs;
use workforce_runtime::users::Users;

use super::runs::with_runs;
use crate::args::Global;
use crate::failure::{Done, Exit};
use crate::output::{self, counted, local_time};

#[derive(Subcommand)]
pub(crate) enum Action {
    /// List what workers remember of a user
    Memories {
        /// The user's id
        user: String,
        /// Delete the memory with this id
        #[arg(long, value_name = "ID")]
        delete: Option<String>,
    },
    /// Erase a user's runs, conversations, memories and hires, for good
    Forget {
        /// The user's id
        user: String,
    },
}

pub(super) async fn run(global: &Global, action: Action) -> Done {
    with_runs(global, async |state| match action {
        Action::Memories { user, delete } => memories(global, &Users(state.store.clone()), &user, delete).await,
        Action::Forget { user } => forget(global, state, &user).await,
    })
    .await
}

async fn memories(global: &Global, users: &Users, user: &str, delete: Option<String>) -> Done {
    if let Some(id) = delete {
        users.delete_memory(user, &id).await?;
    }
    match users.memories(user).await? {
        memories if global.json => output::json(&memories),
        memories if memories.is_empty() => output::line("No memories."),
        memories => output::table("", memories.into_iter().map(|it| [it.id, local_time(it.at), it.worker, it.text])),
    }
    Ok(Exit::Success)
}

async fn forget(global: &Global, state: &Runs, user: &str) -> Done {
    let erased = state.forget_user(user).await?;
    if global.json {
        output::json(&json!({"user": user, "runs": erased.runs, "items": erased.items}));
    } else {
        let runs = counted(erased.runs as usize, "run");
        output::line(format_args!("Erased {runs}, and {} such as memories.", counted(erased.items as usize, "item")));
    }
    Ok(Exit::Success)
}
