//! The adapter for opencode: ACP for the main session, and HTTP for its subagents.
//!
//! Over ACP, opencode reports nothing about a subagent, not even a permission request, so the subagent would wait
//! indefinitely. The HTTP server that `opencode acp` always runs has those events.

mod adapter;
mod messages;
mod subagents;
mod transport;

pub use adapter::OpencodeAdapter;
