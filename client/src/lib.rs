//! What one browser tab does to stay connected and to lose nothing, as a state machine with no I/O.
//!
//! A driver calls a method of [`Client`] for each thing that happens, then performs each [`Output`] that
//! [`Client::poll_output`] returns. The browser and the simulation are its two drivers.
//!
//! | When | The driver calls |
//! |---|---|
//! | The page is hydrated | `start_connection` |
//! | The socket receives a frame, or closes; the network goes offline | `handle_frame`, `handle_socket_closed` |
//! | The network is back, or the page becomes visible | `reconnect_now` |
//! | A timer fires; a probe finishes | `handle_timer`, `handle_probe_result` |
//! | The user opens or leaves a session | `open_session` and `load_editor_state`, `close_session` |
//! | The user types, acts, or decides about overdue commands | `change_draft`, `send_command`, `resolve_overdue_commands` |
//! | The composer moves text or a file to the draft | `return_to_composer` |
//! | An upload ends after its session was left | `attach_to_closed_session` |
//! | The open edit changes in this tab, or storage changes in another | `store_edit`, `reload_edit` |
//! | A request's typed text or the cancelled edit changes; storage changes | `store_unsent_text`; `load_unsent_text` |
//! | A request closes while it has typed text | `append_response_to_draft` |
//! | The user takes or discards a message of a deleted session | `resolve_orphan` |
//! | The page is hidden or about to be unloaded | `flush_drafts`, `save_editor_state` |
//!
//! The current time is an argument, and local storage is reached through the [`Storage`] trait. The rules for
//! the composer's content are in [`composer`].

mod client;
pub mod composer;
mod connection;
mod draft_storage;
mod drafts;
mod edit_storage;
mod orphans;
mod outbox;
mod output;
mod storage;
mod subscription;
mod unsent_text;

pub use client::{Client, UNKNOWN_SESSION_CODE};
pub use composer::{CancelledEdit, OpenEdit};
pub use connection::{ConnectionStatus, ProbeResult};
pub use edit_storage::EditorState;
pub use orphans::OrphanedMessage;
pub use output::{Output, PendingCommands, Timer};
pub use storage::{MemoryStorage, Storage, StorageFull};
pub use unsent_text::{TypedResponse, UnsentText};
