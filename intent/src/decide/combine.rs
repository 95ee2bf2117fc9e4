//! Combining queued messages into one, and undoing that.

use super::decider::{Decider, RuleResult};
use crate::{CommandError, Content, Event, Message, MessageId, limits};

impl Decider {
    pub(super) fn combine_messages(&mut self, messages: &[MessageId]) -> RuleResult {
        if messages.len() > self.state.queue.len() {
            return Err(CommandError::NotQueued);
        }
        for &message in messages {
            self.find_queue_index(message)?;
            self.ensure_not_editing(message)?;
        }
        let queued = self.state.queue.iter().map(|row| &row.message);
        let selected: Vec<&Message> = queued.filter(|message| messages.contains(&message.id)).collect();
        let Some((first, rest @ [_, ..])) = selected.split_first() else {
            return Err(CommandError::NothingToCombine);
        };
        let mut content = Content::clone(&first.content);
        for next in rest {
            content.append_content(&next.content);
            content.validate_size()?;
        }
        let into = Message { id: first.id, content: content.into() };
        self.emit_event(Event::MessagesCombined { into, absorbed: rest.iter().map(|message| message.id).collect() });
        Ok(())
    }

    /// Does nothing if `message` is queued and has no combination to undo.
    pub(super) fn split_message(&mut self, message: MessageId) -> RuleResult {
        let index = self.find_queue_index(message)?;
        let Some(combination) = self.state.find_combination(message) else { return Ok(()) };
        self.ensure_not_editing(message)?;
        (!self.state.queue[index].has_priority).ok_or(CommandError::HasPriority)?;
        let waiting_count = self.state.iter_waiting_messages().count() + combination.absorbed.len();
        (waiting_count <= limits::WAITING_MESSAGES).ok_or(CommandError::QueueFull)?;
        self.emit_event(Event::MessageSplit(message));
        Ok(())
    }
}
