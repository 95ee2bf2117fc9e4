//! Stores open edits so that they outlive their tab, and each tab's selection and Undo list. Every release must read
//! what earlier releases wrote.

use intent::{CommandId, Content, MessageEdit, MessageId, SessionId};
use protocol::api::ApiContent;
use serde::{Deserialize, Serialize};

use crate::{composer::OpenEdit, storage::Storage};

/// The part of the composer that belongs to one browser. Unlike the draft, it is not shared with other devices.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EditorState {
    pub open_edit: Option<OpenEdit>,
    /// The start and the end, in UTF-16 code units.
    pub draft_selection: Option<(u32, u32)>,
}

pub(crate) struct EditStorage<S> {
    pub shared: S,
    /// Private to this tab. An edit is written here only if `shared` is full.
    pub private: S,
}

/// The id of the tab's open edit, and the selection in its draft.
type StoredTabState = (Option<CommandId>, Option<(u32, u32)>);

/// Format 1 stored the edit itself for each tab.
#[derive(Deserialize)]
struct TabStateV1 {
    editing: Option<StoredEdit>,
    caret: Option<(u32, u32)>,
}

#[derive(Serialize, Deserialize)]
struct StoredEdit {
    #[serde(with = "StoredEditIds")]
    edit: MessageEdit,
    #[serde(with = "ApiContent")]
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MessageEdit")]
struct StoredEditIds {
    id: CommandId,
    message: MessageId,
}

impl<S: Storage> EditStorage<S> {
    pub fn save_tab_state(&self, session: SessionId, state: &EditorState) {
        let edit_id = state.open_edit.as_ref().map(|open_edit| open_edit.edit.id);
        let key = format_tab_key(session);
        match (edit_id, state.draft_selection) {
            (None, None) => self.private.remove_item(&key),
            tab_state => _ = self.private.write_item(&key, &tab_state),
        }
    }

    /// Returns the state, and the keys of the records that could not be decoded, which stay in storage. The edit is the
    /// one that this tab had open or, failing that, any stored edit of `session`.
    pub fn load_editor_state(&self, session: SessionId) -> (EditorState, Vec<String>) {
        let mut unreadable_keys = Vec::new();
        let key_v1 = format!("midturn:bookmark:{session}");
        let tab_state = self.private.read_item::<StoredTabState>(&format_tab_key(session));
        let (own_edit_id, draft_selection) = tab_state.unwrap_or_default();
        let mut state = EditorState { open_edit: None, draft_selection };
        for area in self.list_areas() {
            for key in area.list_keys(&format_edit_prefix(session)) {
                match area.read_item(&key) {
                    Some(StoredEdit { edit, content }) if state.open_edit.is_none() || own_edit_id == Some(edit.id) => {
                        state.open_edit = Some(OpenEdit { edit, content });
                    }
                    Some(_) => {}
                    None => unreadable_keys.push(key),
                }
            }
        }
        if let Some(TabStateV1 { editing, caret }) = self.private.read_item(&key_v1) {
            state.draft_selection = caret;
            state.open_edit =
                editing.map(|StoredEdit { edit, content }| OpenEdit { edit, content }).or(state.open_edit);
            if state.open_edit.as_ref().is_none_or(|open_edit| self.write_edit(session, open_edit)) {
                self.private.remove_item(&key_v1);
            }
        } else if self.private.contains_key(&key_v1) {
            unreadable_keys.push(key_v1);
        }
        (state, unreadable_keys)
    }

    pub fn save_undo_candidates(&self, session: SessionId, messages: &[MessageId]) {
        match messages.is_empty() {
            true => self.private.remove_item(&format_undo_key(session)),
            false => _ = self.private.write_item(&format_undo_key(session), &messages),
        }
    }

    pub fn load_undo_candidates(&self, session: SessionId) -> Vec<MessageId> {
        self.private.read_item(&format_undo_key(session)).unwrap_or_default()
    }

    pub fn read_edit(&self, session: SessionId, id: CommandId) -> Option<OpenEdit> {
        let key = format_edit_key(session, id);
        let StoredEdit { edit, content } = self.list_areas().iter().rev().find_map(|area| area.read_item(&key))?;
        Some(OpenEdit { edit, content })
    }

    /// Returns whether `open_edit` was stored.
    pub fn write_edit(&self, session: SessionId, open_edit: &OpenEdit) -> bool {
        let key = format_edit_key(session, open_edit.edit.id);
        let stored = StoredEdit { edit: open_edit.edit, content: open_edit.content.clone() };
        self.private.remove_item(&key);
        self.list_areas().iter().any(|area| area.write_item(&key, &stored).is_ok())
    }

    /// Removes the edit `id` or, with `None`, every edit of `session`.
    pub fn remove_edits(&self, session: SessionId, id: Option<CommandId>) {
        let prefix = id.map_or_else(|| format_edit_prefix(session), |id| format_edit_key(session, id));
        for area in self.list_areas() {
            for key in area.list_keys(&prefix) {
                area.remove_item(&key);
            }
        }
    }

    pub fn list_areas(&self) -> [&S; 2] {
        [&self.shared, &self.private]
    }
}

fn format_tab_key(session: SessionId) -> String {
    format!("midturn:tab-state:{session}")
}

fn format_undo_key(session: SessionId) -> String {
    format!("midturn:undo:{session}")
}

fn format_edit_key(session: SessionId, id: CommandId) -> String {
    format!("{}{id}", format_edit_prefix(session))
}

fn format_edit_prefix(session: SessionId) -> String {
    format!("midturn:edit:{session}:")
}
