//! Sending commands, and returning the text of those that are refused or taken back.

use intent::{Command, CommandId, Content, MessageId, OutboxEntry, SessionId, Snapshot, TabId, Timestamp};
use protocol::{ApiError, ClientFrame};

use super::state::{Client, UNKNOWN_SESSION_CODE};
use crate::{
    orphans::{self, OrphanedMessage},
    outbox::RemovedEntry,
    output::Output,
    storage::{Storage, StorageFull},
    unsent_text::UnsentText,
};

impl<S: Storage> Client<S> {
    /// On success the command is stored, and is sent until the server responds to it.
    pub fn send_command(&mut self, session: SessionId, command: Command, now: Timestamp) -> Result<(), StorageFull> {
        self.outbox.add_command(&self.storage, session, command, now)?;
        self.flush_outbox(now);
        Ok(())
    }

    /// Sends the overdue commands of `session` if `should_send`. Otherwise returns their content to the composer.
    pub fn resolve_overdue_commands(&mut self, session: SessionId, should_send: bool, now: Timestamp) {
        self.outbox.reload_overdue_entries(&self.storage, now);
        for entry in self.outbox.list_overdue_entries(session, now) {
            if should_send {
                self.outbox.confirm_entry(&self.storage, entry, now);
            } else if self.outbox.request_withdrawal(&self.storage, &entry, now) {
                if !self.connection.is_online() {
                    let message = "The server may have that text. It comes back once that is ruled out.".to_owned();
                    self.show_error(session, ApiError::from_message(message));
                }
            } else {
                self.outbox.remove_command(&self.storage, entry.command.id);
                if let Some(content) = entry.command.action.to_draft_content() {
                    self.return_to_composer(session, TabId(entry.command.id.0), content);
                }
            }
        }
        self.flush_outbox(now);
    }

    /// The unsent messages of `session` become orphans.
    pub fn handle_session_deleted(&mut self, session: SessionId, now: Timestamp) {
        self.outbox.reload_overdue_entries(&self.storage, now);
        for entry in self.outbox.list_unsent(session) {
            if let Some(RemovedEntry { entry, .. }) = self.outbox.remove_command(&self.storage, entry.command.id) {
                self.orphan_entry(&entry);
            }
        }
        self.edit_storage.remove_edits(session, None);
        self.store_unsent_text(session, &self.load_unsent_text(session), &UnsentText::default());
        self.emit_output(Output::SessionDeleted(session));
        self.flush_outbox(now);
    }

    /// Moves the orphaned message `key` to the draft of the open session `target`, or discards it if `target` is `None`.
    /// A message that another tab has already resolved is not moved again.
    pub fn resolve_orphan(&mut self, key: &str, target: Option<SessionId>) {
        if let Some(session) = target
            && let Some(OrphanedMessage { content, .. }) = orphans::read_orphan(&self.storage, key)
        {
            self.emit_output(Output::ReturnToComposer { session, content });
        }
        self.storage.remove_item(key);
        self.emit_orphans();
    }

    /// `title` is stored with later commands of `session`, so that their origin can be named if it is deleted.
    pub fn set_session_title(&mut self, session: SessionId, title: String) {
        self.outbox.set_session_title(session, title);
    }

    pub(super) fn handle_command_result(&mut self, command: CommandId, error: Option<ApiError>, now: Timestamp) {
        self.settle_command(command, error);
        self.flush_outbox(now);
    }

    /// A stored message shows that its command succeeded, even if the result was lost. Returns whether it was pending.
    pub(super) fn acknowledge_message(&mut self, message: MessageId) -> bool {
        self.settle_command(CommandId(message.0), None)
    }

    pub(super) fn acknowledge_snapshot(&mut self, snapshot: &Snapshot) {
        self.outbox.load_new_entries(&self.storage);
        for message in snapshot.iter_message_ids() {
            if self.outbox.contains_command(CommandId(message.0)) {
                self.acknowledge_message(message);
            }
        }
    }

    /// Sends the commands that are due, and reports the open session's pending commands.
    pub(super) fn flush_outbox(&mut self, now: Timestamp) {
        self.outbox.reload_overdue_entries(&self.storage, now);
        if self.connection.is_online() {
            for OutboxEntry { session, command, .. } in self.outbox.take_due_entries(&self.storage, now) {
                self.send_frame(ClientFrame::Command { session, command: command.into() });
            }
        }
        if let Some(session) = self.get_open_session() {
            self.emit_output(Output::PendingCommandsChanged {
                session,
                pending: self.outbox.list_pending_commands(session, now),
            });
        }
    }

    /// Returns whether `command` was in the outbox.
    fn settle_command(&mut self, command: CommandId, error: Option<ApiError>) -> bool {
        let was_pending = self.outbox.contains_command(command);
        match (self.outbox.remove_command(&self.storage, command), error) {
            (Some(removed), Some(error)) => self.report_refusal(removed, error),
            (Some(RemovedEntry { entry, is_withdrawn: true, .. }), None) => {
                let message = "That could not be taken back, because the server already had it.".to_owned();
                self.show_error(entry.session, ApiError::from_message(message));
            }
            _ => {}
        }
        was_pending
    }

    /// Refused content returns to the draft of its own session, or becomes an orphan if that session was deleted.
    fn report_refusal(&mut self, removed: RemovedEntry, ApiError { code, message: reason }: ApiError) {
        let RemovedEntry { entry, owns_content, is_withdrawn } = removed;
        let session = entry.session;
        let reason = if is_withdrawn { "You took it back.".to_owned() } else { reason };
        let content = entry.command.action.to_draft_content().filter(|_| owns_content);
        if code == UNKNOWN_SESSION_CODE && content.is_some() {
            self.orphan_entry(&entry);
        } else if self.is_open(session) {
            if let Some(content) = content {
                self.return_to_composer(session, TabId(entry.command.id.0), content);
            }
            if !is_withdrawn {
                self.show_error(session, ApiError { code, message: reason });
            }
        } else if let Some(content) = &content
            && self.append_to_closed_draft(session, TabId(entry.command.id.0), content.clone()).is_err()
        {
            self.emit_output(Output::RefusedWithoutSession { reason, content: Some(content.clone()) });
        } else {
            self.emit_output(Output::RefusedInOtherSession { session, reason, has_content: content.is_some() });
        }
    }

    fn show_error(&mut self, session: SessionId, error: ApiError) {
        self.emit_output(Output::RefusedInOpenSession { session, error });
    }

    fn orphan_entry(&mut self, OutboxEntry { session, command, position, .. }: &OutboxEntry) {
        if let Some(content) = command.action.to_draft_content() {
            self.store_orphan(*session, orphans::format_key(*session, *position, command.id.0), content);
        }
    }

    pub(super) fn store_orphan(&mut self, session: SessionId, key: String, content: Content) {
        let session_title = self.outbox.find_session_title(session);
        if orphans::write_orphan(&self.storage, OrphanedMessage { key, session_title, content: content.clone() })
            .is_err()
        {
            let reason = "A message was not sent, because its session was deleted.".to_owned();
            self.emit_output(Output::RefusedWithoutSession { reason, content: Some(content) });
        }
        self.emit_orphans();
    }

    /// Returns the keys of the stored orphans that could not be decoded.
    pub(super) fn emit_orphans(&mut self) -> Vec<String> {
        let (orphans, unreadable_keys) = orphans::read_orphans(&self.storage);
        self.emit_output(Output::OrphansChanged(orphans));
        unreadable_keys
    }
}
