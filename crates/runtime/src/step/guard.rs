//! What stands between an accepted call and its tool: hidden secrets, the tool's own review, and versions of files.

use std::collections::BTreeMap;

use workforce_core::extensions::Extensions;
use workforce_core::hook::Verdict;
use workforce_core::model::{Message, ToolCall, ToolResult};
use workforce_core::reach::{AcceptedCall, Reach};
use workforce_core::run::{CallNote, CallState, Decided, OpenCall, Step, file_versions, transcript};
use workforce_core::text::REDACTED;
use workforce_core::tool::{Handler, ToolContext, Wait};
use workforce_core::wording;

use super::Driver;
use super::tool_call::Call;
use crate::secrets::explain_redactions;

impl Driver {
    /// Checks `call` against `reach`. A tool's arguments are as the model wrote them, whatever the journal hides.
    pub(super) fn accept(&self, reach: &Reach, call: &ToolCall) -> Result<AcceptedCall, String> {
        let snapshot = self.world().snapshot();
        let mut accepted = reach.accept(&snapshot.secrets.restore(call)?)?;
        let has_effects = !accepted.tool.spec.read_only;
        if !matches!(accepted.tool.handler, Handler::Tool(_)) {
            // A delegate's task and a hire's instructions are stored in their turn.
            snapshot.secrets.redact_json(&mut accepted.arguments);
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

    /// Hides the secrets in what a tool returned. Those of an MCP server or a declared tool are hidden already.
    pub(super) fn redact_result(&self, result: &mut ToolResult, hides_secrets: bool) {
        let snapshot = self.world().snapshot();
        result.is_redacted =
            snapshot.secrets.are_in(&result.content) || (hides_secrets && result.content.contains(REDACTED));
        snapshot.secrets.redact(&mut result.content);
    }

    /// The step that puts a call to a person, for approval and then with its question, if it must wait for one.
    pub(super) async fn request_to_person(
        &self,
        call: &Call,
        accepted: &AcceptedCall,
        note: &CallNote,
        verdict: Verdict,
    ) -> Option<Step> {
        let OpenCall { state, decided, .. } = call.open;
        let has_asked = matches!(state, CallState::Waiting(_)) || matches!(decided, Some(Decided::Answered(_)));
        if has_asked || call.child.is_some() {
            return None;
        }
        let review = match &accepted.tool.handler {
            Handler::Tool(tool) => tool.review(&accepted.arguments).await,
            _ => Default::default(),
        };
        let hooks_reason = if let Verdict::Hold(reason) = verdict { Some(reason) } else { None };
        let needs_approval = match review.wait {
            _ if hooks_reason.is_some() => true,
            Wait::IfNamed => accepted.needs_approval,
            Wait::UnlessUnattended => accepted.needs_approval || !accepted.is_unattended,
            Wait::Always => true,
        };
        // The call that started a remote task was the one to approve.
        let continues_task = review.question.as_ref().is_some_and(|question| question.is_remote);
        if !needs_approval || decided.is_some() || continues_task {
            return review.question.map(|question| self.question_step(note.call, question));
        }
        let reasons = hooks_reason.into_iter().chain(accepted.rule.clone());
        let warnings = reasons.chain(review.warning).chain(explain_redactions(&call.written));
        let mut warning = warnings.reduce(|first, second| format!("{first} {second}"));
        let mut replaces = review.replaces;
        for shown in [&mut warning, &mut replaces].into_iter().flatten() {
            self.secrets().redact(shown);
        }
        let file_versions = self.conceal_paths(review.file_versions);
        Some(Step::Held(CallNote { warning, replaces, file_versions, ..note.clone() }))
    }

    /// What a person has answered to the question of `open`.
    pub(super) fn answer_to(&self, open: &OpenCall) -> Option<String> {
        let Some(Decided::Answered(place)) = open.decided else { return None };
        match self.log().steps.get(place as usize)? {
            Step::Answered { answer, .. } => Some(answer.clone()),
            _ => None,
        }
    }

    pub(super) fn tool_context(&self, call: &Call) -> ToolContext {
        let Call { open, reach, .. } = call;
        let snapshot = self.world().snapshot();
        let mut context = ToolContext::default();
        context.call_id = self.run.id.call(open.call).to_string();
        context.run = self.run.id.to_string();
        context.answer = self.answer_to(open);
        context.caller = reach.caller();
        context.extensions = Extensions::of(reach.clone());
        let steps = &self.log().steps;
        context.files = file_versions(steps, open.call, |path| snapshot.secrets.reveal_path(path));
        let kept_with_question = |step: &Step| match step {
            Step::Questioned { call, question, .. } if *call == open.call => Some(question.state.clone()),
            _ => None,
        };
        context.state = steps.iter().rev().find_map(kept_with_question).unwrap_or_default();
        if open.decided == Some(Decided::Approved) {
            context.approved_warning = steps.iter().find_map(|step| match step {
                Step::Held(note) if note.call == open.call => note.warning.clone(),
                _ => None,
            });
        }
        context
    }

    pub(super) fn conceal_paths(&self, versions: BTreeMap<String, String>) -> BTreeMap<String, String> {
        let snapshot = self.world().snapshot();
        versions.into_iter().map(|(path, version)| (snapshot.secrets.conceal_path(&path), version)).collect()
    }
}
