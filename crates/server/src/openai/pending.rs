//! Finding the run that a chat left waiting.
//!
//! A chat has no id: each request brings all of it. So when a reply says that its run waits, the digest of the chat up to
//! that reply is kept for its user, and the next request of that chat starts with the same lines.

use serde_json::json;
use workforce_roster::digest;
use workforce_runtime::{Outcome, Result};

use super::request::{Line, Speaker};
use crate::shared::Shared;

const KIND: &str = "chat";

/// One chat of one user with one worker.
pub(super) struct Chat {
    pub(super) owner: String,
    pub(super) worker: String,
    pub(super) lines: Vec<Line>,
}

/// A run that was waiting, and the question that it asked, if it did.
pub(super) struct Pending {
    pub(super) run: Outcome,
    pub(super) question: Option<String>,
}

impl Chat {
    /// A front end may put the time in its system message, so that does not count.
    fn digest_of(&self, lines: &[Line]) -> String {
        let said: Vec<_> = lines.iter().filter(|(speaker, _)| *speaker != Speaker::System).collect();
        digest(&json!([self.worker, said]))
    }

    /// Notes that `run` waits, of which the user was told in `reply`.
    pub(super) async fn leave(&self, shared: &Shared, reply: &str, run: &Outcome) -> Result<()> {
        let lines = [&self.lines[..], &[(Speaker::Assistant, reply.trim().to_owned())]].concat();
        let note = json!({"run": run.run, "question": run.questions.first().map(|question| &question.id)});
        Ok(shared.host().runs.store.put_user_item(&self.owner, KIND, &self.digest_of(&lines), Some(note)).await?)
    }

    /// The run that the reply before the user's last line left waiting.
    pub(super) async fn pending(&self, shared: &Shared) -> Result<Option<Pending>> {
        let [.., (Speaker::Assistant, _), _] = &self.lines[..] else { return Ok(None) };
        let runs = &shared.host().runs;
        let id = self.digest_of(&self.lines[..self.lines.len() - 1]);
        let Some((_, note)) = runs.store.user_items(&self.owner, KIND, Some(&id)).await?.pop() else { return Ok(None) };
        let Some(run) = runs.store.run(&note["run"].as_str().unwrap_or_default().into()).await? else {
            return Ok(None);
        };
        Ok(Some(Pending { run: runs.outcome(&run.id).await?, question: note["question"].as_str().map(str::to_owned) }))
    }
}
