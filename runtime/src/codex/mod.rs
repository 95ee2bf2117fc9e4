//! The adapter for `codex app-server`.
//!
//! Each message carries Midturn's id, and Codex echoes that id when the message enters the conversation. The echo is
//! the evidence. The response to `turn/steer` shows only that Codex received the steer.

mod adapter;
mod client_messages;
mod commands;
mod handshake;
mod history;
mod items;
mod main_thread;
mod requests;
mod schemas;
mod server_messages;
mod server_responses;
mod settings;
mod subagents;
mod usage;

pub use adapter::CodexAdapter;
pub use schemas::list_codex_schemas;
