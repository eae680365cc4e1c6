//! What stands between an accepted call and its tool: hidden secrets, the tool's own review, and versions of files.

use std::collections::BTreeMap;

use workforce_core::text::REDACTED;
use workforce_core::{
    AcceptedCall, ApprovalState, CallNote, FileVersions, Handler, Message, OpenCall, Reach, Step, ToolCall,
    ToolContext, ToolResult, Wait, child_run_id, transcript, wording,
};

use super::Driver;
use crate::secrets::explain_redactions;

impl Driver {
    /// Checks `call` against `reach`. A tool's arguments are as the model wrote them, whatever the journal hides.
    pub(super) fn accept(&self, reach: &Reach, call: &ToolCall) -> Result<AcceptedCall, String> {
        let edition = self.engine().edition();
        let mut accepted = reach.accept(&edition.secrets.restore(call)?)?;
        let has_effects = !accepted.tool.spec.read_only;
        if !matches!(accepted.tool.handler, Handler::Tool(_)) {
            // A delegate's task and a hire's instructions are stored in their turn.
            edition.secrets.redact_json(&mut accepted.arguments);
        } else if has_effects && accepted.arguments.to_string().contains(REDACTED) && self.has_seen_redactions() {
            return Err(wording::REDACTED_ARGUMENT.to_owned());
        }
        Ok(accepted)
    }

    /// Whether a mark that the model writes may be a copy of one that stands for a secret.
    fn has_seen_redactions(&self) -> bool {
        transcript(self.history.clone(), &self.log().steps).iter().any(|message| match message {
            Message::User(user) => user.is_redacted,
            Message::Assistant(reply) => reply.calls.iter().any(|call| !call.redactions.is_empty()),
            Message::Tool(result) => result.is_redacted,
            _ => false,
        })
    }

    /// Hides the secrets in what a tool returned. An MCP server's own have been hidden by its client.
    pub(super) fn redact_result(&self, result: &mut ToolResult, is_from_server: bool) {
        let edition = self.engine().edition();
        result.is_redacted =
            edition.secrets.are_in(&result.content) || (is_from_server && result.content.contains(REDACTED));
        edition.secrets.redact(&mut result.content);
    }

    /// The step that puts a call to a person, if it must wait for one.
    pub(super) async fn hold(&self, call: &ToolCall, accepted: &AcceptedCall, note: &CallNote) -> Option<Step> {
        let review = match &accepted.tool.handler {
            Handler::Tool(tool) => tool.review(&accepted.arguments).await,
            _ => Default::default(),
        };
        let waits = match review.wait {
            Wait::IfNamed => accepted.needs_approval,
            Wait::UnlessUnattended => accepted.needs_approval || !accepted.is_unattended,
            Wait::Always => true,
        };
        if !waits {
            return None;
        }
        let mut warning = review.warning.into_iter().chain(explain_redactions(call)).reduce(|a, b| format!("{a} {b}"));
        warning.iter_mut().for_each(|warning| self.engine().edition().secrets.redact(warning));
        let file_versions = self.conceal_paths(review.file_versions);
        Some(Step::Held(CallNote { warning, file_versions, ..note.clone() }))
    }

    pub(super) fn tool_context(&self, reach: &Reach, open: &OpenCall) -> ToolContext {
        let edition = self.engine().edition();
        let mut context = ToolContext::default();
        context.call_id = child_run_id(&self.run.id, open.call);
        context.run.clone_from(&self.run.id);
        context.caller = reach.caller();
        context.reach = Some(reach.clone());
        let steps = &self.log().steps;
        context.files = FileVersions::of_call(steps, open.call, |path| edition.secrets.reveal_path(path));
        if open.approval == ApprovalState::Given {
            context.approved_warning = steps.iter().find_map(|step| match step {
                Step::Held(note) if note.call == open.call => note.warning.clone(),
                _ => None,
            });
        }
        context
    }

    pub(super) fn conceal_paths(&self, versions: BTreeMap<String, String>) -> BTreeMap<String, String> {
        let edition = self.engine().edition();
        versions.into_iter().map(|(path, version)| (edition.secrets.conceal_path(&path), version)).collect()
    }
}
