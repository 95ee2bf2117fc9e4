//! Keeps the open edit and its stored record equal. Tabs that have the same edit open share that record.

use intent::{Attachment, Content, MessageEdit, MessageId, SessionId, TabId};

use super::state::Client;
use crate::{composer::OpenEdit, edit_storage::EditorState, output::Output, storage::Storage, unsent_text::UnsentText};

impl<S: Storage> Client<S> {
    /// Returns the state for the composer of `session`, which has just been opened.
    pub fn load_editor_state(&mut self, session: SessionId) -> EditorState {
        let (state, unreadable_keys) = self.edit_storage.load_editor_state(session);
        self.stored_edit.clone_from(&state.open_edit);
        self.has_written_edit = false;
        self.report_unreadable_records(&unreadable_keys);
        state
    }

    /// Stores everything that is unsaved, because the session is about to be closed or the page to be unloaded.
    pub fn save_editor_state(&mut self, session: SessionId, state: EditorState) {
        self.edit_storage.save_tab_state(session, &state);
        self.store_edit(session, state.open_edit);
    }

    pub fn load_unsent_text(&self, session: SessionId) -> UnsentText {
        self.edit_storage.read_unsent_text(session)
    }

    pub fn store_unsent_text(&self, session: SessionId, old: &UnsentText, new: &UnsentText) {
        self.edit_storage.write_unsent_text(session, old, new);
    }

    /// Returns the messages that this tab had deleted or combined when it last left `session`.
    pub fn load_undo_candidates(&self, session: SessionId) -> Vec<MessageId> {
        self.edit_storage.load_undo_candidates(session)
    }

    pub fn store_undo_candidates(&self, session: SessionId, messages: &[MessageId]) {
        self.edit_storage.save_undo_candidates(session, messages);
    }

    /// Writes nothing if `open_edit` is unchanged, because another tab may have changed or ended it since.
    pub fn store_edit(&mut self, session: SessionId, open_edit: Option<OpenEdit>) {
        match (&open_edit, &self.stored_edit) {
            (Some(changed), stored) if stored.as_ref() != Some(changed) => {
                if !self.edit_storage.write_edit(session, changed) {
                    return;
                }
                self.has_written_edit = true;
            }
            (None, Some(ended)) => self.edit_storage.remove_edits(session, Some(ended.edit.id)),
            _ => {}
        }
        self.stored_edit = open_edit;
    }

    /// Applies the changes that another tab has stored for `open_edit`. The user types in one tab at a time, but an
    /// upload can end in any tab at any time, so the text and the attachments are updated separately.
    pub fn reload_edit(&mut self, session: SessionId, mut open_edit: OpenEdit) {
        let stored_edit = self.edit_storage.read_edit(session, open_edit.edit.id);
        let open_edit = match (&self.stored_edit, &stored_edit) {
            (Some(previous), Some(stored)) if previous != stored => {
                let [previous, stored] = [&previous.content, &stored.content];
                let Content { text, attachments, .. } = &mut open_edit.content;
                if *text == previous.text {
                    text.clone_from(&stored.text);
                }
                attachments.retain(|file| stored.attachments.contains(file) || !previous.attachments.contains(file));
                attachments
                    .extend(stored.attachments.iter().filter(|file| !previous.attachments.contains(file)).cloned());
                Some(open_edit)
            }
            // The tab that wrote the text keeps it, as it does when another device ends the edit.
            (Some(previous), None) if *previous == open_edit && !self.has_written_edit => None,
            _ => return,
        };
        self.stored_edit = stored_edit;
        self.emit_output(Output::ShowEdit { session, open_edit });
    }

    /// Adds `attachment` to the stored `edit` of a `session` that is not open or, failing that, to its draft. `author`
    /// must not have been used before.
    pub fn attach_to_closed_session(
        &mut self,
        session: SessionId,
        edit: Option<MessageEdit>,
        author: TabId,
        attachment: Attachment,
    ) {
        if let Some(mut open_edit) = edit.and_then(|edit| self.edit_storage.read_edit(session, edit.id)) {
            open_edit.content.attachments.push(attachment.clone());
            if self.edit_storage.write_edit(session, &open_edit) {
                return;
            }
        }
        // If storage is full, the change is still sent to the server.
        let _ = self.append_to_closed_draft(
            session,
            author,
            Content { attachments: vec![attachment], ..Content::default() },
        );
    }
}
