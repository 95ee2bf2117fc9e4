//! Typed text that is outside the composer. The browser stores it, and its tabs share it. Every release must read what
//! earlier releases wrote.

use intent::{CommandId, Content, MessageId, RequestId, Seq, SessionId};
use protocol::api::ApiContent;
use serde::{Deserialize, Serialize};

use crate::{composer::CancelledEdit, edit_storage::EditStorage, storage::Storage};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnsentText {
    pub cancelled_edit: Option<CancelledEdit>,
    pub responses: Vec<TypedResponse>,
}

/// The text and the choices in one field of a request's card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypedResponse {
    /// Several tabs can move the text to the draft, and this id makes the server add it once.
    pub id: CommandId,
    /// Increases with each change. A tab that is behind can go on typing after another has moved the text.
    pub version: u64,
    pub request: RequestId,
    pub field_index: usize,
    /// An event at which `request` was open. A tab that is behind it cannot tell whether `request` has closed.
    pub seq: Seq,
    pub text: String,
    /// The indices of the selected choices.
    #[serde(default)]
    pub selected: Vec<usize>,
}

/// The fields of a [`CancelledEdit`].
#[derive(Serialize, Deserialize)]
struct StoredCancelledEdit(MessageId, #[serde(with = "ApiContent")] Content, Option<u32>);

impl<S: Storage> EditStorage<S> {
    pub fn read_unsent_text(&self, session: SessionId) -> UnsentText {
        let mut unsent_text = UnsentText::default();
        for area in self.list_areas() {
            if let Some(StoredCancelledEdit(message, content, base)) = area.read_item(&format_edit_key(session)) {
                unsent_text.cancelled_edit = Some(CancelledEdit { message, content, base });
            }
            for key in area.list_keys(&format_response_prefix(session)) {
                let Some(response) = area.read_item::<TypedResponse>(&key) else { continue };
                // Another tab may be between writing one version and removing the previous one.
                match unsent_text.responses.iter_mut().find(|other| other.id == response.id) {
                    Some(other) if other.version < response.version => *other = response,
                    Some(_) => {}
                    None => unsent_text.responses.push(response),
                }
            }
        }
        unsent_text
    }

    /// Stores only the difference between `old` and `new`, so that it cannot undo what another tab has just stored.
    pub fn write_unsent_text(&self, session: SessionId, old: &UnsentText, new: &UnsentText) {
        for response in new.responses.iter().filter(|response| !old.responses.contains(response)) {
            self.write_record(&format_response_key(session, response), response);
        }
        for response in old.responses.iter().filter(|response| !new.responses.contains(response)) {
            self.remove_record(&format_response_key(session, response));
        }
        if old.cancelled_edit != new.cancelled_edit {
            self.remove_record(&format_edit_key(session));
            if let Some(CancelledEdit { message, content, base }) = new.cancelled_edit.clone() {
                self.write_record(&format_edit_key(session), &StoredCancelledEdit(message, content, base));
            }
        }
    }

    fn write_record(&self, key: &str, record: &impl Serialize) {
        let _ = self.shared.write_item(key, record).or_else(|_| self.private.write_item(key, record));
    }

    fn remove_record(&self, key: &str) {
        self.shared.remove_item(key);
        self.private.remove_item(key);
    }
}

fn format_edit_key(session: SessionId) -> String {
    format!("midturn:cancelled-edit:{session}")
}

fn format_response_key(session: SessionId, response: &TypedResponse) -> String {
    format!("{}{}:{}", format_response_prefix(session), response.id, response.version)
}

fn format_response_prefix(session: SessionId) -> String {
    format!("midturn:response:{session}:")
}
