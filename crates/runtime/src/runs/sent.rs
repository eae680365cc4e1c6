//! What the model of a run was sent, as the journal has it.

use workforce_core::model::Message;
use workforce_core::run::{RunId, RunRecord, Step, StoredPrompt, transcript};

use super::Runs;
use crate::{Error, Result};

/// The system prompts of a run that began with `first`, and then took `steps`.
fn stored_prompts<'a>(first: Option<StoredPrompt>, steps: impl Iterator<Item = &'a Step>) -> Vec<StoredPrompt> {
    let mut calls = steps.filter(|step| matches!(step, Step::Replied { .. })).filter_map(Step::model_call);
    // Reach may have changed between the run's start and its first call.
    let first = calls.next().and_then(|call| call.prompt.clone()).or(first);
    first.into_iter().chain(calls.filter_map(|call| call.prompt.clone())).collect()
}

impl Runs {
    /// The runs that `run` continues, the latest first.
    pub(crate) async fn continued(&self, run: &RunRecord) -> Result<Vec<RunId>> {
        let mut turns = Vec::new();
        let mut next = run.setup.continues.clone();
        while let Some(id) = next {
            next = self.store.run(&id).await?.and_then(|run| run.setup.continues);
            turns.push(id);
        }
        Ok(turns)
    }

    /// The messages of the earlier turns of its conversation, or of the runs that it continues.
    pub(crate) async fn messages_before(&self, run: &RunRecord) -> Result<Vec<Message>> {
        if let Some((conversation, turn)) = &run.conversation {
            return self.history(run.setup.principal.owner(), conversation, *turn).await;
        }
        let mut history = Vec::new();
        for earlier in self.continued(run).await?.iter().rev() {
            history = transcript(history, &self.steps(earlier).await?);
        }
        Ok(history)
    }

    async fn text_of(&self, prompt: StoredPrompt) -> Result<Option<String>> {
        Ok(match prompt {
            StoredPrompt::Own { text } => Some(text),
            StoredPrompt::Shared(digest) => {
                self.store.definition(&digest).await?.and_then(|it| it["text"].as_str().map(str::to_owned))
            }
        })
    }

    /// The system prompts that the model of `run` was sent, in order. A run of release 0.1 has none stored.
    pub async fn prompts(&self, run: &RunId) -> Result<Vec<String>> {
        let first = self.record(run).await?.setup.prompt;
        let mut prompts = Vec::new();
        for prompt in stored_prompts(first, self.steps(run).await?.iter()) {
            prompts.extend(self.text_of(prompt).await?);
        }
        Ok(prompts)
    }

    /// The system prompt and the messages that led to the reply at `position` of the journal.
    pub async fn sent_for(&self, run: &RunId, position: u64) -> Result<(Option<String>, Vec<Message>)> {
        let record = self.record(run).await?;
        let records = self.store.steps(run).await?;
        let steps = || records.iter().map(|record| &record.step);
        let reply = records.iter().position(|it| it.position == position && matches!(it.step, Step::Replied { .. }));
        let reply = reply.ok_or_else(|| Error::NotFound(format!("the run {run} has no reply at {position}")))?;
        let messages = transcript(self.messages_before(&record).await?, steps().take(reply));
        let system = match stored_prompts(record.setup.prompt, steps().take(reply + 1)).pop() {
            Some(prompt) => self.text_of(prompt).await?,
            None => None,
        };
        Ok((system, messages))
    }
}
