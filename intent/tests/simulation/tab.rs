//! A browser tab: the real `Client` and composer rules, with a simulated socket, timers and page.

use std::collections::{BTreeSet, VecDeque};

use client::{
    CancelledEdit, Client, EditorState, MemoryStorage, OpenEdit, Output, PendingCommands, ProbeResult, Timer,
    composer::{self, ComposerHost},
};
use fastrand::Rng;
use intent::{view::PredictedState, *};
use protocol::{ClientFrame, ServerFrame};

use crate::{
    random::generate_uuid,
    server::{SESSION, Server},
};

pub struct Tab {
    pub client: Client<MemoryStorage>,
    pub storage: MemoryStorage,
    private_storage: MemoryStorage,
    rng: Rng,
    pub now: Timestamp,
    /// `None` while the user is on another page of the app.
    pub page: Option<SessionPage>,
    /// Uploads in progress, each with the edit that was open when it began.
    pub uploads: VecDeque<(Option<MessageEdit>, Attachment)>,
    pub socket: Option<Socket>,
    pub timers: BTreeSet<Timer>,
}

#[derive(Default)]
pub struct SessionPage {
    pub replica: Replica,
    pub is_loaded: bool,
    pub pending: PendingCommands,
    pub draft: Content,
    pub open_edit: Option<OpenEdit>,
    pub cancelled_edit: Option<CancelledEdit>,
}

/// Frames arrive in order, and a disconnect loses all that are in transit.
#[derive(Default)]
pub struct Socket {
    pub is_accepted: bool,
    pub is_subscribed: bool,
    pub to_server: VecDeque<ClientFrame>,
    pub to_client: VecDeque<ServerFrame>,
}

impl Tab {
    /// Loads the page that `server` renders now.
    pub fn new(mut rng: Rng, [storage, private_storage]: [MemoryStorage; 2], server: &Server, now: Timestamp) -> Self {
        let id = TabId(generate_uuid(&mut rng));
        let page =
            SessionPage { replica: Replica::new(server.snapshot.clone()), is_loaded: true, ..SessionPage::default() };
        let mut tab = Self {
            client: Client::new(id, server.get_epoch(), storage.clone(), private_storage.clone()),
            storage,
            private_storage,
            rng,
            now,
            page: Some(page),
            uploads: VecDeque::new(),
            socket: None,
            timers: BTreeSet::new(),
        };
        tab.client.open_session(SESSION, Some((&server.snapshot, server.draft_record.draft.clone())), now);
        tab.get_page_mut().open_edit = tab.client.load_editor_state(SESSION).open_edit;
        tab.client.start_connection(now);
        tab.perform_outputs();
        tab
    }

    /// If `is_closed`, the tab is replaced by a new one, which does not have its private storage.
    pub fn reload_page(&mut self, server: &Server, is_closed: bool) {
        self.save_page_state();
        let private_storage = if is_closed { MemoryStorage::default() } else { self.private_storage.clone() };
        *self = Self::new(self.rng.fork(), [self.storage.clone(), private_storage], server, self.now);
    }

    pub fn close_session(&mut self) {
        self.save_page_state();
        self.page = None;
        self.client.close_session(SESSION);
        self.perform_outputs();
    }

    pub fn open_session(&mut self) {
        self.client.open_session(SESSION, None, self.now);
        let open_edit = self.client.load_editor_state(SESSION).open_edit;
        self.page = Some(SessionPage { open_edit, ..SessionPage::default() });
        self.perform_outputs();
    }

    pub fn get_page(&self) -> &SessionPage {
        self.page.as_ref().expect("the session is open")
    }

    pub fn get_page_mut(&mut self) -> &mut SessionPage {
        self.page.as_mut().expect("the session is open")
    }

    /// The page does this shortly after each keystroke in an edit.
    pub fn store_edit(&mut self) {
        if let Some(page) = &self.page {
            self.client.store_edit(SESSION, page.open_edit.clone());
        }
    }

    /// Another tab of this browser may have changed the shared storage.
    pub fn handle_storage_event(&mut self) {
        if let Some(open_edit) = self.page.as_ref().and_then(|page| page.open_edit.clone()) {
            self.client.reload_edit(SESSION, open_edit);
            self.perform_outputs();
        }
    }

    pub fn finish_upload(&mut self) {
        let Some((edit, attachment)) = self.uploads.pop_front() else { return };
        if self.page.is_some() {
            composer::add_attachment(self, edit, attachment);
        } else {
            self.client.attach_to_closed_session(SESSION, edit, TabId(generate_uuid(&mut self.rng)), attachment);
        }
        self.perform_outputs();
    }

    pub fn receive_frame(&mut self) {
        if let Some(frame) = self.socket.as_mut().and_then(|socket| socket.to_client.pop_front()) {
            self.client.handle_frame(frame, self.now);
            self.perform_outputs();
        }
    }

    pub fn fire_timer(&mut self, timer: Timer) {
        self.timers.remove(&timer);
        self.client.handle_timer(timer, self.now);
        self.perform_outputs();
    }

    pub fn drop_socket(&mut self) {
        if self.socket.is_some() {
            self.client.handle_socket_closed();
            self.perform_outputs();
        }
    }

    /// Whether the tab is connected, and has nothing left to edit, to upload, to send or to receive.
    pub fn is_quiescent(&self) -> bool {
        let is_drained =
            |socket: &Socket| socket.is_subscribed && socket.to_server.is_empty() && socket.to_client.is_empty();
        self.socket.as_ref().is_some_and(is_drained)
            && self.page.as_ref().is_some_and(|page| page.pending.overdue_count == 0 && page.open_edit.is_none())
            && self.uploads.is_empty()
            && !self.timers.contains(&Timer::SaveDrafts)
    }

    pub fn perform_outputs(&mut self) {
        while let Some(output) = self.client.poll_output() {
            match output {
                Output::OpenSocket => self.socket = Some(Socket::default()),
                Output::CloseSocket => self.socket = None,
                Output::SendFrame(frame) => {
                    self.socket.as_mut().expect("a frame was sent without a socket").to_server.push_back(frame);
                }
                Output::StartTimer { timer, .. } => {
                    self.timers.insert(timer);
                }
                Output::SendProbe => self.client.handle_probe_result(ProbeResult::Failed),
                Output::SnapshotReceived { snapshot, .. } => {
                    self.get_page_mut().replica = Replica::new(*snapshot);
                    self.get_page_mut().is_loaded = true;
                }
                Output::EventsReceived { events, .. } => {
                    for envelope in &events {
                        self.get_page_mut().replica.apply_event(envelope).expect("the client passed on a sequence gap");
                    }
                }
                Output::PendingCommandsChanged { pending, .. } => self.get_page_mut().pending = pending,
                Output::ShowDraft { content, .. } => self.get_page_mut().draft = content,
                Output::ShowEdit { open_edit, .. } => self.get_page_mut().open_edit = open_edit,
                Output::ReturnToComposer { content, .. } => self.change_draft(|draft| draft.append_content(&content)),
                _ => {}
            }
        }
    }

    fn save_page_state(&mut self) {
        self.client.flush_drafts();
        if let Some(page) = &self.page {
            self.client
                .save_editor_state(SESSION, EditorState { open_edit: page.open_edit.clone(), draft_selection: None });
        }
        self.perform_outputs();
    }

    fn change_draft(&mut self, change: impl FnOnce(&mut Content)) {
        change(&mut self.get_page_mut().draft);
        self.client.change_draft(SESSION, DraftKind::Typed, self.get_page().draft.clone());
    }
}

impl SessionPage {
    pub fn predict_state(&self) -> PredictedState {
        self.replica.predict_state(&self.pending.commands)
    }
}

impl ComposerHost for Tab {
    fn get_content(&self) -> Content {
        let page = self.get_page();
        page.open_edit.as_ref().map_or(&page.draft, |open_edit| &open_edit.content).clone()
    }

    fn change_content(&mut self, change: impl FnOnce(&mut Content)) {
        match &mut self.get_page_mut().open_edit {
            Some(open_edit) => change(&mut open_edit.content),
            None => self.change_draft(change),
        }
    }

    fn append_to_draft(&mut self, content: &Content) {
        self.client.return_to_composer(SESSION, TabId(generate_uuid(&mut self.rng)), content.clone());
        self.perform_outputs();
    }

    fn clear_draft(&mut self, sent: Content) {
        self.get_page_mut().draft = Content::default();
        self.client.change_draft(SESSION, DraftKind::Sent, sent);
    }

    fn get_edit(&self) -> Option<MessageEdit> {
        self.get_page().open_edit.as_ref().map(|open_edit| open_edit.edit)
    }

    fn set_edit(&mut self, open_edit: Option<OpenEdit>) {
        self.get_page_mut().open_edit = open_edit;
        self.store_edit();
    }

    fn set_cancelled_edit(&mut self, cancelled_edit: CancelledEdit) {
        self.get_page_mut().cancelled_edit = Some(cancelled_edit);
    }

    fn with_predicted_state<T>(&self, read: impl FnOnce(&PredictedState) -> T) -> T {
        read(&self.get_page().predict_state())
    }

    fn send_command(&mut self, action: Action) -> Option<CommandId> {
        let id = CommandId(generate_uuid(&mut self.rng));
        let command = Command { id, action };
        self.get_page().predict_state().validate_command(&command).ok()?;
        self.client.send_command(SESSION, command, self.now).unwrap();
        self.perform_outputs();
        Some(id)
    }
}
