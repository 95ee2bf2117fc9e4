//! Each test is a script of effects and agent events, with the transcript that each step must produce.

mod background;
mod preemption;
mod requests;
mod steers;
mod turns;

use intent::{
    CallId, Capabilities, Content, Effect, Evidence, JobId, Message, MessageId, Outcome, PermissionDecision,
    PlanReview, Question, Reason, RequestId, RunId, RuntimeEvent, SteerTiming, Steering, ToolCall, ToolKind,
    ToolResult, ToolStatus, Usage, UserResponse, Work,
};
use uuid::Uuid;

use super::{DriverOutput, RunDriver};
use crate::external::{
    AgentCommand, AgentEvent, AgentPermissionRequest, AgentProfile, BackgroundCommand, ImageSupport, InputRequest,
    RpcId, SubagentId, SubagentStart, prompt::AttachmentContents,
};

const RUN: RunId = RunId(Uuid::from_u128(1));
const NEXT_RUN: RunId = RunId(Uuid::from_u128(2));
const STEER: MessageId = MessageId(Uuid::from_u128(3));
/// The first id that the driver generates. The following ones are consecutive.
const FIRST_GENERATED_ID: Uuid = Uuid::from_u128(100);
const STOP: Effect = Effect::Stop { run: RUN };

struct TestDriver(RunDriver);

impl TestDriver {
    fn new(profile: AgentProfile) -> Self {
        let mut ids = (FIRST_GENERATED_ID.as_u128()..).map(Uuid::from_u128);
        Self(RunDriver::new(profile, move || ids.next().unwrap()))
    }

    fn with_accepted_run(profile: AgentProfile) -> Self {
        let mut driver = Self::new(profile);
        driver.0.handle_effect(build_start_turn_effect(RUN), &AttachmentContents::new());
        driver.check_events([AgentEvent::TurnAccepted], &["1: accepted", "1: resume token"]);
        driver
    }

    #[track_caller]
    fn check_effect(&mut self, effect: Effect, expected: &[&str]) {
        assert_eq!(format_output(self.0.handle_effect(effect, &AttachmentContents::new())), expected);
    }

    #[track_caller]
    fn check_events(&mut self, events: impl Into<Vec<AgentEvent>>, expected: &[&str]) {
        assert_eq!(format_output(self.0.handle_agent_events(events.into())), expected);
    }
}

/// One line per runtime event, prefixed with its run, and then one per command.
fn format_output(output: DriverOutput) -> Vec<String> {
    let events = output.events.into_iter().map(|(run, event)| format!("{}: {}", run.0.as_u128(), format_event(event)));
    events.chain(output.commands.into_iter().map(|command| format!("> {}", format_command(command)))).collect()
}

fn format_event(event: RuntimeEvent) -> String {
    match event {
        RuntimeEvent::Ready(_) => "ready".to_owned(),
        RuntimeEvent::Accepted => "accepted".to_owned(),
        RuntimeEvent::ResumeToken(_) => "resume token".to_owned(),
        RuntimeEvent::Usage(_) => "usage".to_owned(),
        RuntimeEvent::Work(Work::ToolCalled(call)) => format!("call {} {}", call.id.0, call.title),
        RuntimeEvent::Work(Work::ToolEnded(result)) => format!("call {} {:?}", result.call.0, result.status),
        RuntimeEvent::Work(Work::Notice(notice)) => format!("notice {}", notice.text),
        RuntimeEvent::SteerDelivered(_) => "steer delivered".to_owned(),
        RuntimeEvent::SteerPlaced(_) => "steer placed".to_owned(),
        RuntimeEvent::SteerPlacedByPreemption(_) => "steer placed by preemption".to_owned(),
        RuntimeEvent::Work(Work::MessageEnded(end)) => format!("message {end:?}"),
        RuntimeEvent::ResponseUnused { text, .. } => format!("unused {text}"),
        RuntimeEvent::SteerRejected(_, reason) => format!("steer rejected {reason:?}"),
        RuntimeEvent::RequestOpened(request) => format!("request {} opened", request.id.0.as_u128()),
        RuntimeEvent::RequestWithdrawn(id) => format!("request {} withdrawn", id.0.as_u128()),
        RuntimeEvent::JobStarted(job) => format!("job {} started", job.id.0.as_u128()),
        RuntimeEvent::BackgroundCallEnded(result) => format!("background call {} {:?}", result.call.0, result.status),
        RuntimeEvent::JobEnded(id) => format!("job {} ended", id.0.as_u128()),
        RuntimeEvent::SubagentStarted(subagent) => format!("subagent of {}", subagent.parent.0.as_u128()),
        RuntimeEvent::Ended(result) => format!("ended {:?}", result.outcome),
        RuntimeEvent::EndedUnconfirmed(result) => format!("ended {:?}, unconfirmed", result.outcome),
        RuntimeEvent::Continued { result, run, .. } => {
            format!("{:?}, continued as {}", result.outcome, run.0.as_u128())
        }
        other => format!("{other:?}"),
    }
}

fn format_command(command: AgentCommand) -> String {
    match command {
        AgentCommand::StartTurn(prompt) => format!("start {}", prompt.text),
        AgentCommand::Steer(prompt) => format!("steer {}", prompt.text),
        AgentCommand::Respond { decision, .. } => format!("respond {decision:?}"),
        AgentCommand::AnswerQuestions { answers, .. } => format!("answer {answers:?}"),
        AgentCommand::ReviewPlan { review, .. } => format!("review {review:?}"),
        AgentCommand::Subagent(id, command) => format!("{}: {}", id.0, format_command(*command)),
        AgentCommand::TerminateCommand(command) => format!("terminate {}", command.call.0),
        other => format!("{other:?}"),
    }
}

fn build_profile() -> AgentProfile {
    build_profile_with_evidence(Evidence::Placement)
}

fn build_preemptible_profile(evidence: Evidence) -> AgentProfile {
    AgentProfile { can_be_preempted: true, ..build_profile_with_evidence(evidence) }
}

fn build_profile_with_evidence(evidence: Evidence) -> AgentProfile {
    let capabilities = Capabilities::new(Steering::AtNextStep, evidence);
    AgentProfile::new("Agent", capabilities, "token".to_owned(), ImageSupport::None)
}

fn build_start_turn_effect(run: RunId) -> Effect {
    Effect::StartTurn { run, message: Message { id: MessageId(run.0), content: Content::from_text("Hello").into() } }
}

fn build_steer() -> Effect {
    Effect::Steer { run: RUN, messages: vec![Message { id: STEER, content: Content::from_text("Wait").into() }] }
}

fn build_response(decision: PermissionDecision) -> Effect {
    Effect::Respond { request: RequestId(FIRST_GENERATED_ID), response: UserResponse::Permission(decision) }
}

fn build_call(id: &str, title: &str) -> ToolCall {
    let id = CallId(id.to_owned());
    ToolCall { id, name: "shell".to_owned(), kind: ToolKind::Shell, title: title.to_owned(), input: String::new() }
}

fn build_call_start(id: &str) -> AgentEvent {
    AgentEvent::ToolStarted(build_call(id, "ls"))
}

fn build_call_end(id: &str) -> AgentEvent {
    let call = CallId(id.to_owned());
    AgentEvent::ToolEnded(ToolResult { call, status: ToolStatus::Done, output: None, diffs: Vec::new() })
}

/// A request about `call`, whose id on the wire is also `call`. `None` makes an anonymous request.
fn build_request(call: Option<&str>) -> AgentEvent {
    AgentEvent::PermissionRequested(AgentPermissionRequest {
        id: call.map(|id| RpcId(id.into())),
        call: call.map(|id| CallId(id.to_owned())),
        kind: ToolKind::Shell,
        detail: "ls".to_owned(),
        diffs: Vec::new(),
        grant: intent::GrantOffer::None,
    })
}

fn build_turn_end(outcome: Outcome) -> AgentEvent {
    AgentEvent::TurnEnded(outcome.into())
}

fn build_command_list(calls: &[&str]) -> AgentEvent {
    let calls = calls.iter().map(|id| CallId((*id).to_owned()));
    AgentEvent::BackgroundCommandsListed(
        calls.map(|call| BackgroundCommand { call, process_id: RpcId::default() }).collect(),
    )
}

fn build_termination(call: &str, is_terminated: bool) -> AgentEvent {
    AgentEvent::TerminationFinished { call: CallId(call.to_owned()), is_terminated }
}

fn build_subagent_start(id: &str, parent: Option<&str>) -> AgentEvent {
    let parent = parent.map(|id| SubagentId(id.to_owned()));
    AgentEvent::SubagentStarted(SubagentStart {
        id: SubagentId(id.to_owned()),
        parent,
        call: None,
        name: id.to_owned(),
    })
}

fn build_subagent_event(id: &str, event: AgentEvent) -> AgentEvent {
    AgentEvent::Subagent(SubagentId(id.to_owned()), Box::new(event))
}

fn build_plan_request(outlives_turn: bool) -> AgentEvent {
    AgentEvent::PlanProposed(InputRequest { id: RpcId::default(), call: None, outlives_turn }, "Plan".to_owned())
}
