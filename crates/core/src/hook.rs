//! The [`Hook`] trait: an app's say in each model call and each tool call.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::caller::Caller;
use crate::model::{AssistantMessage, Request, ToolResult};
use crate::tool::{BoxError, ToolContext};

/// What a hook says of a thing, once it has made any change to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It goes on.
    #[default]
    Pass,
    /// It waits for a person's approval. They are shown this reason.
    Hold(String),
    /// It is stopped, for this reason. A model reads it in place of a tool's result, and a refused model call fails the run.
    Refuse(String),
}

/// Looks at each model call and tool call of every run, before and after it. Each method passes by default.
///
/// A hook rewrites a thing by changing it. Its outcome is journalled, so a resumed run does not ask again. An error or
/// a panic stops the call.
///
/// ```
/// # use async_trait::async_trait;
/// # use workforce_core::{hook::{Hook, Verdict}, tool::{BoxError, ToolContext}};
/// struct BigRefunds;
///
/// #[async_trait]
/// impl Hook for BigRefunds {
///     async fn before_tool(&self, tool: &str, arguments: &mut serde_json::Value, _: &ToolContext) -> Result<Verdict, BoxError> {
///         let is_big = tool == "refund" && arguments["amount"].as_f64().is_none_or(|amount| amount > 100.0);
///         Ok(if is_big { Verdict::Hold("It is over 100.".into()) } else { Verdict::Pass })
///     }
/// }
/// ```
#[async_trait]
#[allow(unused_variables, reason = "the names are for those who implement it")]
pub trait Hook: Send + Sync + 'static {
    /// Before a model is called, also for a summary or for routing. Changes to `system` and `messages` hold for this call
    /// alone. A tool may be taken out of `tools`, and is then refused too, but none can be added.
    async fn before_model(&self, request: &mut Request) -> Result<Verdict, BoxError> {
        Ok(Verdict::Pass)
    }

    /// After it has replied, and before the reply is stored or shown.
    async fn after_model(&self, reply: &mut AssistantMessage, caller: &Caller) -> Result<Verdict, BoxError> {
        Ok(Verdict::Pass)
    }

    /// Before a call that is in reach is made, or put to a person. New arguments are checked as the model's were.
    async fn before_tool(&self, tool: &str, arguments: &mut Value, context: &ToolContext) -> Result<Verdict, BoxError> {
        Ok(Verdict::Pass)
    }

    /// After it was made, and before its result is stored.
    async fn after_tool(
        &self,
        tool: &str,
        result: &mut ToolResult,
        context: &ToolContext,
    ) -> Result<Verdict, BoxError> {
        Ok(Verdict::Pass)
    }

    /// Whether a reply's text may be shown as it comes. Say so only if `after_model` never changes or stops a reply.
    fn allows_streaming(&self) -> bool {
        false
    }
}
