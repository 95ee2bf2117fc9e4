//! The live sessions. Each has one task, its only writer, which starts on demand and exits when the session is idle.

mod context;
mod feed;
mod import;
mod inbox;
mod launch;
mod manager;
mod model;
mod store;
mod task;

pub use feed::{Feed, Update};
pub use import::import_history;
pub use manager::Sessions;
