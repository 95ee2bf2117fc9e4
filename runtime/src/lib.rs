//! Agent runtimes behind one trait: a runtime receives effects and sends runtime events.
//!
//! This crate knows nothing of the queue, the journal's storage, HTTP routes or Leptos.

mod acp;
mod builtin;
mod catalog;
mod channel;
mod codewhale;
mod codex;
mod context;
mod credentials;
mod demo;
mod external;
mod gemini;
mod git;
mod handle;
mod hermes;
mod http;
mod mcp_config;
mod opencode;
mod partial_match;
mod process;
mod qwen;
mod redactor;
mod sandbox;
mod secrets;
pub mod settings;

pub use builtin::{
    find_last_model,
    model::{list_models, probe_model},
};
pub use catalog::{
    BUILTIN, CatalogEntry, DEMO, is_external_agent, list_runtimes, list_terminal_sessions, read_terminal_history,
    start_runtime,
};
pub use channel::RuntimeChannel;
#[doc(hidden)]
pub use codex::list_codex_schemas;
pub use context::{AgentChoices, SessionContext, SessionStore};
pub use external::HistoryTurn;
pub use handle::{Runtime, RuntimeHandle};
pub use intent::MODEL_OPTION;
pub use process::run_process_supervisor;
pub use redactor::Redactor;
pub use sandbox::check_sandbox;
pub use settings::Settings;
