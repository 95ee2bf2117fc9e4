//! Reactive state. Components read it, and a [`Connection`] keeps it up to date.

mod editor;
mod responses;
mod session;
mod store;
mod transcript;

pub use session::{Connection, LoadState, Session};
pub use store::{Sheet, Store, Theme, get_session_title};
pub use transcript::{RowRef, TurnRef};
