//! Why a command was refused.

use crate::{Seq, limits};

/// The sequence number at which a command had taken effect, or the reason why it was refused.
pub type CommandResult = Result<Seq, CommandError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    #[error("The message is empty.")]
    Empty,
    #[error("Combining takes at least two different queued messages.")]
    NothingToCombine,
    #[error("This session has no such run.")]
    UnknownRun,
    #[error("An attachment is not on the server. Attach it again.")]
    UnknownAttachment,
    #[error("The message is longer than {} MB.", limits::MESSAGE_BYTES >> 20)]
    TooLong,
    #[error("A message can have at most {} attachments.", limits::ATTACHMENTS)]
    TooManyAttachments,
    #[error("A file name or model name is longer than {} bytes.", limits::NAME_BYTES)]
    NameTooLong,
    #[error(
        "The queue is full: it holds {} messages or {} MB. Send or delete some first.",
        limits::WAITING_MESSAGES,
        limits::WAITING_BYTES >> 20
    )]
    QueueFull,
    #[error("That message is no longer waiting. It was sent or deleted.")]
    MessageNotFound,
    #[error("That message is already on its way to the agent.")]
    AlreadyDispatched,
    #[error("That message is not in the queue.")]
    NotQueued,
    #[error("That message goes next, so it cannot be moved.")]
    HasPriority,
    #[error("That message is being edited.")]
    BeingEdited,
    #[error("This edit was cancelled.")]
    EditCancelled,
    #[error("That message was changed elsewhere before this edit began.")]
    MessageChanged,
    #[error("Stop the run before restarting its agent.")]
    NotStopping,
    #[error("The agent no longer waits for a response to that request.")]
    RequestClosed,
    #[error("The response does not match the kind of the request, or its number of questions.")]
    ResponseMismatch,
    #[error("This session's agent does not offer that mode.")]
    UnsupportedMode,
    #[error("This session's agent does not offer that option, or that value for it.")]
    UnknownOption,
    #[error("This session's agent does not take side questions.")]
    SideQuestionsUnsupported,
    #[error("A command cannot steer a run. It stays in the queue, and runs as its own turn.")]
    CommandCannotSteer,
    #[error("Another run has started since that run ended.")]
    RunSuperseded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandErrorKind {
    Invalid,
    NotFound,
    TooLarge,
    /// The command is valid, but not in the session's current state.
    Conflict,
}

impl CommandError {
    pub fn get_kind(self) -> CommandErrorKind {
        match self {
            Self::Empty
            | Self::NothingToCombine
            | Self::UnknownAttachment
            | Self::ResponseMismatch
            | Self::UnknownOption => CommandErrorKind::Invalid,
            Self::UnknownRun => CommandErrorKind::NotFound,
            Self::TooLong | Self::TooManyAttachments | Self::NameTooLong | Self::QueueFull => {
                CommandErrorKind::TooLarge
            }
            Self::MessageNotFound
            | Self::AlreadyDispatched
            | Self::NotQueued
            | Self::HasPriority
            | Self::BeingEdited
            | Self::EditCancelled
            | Self::MessageChanged
            | Self::NotStopping
            | Self::RunSuperseded
            | Self::RequestClosed
            | Self::UnsupportedMode
            | Self::CommandCannotSteer
            | Self::SideQuestionsUnsupported => CommandErrorKind::Conflict,
        }
    }
}
