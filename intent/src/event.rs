//! The facts of a session. Its state, timeline and status are all derived from them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    AgentInfo, Capabilities, CommandId, Fallback, Grant, Hold, Job, JobId, Message, MessageId, Mode, OpenRequest,
    Reason, RequestId, RunId, RunOrigin, RunResult, Seq, Timestamp, ToolResult, Usage, UsageLimit, UserResponse, Work,
};

/// An event with its sequence number and time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventEnvelope {
    pub seq: Seq,
    pub at: Timestamp,
    pub event: Event,
}

/// Each `index` is a position in the queue after the moved message has been removed from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A new message, appended to the queue. A later event of the same commit may move it.
    MessageStored(Message),
    MessageMoved {
        message: MessageId,
        index: usize,
    },
    /// The message moves to `index`, and is sent even if the queue is held.
    MessagePrioritized {
        message: MessageId,
        index: usize,
    },
    /// An unused steer becomes a queued message.
    SteerQueued {
        message: MessageId,
        index: usize,
        fallback: Fallback,
    },
    MessageReturned {
        message: MessageId,
        reason: Reason,
    },
    MessageDeleted(MessageId),
    MessagesCombined {
        into: Message,
        absorbed: Vec<MessageId>,
    },
    /// The latest combination into the message is undone.
    MessageSplit(MessageId),
    EditStarted {
        message: MessageId,
        edit: CommandId,
    },
    EditSaved(Message),
    EditCancelled(MessageId),
    QueueHeld(Hold),
    QueueResumed,
    AgentDeclared(Arc<AgentInfo>),
    UsageLimitsChanged(Vec<UsageLimit>),
    ModeChanged(Mode),
    OptionChanged {
        option: String,
        value: String,
    },
    /// Not a [`RunEvent`], because a job can outlive its run.
    JobEnded(JobId),
    /// The final result of a call that became a job. It replaces the `Backgrounded` result, even in an ended turn.
    BackgroundCallEnded(ToolResult),
    Run(RunId, RunEvent),
    /// The grant belongs to the workspace, so it is not part of the session's state.
    ProjectGrantAdded(Grant),
    GrantRevoked(Grant),
}

/// An event that adds a timeline row contains the whole row, so a run's timeline depends only on the run's own events
/// and on [`Event::BackgroundCallEnded`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEvent {
    Started(RunOrigin),
    CapabilitiesDeclared(Capabilities),
    TurnDispatched,
    TurnAccepted {
        message: Message,
        fallback: Option<Reason>,
    },
    Work(Work),
    Usage(Usage),
    ResumeTokenChanged(String),
    RequestOpened(OpenRequest),
    /// `response` is `None` if the runtime withdrew the request.
    RequestClosed {
        request: RequestId,
        response: Option<UserResponse>,
    },
    JobStarted(Job),
    StopRequested,
    Ended(RunResult),

    /// A queued message becomes a steer of this run.
    SteerAdded(MessageId),
    /// A steer that was dispatched to the previous run becomes a steer of this run, and keeps its times.
    SteerInherited {
        message: MessageId,
        stored_at: Timestamp,
        delivered_at: Option<Timestamp>,
    },
    /// The text completes "Waiting for ...".
    SteersDeferred(String),
    SteersAllowed,
    SteerDispatched(MessageId),
    SteerDelivered(MessageId),
    SteerRejected {
        message: MessageId,
        reason: Reason,
    },
    SteerPlaced {
        message: Message,
        times: SteerTimes,
        /// The steer went in as the agent's next prompt.
        preempted: bool,
    },
    SteerApplied(MessageId),
    SteerUnconfirmed {
        message: Message,
        times: SteerTimes,
        may_linger: bool,
    },
}

impl Event {
    /// Whether the event may be published before it is synced to disk. Such an event contains nothing that a user
    /// typed.
    pub fn is_streamed(&self) -> bool {
        matches!(self, Self::Run(_, RunEvent::Work(_) | RunEvent::Usage(_)))
    }

    pub fn is_run_end(&self) -> bool {
        matches!(self, Self::Run(_, RunEvent::Ended(_)))
    }

    pub fn get_run_id(&self) -> Option<RunId> {
        if let Self::Run(run, _) = self { Some(*run) } else { None }
    }
}

/// When a steer was stored by the server and delivered to the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SteerTimes {
    pub stored: Timestamp,
    pub delivered: Timestamp,
}
