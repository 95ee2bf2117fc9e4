//! The adapter for `codewhale serve --http`.
//!
//! The events `turn.steered` and `turn.steer_dropped` are the evidence for a steer. The response to the steer is not
//! evidence, because its status is also 200 while the steer is waiting.

mod adapter;
mod http;
mod items;
mod messages;
mod questions;
mod settings;
mod steers;
mod subagents;

pub use adapter::CodewhaleAdapter;
