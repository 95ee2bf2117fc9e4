//! Editing a waiting message. The message keeps its position, and is not sent until the edit ends.

use super::decider::{Decider, RuleResult};
use crate::{CommandError, CommandId, Content, Event, Message, MessageId};

impl Decider {
    pub(super) fn begin_edit(&mut self, message: MessageId, edit: CommandId, base: Option<u32>) -> RuleResult {
        self.locate_editable_message(message)?;
        self.ensure_not_editing(message)?;
        let original = self.state.iter_waiting_messages().find(|waiting| waiting.id == message);
        if base.is_some() && base != original.map(|original| original.content.compute_digest()) {
            return Err(CommandError::MessageChanged);
        }
        self.emit_event(Event::EditStarted { message, edit });
        Ok(())
    }

    pub(super) fn save_edit(&mut self, message: MessageId, edit: CommandId, mut content: Content) -> RuleResult {
        let original = self.state.iter_waiting_messages().find(|waiting| waiting.id == message);
        let original = original.ok_or(CommandError::MessageNotFound)?;
        if self.state.find_edit_id(message) != Some(edit) {
            return Err(CommandError::EditCancelled);
        }
        content.model = content.model.or_else(|| original.content.model.clone());
        content.validate_message()?;
        self.ensure_capacity(message, &content)?;
        self.emit_event(Event::EditSaved(Message { id: message, content: content.into() }));
        Ok(())
    }

    pub(super) fn cancel_edit(&mut self, id: CommandId) {
        if let Some(edit) = self.state.edits.iter().find(|edit| edit.id == id) {
            self.emit_event(Event::EditCancelled(edit.message));
        }
    }
}
