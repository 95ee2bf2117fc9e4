//! The HTTP server: pages, assets, the API and the socket.

mod address;
mod assets;
mod attachments;
mod batcher;
mod commands;
mod error;
mod export;
mod extract;
mod files;
mod grants;
mod guard;
mod headers;
mod highlight;
mod login;
mod pages;
mod router;
mod session_fields;
mod sessions;
mod settings;
mod socket;
mod state;
mod terminal_sessions;

pub use address::Address;
pub use router::build_router;
pub use state::{App, AppState};
