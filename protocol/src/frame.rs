//! The WebSocket at `/api/socket`: one per tab, one JSON text frame per message.

use intent::{CommandId, Draft, DraftChange, EventEnvelope, Seq, SessionId, Snapshot};
use serde::{Deserialize, Serialize};

use crate::{ApiError, SessionInfo, SessionList, Setup, api::ApiCommand};

/// The server sends a frame at least this often, so a longer gap means that the connection is lost.
pub const HEARTBEAT_MILLIS: u64 = 5000;

/// Identifies one server process. Streamed text is not synced, so sequence numbers from another epoch can be stale.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Epoch(pub String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    pub epoch: Epoch,
    pub after: Seq,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientFrame {
    /// Subscribe to this session, replacing any other subscription. The server replies with `Snapshot`, unless it can resume; then with
    /// `Draft`; then with `Events` as they occur. An unknown session gets `SessionDeleted`.
    Open { session: SessionId, resume: Option<Resume> },
    /// A command for any session. Commands are decided in the order sent, and each gets a `CommandResult`.
    Command { session: SessionId, command: ApiCommand },
    /// Each change gets a `DraftSaved`, in order.
    Draft { session: SessionId, change: DraftChange },
    /// The user has seen how the session's last run ended.
    Seen(SessionId),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerFrame {
    /// The first frame. It is repeated if the socket has missed a change to the session list.
    Hello {
        epoch: Epoch,
        assets: String,
        sessions: SessionList,
        setup: Setup,
    },
    Heartbeat,

    Snapshot {
        session: Box<SessionInfo>,
        snapshot: Box<Snapshot>,
    },
    Events {
        session: SessionId,
        #[serde(with = "crate::event_batch")]
        events: Vec<EventEnvelope>,
    },
    /// For the subscribed session, the result follows the command's events.
    CommandResult {
        command: CommandId,
        result: Result<Seq, ApiError>,
    },
    /// The subscribed session's draft. It can repeat a revision that the tab already has.
    Draft {
        session: SessionId,
        draft: Draft,
    },
    DraftSaved {
        session: SessionId,
        draft: Result<Draft, ApiError>,
    },

    SessionChanged(SessionInfo),
    SessionDeleted(SessionId),
    SetupChanged(Setup),
    /// The login was revoked. The socket closes, and the client must not reconnect.
    LoggedOut,
}
