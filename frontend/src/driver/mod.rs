//! The browser's driver for the [`Client`] state machine.
//!
//! It passes socket frames, timers and user input to the client, and performs the client's outputs.

mod signals;
mod socket;

use std::time::Duration;

use app::{Body, Connection, Request, Session, Store, from_json, get_session_title};
use client::{Client, Output, ProbeResult, Timer, TypedResponse, UNKNOWN_SESSION_CODE, UnsentText};
use gloo_events::EventListener;
use gloo_timers::callback::Timeout;
use intent::{Attachment, Command, CommandId, Content, Draft, DraftKind, MessageEdit, SessionId, TabId, Timestamp};
use leptos::{prelude::*, task::spawn_local};
use protocol::Epoch;
use uuid::{Builder, Uuid};
use web_sys::js_sys::Date;

use self::socket::Socket;
use crate::{http, storage::BrowserStorage};

const EDIT_STORE_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Driver {
    store: Store,
    /// Never borrowed during a call into the app, because the app may call back.
    state: StoredValue<DriverState, LocalStorage>,
}

struct DriverState {
    client: Client<BrowserStorage>,
    /// The asset prefix of the build that this page runs.
    assets: String,
    socket: Option<Socket>,
    /// At most one for each kind of timer.
    timers: Vec<(Timer, Timeout)>,
    session: Option<Session>,
    is_edit_timer_running: bool,
}

impl Driver {
    pub fn new(store: Store, assets: String, epoch: Epoch) -> Self {
        let client = Client::new(TabId(generate_uuid()), epoch, BrowserStorage::Local, BrowserStorage::Session);
        let state = DriverState {
            client,
            assets,
            socket: None,
            timers: Vec::new(),
            session: None,
            is_edit_timer_running: false,
        };
        Self { store, state: StoredValue::new_local(state) }
    }

    /// Connects, and stays connected until the page is unloaded.
    pub fn start_connection(self) {
        self.store.is_hidden.set(document().hidden());
        self.update_client(Client::start_connection);
        let reconnect_now = move || self.update_client(Client::reconnect_now);
        EventListener::new(&window(), "online", move |_| reconnect_now()).forget();
        EventListener::new(&window(), "offline", move |_| self.handle_socket_closed()).forget();
        EventListener::new(&window(), "pagehide", move |_| self.save_page_state()).forget();
        EventListener::new(&window(), "storage", move |_| self.reload_open_edit()).forget();
        EventListener::new(&window(), "storage", move |_| self.reload_unsent_text()).forget();
        let handle_visibility_change = move |_: &_| {
            let is_hidden = document().hidden();
            self.store.is_hidden.set(is_hidden);
            // A phone may discard a hidden page without a `pagehide` event.
            if is_hidden { self.save_page_state() } else { reconnect_now() }
        };
        EventListener::new(&document(), "visibilitychange", handle_visibility_change).forget();
        Effect::new(move || {
            if let Some(session) = signals::find_visible_unread_session(self.store) {
                untrack(|| self.update_client(|client, _| client.mark_seen(session)));
            }
        });
    }

    /// Calls `update` with the client and the current time, then performs the client's outputs.
    fn update_client<T>(self, update: impl FnOnce(&mut Client<BrowserStorage>, Timestamp) -> T) -> T {
        let result = update(&mut self.state.write_value().client, get_current_time());
        self.perform_outputs();
        result
    }

    fn perform_outputs(self) {
        let poll_output = || self.state.write_value().client.poll_output();
        while let Some(output) = poll_output() {
            if let Output::OverdueInOtherSessions(sessions) = &output {
                spawn_local(self.detect_deleted_sessions(sessions.clone()));
            }
            match output {
                Output::OpenSocket => self.open_socket(),
                Output::CloseSocket => self.state.write_value().socket = None,
                Output::SendFrame(frame) => {
                    if let Some(socket) = &self.state.read_value().socket {
                        socket.send_frame(&frame);
                    }
                }
                Output::StartTimer { timer, delay_millis } => self.start_timer(timer, delay_millis),
                Output::SendProbe => spawn_local(self.send_probe()),
                output => untrack(|| signals::apply_output(self.store, self.get_session(), output)),
            }
        }
    }

    fn open_socket(self) {
        match Socket::new(move |text| self.handle_message(text), move || self.handle_socket_closed()) {
            Some(socket) => self.state.write_value().socket = Some(socket),
            None => self.handle_socket_closed(),
        }
    }

    fn handle_message(self, text: &str) {
        // The `Hello` of a different build is detected as text, because this build may be unable to parse it.
        if text.starts_with("{\"hello\"") && !text.contains(&format!("\"{}\"", self.state.read_value().assets)) {
            self.save_page_state();
            let _ = location().reload();
        } else if let Some(frame) = from_json(text) {
            self.update_client(|client, now| client.handle_frame(frame, now));
        }
    }

    fn handle_socket_closed(self) {
        self.update_client(|client, _| client.handle_socket_closed());
    }

    fn start_timer(self, timer: Timer, delay_millis: u32) {
        let timeout =
            Timeout::new(delay_millis, move || self.update_client(|client, now| client.handle_timer(timer, now)));
        let timers = &mut self.state.write_value().timers;
        timers.retain(|(other, _)| *other != timer);
        timers.push((timer, timeout));
    }

    async fn send_probe(self) {
        let request = Request { method: "GET", path: "/api/setup".to_owned(), body: Body::Empty };
        let result = match http::fetch_text(request).await {
            Ok(_) => ProbeResult::Succeeded,
            Err(error) if error.code == http::LOGGED_OUT_CODE => ProbeResult::Unauthorized,
            Err(_) => ProbeResult::Failed,
        };
        self.update_client(|client, _| client.handle_probe_result(result));
    }

    /// The server sends no frame about a session that was deleted while this tab was offline.
    async fn detect_deleted_sessions(self, mut sessions: Vec<SessionId>) {
        while let Some(&session) = sessions.first() {
            sessions.retain(|other| *other != session);
            let request = Request { method: "GET", path: format!("/api/sessions/{session}"), body: Body::Empty };
            if untrack(|| self.store.find_session(session)).is_none()
                && http::fetch_text(request).await.is_err_and(|error| error.code == UNKNOWN_SESSION_CODE)
            {
                self.update_client(|client, now| client.handle_session_deleted(session, now));
            }
        }
    }

    /// Saves the drafts and the editor's state, because the page may be about to unload.
    fn save_page_state(self) {
        self.update_client(|client, _| client.flush_drafts());
        if let Some(session) = self.get_session() {
            self.update_client(|client, _| client.save_editor_state(session.id, session.editor.get_state()));
            self.state.read_value().client.store_undo_candidates(session.id, &session.undo_candidates.read_untracked());
        }
    }

    fn reload_open_edit(self) {
        if let Some(session) = self.get_session()
            && let Some(open_edit) = session.editor.get_open_edit()
        {
            self.update_client(|client, _| client.reload_edit(session.id, open_edit));
        }
    }

    fn reload_unsent_text(self) {
        let Some(session) = self.get_session() else { return };
        let stored = self.state.read_value().client.load_unsent_text(session.id);
        if stored != *session.unsent_text.read_untracked() {
            session.unsent_text.set(stored);
        }
    }

    fn record_session_title(self, session: SessionId) {
        if let Some(info) = untrack(|| self.store.find_session(session)) {
            self.state.write_value().client.set_session_title(session, get_session_title(&info).to_owned());
        }
    }

    fn get_session(self) -> Option<Session> {
        self.state.read_value().session
    }
}

impl Connection for Driver {
    fn open_session(&self, session: Session, initial_draft: Option<Draft>) {
        self.state.write_value().session = Some(session);
        self.update_client(|client, now| {
            session.with_snapshot(|snapshot| {
                client.open_session(session.id, initial_draft.map(|draft| (snapshot, draft)), now);
            });
        });
        session.editor.restore_state(self.update_client(|client, _| client.load_editor_state(session.id)));
        session.undo_candidates.set(self.state.read_value().client.load_undo_candidates(session.id));
        self.reload_unsent_text();
    }

    fn close_session(&self, session: Session) {
        if self.get_session().is_some_and(|open_session| open_session.id == session.id) {
            self.save_page_state();
            self.record_session_title(session.id);
            self.state.write_value().session = None;
            self.update_client(|client, _| client.close_session(session.id));
        }
    }

    fn generate_command_id(&self) -> CommandId {
        CommandId(generate_uuid())
    }

    fn send_command(&self, session: SessionId, command: Command) -> Result<(), String> {
        self.record_session_title(session);
        self.update_client(|client, now| client.send_command(session, command, now)).map_err(|error| error.to_string())
    }

    fn resolve_overdue_commands(&self, session: SessionId, should_send: bool) {
        self.update_client(|client, now| client.resolve_overdue_commands(session, should_send, now));
    }

    fn save_draft(&self, session: SessionId, kind: DraftKind, content: Content) {
        self.update_client(|client, _| client.change_draft(session, kind, content));
    }

    fn return_to_draft(&self, session: Session, content: &Content) {
        self.update_client(|client, _| client.return_to_composer(session.id, TabId(generate_uuid()), content.clone()));
    }

    fn append_response_to_draft(&self, session: Session, response: &TypedResponse) {
        self.update_client(|client, _| client.append_response_to_draft(session.id, response));
    }

    fn store_unsent_text(&self, session: SessionId, old: &UnsentText, new: &UnsentText) {
        self.state.read_value().client.store_unsent_text(session, old, new);
    }

    fn store_edit(&self) {
        self.state.write_value().is_edit_timer_running = false;
        if let Some(session) = self.get_session() {
            self.update_client(|client, _| client.store_edit(session.id, session.editor.get_open_edit()));
        }
    }

    fn schedule_edit_store(&self) {
        if !self.state.read_value().is_edit_timer_running {
            self.state.write_value().is_edit_timer_running = true;
            let driver = *self;
            set_timeout(move || driver.store_edit(), EDIT_STORE_DELAY);
        }
    }

    fn add_attachment(&self, id: SessionId, edit: Option<MessageEdit>, attachment: Attachment) {
        if let Some(session) = self.get_session().filter(|session| session.id == id) {
            return untrack(|| session.add_attachment(edit, attachment));
        }
        self.update_client(|client, _| client.attach_to_closed_session(id, edit, TabId(generate_uuid()), attachment));
    }

    fn resolve_orphan(&self, key: &str, target: Option<SessionId>) {
        self.update_client(|client, _| client.resolve_orphan(key, target));
    }
}

/// Uses `getRandomValues`, because `crypto.randomUUID` is unavailable over plain HTTP.
fn generate_uuid() -> Uuid {
    let mut bytes = [0; 16];
    let result = window().crypto().and_then(|crypto| crypto.get_random_values_with_u8_array(&mut bytes));
    result.expect("every browser with WebAssembly has `crypto.getRandomValues`");
    Builder::from_random_bytes(bytes).into_uuid()
}

fn get_current_time() -> Timestamp {
    Timestamp(Date::now() as u64)
}
