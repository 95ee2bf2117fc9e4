//! What an agent can ask the user, and the user's responses.

use serde::{Deserialize, Serialize};

use crate::{CommandError, PermissionDecision, PermissionRequest, RequestId, limits};

const SECRET_PLACEHOLDER: &str = "<secret>";

/// A request that blocks its run until the user responds or the runtime withdraws it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenRequest {
    pub id: RequestId,
    pub body: UserRequest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserRequest {
    Permission(PermissionRequest),
    Questions(Vec<Question>),
    /// A proposed plan, as Markdown.
    Plan(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub choices: Vec<Choice>,
    pub allows_multiple: bool,
    /// The answer is a password or a key. Only the runtime receives it, and no event contains it.
    pub is_secret: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserResponse {
    Permission(PermissionDecision),
    /// One list per question: the labels of the selected choices, then any free text. An empty list skips its question.
    Answers(Vec<Vec<String>>),
    Plan(PlanReview),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanReview {
    Accept,
    Feedback(String),
}

impl UserRequest {
    /// Checks that `response` has this request's kind and shape, and is within the size limit of a message.
    pub(crate) fn validate_response(&self, response: &UserResponse) -> Result<(), CommandError> {
        let is_match = match (self, response) {
            (Self::Permission(_), UserResponse::Permission(_)) | (Self::Plan(_), UserResponse::Plan(_)) => true,
            (Self::Questions(questions), UserResponse::Answers(answers)) => questions.len() == answers.len(),
            _ => false,
        };
        is_match.ok_or(CommandError::ResponseMismatch)?;
        (response.count_text_bytes() <= limits::MESSAGE_BYTES).ok_or(CommandError::TooLong)
    }

    /// Returns `response` as it is stored: each answer to a secret question is replaced with [`SECRET_PLACEHOLDER`].
    pub(crate) fn redact_response(&self, mut response: UserResponse) -> UserResponse {
        if let (Self::Questions(questions), UserResponse::Answers(answers)) = (self, &mut response) {
            for (question, answer) in questions.iter().zip(answers) {
                if question.is_secret && !answer.is_empty() {
                    *answer = vec![SECRET_PLACEHOLDER.to_owned()];
                }
            }
        }
        response
    }
}

impl UserResponse {
    pub(crate) fn count_text_bytes(&self) -> usize {
        match self {
            Self::Permission(_) | Self::Plan(PlanReview::Accept) => 0,
            Self::Answers(answers) => answers.iter().flatten().map(String::len).sum(),
            Self::Plan(PlanReview::Feedback(feedback)) => feedback.len(),
        }
    }
}
