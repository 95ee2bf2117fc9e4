//! What the composer does with its content: submitting it, and beginning, saving and cancelling an edit.
//!
//! The content itself belongs to the [`ComposerHost`], so that a keystroke does not pass through this module.

use intent::{
    Action, Attachment, CommandId, Content, MessageEdit, MessageId,
    view::{PredictedState, SubmitMode},
};

/// A waiting message that is being edited. The draft is hidden meanwhile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenEdit {
    pub edit: MessageEdit,
    pub content: Content,
}

/// An edit that was cancelled with unsaved changes, for Undo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CancelledEdit {
    pub(crate) message: MessageId,
    pub(crate) content: Content,
    /// The digest of the message that `content` was derived from, unless the edit had already ended elsewhere.
    pub(crate) base: Option<u32>,
}

/// The composer of the open session.
pub trait ComposerHost {
    /// Returns the content of the open edit, or else the draft.
    fn get_content(&self) -> Content;

    /// Changes the content of the open edit, or else the draft, and saves it as typing is saved.
    fn change_content(&mut self, change: impl FnOnce(&mut Content));

    fn append_to_draft(&mut self, content: &Content);

    /// Empties the draft, whose content `sent` is now a message.
    fn clear_draft(&mut self, sent: Content);

    fn get_edit(&self) -> Option<MessageEdit>;

    /// Shows and stores `open_edit`. `None` ends the edit.
    fn set_edit(&mut self, open_edit: Option<OpenEdit>);

    fn set_cancelled_edit(&mut self, cancelled_edit: CancelledEdit);

    fn with_predicted_state<T>(&self, read: impl FnOnce(&PredictedState) -> T) -> T;

    /// Returns the id of the command, or shows why it was refused and returns `None`.
    fn send_command(&mut self, action: Action) -> Option<CommandId>;
}

/// Clears the composer only if the command was accepted for delivery, or if its edit can no longer be saved.
pub fn submit_content(host: &mut impl ComposerHost, mode: SubmitMode, model: Option<String>) {
    let content = Content { model: None, ..host.get_content() };
    let is_stale = is_edit_stale(host);
    let is_sent = host.send_command(mode.build_action(Content { model, ..content.clone() })).is_some();
    match mode {
        SubmitMode::Save { .. } if is_sent => host.set_edit(None),
        SubmitMode::Save { .. } if is_stale => {
            host.set_edit(None);
            host.append_to_draft(&content);
        }
        _ if is_sent => host.clear_draft(content),
        _ => {}
    }
}

/// Sends the action of a control, and returns whether it was accepted for delivery.
pub fn dispatch_action(host: &mut impl ComposerHost, action: Action) -> bool {
    match action {
        Action::BeginEdit { message, .. } => {
            let content = find_waiting_content(host, message).unwrap_or_default();
            begin_edit(host, message, content.compute_digest(), content)
        }
        Action::CancelEdit { edit: id } if let Some(edit) = host.get_edit().filter(|edit| edit.id == id) => {
            cancel_edit(host, edit)
        }
        _ => host.send_command(action).is_some(),
    }
}

/// If the message can no longer be edited, the content of the edit is appended to the draft.
pub fn reopen_edit(host: &mut impl ComposerHost, CancelledEdit { message, content, base }: CancelledEdit) {
    if !base.is_some_and(|base| begin_edit(host, message, base, content.clone())) {
        host.append_to_draft(&Content { model: None, ..content });
    }
}

/// Adds `attachment` to `edit` if that is still open, and otherwise to the draft.
pub fn add_attachment(host: &mut impl ComposerHost, edit: Option<MessageEdit>, attachment: Attachment) {
    if edit == host.get_edit() {
        host.change_content(|content| content.attachments.push(attachment));
    } else {
        host.append_to_draft(&Content { attachments: vec![attachment], ..Content::default() });
    }
}

/// Whether the open edit was refused or cancelled elsewhere, or its message no longer exists.
pub fn is_edit_stale(host: &impl ComposerHost) -> bool {
    host.get_edit().is_some_and(|edit| host.with_predicted_state(|predicted| !predicted.state.edits.contains(&edit)))
}

pub fn find_waiting_content(host: &impl ComposerHost, id: MessageId) -> Option<Content> {
    host.with_predicted_state(|predicted| {
        let message = predicted.state.iter_waiting_messages().find(|message| message.id == id)?;
        Some(Content::clone(&message.content))
    })
}

/// With `base`, the server refuses the edit if it would overwrite changes that this tab has not received.
fn begin_edit(host: &mut impl ComposerHost, message: MessageId, base: u32, content: Content) -> bool {
    let Some(id) = host.send_command(Action::BeginEdit { message, base: Some(base) }) else { return false };
    host.set_edit(Some(OpenEdit { edit: MessageEdit { id, message }, content }));
    true
}

fn cancel_edit(host: &mut impl ComposerHost, MessageEdit { id, message }: MessageEdit) -> bool {
    let content = host.get_content();
    let original = find_waiting_content(host, message);
    let base = original.as_ref().filter(|_| !is_edit_stale(host)).map(Content::compute_digest);
    if host.send_command(Action::CancelEdit { edit: id }).is_none() {
        return false;
    }
    if original.as_ref() != Some(&content) {
        host.set_cancelled_edit(CancelledEdit { message, content, base });
    }
    host.set_edit(None);
    true
}
