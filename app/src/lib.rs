//! Midturn's components. They render views and send commands, and contain no session rules.
//!
//! ```text
//! component --Action--> Session --Command--------> Connection (the socket in a browser, fixtures in the gallery)
//! component <--view---- Session <--EventEnvelope-- Connection
//! ```

// `cargo install --git` ignores `.cargo/config.toml`, and view types nest this deep without `erase_components`.
#![recursion_limit = "512"]

mod api;
mod composer;
mod conversation;
mod dock;
#[cfg(feature = "ssr")]
mod document;
mod gallery;
mod json;
mod markdown;
mod pages;
mod routes;
mod sidebar;
mod state;
mod transcript;
mod widgets;

pub use api::{Body, HttpClient, Request, ResponseFuture};
#[cfg(feature = "ssr")]
pub use document::render_document;
pub use json::from_json;
pub use pages::get_notification_permission;
pub use routes::App;
pub use state::{Connection, Session, Store, Theme, get_session_title};
pub use widgets::{TEMPORARILY_DISABLED, is_touch_screen};

/// The id of the element that contains a page's [`protocol::InitialData`] as JSON.
pub const INITIAL_DATA_ID: &str = "boot";
