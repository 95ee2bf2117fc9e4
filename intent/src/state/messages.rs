//! The states of a message before it enters the timeline.

use serde::{Deserialize, Serialize};

use crate::{CommandId, Fallback, Hold, Message, MessageId, Reason, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueuedMessage {
    pub message: Message,
    pub fallback: Option<Fallback>,
    /// The message is sent next even if the queue is held. A new hold clears this flag.
    pub has_priority: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steer {
    pub message: Message,
    pub stored_at: Timestamp,
    pub state: SteerState,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SteerState {
    /// Stored, and not yet sent to the runtime.
    Deferred,
    /// Sent to the runtime, which has not yet acknowledged it.
    Dispatched,
    Delivered(Timestamp),
    Rejected(Reason),
}

/// A steer that is in the timeline, with no proof yet that a model read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnappliedSteer {
    pub message: MessageId,
    pub output_followed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Returned {
    pub message: Message,
    pub reason: Reason,
}

/// A deleted message, with the data needed to restore it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deleted {
    Queued { row: QueuedMessage, index: usize, hold: Option<Hold> },
    Returned(Returned),
}

/// The messages that were combined, with the data needed to separate them again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Combination {
    /// The first message, with its original content. The combined message has its id.
    pub first: Message,
    /// Each other row, with its distance from the first in the queue.
    pub absorbed: Vec<(usize, QueuedMessage)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageEdit {
    pub id: CommandId,
    pub message: MessageId,
}

impl Steer {
    /// Whether the runtime has, or may have, this steer. If so, the user can no longer change it.
    pub fn is_dispatched(&self) -> bool {
        matches!(self.state, SteerState::Dispatched | SteerState::Delivered(_))
    }
}

impl Deleted {
    pub fn get_message(&self) -> &Message {
        match self {
            Self::Queued { row, .. } => &row.message,
            Self::Returned(row) => &row.message,
        }
    }
}

impl From<Message> for QueuedMessage {
    fn from(message: Message) -> Self {
        Self { message, fallback: None, has_priority: false }
    }
}

pub(super) fn remove_first<T>(items: &mut Vec<T>, predicate: impl FnMut(&T) -> bool) -> Option<T> {
    items.iter().position(predicate).map(|index| items.remove(index))
}
