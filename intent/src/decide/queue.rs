//! The queue: adding, holding, rearranging and draining.

use super::decider::{Decider, RuleResult};
use crate::{
    CommandError, Content, Deleted, Effect, Event, Hold, Message, MessageId, QueuedMessage, RunEvent, RunId, RunOrigin,
    state::MessageLocation,
};

impl Decider {
    /// Sends the first row if there is no foreground run and the row is neither held nor being edited.
    pub(super) fn start_next_run(&mut self, run: RunId) {
        let (None, Some(first)) = (&self.state.run, self.state.queue.first()) else { return };
        let message = first.message.id;
        if self.state.is_held(first) || self.state.find_edit_id(message).is_some() {
            return;
        }
        let mut events = self.decision.events.iter().map(|envelope| &envelope.event);
        let is_new = events.any(|event| matches!(event, Event::MessageStored(stored) if stored.id == message));
        let direct = is_new && first.fallback.is_none();
        self.emit_run_event(run, RunEvent::Started(RunOrigin::User { message, direct }));
        self.emit_effect(Effect::Prepare { run });
    }

    pub(super) fn store_message(&mut self, id: MessageId, content: Content) -> RuleResult {
        content.validate_message()?;
        self.ensure_capacity(id, &content)?;
        self.emit_event(Event::MessageStored(Message { id, content: content.into() }));
        Ok(())
    }

    pub(super) fn send_message(&mut self, message: MessageId, content: Content) -> RuleResult {
        self.store_message(message, content)?;
        let index = match &self.state.run {
            None => 0,
            Some(run) if run.stopping => self.count_priority_rows(),
            Some(_) => return Ok(()),
        };
        self.emit_event(Event::MessagePrioritized { message, index });
        Ok(())
    }

    /// The hold that the failure of `run` set ends here. If the retry fails too, that sets a new one.
    pub(super) fn retry_run(&mut self, run: RunId, message: MessageId, content: Content) -> RuleResult {
        let is_latest = self.state.run.is_none() && self.state.last_run.is_some_and(|last| last.id == run);
        is_latest.ok_or(CommandError::RunSuperseded)?;
        self.send_message(message, content)?;
        if self.state.hold == Some(Hold::Failed) {
            self.resume_queue();
        }
        Ok(())
    }

    pub(super) fn hold_queue(&mut self, hold: Hold) {
        let Some(first) = self.state.queue.first() else { return };
        if self.state.hold != Some(hold) || first.has_priority {
            self.emit_event(Event::QueueHeld(hold));
        }
    }

    pub(super) fn resume_queue(&mut self) {
        if self.state.hold.is_some() {
            self.emit_event(Event::QueueResumed);
        }
    }

    pub(super) fn move_message(&mut self, message: MessageId, before: Option<MessageId>) -> RuleResult {
        let current_index = self.find_queue_index(message)?;
        if self.state.queue[current_index].has_priority {
            return Err(CommandError::HasPriority);
        }
        let insertion_point = before.map_or(Ok(self.state.queue.len()), |row| self.find_queue_index(row))?;
        let insertion_point = insertion_point.max(self.count_priority_rows());
        let index = if insertion_point > current_index { insertion_point - 1 } else { insertion_point };
        if index != current_index {
            self.emit_event(Event::MessageMoved { message, index });
        }
        Ok(())
    }

    pub(super) fn delete_message(&mut self, message: MessageId) -> RuleResult {
        if self.state.find_deleted_message(message).is_some() {
            return Ok(());
        }
        self.locate_editable_message(message)?;
        let had_priority_row = self.count_priority_rows() > 0;
        self.emit_event(Event::MessageDeleted(message));
        // Stop and send sets no hold. Without its message it is a plain Stop, which does.
        let is_stopping = self.state.run.as_ref().is_some_and(|run| run.stopping);
        if is_stopping && had_priority_row && self.count_priority_rows() == 0 && self.state.hold.is_none() {
            self.hold_queue(Hold::Stopped);
        }
        Ok(())
    }

    pub(super) fn restore_message(&mut self, message: MessageId) -> RuleResult {
        if self.state.locate_message(message).is_some() {
            return Ok(());
        }
        let deleted = self.state.find_deleted_message(message).ok_or(CommandError::MessageNotFound)?.clone();
        self.ensure_capacity(message, &deleted.get_message().content)?;
        match deleted {
            Deleted::Returned(row) => self.emit_event(Event::MessageReturned { message, reason: row.reason }),
            Deleted::Queued { index, hold, .. } => {
                // Deleting the last row cleared the hold. It is set again, so that Undo does not send the row.
                let cleared_hold = hold.filter(|_| self.state.queue.is_empty());
                self.emit_event(Event::MessageMoved { message, index: index.max(self.count_priority_rows()) });
                if let Some(hold) = cleared_hold {
                    self.hold_queue(hold);
                }
            }
        }
        Ok(())
    }

    pub(super) fn requeue_message(&mut self, message: MessageId) -> RuleResult {
        if let MessageLocation::Returned = self.state.locate_message(message).ok_or(CommandError::MessageNotFound)? {
            self.emit_event(Event::MessageMoved { message, index: self.state.queue.len() });
        }
        Ok(())
    }

    /// Counts the rows at the head of the queue that satisfy `predicate`, skipping the message `excluded`.
    pub(super) fn count_leading_rows(
        &self,
        excluded: Option<MessageId>,
        predicate: impl Fn(&QueuedMessage) -> bool,
    ) -> usize {
        self.state.queue.iter().filter(|row| Some(row.message.id) != excluded).take_while(|row| predicate(row)).count()
    }

    pub(super) fn count_priority_rows(&self) -> usize {
        self.count_leading_rows(None, |row| row.has_priority)
    }
}
