//! The version of its instructions that a run starts on: fixing it, finding it again, and keeping what its model is sent.

use std::sync::Arc;

use workforce_core::reach::{Instructions, Reach, RunContext, TextVersion};
use workforce_core::run::{Step, StoredPrompt};
use workforce_roster::{Scope, Skill, split_front_matter};

use super::Driver;
use super::driver::HOOKS;
use crate::Result;

impl Driver {
    /// Fixes the instructions of a new run, whose history has been loaded, as they are in `reach`.
    pub(crate) async fn pin_instructions(&mut self, reach: &Reach) -> Result<()> {
        self.take_instructions(reach.instructions(&self.history));
        self.run.setup.needs.extend((!self.hooks().is_empty()).then(|| HOOKS.to_owned()));
        self.run.setup.seq = reach.world().inventory.head;
        self.run.setup.skills = Some(self.instructions.pinned_skills());
        if self.profile.thinks() {
            let prompt = reach.system_prompt(&self.instructions, self.output.as_ref());
            self.run.setup.prompt = Some(self.store_prompt(&prompt).await?);
        }
        Ok(())
    }

    /// Finds the instructions of a stored run, whose history has been loaded. What has changed since is in the inventory.
    pub(super) async fn restore_instructions(&mut self) -> Result<()> {
        let mut instructions = match &self.run.setup.skills {
            Some(pinned) => Instructions {
                body: self.profile.worker.instructions.clone(),
                active_skills: self.skills_at(&pinned.active).await?,
                earlier_skills: self.skills_at(&pinned.earlier).await?,
            },
            None => {
                let world = self.world().current().await?;
                Reach::new(world, &self.profile, RunContext::default()).instructions(&self.history)
            }
        };
        if self.run.digest != self.profile.digest()
            && let Some(definition) = self.runs().store.definition(&self.run.digest).await?
            && let Some(body) = definition["instructions"].as_str()
        {
            instructions.body = body.into();
        }
        self.take_instructions(instructions);
        Ok(())
    }

    fn take_instructions(&mut self, instructions: Instructions) {
        let secrets = self.secrets();
        instructions.refresh(&mut self.history, &self.profile, |text| secrets.redact(text));
        self.instructions = instructions;
    }

    /// The skills with the bodies that they had. Their bundled files are the present ones, which can be read.
    async fn skills_at(&self, versions: &[TextVersion]) -> Result<Vec<Arc<Skill>>> {
        let snapshot = self.world().snapshot();
        let mut skills = Vec::new();
        for TextVersion { id, digest, .. } in versions {
            let present = snapshot.catalog.roster.skills.iter().find(|skill| *skill.id == **id);
            if let Some(unchanged) = present.filter(|skill| skill.digest() == digest) {
                skills.push(unchanged.clone());
                continue;
            }
            let definition = self.runs().store.definition(digest).await?.unwrap_or_default();
            let mut skill = present.map_or_else(|| Skill::named(id, Scope::Org), |skill| Skill::clone(skill));
            if let Some((_, body)) = definition["text"].as_str().and_then(split_front_matter) {
                skill.body = body.trim_end().into();
            }
            skills.push(Arc::new(skill));
        }
        Ok(skills)
    }

    /// The inventory is never rewritten, so it gets no prompt that may hold a user's words.
    async fn store_prompt(&self, prompt: &str) -> Result<StoredPrompt> {
        if self.run.setup.principal.is_empty() && self.hooks().is_empty() {
            return Ok(StoredPrompt::Shared(self.world().ledger.keep_prompt(prompt, &self.secrets()).await?));
        }
        let mut text = prompt.to_owned();
        self.secrets().redact(&mut text);
        Ok(StoredPrompt::Own { text })
    }

    /// Keeps the system prompt of a model call, and gives it if it differs from the last call's.
    pub(super) async fn keep_prompt(&self, prompt: &str) -> Result<Option<StoredPrompt>> {
        let stored = self.store_prompt(prompt).await?;
        let replies = |step: &&Step| matches!(step, Step::Replied { .. });
        let changed = self.log().steps.iter().rev().filter(replies).find_map(|step| step.model_call()?.prompt.clone());
        let last = changed.as_ref().or(self.run.setup.prompt.as_ref());
        Ok((last != Some(&stored)).then_some(stored))
    }
}
