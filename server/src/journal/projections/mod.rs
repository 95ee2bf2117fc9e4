//! Tables that are derived from events. They can be dropped at any time while the server is stopped, and are rebuilt
//! when the database is next opened.

mod background_results;
mod rebuild;
mod segment;
mod summary;
mod words;

pub(super) use background_results::apply_background_results;
pub(super) use rebuild::ensure_projections;
pub(super) use segment::{SegmentProjection, read_checkpoint, read_outline, read_unloaded_rows};
pub use summary::Summary;
pub(super) use summary::{project_event, store_summary};
pub(super) use words::{fold_text, get_searchable_text};
