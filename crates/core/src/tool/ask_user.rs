//! `askUser`: a call that waits for a person's answer, and returns it.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::names::ASK_USER;
use super::{BoxError, Question, Review, Tool, ToolContext, ToolSpec};
use crate::wording;

/// The tool with which a worker asks the person whom it works for.
pub struct AskUser;

#[async_trait]
impl Tool for AskUser {
    fn spec(&self) -> ToolSpec {
        let parameters = json!({
            "type": "object",
            "properties": {
                "question": {"type": "string", "minLength": 1},
                "choices": {"type": "array", "items": {"type": "string"}, "description": wording::ASK_USER_CHOICES},
            },
            "required": ["question"],
        });
        ToolSpec::new(ASK_USER, wording::ASK_USER, parameters).read_only()
    }

    async fn review(&self, arguments: &Value) -> Review {
        let text = arguments["question"].as_str().unwrap_or_default().to_owned();
        let choices = serde_json::from_value(arguments["choices"].clone()).unwrap_or_default();
        Review { question: Some(Question { text, choices, ..Question::default() }), ..Review::default() }
    }

    async fn call(&self, _: Value, context: &ToolContext) -> Result<String, BoxError> {
        Ok(context.answer.clone().unwrap_or_default())
    }
}
