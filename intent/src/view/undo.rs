//! The deletions and combinations that can be undone.

use super::predicted::PredictedState;
use crate::{Action, Message, MessageId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndoEntry {
    pub message: Message,
    pub change: UndoableChange,
    pub undo: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UndoableChange {
    Deletion,
    Combination { message_count: usize },
}

impl Action {
    /// The message that has an [`UndoEntry`] after this action. The strip lists the rows of a Combine in queue order.
    pub fn get_undo_candidate(&self) -> Option<MessageId> {
        match self {
            Self::Delete { message } => Some(*message),
            Self::Combine { messages } => messages.first().copied(),
            _ => None,
        }
    }
}

impl PredictedState {
    /// The latest change to the message `id`, if it can be undone now.
    pub fn build_undo_entry(&self, id: MessageId) -> Option<UndoEntry> {
        let state = &self.state;
        if let Some(deleted) = state.find_deleted_message(id) {
            let (message, undo) = (deleted.get_message().clone(), Action::Restore { message: id });
            return Some(UndoEntry { message, change: UndoableChange::Deletion, undo });
        }
        let change = UndoableChange::Combination { message_count: state.find_combination(id)?.absorbed.len() + 1 };
        let row = state.queue.iter().find(|row| row.message.id == id && !row.has_priority)?;
        let entry = UndoEntry { message: row.message.clone(), change, undo: Action::Split { message: id } };
        state.find_edit_id(id).is_none().then_some(entry)
    }
}
