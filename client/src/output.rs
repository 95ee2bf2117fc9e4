//! What a [`Client`](crate::Client) asks its driver to do.

use intent::{Command, Content, EventEnvelope, SessionId, Snapshot};
use protocol::{ApiError, ClientFrame, SessionInfo, SessionList, Setup};

use crate::{composer::OpenEdit, connection::ConnectionStatus, orphans::OrphanedMessage};

/// The driver performs outputs in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// If no socket can be created, the driver calls `handle_socket_closed`.
    OpenSocket,
    /// The driver must deliver nothing more from the current socket.
    CloseSocket,
    SendFrame(ClientFrame),
    /// Replaces a running timer of the same kind.
    StartTimer {
        timer: Timer,
        delay_millis: u32,
    },
    /// Make an authenticated HTTP request, and pass its result to `handle_probe_result`.
    SendProbe,
    StatusChanged(ConnectionStatus),

    /// The first page of the session list.
    SessionsListed(SessionList),
    SetupChanged(Setup),
    /// The listing of a session that has just been opened.
    SessionDescribed(SessionInfo),
    SessionChanged(SessionInfo),
    SessionDeleted(SessionId),

    /// Replaces the replica of the open session.
    SnapshotReceived {
        session: SessionId,
        snapshot: Box<Snapshot>,
    },
    /// Continues the replica of the open session, with no gap and no duplicate.
    EventsReceived {
        session: SessionId,
        events: Vec<EventEnvelope>,
    },
    PendingCommandsChanged {
        session: SessionId,
        pending: PendingCommands,
    },
    /// Replaces the draft in the composer.
    ShowDraft {
        session: SessionId,
        content: Content,
    },
    /// Replaces or, with `None`, ends the edit in the composer.
    ShowEdit {
        session: SessionId,
        open_edit: Option<OpenEdit>,
    },
    /// Append `content` to the draft in the composer, and report the new draft with `change_draft`.
    ReturnToComposer {
        session: SessionId,
        content: Content,
    },

    /// Show `error` in the open session. Any refused text has been returned to its composer.
    RefusedInOpenSession {
        session: SessionId,
        error: ApiError,
    },
    /// A command of a session that is not open was refused. If `has_content`, its text is now in that session's draft.
    RefusedInOtherSession {
        session: SessionId,
        reason: String,
        has_content: bool,
    },
    /// A command was refused, and no draft can take its `content`, so the notice must include the text.
    RefusedWithoutSession {
        reason: String,
        content: Option<Content>,
    },
    /// These sessions are not open, and have commands that wait for the user's confirmation. If one of them no
    /// longer exists, the driver calls `handle_session_deleted`.
    OverdueInOtherSessions(Vec<SessionId>),
    /// Replaces the list of unsent messages of deleted sessions.
    OrphansChanged(Vec<OrphanedMessage>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timer {
    Reconnect,
    CheckHeartbeat,
    SaveDrafts,
}

/// The open session's part of the outbox.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PendingCommands {
    pub commands: Vec<Command>,
    /// How many of `commands` are too old to be sent without the user's confirmation.
    pub overdue_count: usize,
}
