//! The protocol-independent messages between the run driver and an adapter. They describe the agent's turns, and never
//! name a run.

use intent::{
    CallId, Capabilities, Diff, Evidence, GrantOffer, MessageId, NoticeKind, Outcome, PermissionDecision, PlanReview,
    Question, Reason, RunResult, Steering, ToolCall, ToolKind, ToolResult, Usage, Work,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::prompt::Prompt;

/// What the handshake established about an agent.
pub struct AgentProfile {
    /// The agent's name in the notices that the driver writes.
    pub name: &'static str,
    pub capabilities: Capabilities,
    pub resume_token: String,
    pub image_support: ImageSupport,
    /// The agent's own steer is unreliable while no tool call is running.
    pub steers_only_during_tool_calls: bool,
    /// Shell commands outlive their turn, and the agent supports [`AgentCommand::ListBackgroundCommands`].
    pub has_background_commands: bool,
    /// The agent keeps the prompt and the partial text of a cancelled turn, so a steer can replace its next step.
    pub can_be_preempted: bool,
    /// The agent supports [`AgentCommand::WithdrawSteers`]. Without that, an interrupt could race its own steer.
    pub can_withdraw_steers: bool,
    /// The agent ends its turn when a plan gets feedback, and must be sent that feedback as its next prompt.
    pub takes_plan_feedback_as_prompt: bool,
}

impl AgentProfile {
    pub fn new(name: &'static str, capabilities: Capabilities, resume_token: String, images: ImageSupport) -> Self {
        Self {
            name,
            capabilities,
            resume_token,
            image_support: images,
            steers_only_during_tool_calls: false,
            has_background_commands: false,
            can_be_preempted: false,
            can_withdraw_steers: false,
            takes_plan_feedback_as_prompt: false,
        }
    }

    /// Whether the agent has its own steer, and reports whether it used one.
    pub fn has_confirmed_steer(&self) -> bool {
        !matches!(self.capabilities.steering, Steering::Unsupported(_))
            && self.capabilities.evidence == Evidence::Placement
    }
}

/// Which messages can carry images.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ImageSupport {
    None,
    Turns,
    TurnsAndSteers,
}

/// An instruction from the driver, which the adapter sends to the agent.
#[derive(Debug)]
pub enum AgentCommand {
    StartTurn(Prompt),
    /// The run stays open until the adapter emits `SteerHandedOver`, `SteerPlaced`, `SteerInsertedAsPrompt` or
    /// `SteerRejected` for this steer.
    Steer(Prompt),
    /// Take back the steers that the agent has yet to take, newest first. Each is then placed, or rejected as
    /// [`Reason::NotTaken`].
    WithdrawSteers,
    /// Cancel the turn. Agents miss an early interrupt, so the driver repeats it when the turn is accepted.
    Interrupt,
    /// Answer a permission request. A `decision` of `None` cancels the request.
    Respond {
        request: Option<RpcId>,
        decision: Option<PermissionDecision>,
    },
    /// `answers` has one list per question, of choice labels or free text. `None` cancels the request.
    AnswerQuestions {
        request: RpcId,
        answers: Option<Vec<Vec<String>>>,
    },
    /// A `review` of `None` cancels the request.
    ReviewPlan {
        request: RpcId,
        review: Option<PlanReview>,
    },
    /// The adapter replies with [`AgentEvent::BackgroundCommandsListed`].
    ListBackgroundCommands,
    /// The adapter replies with [`AgentEvent::TerminationFinished`].
    TerminateCommand(BackgroundCommand),
    /// An `Interrupt`, `ListBackgroundCommands` or `TerminateCommand` for a subagent. The adapter replies with
    /// [`AgentEvent::Subagent`]. A response to a request is never wrapped, because the request's id is unique.
    Subagent(SubagentId, Box<AgentCommand>),
}

/// What an adapter read from the agent. The driver discards an event that does not fit the state of the run.
#[derive(Debug)]
pub enum AgentEvent {
    /// The turn's prompt is in the conversation. The event may repeat.
    TurnAccepted,
    /// The agent started a turn with no prompt. The following events belong to that turn, until it ends or a prompt is
    /// accepted. The event may repeat, and is discarded during an accepted turn.
    AgentTurnStarted,
    /// The turn is over, whether or not it was accepted.
    TurnEnded(RunResult),
    /// The agent finished a turn that it does not identify. Before `TurnAccepted`, that is an earlier turn.
    AgentIdle(RunResult),
    /// The agent answered the turn's prompt with an error, which is also how it reports a cancelled prompt.
    PromptFailed {
        error: String,
        /// The agent may have stored the prompt without acknowledging it.
        may_be_stored: bool,
    },
    /// The agent can now act on an interrupt that the adapter had to postpone.
    ReadyForInterrupt,
    /// Whether an interrupt would destroy work that is not a reported call, such as a subagent that the turn waits for.
    PreemptionBlocked(bool),

    /// Text, thinking, the end of a message, tool output or a plan.
    Work(Work),
    ToolStarted(ToolCall),
    /// New details of a call. The event is discarded unless the call is running.
    ToolUpdated(ToolCall),
    ToolEnded(ToolResult),
    /// A notice that arrives outside an accepted turn is shown in the next one.
    Notice(NoticeKind, String),
    /// The tokens that the accepted turn consumed.
    TokenUsage(Usage),
    /// The size of the context, which is valid even before the turn is accepted.
    ContextUsage(Usage),

    /// The agent received the steer, and will report whether it used it.
    SteerReceived(MessageId),
    /// The agent received the steer, and the end of the run need not wait for another event about it.
    SteerHandedOver(MessageId),
    SteerPlaced(MessageId),
    /// The steer entered the conversation as a prompt, so it starts a new turn if the current one has ended.
    SteerInsertedAsPrompt(MessageId),
    SteerRejected(MessageId, Reason),

    PermissionRequested(AgentPermissionRequest),
    QuestionsAsked(InputRequest, Vec<Question>),
    /// The text is Markdown.
    PlanProposed(InputRequest, String),
    /// The request can belong to a subagent.
    RequestWithdrawn(RpcId),
    /// The agent refused an answer with this text, because its request had expired.
    AnswerRejected(String),

    /// The event is discarded while the subagent is active. After its end, the event starts another run.
    SubagentStarted(SubagentStart),
    /// Work, a request, a job or `TurnEnded` of an active subagent. A subagent can outlive its parent's turn.
    Subagent(SubagentId, Box<AgentEvent>),

    /// A running call continues as a job, until `CommandExited`.
    CommandBackgrounded(BackgroundCommand),
    BackgroundCommandsListed(Vec<BackgroundCommand>),
    TerminationFinished {
        call: CallId,
        is_terminated: bool,
    },
    /// The shell command of a call exited with this result. The call can belong to any turn.
    CommandExited(ToolResult),
}

impl AgentEvent {
    pub fn new_warning(text: impl Into<String>) -> Self {
        Self::Notice(NoticeKind::Warning, text.into())
    }

    pub fn into_subagent_event(self, subagent: &SubagentId) -> Self {
        Self::Subagent(subagent.clone(), Box::new(self))
    }

    pub fn new_turn_error(error: impl ToString) -> Self {
        Self::TurnEnded(RunResult::with_detail(Outcome::Error, error.to_string()))
    }
}

/// The id of a request on the wire. It is echoed back exactly as it was received.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct RpcId(pub Value);

#[derive(Debug)]
pub struct AgentPermissionRequest {
    /// `None` if the agent identifies neither its requests nor their calls. The driver then allows only one open
    /// request, and attributes it to the running call.
    pub id: Option<RpcId>,
    pub call: Option<CallId>,
    pub kind: ToolKind,
    /// The exact command, path or arguments.
    pub detail: String,
    pub diffs: Vec<Diff>,
    pub grant: GrantOffer,
}

/// Identifies a request for answers or for the review of a plan.
#[derive(Debug)]
pub struct InputRequest {
    pub id: RpcId,
    /// The call that waits for the response. The request is withdrawn when that call ends.
    pub call: Option<CallId>,
    /// The request, and therefore the run, stays open after the turn completes. If the response comes after that, the
    /// adapter must start a turn with it, which continues the run.
    pub outlives_turn: bool,
}

/// The agent's own id for a subagent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SubagentId(pub String);

#[derive(Debug)]
pub struct SubagentStart {
    pub id: SubagentId,
    /// `None` if the main agent started the subagent.
    pub parent: Option<SubagentId>,
    /// The parent's call that started the subagent.
    pub call: Option<CallId>,
    pub name: String,
}

/// A shell command that runs in the background.
#[derive(Clone, Debug)]
pub struct BackgroundCommand {
    pub call: CallId,
    pub process_id: RpcId,
}
