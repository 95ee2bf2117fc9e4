//! The state machine that combines the connection, the subscription, the outbox, the drafts and the open edit.

mod commands;
mod drafts;
mod edits;
mod socket;
mod state;

pub use state::{Client, UNKNOWN_SESSION_CODE};
