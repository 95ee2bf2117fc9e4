//! What to render, derived from state. A control is present only together with the [`Action`](crate::Action) that it
//! sends, so components contain no rules.

mod background;
mod composer;
mod keys;
mod pending;
mod pickers;
mod predicted;
mod receipt;
mod request;
mod status;
mod strip;
mod undo;
mod unsent;
mod worklog;

pub use background::DetachedWork;
pub use composer::{Composer, SubmitMode};
pub use keys::{Key, KeyAction, KeyPress, KeyboardState};
pub use pending::{ApprovalCard, PendingRow};
pub use pickers::{Picker, PickerChoice, summarize_pickers};
pub use predicted::PredictedState;
pub use receipt::{Receipt, ReceiptStep, WaitReason};
pub use request::{AnswerInput, Exchange, RequestCard};
pub use status::{RunState, Status};
pub use strip::{EditControls, ReturnedRow, RowState, Strip, StripRow};
pub use undo::{UndoEntry, UndoableChange};
pub use worklog::{FollowUp, Worklog, format_duration};

pub use crate::timeline::Role;
