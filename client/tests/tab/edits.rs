//! Storing an open edit, and sharing it between the tabs of one browser.

use client::{Client, EditorState, MemoryStorage, OpenEdit, Output, Storage};
use intent::{Attachment, AttachmentId, CommandId, Content, Draft, MessageEdit, MessageId, TabId};
use protocol::Epoch;
use serde_json::json;
use uuid::Uuid;

use crate::support::{SESSION, Tab};

const EDIT: MessageEdit = MessageEdit { id: CommandId(Uuid::from_u128(2)), message: MessageId(Uuid::from_u128(3)) };

fn build_open_edit(text: &str) -> OpenEdit {
    OpenEdit { edit: EDIT, content: Content::from_text(text) }
}

#[test]
fn format_1_state_is_loaded() {
    let private_storage = MemoryStorage::default();
    let editing = json!({"edit": {"id": EDIT.id, "message": EDIT.message}, "content": {"text": "edited"}});
    private_storage
        .write_item(&format!("midturn:bookmark:{SESSION}"), &json!({"editing": editing, "caret": [1, 2]}))
        .unwrap();
    let mut client = Client::new(TabId(Uuid::nil()), Epoch::default(), MemoryStorage::default(), private_storage);
    let expected = EditorState { open_edit: Some(build_open_edit("edited")), draft_selection: Some((1, 2)) };
    assert_eq!(client.load_editor_state(SESSION), expected);
}

#[test]
fn upload_of_another_tab_joins_an_edit_with_unstored_typing() {
    let storage = MemoryStorage::default();
    let [mut typing, mut uploading] = [(); 2].map(|()| Tab::new_online(&storage, &Draft::default()));
    let file = Attachment { id: AttachmentId(Uuid::nil()), name: "a.txt".to_owned(), media_type: String::new() };
    typing.client.store_edit(SESSION, Some(build_open_edit("one")));
    uploading.client.attach_to_closed_session(SESSION, Some(EDIT), TabId(Uuid::max()), file.clone());
    typing.client.reload_edit(SESSION, build_open_edit("one two"));

    let shown = typing.take_outputs(|output| match output {
        Output::ShowEdit { open_edit, .. } => open_edit.clone().map(|open_edit| open_edit.content),
        _ => None,
    });
    assert_eq!(shown, [Content { attachments: vec![file], ..Content::from_text("one two") }]);
}
