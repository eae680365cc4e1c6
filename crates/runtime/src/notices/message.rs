//! What a notice says.

use jiff::Timestamp;
use serde_json::{Value, json};
use workforce_core::text::one_line;
use workforce_roster::NoticeKind;

use crate::Outcome;

const MAX_QUOTED_CHARS: usize = 500;

/// `text` as a chat shows it, with no mention and no link. A space of no width breaks those that escaping does not.
fn inert(text: &str) -> String {
    let escaped = one_line(text, MAX_QUOTED_CHARS).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('@', "@\u{200b}").replace("](", "]\u{200b}(").replace("://", ":\u{200b}//")
}

/// Slack and its likes show `text`, and a program reads the rest.
pub(super) fn body(kind: NoticeKind, at: Timestamp, run: &Outcome, console: Option<&str>) -> Value {
    let (happened, detail) = match (kind, run.approvals.first(), run.questions.first()) {
        (NoticeKind::Completed, ..) => ("has completed", run.text().to_string()),
        (NoticeKind::Failed, ..) => ("has failed", run.error.clone().unwrap_or_default()),
        (NoticeKind::Waiting, Some(call), _) => ("waits for approval", format!("{} {}", call.tool, call.arguments)),
        (NoticeKind::Waiting, None, question) => {
            ("waits for an answer", question.map(|it| it.question.clone()).unwrap_or_default())
        }
    };
    let url = console.map(|console| format!("{}/#/runs/{}", console.trim_end_matches('/'), run.run));
    let link = url.as_ref().map_or_else(|| format!("Run {}", run.run), |url| format!("<{url}|Run {}>", run.run));
    json!({
        "text": format!("{link} of {} {happened}: {}", inert(&run.worker), inert(&detail)),
        "type": format!("run.{}", kind.as_str()),
        "timestamp": at,
        "data": {"run": run.run, "worker": run.worker, "trigger": run.trigger, "status": kind, "url": url},
    })
}
