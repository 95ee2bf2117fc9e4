//! What a runtime reports about a run. These events are the only evidence for a receipt.

use serde::{Deserialize, Serialize};

use crate::{CallId, JobId, MessageId, OpenRequest, Reason, RequestId, RunId, RunResult, Subagent, ToolResult, Work};

/// A run that Midturn starts emits `Ready`, then `Accepted`. A run that the runtime starts emits `AgentTurnStarted` or
/// `SubagentStarted` under a new run id. The last event of a run is `Ended` or `Continued`, which can come at any point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuntimeEvent {
    /// The reply to [`Effect::Prepare`](crate::Effect::Prepare): the runtime is started and idle.
    Ready(Capabilities),
    /// The turn's message is in the conversation.
    Accepted,
    /// The agent started a turn with no user message.
    AgentTurnStarted,
    SubagentStarted(Subagent),

    Work(Work),
    /// The runtime has reported this call, and waits for [`Effect::StartCall`](crate::Effect::StartCall) to run it.
    CallReady(CallId),
    Usage(Usage),
    /// The value that lets the adapter resume this conversation in a new process.
    ResumeToken(String),

    /// The runtime received the steer.
    SteerDelivered(MessageId),
    /// The steer entered the conversation after all the work reported so far.
    SteerPlaced(MessageId),
    /// Like `SteerPlaced`, but the runtime ended the agent's turn and sent the steer as the next prompt.
    SteerPlacedByPreemption(MessageId),
    /// The steer is not in the conversation, and never will be. With [`Reason::MayHaveArrived`], that is unknown.
    SteerRejected(MessageId, Reason),
    /// Dispatch no steers until `AllowSteers`. The text completes "Waiting for ...".
    DeferSteers(String),
    AllowSteers,

    /// The runtime reports every request, whatever the mode, and waits for [`Effect::Respond`](crate::Effect::Respond).
    RequestOpened(OpenRequest),
    RequestWithdrawn(RequestId),
    /// The agent did not take a response with this text, which becomes the returned message `message`. Accepted after
    /// its run has ended.
    ResponseUnused {
        message: MessageId,
        text: String,
    },

    JobStarted(Job),
    /// The output and final status of a job's call. It ends the job, and is accepted after its run has ended.
    BackgroundCallEnded(ToolResult),
    /// Ends a job that has no result. Accepted after its run has ended.
    JobEnded(JobId),

    /// The run has ended. Unless the outcome is `Interrupted`, a turn without `Accepted` is not in the conversation.
    Ended(RunResult),
    /// The run has ended without `Accepted`, but its turn may be in the conversation.
    EndedUnconfirmed(RunResult),
    /// The run has ended, and the runtime started a new turn from `steer`. That turn's events carry the id `run`.
    Continued {
        result: RunResult,
        steer: MessageId,
        run: RunId,
    },
}

/// What a runtime supports, and what evidence it provides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    pub steering: Steering,
    pub evidence: Evidence,
    pub side_questions: bool,
}

impl Capabilities {
    pub fn new(steering: Steering, evidence: Evidence) -> Self {
        Self { steering, evidence, side_questions: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Steering {
    /// A steer truncates the model's current message.
    Immediate,
    /// A steer waits for the current message or tool call to end.
    AtNextStep,
    /// The runtime cannot be steered. The text tells the user why.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Every steer that enters the conversation is reported before the run ends, so an unreported one was not used.
    Placement,
    /// Placement is reported, but errors arrive as model text, so text alone does not prove that a model replied.
    PlacementWithErrorsAsText,
    /// The runtime reports nothing about a delivered steer.
    Nothing,
    /// The runtime reports nothing about a delivered steer, and the steer may survive a stop and reach the next turn.
    NothingAndMayLinger,
}

impl Evidence {
    pub(crate) fn reports_placement(self) -> bool {
        matches!(self, Self::Placement | Self::PlacementWithErrorsAsText)
    }
}

/// A background command. It can outlive its run, but not its runtime.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub call: CallId,
    pub title: String,
}

/// Token counts. In an event, `input`, `cached` and `output` are increments, and the context fields are current values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Includes `cached`.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub context_used: Option<u64>,
    pub context_window: Option<u64>,
}

impl Usage {
    pub(crate) fn add_usage(&mut self, increment: Self) {
        *self = Self {
            input: self.input.saturating_add(increment.input),
            cached: self.cached.saturating_add(increment.cached),
            output: self.output.saturating_add(increment.output),
            context_used: increment.context_used.or(self.context_used),
            context_window: increment.context_window.or(self.context_window),
        };
    }
}
