//! Preconditions that several commands share.

use super::decider::{Decider, RuleResult};
use crate::{CommandError, Content, MessageId, limits, state::MessageLocation};

impl Decider {
    /// Fails if the message does not exist, or if the runtime may already have it.
    pub(super) fn locate_editable_message(&self, message: MessageId) -> RuleResult<MessageLocation<'_>> {
        match self.state.locate_message(message).ok_or(CommandError::MessageNotFound)? {
            MessageLocation::Turn => Err(CommandError::AlreadyDispatched),
            MessageLocation::Steer(steer) if steer.is_dispatched() => Err(CommandError::AlreadyDispatched),
            location => Ok(location),
        }
    }

    pub(super) fn find_queue_index(&self, message: MessageId) -> RuleResult<usize> {
        match self.locate_editable_message(message)? {
            MessageLocation::Queue(index) => Ok(index),
            _ => Err(CommandError::NotQueued),
        }
    }

    pub(super) fn ensure_not_editing(&self, message: MessageId) -> RuleResult {
        self.state.find_edit_id(message).is_none().ok_or(CommandError::BeingEdited)
    }

    /// Fails if giving `message` this `content` would exceed the limits on waiting messages.
    pub(super) fn ensure_capacity(&self, message: MessageId, content: &Content) -> RuleResult {
        let iter_others = || self.state.iter_waiting_messages().filter(|other| other.id != message);
        let byte_count = content.text.len() + iter_others().map(|other| other.content.text.len()).sum::<usize>();
        (iter_others().count() < limits::WAITING_MESSAGES && byte_count <= limits::WAITING_BYTES)
            .ok_or(CommandError::QueueFull)
    }
}
