//! The images and PDFs of a run: naming and storing new ones, and reading them back for a model.

use workforce_core::failure::Failure;
use workforce_core::model::{Attachment, MAX_ATTACHMENTS, Message, ToolResult, name_apart};
use workforce_core::run::Step;
use workforce_core::store::Bytes;
use workforce_core::text::suggest;
use workforce_core::wording;

use super::{Driver, Halt};
use crate::{Error, Result};

impl Driver {
    /// Those that its conversation has had so far.
    pub(crate) fn attachments(&self) -> Vec<Attachment> {
        let mut all: Vec<Attachment> = self.history.iter().flat_map(Message::attachments).cloned().collect();
        let log = self.log();
        for step in &log.steps {
            match step {
                Step::Asked(task) => {
                    all.extend(task.earlier.iter().flat_map(Message::attachments).chain(&task.attachments).cloned());
                }
                // One that a hook held may have been kept from the model, so it cannot be passed on.
                Step::Returned { result, hold: None, .. } => all.extend_from_slice(&result.attachments),
                _ => {}
            }
        }
        all
    }

    /// The attachments that a call of `delegate` names.
    pub(super) fn attachments_named(&self, names: &serde_json::Value) -> Result<Vec<Attachment>, String> {
        let all = self.attachments();
        let find = |name: &str| {
            let unknown = || wording::unknown("attachment", name, &suggest(name, all.iter().map(|it| &*it.name)));
            all.iter().rfind(|attachment| attachment.name == name).cloned().ok_or_else(unknown)
        };
        let names = names.as_array().into_iter().flatten().filter_map(|name| name.as_str());
        names.take(MAX_ATTACHMENTS).map(find).collect()
    }

    /// Makes `attachments` this run's, and takes out the bytes that are then to be [stored](Self::store_attachments).
    pub(crate) fn adopt(&self, attachments: &mut [Attachment]) -> Vec<(String, Bytes)> {
        let earlier = self.attachments();
        name_apart(attachments, &earlier);
        let mut new = Vec::new();
        for attachment in attachments {
            self.secrets().redact(&mut attachment.name);
            let data = attachment.replace_data(Bytes::new());
            // A conversation is pruned whole, so one copy serves all its turns.
            match earlier.iter().find(|known| known.digest == attachment.digest) {
                Some(known) => attachment.run.clone_from(&known.run),
                None => {
                    attachment.run = self.run.id.top().to_string();
                    new.push((attachment.digest.clone(), data));
                }
            }
        }
        new
    }

    pub(crate) async fn store_attachments(&self, new: Vec<(String, Bytes)>) -> Result<()> {
        for (digest, data) in new {
            self.runs().store.put_attachment(&self.run.id.top(), &digest, data).await?;
        }
        Ok(())
    }

    /// Stores what a tool has attached to `result`, and names it in the result's text.
    pub(super) async fn keep_attached(&self, result: &mut ToolResult) -> Result<()> {
        result.attachments.truncate(if result.is_error { 0 } else { MAX_ATTACHMENTS });
        if !result.attachments.is_empty() {
            self.store_attachments(self.adopt(&mut result.attachments)).await?;
            result.content =
                format!("{}\n{}", result.content, wording::attached(result.attachments.iter().map(|it| &*it.name)));
        }
        Ok(())
    }

    /// Gives each attachment in `messages` its bytes.
    pub(super) async fn load_attachments(&self, messages: &mut [Message]) -> Result<(), Halt> {
        for attachment in messages.iter_mut().flat_map(Message::attachments_mut) {
            if attachment.data().is_empty() {
                let data = self.runs().store.attachment(&attachment.run, &attachment.digest).await;
                let lost = || Halt::Fail(Failure::Other, format!("`{}` is not stored; send it again", attachment.name));
                let data = data.map_err(Error::from)?.ok_or_else(lost)?;
                attachment.replace_data(data);
            }
        }
        Ok(())
    }
}
