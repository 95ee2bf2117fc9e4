//! The composer's content: the session's draft, or a waiting message that is being edited.

use client::{EditorState, OpenEdit};
use intent::{Content, MessageEdit};
use leptos::prelude::*;

/// The start and end of a selection, in UTF-16 code units.
type Selection = (u32, u32);

#[derive(Clone, Copy, Default)]
pub struct Editor {
    /// The draft is hidden during an edit, but is still saved.
    draft: RwSignal<Content>,
    open_edit: RwSignal<Option<OpenEdit>>,
    draft_selection: StoredValue<Option<Selection>>,
    edit_selection: StoredValue<Option<Selection>>,
    /// Notified when the text changes other than by typing, so that the text box updates its value.
    pub text_replaced: Trigger,
}

impl Editor {
    pub fn with_content<T>(self, read: impl FnOnce(&Content) -> T) -> T {
        match &*self.open_edit.read() {
            Some(open_edit) => read(&open_edit.content),
            None => read(&self.draft.read()),
        }
    }

    pub fn get_edit(self) -> Option<MessageEdit> {
        self.open_edit.read().as_ref().map(|open_edit| open_edit.edit)
    }

    pub fn get_open_edit(self) -> Option<OpenEdit> {
        self.open_edit.get_untracked()
    }

    pub fn get_draft(self) -> Content {
        self.draft.get_untracked()
    }

    pub fn set_draft(self, content: Content) {
        if content != *self.draft.read_untracked() {
            self.draft.set(content);
            self.text_replaced.notify();
        }
    }

    /// Returns the new draft, or `None` if `update` was applied to an open edit.
    pub(super) fn update_content(self, update: impl FnOnce(&mut Content)) -> Option<Content> {
        if let Some(open_edit) = self.open_edit.write().as_mut() {
            update(&mut open_edit.content);
            return None;
        }
        self.draft.update(update);
        Some(self.get_draft())
    }

    /// Begins, replaces or, with `None`, ends the edit.
    pub fn set_open_edit(self, open_edit: Option<OpenEdit>) {
        if open_edit.is_none() {
            self.edit_selection.set_value(None);
        }
        self.open_edit.set(open_edit);
        self.text_replaced.notify();
    }

    /// `None` means that the caret follows the end of the text.
    pub fn get_selection(self) -> Option<Selection> {
        self.get_active_selection().get_value()
    }

    pub fn set_selection(self, selection: Option<Selection>) {
        self.get_active_selection().set_value(selection);
    }

    fn get_active_selection(self) -> StoredValue<Option<Selection>> {
        if self.open_edit.read_untracked().is_some() { self.edit_selection } else { self.draft_selection }
    }

    pub fn get_state(self) -> EditorState {
        // A caret at the end is not stored, because the draft may have grown by the time it is restored.
        let is_before_end =
            |(start, _): &Selection| self.draft.read_untracked().text.encode_utf16().nth(*start as usize).is_some();
        let draft_selection = self.draft_selection.get_value().filter(is_before_end);
        EditorState { open_edit: self.get_open_edit(), draft_selection }
    }

    pub fn restore_state(self, state: EditorState) {
        self.draft_selection.set_value(state.draft_selection);
        self.set_open_edit(state.open_edit);
    }
}
