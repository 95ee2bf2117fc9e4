//! The adapter for any agent that implements the Agent Client Protocol (ACP): version 2 if offered, otherwise 1.
//!
//! In version 2 the response to a prompt is sent when its message enters the conversation, which is the evidence for
//! both a turn and a steer. In version 1 it is sent when the turn ends, and there is no evidence for a steer.
//!
//! The protocol's schema crate supplies the types. The protocol's connection crate is not used, because it passes
//! responses and notifications to separate callbacks, and the evidence depends on their order.

mod adapter;
mod handshake;
mod history;
mod messages;
mod modes;
mod permission;
mod questions;
mod settings;
mod settings_messages;
mod streams;
mod terminal;
mod tools;
mod updates;
mod v1;

pub use adapter::{AcpAdapter, RequestTag};
pub use questions::Form;
