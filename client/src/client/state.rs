//! The client's state, and the operations that all its parts share.

use std::collections::VecDeque;

use intent::{SessionId, TabId};
use protocol::{ClientFrame, Epoch};

use crate::{
    composer::OpenEdit,
    connection::Connection,
    drafts::DraftSync,
    edit_storage::EditStorage,
    outbox::PersistentOutbox,
    output::{Output, Timer},
    storage::Storage,
    subscription::Subscription,
};

/// The `code` of the server's error for a session that does not exist.
pub const UNKNOWN_SESSION_CODE: &str = "unknown_session";

pub struct Client<S> {
    pub(super) tab: TabId,
    pub(super) storage: S,
    pub(super) connection: Connection,
    /// The epoch of the server process that rendered the page or, later, that sent the last `Hello`.
    pub(super) epoch: Epoch,
    pub(super) subscription: Option<Subscription>,
    pub(super) outbox: PersistentOutbox,
    /// The open session's draft, and any other draft with unsaved changes.
    pub(super) drafts: Vec<DraftSync>,
    /// The version of this tab's last draft change, in any session.
    pub(super) draft_version: u64,
    pub(super) is_draft_timer_running: bool,
    pub(super) edit_storage: EditStorage<S>,
    /// The open session's edit as this tab last read or wrote it.
    pub(super) stored_edit: Option<OpenEdit>,
    /// This tab has written `stored_edit`, and has not only read it.
    pub(super) has_written_edit: bool,
    outputs: VecDeque<Output>,
}

impl<S: Storage> Client<S> {
    /// `tab` must be unique to this page load. Every tab of the browser shares `storage`, and `private_storage` survives
    /// only a reload.
    pub fn new(tab: TabId, epoch: Epoch, storage: S, private_storage: S) -> Self {
        Self {
            tab,
            edit_storage: EditStorage { shared: storage.clone(), private: private_storage },
            stored_edit: None,
            has_written_edit: false,
            storage,
            connection: Connection::default(),
            epoch,
            subscription: None,
            outbox: PersistentOutbox::default(),
            drafts: Vec::new(),
            draft_version: 0,
            is_draft_timer_running: false,
            outputs: VecDeque::new(),
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// Shows the storage `keys` of records that could not be decoded.
    pub(super) fn report_unreadable_records(&mut self, keys: &[String]) {
        if !keys.is_empty() {
            let reason = format!(
                "Unsent text could not be read. It is still in this browser's storage, under {}.",
                keys.join(", ")
            );
            self.emit_output(Output::RefusedWithoutSession { reason, content: None });
        }
    }

    /// Drops `frame` while offline. Everything that still matters is sent again after the next `Hello`.
    pub(super) fn send_frame(&mut self, frame: ClientFrame) {
        if self.connection.is_online() {
            self.emit_output(Output::SendFrame(frame));
        }
    }

    pub(super) fn get_open_session(&self) -> Option<SessionId> {
        self.subscription.as_ref().map(|subscription| subscription.session)
    }

    pub(super) fn is_open(&self, session: SessionId) -> bool {
        self.get_open_session() == Some(session)
    }

    pub(super) fn start_timer(&mut self, timer: Timer, delay_millis: u32) {
        self.emit_output(Output::StartTimer { timer, delay_millis });
    }

    pub(super) fn emit_output(&mut self, output: Output) {
        self.outputs.push_back(output);
    }
}
