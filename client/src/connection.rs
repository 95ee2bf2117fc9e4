//! The state of the tab's WebSocket: backoff, the heartbeat timeout, and the diagnosis of a failure.

use std::mem;

use intent::Timestamp;
use protocol::HEARTBEAT_MILLIS;

/// Allows for two missed heartbeats and half an interval of delay.
const HEARTBEAT_TIMEOUT_MILLIS: u64 = HEARTBEAT_MILLIS * 5 / 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ConnectionStatus {
    #[default]
    Connecting,
    Online,
    Reconnecting,
    /// HTTP requests succeed but WebSockets fail, which usually means that a proxy does not forward them.
    SocketRefused,
    LoggedOut,
}

/// The result of an authenticated HTTP request. A browser does not report why a WebSocket failed, but a request does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeResult {
    Succeeded,
    Unauthorized,
    Failed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum SocketState {
    #[default]
    Closed,
    AwaitingReconnect,
    Open {
        last_frame_at: Timestamp,
    },
}

#[derive(Default)]
pub(crate) struct Connection {
    pub status: ConnectionStatus,
    socket: SocketState,
    /// The number of sockets that have failed since one last received `Hello`.
    failure_count: u32,
    last_probe_succeeded: bool,
}

impl Connection {
    pub fn is_online(&self) -> bool {
        self.status == ConnectionStatus::Online
    }

    pub fn has_socket(&self) -> bool {
        matches!(self.socket, SocketState::Open { .. })
    }

    pub fn is_awaiting_reconnect(&self) -> bool {
        self.socket == SocketState::AwaitingReconnect
    }

    /// A single failure is expected whenever the server restarts, so only repeated failures are diagnosed.
    pub fn needs_probe(&self) -> bool {
        self.failure_count > 1
    }

    /// Uses the wall clock, which keeps running while a device sleeps. A clock that was set back also times out.
    pub fn has_timed_out(&self, now: Timestamp) -> bool {
        matches!(self.socket, SocketState::Open { last_frame_at }
            if now.0.abs_diff(last_frame_at.0) > HEARTBEAT_TIMEOUT_MILLIS)
    }

    /// Records that the socket was opened, or received a frame.
    pub fn record_activity(&mut self, now: Timestamp) {
        self.socket = SocketState::Open { last_frame_at: now };
    }

    pub fn record_hello(&mut self) {
        *self = Self { status: ConnectionStatus::Online, socket: self.socket, ..Self::default() };
    }

    /// Returns the delay before the next attempt, in milliseconds.
    pub fn record_failure(&mut self) -> u32 {
        let delay_millis = (100 << self.failure_count.min(5)).min(3000);
        self.socket = SocketState::AwaitingReconnect;
        self.failure_count = self.failure_count.saturating_add(1);
        if matches!(self.status, ConnectionStatus::Connecting | ConnectionStatus::Online) {
            self.status = ConnectionStatus::Reconnecting;
        }
        delay_millis
    }

    /// One success proves nothing, because the server may have started between the socket and the probe.
    pub fn record_probe(&mut self, has_succeeded: bool) {
        let is_socket_refused = mem::replace(&mut self.last_probe_succeeded, has_succeeded) && has_succeeded;
        self.status = if is_socket_refused { ConnectionStatus::SocketRefused } else { ConnectionStatus::Reconnecting };
    }

    pub fn record_logout(&mut self) {
        self.status = ConnectionStatus::LoggedOut;
        self.socket = SocketState::Closed;
        self.last_probe_succeeded = false;
    }
}
