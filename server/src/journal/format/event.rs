//! Events in the current format.

use std::sync::Arc;

use intent::{
    AgentInfo, Capabilities, CommandId, Event, EventEnvelope, Fallback, Grant, Hold, Job, JobId, Message, MessageId,
    Mode, OpenRequest, Reason, RequestId, RunEvent, RunId, RunOrigin, RunResult, Seq, SteerTimes, Timestamp,
    ToolResult, Usage, UsageLimit, UserResponse, Work,
};
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::values::{
    StoredAgentInfo, StoredCapabilities, StoredFallback, StoredGrant, StoredHold, StoredJob, StoredMessage, StoredMode,
    StoredOpenRequest, StoredReason, StoredRunOrigin, StoredRunResult, StoredSteerTimes, StoredToolResult, StoredUsage,
    StoredUsageLimit, StoredUserResponse, StoredWork,
};

#[derive(Serialize, Deserialize)]
#[serde(remote = "EventEnvelope")]
pub struct StoredEventEnvelope {
    seq: Seq,
    at: Timestamp,
    #[serde(with = "StoredEvent")]
    event: Event,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Event", rename_all = "snake_case")]
pub enum StoredEvent {
    MessageStored(#[serde(with = "StoredMessage")] Message),
    MessageMoved {
        message: MessageId,
        index: usize,
    },
    MessagePrioritized {
        message: MessageId,
        index: usize,
    },
    SteerQueued {
        message: MessageId,
        index: usize,
        #[serde(with = "StoredFallback")]
        fallback: Fallback,
    },
    MessageReturned {
        message: MessageId,
        #[serde(with = "StoredReason")]
        reason: Reason,
    },
    MessageDeleted(MessageId),
    MessagesCombined {
        #[serde(with = "StoredMessage")]
        into: Message,
        absorbed: Vec<MessageId>,
    },
    MessageSplit(MessageId),
    EditStarted {
        message: MessageId,
        edit: CommandId,
    },
    EditSaved(#[serde(with = "StoredMessage")] Message),
    EditCancelled(MessageId),
    QueueHeld(#[serde(with = "StoredHold")] Hold),
    QueueResumed,
    AgentDeclared(#[serde(with = "As::<Arc<StoredAgentInfo>>")] Arc<AgentInfo>),
    UsageLimitsChanged(#[serde(with = "As::<Vec<StoredUsageLimit>>")] Vec<UsageLimit>),
    ModeChanged(#[serde(with = "StoredMode")] Mode),
    OptionChanged {
        option: String,
        value: String,
    },
    JobEnded(JobId),
    BackgroundCallEnded(#[serde(with = "StoredToolResult")] ToolResult),
    Run(RunId, #[serde(with = "StoredRunEvent")] RunEvent),
    ProjectGrantAdded(#[serde(with = "StoredGrant")] Grant),
    GrantRevoked(#[serde(with = "StoredGrant")] Grant),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunEvent", rename_all = "snake_case")]
pub enum StoredRunEvent {
    Started(#[serde(with = "StoredRunOrigin")] RunOrigin),
    CapabilitiesDeclared(#[serde(with = "StoredCapabilities")] Capabilities),
    TurnDispatched,
    TurnAccepted {
        #[serde(with = "StoredMessage")]
        message: Message,
        #[serde(with = "As::<Option<StoredReason>>")]
        fallback: Option<Reason>,
    },
    Work(#[serde(with = "StoredWork")] Work),
    Usage(#[serde(with = "StoredUsage")] Usage),
    ResumeTokenChanged(String),
    RequestOpened(#[serde(with = "StoredOpenRequest")] OpenRequest),
    RequestClosed {
        request: RequestId,
        #[serde(with = "As::<Option<StoredUserResponse>>")]
        response: Option<UserResponse>,
    },
    JobStarted(#[serde(with = "StoredJob")] Job),
    StopRequested,
    Ended(#[serde(with = "StoredRunResult")] RunResult),
    SteerAdded(MessageId),
    SteerInherited {
        message: MessageId,
        stored_at: Timestamp,
        delivered_at: Option<Timestamp>,
    },
    SteersDeferred(String),
    SteersAllowed,
    SteerDispatched(MessageId),
    SteerDelivered(MessageId),
    SteerRejected {
        message: MessageId,
        #[serde(with = "StoredReason")]
        reason: Reason,
    },
    SteerPlaced {
        #[serde(with = "StoredMessage")]
        message: Message,
        #[serde(with = "StoredSteerTimes")]
        times: SteerTimes,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        preempted: bool,
    },
    SteerApplied(MessageId),
    SteerUnconfirmed {
        #[serde(with = "StoredMessage")]
        message: Message,
        #[serde(with = "StoredSteerTimes")]
        times: SteerTimes,
        may_linger: bool,
    },
}

protocol::impl_serde_as! {
    StoredEvent => Event,
    StoredEventEnvelope => EventEnvelope,
}
