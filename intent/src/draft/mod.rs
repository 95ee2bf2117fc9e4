//! Unsent text. A draft is not part of the session's events, and several devices may change it concurrently.

mod caret;
mod change;
mod diff;
mod merge;

pub use caret::map_caret;
pub use change::{Draft, DraftAuthor, DraftChange, DraftKind, DraftRecord};
