//! Connecting, subscribing to a session, and routing the server's frames.

use intent::{Draft, Event, EventEnvelope, SessionId, Snapshot, Timestamp};
use protocol::{ClientFrame, Epoch, HEARTBEAT_MILLIS, ServerFrame, SessionInfo};

use super::state::Client;
use crate::{
    connection::ProbeResult,
    drafts::DraftSync,
    output::{Output, Timer},
    storage::Storage,
    subscription::Subscription,
};

const HEARTBEAT_CHECK_MILLIS: u32 = HEARTBEAT_MILLIS as u32 / 2;

impl<S: Storage> Client<S> {
    /// Loads the stored outbox, and opens the first socket.
    pub fn start_connection(&mut self, now: Timestamp) {
        self.outbox.reload_entries(&self.storage);
        self.report_unreadable_records(&self.outbox.list_unreadable_keys(&self.storage));
        let unreadable_keys = self.emit_orphans();
        self.report_unreadable_records(&unreadable_keys);
        self.flush_outbox(now);
        self.reconnect_now(now);
    }

    /// Opens a socket without waiting for the backoff delay, unless one is open.
    pub fn reconnect_now(&mut self, now: Timestamp) {
        if !self.connection.has_socket() {
            self.connection.record_activity(now);
            self.emit_output(Output::OpenSocket);
            self.start_timer(Timer::CheckHeartbeat, HEARTBEAT_CHECK_MILLIS);
        }
    }

    pub fn handle_socket_closed(&mut self) {
        let delay_millis = self.connection.record_failure();
        self.emit_output(Output::CloseSocket);
        self.start_timer(Timer::Reconnect, delay_millis);
        self.emit_status();
        if self.connection.needs_probe() {
            self.emit_output(Output::SendProbe);
        }
    }

    pub fn handle_probe_result(&mut self, result: ProbeResult) {
        match result {
            _ if self.connection.is_online() => {}
            ProbeResult::Unauthorized => self.handle_logout(),
            ProbeResult::Succeeded | ProbeResult::Failed => {
                self.connection.record_probe(result == ProbeResult::Succeeded);
                self.emit_status();
            }
        }
    }

    pub fn handle_timer(&mut self, timer: Timer, now: Timestamp) {
        match timer {
            Timer::Reconnect if self.connection.is_awaiting_reconnect() => self.reconnect_now(now),
            Timer::CheckHeartbeat if self.connection.has_timed_out(now) => self.handle_socket_closed(),
            Timer::CheckHeartbeat if self.connection.has_socket() => self.start_timer(timer, HEARTBEAT_CHECK_MILLIS),
            Timer::SaveDrafts => self.flush_drafts(),
            Timer::Reconnect | Timer::CheckHeartbeat => {}
        }
    }

    pub fn handle_frame(&mut self, frame: ServerFrame, now: Timestamp) {
        self.connection.record_activity(now);
        match frame {
            ServerFrame::Hello { epoch, sessions, setup, .. } => {
                self.emit_output(Output::SessionsListed(sessions));
                self.emit_output(Output::SetupChanged(setup));
                if !self.connection.is_online() {
                    self.resynchronize_with_server(epoch, now);
                }
            }
            ServerFrame::Heartbeat => {}
            ServerFrame::Snapshot { session, snapshot } => self.handle_snapshot(*session, snapshot, now),
            ServerFrame::Events { session, events } => self.handle_events(session, events, now),
            ServerFrame::CommandResult { command, result } => self.handle_command_result(command, result.err(), now),
            ServerFrame::Draft { session, draft } => self.handle_remote_draft(session, draft),
            ServerFrame::DraftSaved { session, draft } => self.handle_draft_result(session, draft),
            ServerFrame::SessionChanged(info) => self.emit_output(Output::SessionChanged(info)),
            ServerFrame::SessionDeleted(session) => self.handle_session_deleted(session, now),
            ServerFrame::SetupChanged(setup) => self.emit_output(Output::SetupChanged(setup)),
            ServerFrame::LoggedOut => self.handle_logout(),
        }
    }

    /// Subscribes to `session`. `rendered` is the snapshot and the draft that the server rendered the page from, if it
    /// rendered this session.
    pub fn open_session(&mut self, session: SessionId, rendered: Option<(&Snapshot, Draft)>, now: Timestamp) {
        let subscription = self.subscription.insert(Subscription::new(session));
        let mut server_draft = Draft::default();
        if let Some((snapshot, draft)) = rendered {
            subscription.record_snapshot(snapshot, self.epoch.clone());
            self.acknowledge_snapshot(snapshot);
            server_draft = draft;
        }
        self.restore_draft(session, server_draft);
        self.request_events();
        self.flush_outbox(now);
        self.flush_drafts();
    }

    /// Does nothing if another session has been opened since.
    pub fn close_session(&mut self, session: SessionId) {
        if self.is_open(session) {
            self.flush_drafts();
            self.subscription = None;
        }
    }

    /// Tells the server that the user has seen how the last run of `session` ended. It is not retried.
    pub fn mark_seen(&mut self, session: SessionId) {
        self.send_frame(ClientFrame::Seen(session));
    }

    fn resynchronize_with_server(&mut self, epoch: Epoch, now: Timestamp) {
        self.epoch = epoch;
        self.connection.record_hello();
        self.emit_status();
        self.outbox.reload_entries(&self.storage);
        self.drafts.iter_mut().for_each(DraftSync::clear_in_flight_changes);
        self.request_events();
        self.flush_outbox(now);
        self.flush_drafts();

        let overdue = self.outbox.iter_overdue_entries(now).map(|entry| entry.session);
        let sessions: Vec<_> = overdue.filter(|session| !self.is_open(*session)).collect();
        if !sessions.is_empty() {
            self.emit_output(Output::OverdueInOtherSessions(sessions));
        }
    }

    fn handle_logout(&mut self) {
        self.connection.record_logout();
        self.emit_output(Output::CloseSocket);
        self.emit_status();
    }

    fn handle_snapshot(&mut self, info: SessionInfo, snapshot: Box<Snapshot>, now: Timestamp) {
        if let Some(subscription) = self.subscription.as_mut().filter(|open| open.session == info.id) {
            subscription.record_snapshot(&snapshot, self.epoch.clone());
            self.acknowledge_snapshot(&snapshot);
            self.emit_output(Output::SnapshotReceived { session: info.id, snapshot });
        }
        self.emit_output(Output::SessionDescribed(info));
        self.flush_outbox(now);
    }

    fn handle_events(&mut self, session: SessionId, mut events: Vec<EventEnvelope>, now: Timestamp) {
        let Some(subscription) = self.subscription.as_mut().filter(|open| open.session == session) else { return };
        let has_gap = subscription.filter_events(&mut events);
        let mut is_outbox_changed = false;
        for envelope in &events {
            if let Event::MessageStored(message) = &envelope.event {
                is_outbox_changed |= self.acknowledge_message(message.id);
            }
        }
        if !events.is_empty() {
            self.emit_output(Output::EventsReceived { session, events });
        }
        if is_outbox_changed {
            self.flush_outbox(now);
        }
        if has_gap {
            self.request_events();
        }
    }

    fn request_events(&mut self) {
        if let Some(subscription) = &self.subscription {
            self.send_frame(subscription.build_open_frame());
        }
    }

    fn emit_status(&mut self) {
        self.emit_output(Output::StatusChanged(self.connection.status));
    }
}
