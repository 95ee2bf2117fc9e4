//! The events of `GET /api/sessions/{id}/events`.

use intent::{
    Capabilities, CommandId, Event, EventEnvelope, Fallback, Grant, Hold, Job, JobId, Message, MessageId, Mode,
    OpenRequest, PermissionDecision, PlanReview, Question, Reason, RequestId, RunEvent, RunId, RunOrigin, RunResult,
    Seq, SteerTimes, Subagent, Timestamp, ToolResult, Usage, UsageLimit, UserRequest, UserResponse, Work,
};
use serde::Serialize;
use serde_with::As;

use super::values::{
    ApiAgentInfo, ApiApproval, ApiCapabilities, ApiFallback, ApiGrant, ApiHold, ApiJob, ApiMessage, ApiMode,
    ApiPermissionDecision, ApiPlanReview, ApiQuestion, ApiReason, ApiRunResult, ApiSteerTimes, ApiSubagent,
    ApiToolResult, ApiUsage, ApiUsageLimit, ApiWork,
};

#[derive(Serialize)]
pub struct ApiEvent<'a> {
    seq: Seq,
    at: Timestamp,
    event: Payload<'a>,
    /// Absent for an event of the session itself, such as a change to the queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<RunId>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Payload<'a> {
    Stored(#[serde(with = "ApiMessage")] &'a Message),
    Moved {
        message: &'a MessageId,
        index: &'a usize,
    },
    PutFirst {
        message: &'a MessageId,
        index: &'a usize,
    },
    FellBack {
        message: &'a MessageId,
        index: &'a usize,
        #[serde(with = "ApiFallback")]
        fallback: &'a Fallback,
    },
    Returned {
        message: &'a MessageId,
        #[serde(with = "ApiReason")]
        reason: &'a Reason,
    },
    Deleted(&'a MessageId),
    Combined {
        #[serde(with = "ApiMessage")]
        into: &'a Message,
        absorbed: &'a [MessageId],
    },
    Split(&'a MessageId),
    EditBegan {
        message: &'a MessageId,
        edit: &'a CommandId,
    },
    EditSaved(#[serde(with = "ApiMessage")] &'a Message),
    EditCancelled(&'a MessageId),
    Held(#[serde(with = "ApiHold")] &'a Hold),
    Released,
    AgentDeclared(ApiAgentInfo<'a>),
    UsageLimitsChanged(#[serde(with = "As::<&[ApiUsageLimit]>")] &'a [UsageLimit]),
    ModeChanged(#[serde(with = "ApiMode")] &'a Mode),
    OptionChanged {
        option: &'a str,
        value: &'a str,
    },
    JobEnded(&'a JobId),
    BackgroundCallEnded(#[serde(with = "ApiToolResult")] &'a ToolResult),
    ProjectGrantAdded(#[serde(with = "ApiGrant")] &'a Grant),
    GrantRevoked(#[serde(with = "ApiGrant")] &'a Grant),

    RunStarted {
        run: RunId,
        #[serde(flatten)]
        origin: Origin<'a>,
    },
    Declared(#[serde(with = "ApiCapabilities")] &'a Capabilities),
    TurnHandedOver,
    TurnAccepted {
        #[serde(with = "ApiMessage")]
        message: &'a Message,
        #[serde(with = "As::<&Option<ApiReason>>")]
        fallback: &'a Option<Reason>,
    },
    Work(#[serde(with = "ApiWork")] &'a Work),
    Usage(#[serde(with = "ApiUsage")] &'a Usage),
    Bookmarked(&'a str),
    ApprovalAsked(ApiApproval<'a>),
    QuestionsAsked {
        id: RequestId,
        #[serde(with = "As::<&[ApiQuestion]>")]
        questions: &'a [Question],
    },
    PlanProposed {
        id: RequestId,
        plan: &'a str,
    },
    /// With no `verdict`, the agent withdrew the request, which can be of any kind.
    ApprovalClosed {
        request: RequestId,
        #[serde(with = "As::<Option<ApiPermissionDecision>>")]
        verdict: Option<PermissionDecision>,
    },
    QuestionsAnswered {
        request: RequestId,
        answers: &'a [Vec<String>],
    },
    PlanReviewed {
        request: RequestId,
        #[serde(with = "ApiPlanReview")]
        review: &'a PlanReview,
    },
    JobStarted(#[serde(with = "ApiJob")] &'a Job),
    StopRequested,
    RunEnded {
        run: RunId,
        #[serde(with = "ApiRunResult")]
        ending: &'a RunResult,
    },

    Promoted(&'a MessageId),
    SteerInherited {
        message: MessageId,
        stored: Timestamp,
        delivered: Option<Timestamp>,
    },
    SteersKeptBack(&'a str),
    SteersAllowed,
    SteerHandedOver(&'a MessageId),
    SteerDelivered(&'a MessageId),
    SteerRejected {
        message: &'a MessageId,
        #[serde(with = "ApiReason")]
        reason: &'a Reason,
    },
    SteerPlaced {
        #[serde(with = "ApiMessage")]
        message: &'a Message,
        #[serde(with = "ApiSteerTimes")]
        times: &'a SteerTimes,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        preempted: bool,
    },
    SteerApplied(&'a MessageId),
    SteerUnconfirmed {
        #[serde(with = "ApiMessage")]
        message: &'a Message,
        #[serde(with = "ApiSteerTimes")]
        times: &'a SteerTimes,
        may_linger: &'a bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "origin", rename_all = "snake_case")]
enum Origin<'a> {
    User { message: MessageId, direct: bool },
    Steer { message: MessageId, direct: bool },
    Agent,
    Subagent(#[serde(with = "ApiSubagent")] &'a Subagent),
    SideQuestion { message: MessageId, text: &'a str },
}

impl<'a> From<&'a EventEnvelope> for ApiEvent<'a> {
    fn from(EventEnvelope { seq, at, event }: &'a EventEnvelope) -> Self {
        Self { seq: *seq, at: *at, event: convert_event(event), run: event.get_run_id() }
    }
}

fn convert_event(event: &Event) -> Payload<'_> {
    match event {
        Event::MessageStored(message) => Payload::Stored(message),
        Event::MessageMoved { message, index } => Payload::Moved { message, index },
        Event::MessagePrioritized { message, index } => Payload::PutFirst { message, index },
        Event::SteerQueued { message, index, fallback } => Payload::FellBack { message, index, fallback },
        Event::MessageReturned { message, reason } => Payload::Returned { message, reason },
        Event::MessageDeleted(message) => Payload::Deleted(message),
        Event::MessagesCombined { into, absorbed } => Payload::Combined { into, absorbed },
        Event::MessageSplit(message) => Payload::Split(message),
        Event::EditStarted { message, edit } => Payload::EditBegan { message, edit },
        Event::EditSaved(message) => Payload::EditSaved(message),
        Event::EditCancelled(message) => Payload::EditCancelled(message),
        Event::QueueHeld(hold) => Payload::Held(hold),
        Event::QueueResumed => Payload::Released,
        Event::AgentDeclared(agent) => {
            Payload::AgentDeclared(ApiAgentInfo::new(agent, agent.resume_command.as_deref()))
        }
        Event::UsageLimitsChanged(limits) => Payload::UsageLimitsChanged(limits),
        Event::ModeChanged(mode) => Payload::ModeChanged(mode),
        Event::OptionChanged { option, value } => Payload::OptionChanged { option, value },
        Event::JobEnded(job) => Payload::JobEnded(job),
        Event::BackgroundCallEnded(result) => Payload::BackgroundCallEnded(result),
        Event::ProjectGrantAdded(grant) => Payload::ProjectGrantAdded(grant),
        Event::GrantRevoked(grant) => Payload::GrantRevoked(grant),
        Event::Run(run, event) => convert_run_event(*run, event),
    }
}

fn convert_run_event(run: RunId, event: &RunEvent) -> Payload<'_> {
    match event {
        RunEvent::Started(origin) => Payload::RunStarted { run, origin: convert_origin(origin) },
        RunEvent::CapabilitiesDeclared(capabilities) => Payload::Declared(capabilities),
        RunEvent::TurnDispatched => Payload::TurnHandedOver,
        RunEvent::TurnAccepted { message, fallback } => Payload::TurnAccepted { message, fallback },
        RunEvent::Work(work) => Payload::Work(work),
        RunEvent::Usage(usage) => Payload::Usage(usage),
        RunEvent::ResumeTokenChanged(token) => Payload::Bookmarked(token),
        RunEvent::RequestOpened(request) => convert_request(request),
        RunEvent::RequestClosed { request, response } => convert_response(*request, response.as_ref()),
        RunEvent::JobStarted(job) => Payload::JobStarted(job),
        RunEvent::StopRequested => Payload::StopRequested,
        RunEvent::Ended(ending) => Payload::RunEnded { run, ending },
        RunEvent::SteerAdded(message) => Payload::Promoted(message),
        &RunEvent::SteerInherited { message, stored_at, delivered_at } => {
            Payload::SteerInherited { message, stored: stored_at, delivered: delivered_at }
        }
        RunEvent::SteersDeferred(cause) => Payload::SteersKeptBack(cause),
        RunEvent::SteersAllowed => Payload::SteersAllowed,
        RunEvent::SteerDispatched(message) => Payload::SteerHandedOver(message),
        RunEvent::SteerDelivered(message) => Payload::SteerDelivered(message),
        RunEvent::SteerRejected { message, reason } => Payload::SteerRejected { message, reason },
        RunEvent::SteerPlaced { message, times, preempted } => {
            Payload::SteerPlaced { message, times, preempted: *preempted }
        }
        RunEvent::SteerApplied(message) => Payload::SteerApplied(message),
        RunEvent::SteerUnconfirmed { message, times, may_linger } => {
            Payload::SteerUnconfirmed { message, times, may_linger }
        }
    }
}

fn convert_origin(origin: &RunOrigin) -> Origin<'_> {
    match origin {
        &RunOrigin::User { message, direct } => Origin::User { message, direct },
        &RunOrigin::Steer { message } => Origin::Steer { message, direct: false },
        RunOrigin::Agent => Origin::Agent,
        RunOrigin::Subagent(subagent) => Origin::Subagent(subagent),
        RunOrigin::SideQuestion(message) => Origin::SideQuestion { message: message.id, text: &message.content.text },
    }
}

fn convert_request(&OpenRequest { id, ref body }: &OpenRequest) -> Payload<'_> {
    match body {
        UserRequest::Permission(permission) => Payload::ApprovalAsked(ApiApproval::new(id, permission)),
        UserRequest::Questions(questions) => Payload::QuestionsAsked { id, questions },
        UserRequest::Plan(plan) => Payload::PlanProposed { id, plan },
    }
}

fn convert_response(request: RequestId, response: Option<&UserResponse>) -> Payload<'_> {
    match response {
        None => Payload::ApprovalClosed { request, verdict: None },
        Some(UserResponse::Permission(decision)) => Payload::ApprovalClosed { request, verdict: Some(*decision) },
        Some(UserResponse::Answers(answers)) => Payload::QuestionsAnswered { request, answers },
        Some(UserResponse::Plan(review)) => Payload::PlanReviewed { request, review },
    }
}
