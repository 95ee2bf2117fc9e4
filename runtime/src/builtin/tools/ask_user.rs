//! The `ask_user` tool, which shows the question card.

use anyhow::anyhow;
use intent::{Choice, ToolKind, ToolStatus, UserRequest, UserResponse};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    context::ToolContext,
    output::{ToolError, ToolOutput},
    schema::derive_spec,
    tool::Tool,
};
use crate::builtin::model::ToolSpec;

const MAX_QUESTIONS: usize = 8;

pub struct AskUser;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    questions: Vec<Question>,
}

#[derive(Deserialize, JsonSchema)]
struct Question {
    text: String,
    choices: Option<Vec<String>>,
    allows_multiple: Option<bool>,
}

impl Tool for AskUser {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Other;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>("ask_user", "Ask what only the user can decide, and wait for the answers.")
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        arguments.questions.first().map_or_default(|question| question.text.clone())
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let questions = arguments.questions;
        if !(1..=MAX_QUESTIONS).contains(&questions.len()) || questions.iter().any(|it| it.text.trim().is_empty()) {
            return Err(anyhow!("questions must have 1 to {MAX_QUESTIONS} elements, each with a text.").into());
        }
        let request = UserRequest::Questions(questions.iter().map(intent::Question::from).collect());
        let UserResponse::Answers(answers) = context.request_user_response(request).await? else {
            return Err(anyhow!("The response is not a list of answers.").into());
        };
        let format_answer = |(question, answer): (&Question, &Vec<String>)| match answer.as_slice() {
            [] => format!("{}\nThe user skipped this question.", question.text),
            parts => format!("{}\nThe user answered: {}", question.text, parts.join(", ")),
        };
        let paragraphs: Vec<_> = questions.iter().zip(&answers).map(format_answer).collect();
        Ok(ToolOutput::new(ToolStatus::Done, paragraphs.join("\n\n")))
    }
}

impl From<&Question> for intent::Question {
    fn from(question: &Question) -> Self {
        let labels = question.choices.iter().flatten().cloned();
        Self {
            text: question.text.clone(),
            choices: labels.map(|label| Choice { label, description: String::new() }).collect(),
            allows_multiple: question.allows_multiple == Some(true),
            is_secret: false,
        }
    }
}
