//! The conversation in the order in which the agent had it. Rows are only appended, so a row's index in its turn is a
//! stable key.

mod apply;
mod paging;
mod role;
mod row;

pub use apply::TimelineChange;
pub use paging::{IndexedRow, PAGE_BYTES, PAGE_ROWS, take_row_page};
pub use role::Role;
pub use row::{PlacedSteer, Row, TextBlock, Timeline, Tool, ToolApproval, Turn, UnloadedRow};
