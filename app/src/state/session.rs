//! The open session: the server's events, this tab's pending commands, and the composer's content.

use std::sync::Arc;

use client::{
    CancelledEdit, OpenEdit, PendingCommands, TypedResponse, UnsentText,
    composer::{self, ComposerHost},
};
use intent::{
    Action, Attachment, Command, CommandId, Content, Draft, DraftKind, Event, EventEnvelope, MessageEdit, MessageId,
    RunEvent, SequenceGap, SessionId, Snapshot, Turn, UserRequest,
    view::{PredictedState, SubmitMode},
};
use leptos::prelude::*;
use protocol::ApiError;

use super::{editor::Editor, transcript::Transcript};

/// Synchronizes a [`Session`] with the server.
pub trait Connection: Send + Sync {
    /// Keeps `session` up to date until it is closed. `initial_draft` is the draft that the server rendered.
    fn open_session(&self, _session: Session, _initial_draft: Option<Draft>) {}

    fn close_session(&self, _session: Session) {}

    fn generate_command_id(&self) -> CommandId;

    /// Accepts `command` for delivery. The error is a message for the user.
    fn send_command(&self, session: SessionId, command: Command) -> Result<(), String>;

    /// Sends the overdue commands of `session` if `should_send`, and withdraws them otherwise.
    fn resolve_overdue_commands(&self, _session: SessionId, _should_send: bool) {}

    fn save_draft(&self, _session: SessionId, _kind: DraftKind, _content: Content) {}

    fn return_to_draft(&self, session: Session, content: &Content) {
        session.restore_to_draft(content);
    }

    /// Appends the text of `response` once, however many tabs call this.
    fn append_response_to_draft(&self, session: Session, response: &TypedResponse) {
        session.restore_to_draft(&Content::from_text(response.text.as_str()));
    }

    fn store_unsent_text(&self, _session: SessionId, _old: &UnsentText, _new: &UnsentText) {}

    /// Stores the open session's edit now, or removes the stored one if the edit has ended.
    fn store_edit(&self) {}

    /// Calls [`Self::store_edit`] after a delay, so that a keystroke causes no write.
    fn schedule_edit_store(&self) {}

    /// Adds `attachment` to `edit` if that is still open, and otherwise to the draft. `session` need not be open.
    fn add_attachment(&self, _session: SessionId, _edit: Option<MessageEdit>, _attachment: Attachment) {}

    /// Moves the orphaned message `key` to the draft of `target`, or discards it if `target` is `None`.
    fn resolve_orphan(&self, _key: &str, _target: Option<SessionId>) {}
}

#[derive(Clone, Copy)]
pub struct Session {
    pub id: SessionId,
    pub editor: Editor,
    pub pending: RwSignal<PendingCommands>,
    pub(crate) load_state: RwSignal<LoadState>,
    pub(crate) transcript: Transcript,
    /// The server's state with the pending commands applied.
    pub(crate) predicted: Memo<PredictedState>,
    /// The errors since the user's last action.
    pub(crate) errors: RwSignal<Vec<ApiError>>,
    pub unsent_text: RwSignal<UnsentText>,
    /// The messages that this tab has deleted or combined, oldest first.
    pub undo_candidates: RwSignal<Vec<MessageId>>,
    pub(crate) is_last_action_undoable: RwSignal<bool>,
    /// The text of the live region for screen readers: receipts, requests and outcomes, but never tokens.
    pub(crate) announcement: RwSignal<String>,
    /// While set, it receives each submit in place of the server, because the message depends on an unsaved setting.
    pub(crate) submit_interceptor: StoredValue<Option<Callback<SubmitMode>>>,
    connection: StoredValue<Arc<dyn Connection>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadState {
    Loading,
    Loaded,
    Deleted,
}

impl Session {
    pub(crate) fn new(id: SessionId, snapshot: Option<Snapshot>) -> Self {
        let transcript = Transcript::default();
        let pending = RwSignal::new(PendingCommands::default());
        let predicted =
            Memo::new(move |_| transcript.with_replica(|replica| replica.predict_state(&pending.read().commands)));
        let session = Self {
            id,
            editor: Editor::default(),
            pending,
            load_state: RwSignal::new(LoadState::Loading),
            transcript,
            predicted,
            errors: RwSignal::default(),
            unsent_text: RwSignal::default(),
            undo_candidates: RwSignal::default(),
            is_last_action_undoable: RwSignal::default(),
            announcement: RwSignal::default(),
            submit_interceptor: StoredValue::new(None),
            connection: StoredValue::new(expect_context()),
        };
        if let Some(snapshot) = snapshot {
            session.load_snapshot(snapshot);
        }
        session
    }

    /// Borrows the snapshot with all events applied so far.
    pub fn with_snapshot<T>(self, read: impl FnOnce(&Snapshot) -> T) -> T {
        self.transcript.with_replica(|replica| read(replica.get_snapshot()))
    }

    pub fn load_snapshot(self, snapshot: Snapshot) {
        self.transcript.load_snapshot(snapshot);
        self.load_state.set(LoadState::Loaded);
    }

    pub fn apply_events(self, envelopes: &[EventEnvelope]) -> Result<(), SequenceGap> {
        self.transcript.apply_events(envelopes)?;
        let announcement = untrack(|| {
            self.with_snapshot(|snapshot| {
                envelopes.iter().rev().find_map(|envelope| format_announcement(&envelope.event, snapshot))
            })
        });
        if let Some(announcement) = announcement {
            self.announcement.set(announcement);
        }
        Ok(())
    }

    pub fn mark_deleted(self) {
        self.transcript.load_snapshot(Snapshot::default());
        self.load_state.set(LoadState::Deleted);
    }

    pub fn show_error(self, message: String) {
        self.show_api_error(ApiError::from_message(message));
    }

    /// Adds `error` to those that are already shown.
    pub fn show_api_error(self, error: ApiError) {
        if !self.errors.read_untracked().contains(&error) {
            self.errors.write().push(error);
        }
    }

    /// Adds `attachment` to `edit` if that is still open, and otherwise to the draft.
    pub fn add_attachment(mut self, edit: Option<MessageEdit>, attachment: Attachment) {
        composer::add_attachment(&mut self, edit, attachment);
    }

    /// Appends the `content` of an unsent message to the draft.
    pub fn restore_to_draft(self, content: &Content) {
        let mut draft = self.editor.get_draft();
        draft.append_content(content);
        if !content.text.is_empty() && self.editor.get_open_edit().is_none() {
            self.editor.set_selection(None);
        }
        self.editor.set_draft(draft.clone());
        self.save_draft(DraftKind::Typed, draft);
    }

    pub(crate) fn get_connection(self) -> Arc<dyn Connection> {
        self.connection.get_value()
    }

    pub(crate) fn update_content(self, update: impl FnOnce(&mut Content)) {
        match self.editor.update_content(update) {
            Some(draft) => self.save_draft(DraftKind::Typed, draft),
            None => self.get_connection().schedule_edit_store(),
        }
    }

    pub(crate) fn submit_content(mut self, mode: SubmitMode, model: Option<String>) {
        match self.submit_interceptor.get_value() {
            Some(interceptor) => interceptor.run(mode),
            None => composer::submit_content(&mut self, mode, model),
        }
    }

    pub(crate) fn dispatch_action(mut self, action: Action) {
        composer::dispatch_action(&mut self, action);
    }

    pub(crate) fn enter_edit(mut self, edit: MessageEdit) {
        self.set_edit(composer::find_waiting_content(&self, edit.message).map(|content| OpenEdit { edit, content }));
    }

    pub(crate) fn reopen_cancelled_edit(mut self) {
        if let Some(cancelled_edit) = self.unsent_text.get_untracked().cancelled_edit {
            composer::reopen_edit(&mut self, cancelled_edit);
            self.discard_cancelled_edit();
        }
    }

    pub(crate) fn discard_cancelled_edit(self) {
        self.update_unsent_text(|unsent_text| unsent_text.cancelled_edit = None);
    }

    pub(crate) fn is_edit_stale(self) -> bool {
        composer::is_edit_stale(&self)
    }

    /// Returns the id of the command, or shows the error and returns `None`.
    pub(crate) fn send_action(self, action: Action) -> Option<CommandId> {
        let connection = self.get_connection();
        let id = connection.generate_command_id();
        let command = Command { id, action };
        let validation = self.predicted.read_untracked().validate_command(&command).map_err(|error| error.to_string());
        let undo_candidate = command.action.get_undo_candidate();
        self.errors.write().clear();
        if let Err(message) = validation.and_then(|()| connection.send_command(self.id, command)) {
            self.show_error(message);
            return None;
        }
        self.is_last_action_undoable.set(undo_candidate.is_some());
        if let Some(message) = undo_candidate {
            self.undo_candidates.write().retain(|other| *other != message);
            self.undo_candidates.write().push(message);
        }
        Some(id)
    }

    pub(crate) fn update_unsent_text(self, update: impl FnOnce(&mut UnsentText)) {
        let old = self.unsent_text.get_untracked();
        self.unsent_text.update(update);
        self.get_connection().store_unsent_text(self.id, &old, &self.unsent_text.read_untracked());
    }

    fn save_draft(self, kind: DraftKind, content: Content) {
        self.get_connection().save_draft(self.id, kind, content);
    }
}

impl ComposerHost for Session {
    fn get_content(&self) -> Content {
        self.editor.with_content(Content::clone)
    }

    fn change_content(&mut self, change: impl FnOnce(&mut Content)) {
        self.update_content(change);
    }

    fn append_to_draft(&mut self, content: &Content) {
        self.get_connection().return_to_draft(*self, content);
    }

    fn clear_draft(&mut self, sent: Content) {
        self.editor.set_draft(Content::default());
        self.save_draft(DraftKind::Sent, sent);
    }

    fn get_edit(&self) -> Option<MessageEdit> {
        self.editor.get_edit()
    }

    fn set_edit(&mut self, open_edit: Option<OpenEdit>) {
        self.editor.set_open_edit(open_edit);
        self.get_connection().store_edit();
    }

    fn set_cancelled_edit(&mut self, cancelled_edit: CancelledEdit) {
        self.update_unsent_text(|unsent_text| unsent_text.cancelled_edit = Some(cancelled_edit));
    }

    fn with_predicted_state<T>(&self, read: impl FnOnce(&PredictedState) -> T) -> T {
        read(&self.predicted.read())
    }

    fn send_command(&mut self, action: Action) -> Option<CommandId> {
        self.send_action(action)
    }
}

fn format_announcement(event: &Event, snapshot: &Snapshot) -> Option<String> {
    Some(match event {
        Event::Run(_, RunEvent::SteerDelivered(_)) => "The agent has your steer.".to_owned(),
        Event::Run(_, RunEvent::SteerApplied(_)) => "Your steer was applied.".to_owned(),
        Event::Run(_, RunEvent::RequestOpened(request)) => String::from(match request.body {
            UserRequest::Permission(_) => "The agent asks for your permission.",
            UserRequest::Questions(_) => "The agent has a question.",
            UserRequest::Plan(_) => "The agent proposes a plan.",
        }),
        Event::Run(run, RunEvent::Ended(result)) => {
            match snapshot.timeline.find_turn(*run).and_then(Turn::get_subagent) {
                Some(subagent) => format!("Subagent {}: {}.", subagent.name, result.outcome),
                None => format!("Run over. {}.", result.outcome),
            }
        }
        _ => return None,
    })
}
