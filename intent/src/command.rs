//! What a user asks a session to do.

use crate::{CommandId, Content, Grant, GrantScope, JobId, MessageId, Mode, PlanReview, RequestId, RunId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    pub id: CommandId,
    pub action: Action,
}

/// An action on a run, a request or an edit carries its id, so that a late action cannot affect a later one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Start a run ahead of the queue, ignoring its hold. While a run is active, this queues the message.
    Send(Content),
    /// Append a message to the queue, to be sent as its own turn.
    Queue(Content),
    /// Guide `run` without ending it.
    Steer {
        run: RunId,
        content: Content,
    },
    /// Send `content` to continue from `run`, which must be the latest run and must have ended.
    Retry {
        run: RunId,
        content: Content,
    },
    /// Turn a queued message into a steer. This cannot be undone.
    Promote {
        message: MessageId,
        run: RunId,
    },
    /// Ask about the conversation in a background run, without adding to the conversation.
    AskSideQuestion(Content),

    Stop {
        run: RunId,
    },
    StopAndSend {
        message: MessageId,
        run: RunId,
    },
    /// Kill a runtime that has not stopped `run`.
    RestartRuntime {
        run: RunId,
    },

    Pause,
    Resume,
    /// Move `message` in front of `before`, or to the end of the queue.
    Move {
        message: MessageId,
        before: Option<MessageId>,
    },
    /// Merge `messages`, in queue order, into the first of them.
    Combine {
        messages: Vec<MessageId>,
    },
    /// Undo the latest combination into `message`.
    Split {
        message: MessageId,
    },
    Delete {
        message: MessageId,
    },
    /// Undo a deletion.
    Restore {
        message: MessageId,
    },
    /// Queue a returned message.
    Requeue {
        message: MessageId,
    },

    /// The edit takes the id of this command.
    BeginEdit {
        message: MessageId,
        /// The [digest](Content::compute_digest) of the content that the user edits. A changed message is refused.
        base: Option<u32>,
    },
    SaveEdit {
        message: MessageId,
        edit: CommandId,
        content: Content,
    },
    CancelEdit {
        edit: CommandId,
    },

    /// Respond to a permission request. With `allow`, `remember` accepts the request's grant offer for `scope`.
    Approve {
        request: RequestId,
        allow: bool,
        remember: bool,
        scope: GrantScope,
    },
    /// Remove one of the session's grants.
    RevokeGrant(Grant),
    AnswerQuestions {
        request: RequestId,
        answers: Vec<Vec<String>>,
        /// The indices of the `answers` that a client must neither store nor return to a draft. It is not transmitted.
        secret_indices: Vec<usize>,
    },
    ReviewPlan {
        request: RequestId,
        review: PlanReview,
    },
    EndJob {
        job: JobId,
    },

    SetMode {
        mode: Mode,
    },
    SetOption {
        option: String,
        value: String,
    },
}

impl Action {
    /// The typed message.
    pub fn get_content(&self) -> Option<&Content> {
        match self {
            Self::Send(content) | Self::Queue(content) | Self::AskSideQuestion(content) => Some(content),
            Self::Steer { content, .. } | Self::Retry { content, .. } | Self::SaveEdit { content, .. } => Some(content),
            _ => None,
        }
    }

    pub fn get_content_mut(&mut self) -> Option<&mut Content> {
        match self {
            Self::Send(content) | Self::Queue(content) | Self::AskSideQuestion(content) => Some(content),
            Self::Steer { content, .. } | Self::Retry { content, .. } | Self::SaveEdit { content, .. } => Some(content),
            _ => None,
        }
    }

    /// What the user typed or chose, which a client returns to the draft if the action is refused or withdrawn.
    pub fn to_draft_content(&self) -> Option<Content> {
        let mut draft = Content::default();
        match self {
            Self::AnswerQuestions { answers, secret_indices, .. } => {
                for (index, answer) in answers.iter().enumerate() {
                    if !secret_indices.contains(&index) {
                        draft.append_content(&Content::from_text(answer.join(", ")));
                    }
                }
            }
            Self::ReviewPlan { review: PlanReview::Feedback(feedback), .. } => draft.text.clone_from(feedback),
            _ => return self.get_content().map(|content| Content { model: None, ..content.clone() }),
        }
        (!draft.is_empty()).then_some(draft)
    }

    pub fn has_secret(&self) -> bool {
        matches!(self, Self::AnswerQuestions { secret_indices, .. } if !secret_indices.is_empty())
    }

    pub fn get_run_id(&self) -> Option<RunId> {
        match *self {
            Self::Steer { run, .. } | Self::Retry { run, .. } | Self::Promote { run, .. } => Some(run),
            Self::Stop { run } | Self::StopAndSend { run, .. } | Self::RestartRuntime { run } => Some(run),
            _ => None,
        }
    }
}

impl Command {
    /// The id of the message that this command creates, if it creates one.
    pub fn get_new_message_id(&self) -> Option<MessageId> {
        matches!(
            self.action,
            Action::Send(_)
                | Action::Queue(_)
                | Action::Steer { .. }
                | Action::Retry { .. }
                | Action::AskSideQuestion(_)
        )
        .then(|| self.id.into())
    }

    /// Assigns `model` to a new message that does not specify one.
    pub fn set_default_model(&mut self, model: Option<String>) {
        if let Action::Send(content)
        | Action::Queue(content)
        | Action::Steer { content, .. }
        | Action::Retry { content, .. } = &mut self.action
        {
            content.model = content.model.take().or(model);
        }
    }
}
