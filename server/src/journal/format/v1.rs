//! Reads the events of format 1, in which a session had one run at a time and most events did not carry its id.

use intent::{
    Capabilities, CommandId, Diff, Event, EventEnvelope, Fallback, Grant, GrantOffer, Hold, Job, JobId, Message,
    MessageId, OpenRequest, PermissionDecision, PermissionRequest, Reason, RequestId, RunEvent, RunId, RunOrigin,
    RunResult, Seq, SteerTimes, Timestamp, Usage, UserRequest, UserResponse, Work,
};
use serde::Deserialize;
use serde_with::As;

use super::{
    segment::{Columns, decompress_json},
    values::{
        StoredCapabilities, StoredDiff, StoredFallback, StoredHold, StoredJob, StoredMessage, StoredPermissionDecision,
        StoredReason, StoredRunResult, StoredSteerTimes, StoredUsage, StoredWork,
    },
};
use crate::journal::error::{Error, Result};

#[derive(Deserialize)]
struct EnvelopeV1 {
    seq: Seq,
    at: Timestamp,
    event: EventV1,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum EventV1 {
    Stored(#[serde(with = "StoredMessage")] Message),
    Moved {
        message: MessageId,
        index: usize,
    },
    PutFirst {
        message: MessageId,
        index: usize,
    },
    FellBack {
        message: MessageId,
        index: usize,
        #[serde(with = "StoredFallback")]
        fallback: Fallback,
    },
    Returned {
        message: MessageId,
        #[serde(with = "StoredReason")]
        reason: Reason,
    },
    Deleted(MessageId),
    Combined {
        #[serde(with = "StoredMessage")]
        into: Message,
        absorbed: Vec<MessageId>,
    },
    EditBegan {
        message: MessageId,
        edit: CommandId,
    },
    EditSaved(#[serde(with = "StoredMessage")] Message),
    EditCancelled(MessageId),
    Held(#[serde(with = "StoredHold")] Hold),
    Released,
    RunStarted {
        run: RunId,
        message: MessageId,
        direct: bool,
    },
    Declared(#[serde(with = "StoredCapabilities")] Capabilities),
    TurnHandedOver,
    TurnAccepted {
        #[serde(with = "StoredMessage")]
        message: Message,
        #[serde(with = "As::<Option<StoredReason>>")]
        fallback: Option<Reason>,
    },
    Work(#[serde(with = "StoredWork")] Work),
    Usage(#[serde(with = "StoredUsage")] Usage),
    Bookmarked(String),
    ApprovalAsked(ApprovalV1),
    ApprovalClosed {
        request: RequestId,
        #[serde(with = "As::<Option<StoredPermissionDecision>>")]
        verdict: Option<PermissionDecision>,
    },
    JobStarted(#[serde(with = "StoredJob")] Job),
    JobEnded(JobId),
    StopRequested,
    RunEnded {
        #[serde(with = "StoredRunResult")]
        ending: RunResult,
    },
    Promoted(MessageId),
    SteersKeptBack(String),
    SteersAllowed,
    SteerHandedOver(MessageId),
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

#[derive(Deserialize)]
struct ApprovalV1 {
    id: RequestId,
    title: String,
    detail: String,
    #[serde(default, with = "As::<Vec<StoredDiff>>")]
    diffs: Vec<Diff>,
    can_remember: bool,
}

/// Converts one session's events, which must be passed in order.
pub struct EventUpgrader {
    is_builtin: bool,
    current_run: Option<RunId>,
    last_seq: Seq,
}

impl EventUpgrader {
    pub fn new(runtime_name: &str) -> Self {
        Self { is_builtin: runtime_name == runtime::BUILTIN, current_run: None, last_seq: Seq::default() }
    }

    pub fn upgrade_segment(&mut self, bytes: &[u8]) -> Result<Vec<EventEnvelope>> {
        let rows = decompress_json::<Columns<EventV1>>(bytes)?.into_rows();
        rows.map(|(seq, at, event)| self.upgrade_envelope(EnvelopeV1 { seq, at, event })).collect()
    }

    /// Skips the leading lines that repeat the end of the last segment.
    pub fn upgrade_lines(&mut self, lines: &str) -> Result<Vec<EventEnvelope>> {
        let mut envelopes = Vec::new();
        for line in lines.lines() {
            let envelope: EnvelopeV1 = serde_json::from_str(line)?;
            if envelope.seq > self.last_seq {
                envelopes.push(self.upgrade_envelope(envelope)?);
            }
        }
        Ok(envelopes)
    }

    fn upgrade_envelope(&mut self, EnvelopeV1 { seq, at, event }: EnvelopeV1) -> Result<EventEnvelope> {
        self.last_seq = seq;
        let event = self.upgrade_event(event);
        let event = event.ok_or_else(|| Error::Damaged(format!("event {} precedes the start of its run", seq.0)))?;
        Ok(EventEnvelope { seq, at, event })
    }

    fn upgrade_event(&mut self, event: EventV1) -> Option<Event> {
        if let EventV1::RunStarted { run, .. } = event {
            self.current_run = Some(run);
        }
        let in_run = |event| Some(Event::Run(self.current_run?, event));
        match event {
            EventV1::Stored(message) => Some(Event::MessageStored(message)),
            EventV1::Moved { message, index } => Some(Event::MessageMoved { message, index }),
            EventV1::PutFirst { message, index } => Some(Event::MessagePrioritized { message, index }),
            EventV1::FellBack { message, index, fallback } => Some(Event::SteerQueued { message, index, fallback }),
            EventV1::Returned { message, reason } => Some(Event::MessageReturned { message, reason }),
            EventV1::Deleted(message) => Some(Event::MessageDeleted(message)),
            EventV1::Combined { into, absorbed } => Some(Event::MessagesCombined { into, absorbed }),
            EventV1::EditBegan { message, edit } => Some(Event::EditStarted { message, edit }),
            EventV1::EditSaved(message) => Some(Event::EditSaved(message)),
            EventV1::EditCancelled(message) => Some(Event::EditCancelled(message)),
            EventV1::Held(hold) => Some(Event::QueueHeld(hold)),
            EventV1::Released => Some(Event::QueueResumed),
            EventV1::JobEnded(job) => Some(Event::JobEnded(job)),

            // Format 1 did not record whether the runtime started the run from a steer.
            EventV1::RunStarted { message, direct, .. } => {
                in_run(RunEvent::Started(RunOrigin::User { message, direct }))
            }
            EventV1::Declared(capabilities) => in_run(RunEvent::CapabilitiesDeclared(capabilities)),
            EventV1::TurnHandedOver => in_run(RunEvent::TurnDispatched),
            EventV1::TurnAccepted { message, fallback } => in_run(RunEvent::TurnAccepted { message, fallback }),
            EventV1::Work(work) => in_run(RunEvent::Work(work)),
            EventV1::Usage(usage) => in_run(RunEvent::Usage(usage)),
            EventV1::Bookmarked(token) => in_run(RunEvent::ResumeTokenChanged(token)),
            EventV1::ApprovalAsked(approval) => in_run(RunEvent::RequestOpened(self.upgrade_approval(approval))),
            EventV1::ApprovalClosed { request, verdict } => {
                in_run(RunEvent::RequestClosed { request, response: verdict.map(UserResponse::Permission) })
            }
            EventV1::JobStarted(job) => in_run(RunEvent::JobStarted(job)),
            EventV1::StopRequested => in_run(RunEvent::StopRequested),
            EventV1::RunEnded { ending } => in_run(RunEvent::Ended(ending)),
            EventV1::Promoted(message) => in_run(RunEvent::SteerAdded(message)),
            EventV1::SteersKeptBack(cause) => in_run(RunEvent::SteersDeferred(cause)),
            EventV1::SteersAllowed => in_run(RunEvent::SteersAllowed),
            EventV1::SteerHandedOver(message) => in_run(RunEvent::SteerDispatched(message)),
            EventV1::SteerDelivered(message) => in_run(RunEvent::SteerDelivered(message)),
            EventV1::SteerRejected { message, reason } => in_run(RunEvent::SteerRejected { message, reason }),
            EventV1::SteerPlaced { message, times } => {
                in_run(RunEvent::SteerPlaced { message, times, preempted: false })
            }
            EventV1::SteerApplied(message) => in_run(RunEvent::SteerApplied(message)),
            EventV1::SteerUnconfirmed { message, times, may_linger } => {
                in_run(RunEvent::SteerUnconfirmed { message, times, may_linger })
            }
        }
    }

    /// In format 1, the built-in agent identified a grant by the title and the detail of its request.
    fn upgrade_approval(&self, ApprovalV1 { id, title, detail, diffs, can_remember }: ApprovalV1) -> OpenRequest {
        let grant = match title.as_str() {
            _ if !can_remember => GrantOffer::None,
            "Run this command?" if self.is_builtin => GrantOffer::Session(Grant::Command(detail.clone())),
            "Allow changes to this file?" if self.is_builtin => GrantOffer::Session(Grant::FileWrite(detail.clone())),
            "Call this MCP tool?" if self.is_builtin => GrantOffer::Session(Grant::McpCall(detail.clone())),
            _ => GrantOffer::RuntimeManaged("Allow for this session".to_owned()),
        };
        let permission = PermissionRequest { call: None, title, detail, diffs, confined: false, grant };
        OpenRequest { id, body: UserRequest::Permission(permission) }
    }
}
