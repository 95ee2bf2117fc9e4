//! The rules of Queue, Steer, Stop and Stop and send, shared by the server and the browser.
//!
//! ```text
//! Input --decide--> EventEnvelope, ... --apply--> SessionState, Timeline --view--> what is rendered
//!              \--> Effect, ...        (for the runtime, once the events are stored)
//! ```
//!
//! This crate does no I/O, has no clock and no randomness, and knows no runtime by name.
//!
//! Its serde derives serve the WebSocket and the journal's projections, which can change in any release. The stored
//! format is defined in the server's `journal::format`, and the HTTP API in `protocol::api`.

mod agent;
mod command;
mod decide;
mod draft;
mod effect;
mod error;
mod event;
mod grant;
mod id;
pub mod limits;
mod message;
mod origin;
mod outbox;
mod permission;
mod reason;
mod replica;
mod request;
mod runtime_event;
mod settings;
mod state;
mod timeline;
pub mod view;
mod work;

pub use agent::{
    AgentInfo, AgentMode, AgentOption, MODEL_OPTION, OptionChoice, SessionUpdate, SlashCommand, UsageLimit,
};
pub use command::{Action, Command};
pub use decide::{Decision, DecisionContext, Input, decide};
pub use draft::{Draft, DraftAuthor, DraftChange, DraftKind, DraftRecord, map_caret};
pub use effect::Effect;
pub use error::{CommandError, CommandErrorKind, CommandResult};
pub use event::{Event, EventEnvelope, RunEvent, SteerTimes};
pub use grant::{Grant, GrantOffer, GrantScope, ScriptOffer};
pub use id::{AttachmentId, CallId, CommandId, JobId, MessageId, RequestId, RunId, Seq, SessionId, TabId, Timestamp};
pub use message::{Attachment, Content, Message};
pub use origin::{RunOrigin, Subagent};
pub use outbox::{Outbox, OutboxEntry};
pub use permission::{Mode, PermissionDecision, PermissionPolicy, PermissionRequest, evaluate_permission};
pub use reason::{Fallback, Hold, Outcome, Reason, RunResult};
pub use replica::{Replica, SequenceGap, Snapshot};
pub use request::{Choice, OpenRequest, PlanReview, Question, UserRequest, UserResponse};
pub use runtime_event::{Capabilities, Evidence, Job, RuntimeEvent, Steering, Usage};
pub use settings::{MessageMode, SteerTiming};
pub use state::{
    BackgroundRun, Combination, Deleted, LastRun, MessageEdit, QueuedMessage, Returned, Run, RunPhase, SessionState,
    Steer, SteerState, UnappliedSteer,
};
pub use timeline::{
    IndexedRow, PAGE_BYTES, PAGE_ROWS, PlacedSteer, Row, TextBlock, Timeline, TimelineChange, Tool, ToolApproval, Turn,
    UnloadedRow, take_row_page,
};
pub use work::{
    Diff, MessageEnd, Notice, NoticeKind, PlanStep, Progress, ToolCall, ToolKind, ToolResult, ToolStatus, Work,
};
