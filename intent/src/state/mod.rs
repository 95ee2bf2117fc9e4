//! The state that decisions read: the active runs, and every message that is not yet in the timeline.

mod apply;
mod messages;
mod run;
mod session;

pub use messages::{Combination, Deleted, MessageEdit, QueuedMessage, Returned, Steer, SteerState, UnappliedSteer};
pub use run::{BackgroundRun, LastRun, Run, RunPhase};
pub(crate) use session::MessageLocation;
pub use session::SessionState;
