//! The body of `POST /api/sessions/{id}/commands`, and the codes of its errors.

use intent::{
    Action, Command, CommandError, CommandId, Content, Grant, GrantScope, JobId, MessageId, Mode, PlanReview,
    RequestId, RunId,
};
use serde::{Deserialize, Serialize};

use super::values::{ApiContent, ApiGrantScope, ApiMode, ApiPlanReview};

/// Browsers also store their outbox in this form, so every release must read what earlier releases wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiCommand {
    id: CommandId,
    #[serde(flatten, with = "ApiAction")]
    action: Action,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Action", tag = "type", rename_all = "snake_case")]
enum ApiAction {
    Send(#[serde(with = "ApiContent")] Content),
    Queue(#[serde(with = "ApiContent")] Content),
    Steer {
        run: RunId,
        #[serde(flatten, with = "ApiContent")]
        content: Content,
    },
    Retry {
        run: RunId,
        #[serde(flatten, with = "ApiContent")]
        content: Content,
    },
    Promote {
        message: MessageId,
        run: RunId,
    },
    #[serde(rename = "side_question")]
    AskSideQuestion(#[serde(with = "ApiContent")] Content),
    Stop {
        run: RunId,
    },
    StopAndSend {
        message: MessageId,
        run: RunId,
    },
    RestartRuntime {
        run: RunId,
    },
    Pause,
    Resume,
    Move {
        message: MessageId,
        #[serde(default)]
        before: Option<MessageId>,
    },
    Combine {
        messages: Vec<MessageId>,
    },
    Split {
        message: MessageId,
    },
    Delete {
        message: MessageId,
    },
    Restore {
        message: MessageId,
    },
    Requeue {
        message: MessageId,
    },
    BeginEdit {
        message: MessageId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        base: Option<u32>,
    },
    SaveEdit {
        message: MessageId,
        edit: CommandId,
        #[serde(flatten, with = "ApiContent")]
        content: Content,
    },
    CancelEdit {
        edit: CommandId,
    },
    Approve {
        request: RequestId,
        allow: bool,
        #[serde(default)]
        remember: bool,
        #[serde(default, skip_serializing_if = "is_session_scope", with = "ApiGrantScope")]
        scope: GrantScope,
    },
    /// `DELETE /api/sessions/{id}/grants` makes this action.
    #[serde(skip)]
    RevokeGrant(Grant),
    #[serde(rename = "answer_question")]
    AnswerQuestions {
        request: RequestId,
        answers: Vec<Vec<String>>,
        #[serde(skip)]
        secret_indices: Vec<usize>,
    },
    ReviewPlan {
        request: RequestId,
        #[serde(with = "ApiPlanReview")]
        review: PlanReview,
    },
    EndJob {
        job: JobId,
    },
    SetMode {
        #[serde(with = "ApiMode")]
        mode: Mode,
    },
    SetOption {
        option: String,
        value: String,
    },
}

fn is_session_scope(scope: &GrantScope) -> bool {
    *scope == GrantScope::Session
}

impl From<Command> for ApiCommand {
    fn from(Command { id, action }: Command) -> Self {
        Self { id, action }
    }
}

impl From<ApiCommand> for Command {
    fn from(ApiCommand { id, action }: ApiCommand) -> Self {
        Self { id, action }
    }
}

/// The `code` of the error body for a refused command.
pub fn get_error_code(error: CommandError) -> &'static str {
    match error {
        CommandError::Empty => "empty",
        CommandError::NothingToCombine => "nothing_to_combine",
        CommandError::UnknownRun => "unknown_run",
        CommandError::UnknownAttachment => "unknown_attachment",
        CommandError::TooLong => "too_long",
        CommandError::TooManyAttachments => "too_many_attachments",
        CommandError::NameTooLong => "name_too_long",
        CommandError::QueueFull => "queue_full",
        CommandError::MessageNotFound => "gone",
        CommandError::AlreadyDispatched => "handed_over",
        CommandError::NotQueued => "not_queued",
        CommandError::HasPriority => "goes_first",
        CommandError::BeingEdited => "being_edited",
        CommandError::MessageChanged => "message_changed",
        CommandError::EditCancelled => "edit_cancelled",
        CommandError::NotStopping => "not_stopping",
        CommandError::RunSuperseded => "run_superseded",
        CommandError::RequestClosed => "request_closed",
        CommandError::ResponseMismatch => "response_mismatch",
        CommandError::UnsupportedMode => "unsupported_mode",
        CommandError::UnknownOption => "unknown_option",
        CommandError::CommandCannotSteer => "command_cannot_steer",
        CommandError::SideQuestionsUnsupported => "side_questions_unsupported",
    }
}
