//! Translates the HTTP events of opencode's child sessions.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use intent::{CallId, Diff, GrantOffer, MessageEnd, Outcome, RunResult, ToolCall, ToolResult, ToolStatus, Work};

use super::messages::{CallStatus, Event, EventKind, EventProperties, Part, SessionStatus, ToolState};
use crate::external::{
    AgentEvent, AgentPermissionRequest, RpcId, SubagentId, SubagentStart,
    diff::split_patch,
    json::{format_json, parse_or_default},
    tool_conventions::{ToolArguments, classify_tool},
};

const ABORT_ERROR_NAME: &str = "MessageAbortedError";

#[derive(Default)]
pub struct Subagents {
    sessions: HashMap<String, ChildSession>,
    /// The permission requests that must be answered over HTTP.
    open_requests: HashSet<RpcId>,
}

#[derive(Default)]
struct ChildSession {
    /// The announcement of the session's next run, which starts when the session becomes busy.
    next_start: Option<SubagentStart>,
    /// The call that was announced last. Its later updates must not start another run.
    announced_call: String,
    failure: Option<RunResult>,
    reasoning_part_id: String,
    /// The diffs that were approved, by call id. A `write` call reports none in its result.
    requested_diffs: HashMap<String, Vec<Diff>>,
}

impl Subagents {
    /// Returns whether the request `id` is a subagent's, and forgets it.
    pub fn close_request(&mut self, id: &RpcId) -> bool {
        self.open_requests.remove(id)
    }

    pub fn translate_event(&mut self, events: &mut Vec<AgentEvent>, Event { kind, properties }: Event) {
        self.record_task_call(&properties);
        let id = SubagentId(properties.session_id.clone());
        let Some(session) = self.sessions.get_mut(&id.0) else { return };
        let own_events = match kind {
            EventKind::SessionStatus => match properties.status {
                Some(SessionStatus::Busy) => {
                    return events.extend(session.next_start.take().map(AgentEvent::SubagentStarted));
                }
                Some(SessionStatus::Idle) => {
                    vec![AgentEvent::TurnEnded(session.failure.take().unwrap_or(Outcome::Completed.into()))]
                }
                None => return,
            },
            EventKind::SessionError if properties.error.name == ABORT_ERROR_NAME => {
                session.failure = Some(Outcome::Stopped.into());
                return;
            }
            EventKind::SessionError => {
                session.failure = Some(RunResult::with_detail(Outcome::Error, properties.error.data.message));
                return;
            }
            EventKind::PartUpdated => properties.part.map_or_default(|part| session.translate_part(part)),
            EventKind::PartDelta if properties.part_id == session.reasoning_part_id => {
                vec![AgentEvent::Work(Work::Thinking(properties.delta))]
            }
            EventKind::PartDelta => vec![AgentEvent::Work(Work::Text(properties.delta))],
            EventKind::PermissionAsked => {
                self.open_requests.insert(RpcId(properties.id.clone().into()));
                vec![AgentEvent::PermissionRequested(session.translate_request(properties))]
            }
            EventKind::PermissionReplied => vec![AgentEvent::RequestWithdrawn(RpcId(properties.id.into()))],
        };
        events.extend(own_events.into_iter().map(|event| event.into_subagent_event(&id)));
    }

    /// A `task` call names its child session before that session becomes busy.
    fn record_task_call(&mut self, properties: &EventProperties) {
        let Some(Part::Tool { tool, call_id, state }) = &properties.part else { return };
        let (Some(id), "task") = (&state.metadata.subagent_id, tool.as_str()) else { return };
        let parent =
            self.sessions.contains_key(&properties.session_id).then(|| SubagentId(properties.session_id.clone()));
        let session = self.sessions.entry(id.clone()).or_default();
        if mem::replace(&mut session.announced_call, call_id.clone()) != *call_id {
            let call = Some(CallId(call_id.clone()));
            session.next_start =
                Some(SubagentStart { id: SubagentId(id.clone()), parent, call, name: state.title.clone() });
        }
    }
}

impl ChildSession {
    fn translate_part(&mut self, part: Part) -> Vec<AgentEvent> {
        match part {
            Part::Reasoning { id } => {
                self.reasoning_part_id = id;
                Vec::new()
            }
            Part::StepFinish => vec![AgentEvent::Work(Work::MessageEnded(MessageEnd::Whole))],
            Part::Tool { tool, call_id, state } => self.translate_call(tool, call_id, *state),
        }
    }

    fn translate_call(&mut self, name: String, id: String, state: ToolState) -> Vec<AgentEvent> {
        let title = parse_or_default::<ToolArguments>(&state.input).into_title().unwrap_or(state.title);
        let call =
            ToolCall { id: CallId(id), kind: classify_tool(&name), name, title, input: format_json(&state.input) };
        let status = match state.status {
            None => return vec![AgentEvent::ToolStarted(call)],
            Some(CallStatus::Completed) if state.metadata.is_killed => ToolStatus::Unfinished,
            Some(CallStatus::Completed) => ToolStatus::Done,
            Some(CallStatus::Error) => ToolStatus::Failed,
        };
        let requested_diffs = self.requested_diffs.remove(&call.id.0);
        let diffs = requested_diffs.unwrap_or_else(|| split_patch(&call.title, &state.metadata.diff));
        let diffs = if status == ToolStatus::Done { diffs } else { Vec::new() };
        let result = ToolResult { call: call.id.clone(), status, output: state.output.or(state.error), diffs };
        vec![AgentEvent::ToolUpdated(call), AgentEvent::ToolEnded(result)]
    }

    fn translate_request(&mut self, request: EventProperties) -> AgentPermissionRequest {
        let diffs = split_patch(&request.metadata.filepath, &request.metadata.diff);
        let call_id = request.tool.map(|tool| tool.call_id);
        self.requested_diffs.extend(call_id.clone().map(|id| (id, diffs.clone())));
        AgentPermissionRequest {
            id: Some(RpcId(request.id.into())),
            call: call_id.map(CallId),
            kind: classify_tool(&request.permission),
            detail: request
                .metadata
                .command
                .unwrap_or_else(|| format!("{} {}", request.permission, request.patterns.join(" "))),
            diffs,
            grant: GrantOffer::None,
        }
    }
}
