//! Translates between ACP messages and the driver's commands and events.

use std::{collections::HashMap, mem, time::Duration};

use agent_client_protocol_schema::v2::{
    CancelRequestNotification, CancelSessionNotification, CancelTerminalRequest, CancelToolCallRequest, ContentBlock,
    ErrorCode, IdleStateUpdate, ImageContent, Meta, PermissionOption, PromptRequest, RequestPermissionRequest,
    SessionUpdate, StopReason, TextContent, ToolCallId,
};
use intent::{CallId, MessageId, PermissionDecision, Reason, RunResult};
use serde::Deserialize;
use serde_json::Value;

use super::{
    handshake::{AcpSession, open_session},
    messages::{
        AgentNotification, AgentRequest, ClientCall, FormRequest, SteeringMeta, SteeringOptions, SteeringResponse,
        TurnUsage, Version,
    },
    permission,
    questions::Form,
    settings::{SessionSettings, SettingsRequest},
    streams::{SessionStream, Subagents, TurnChange, describe_error},
    tools::JobTarget,
    updates::is_model_output,
    v1,
};
use crate::{
    SessionContext,
    external::{
        Adapter, AdapterIo, AgentCommand, AgentEvent, AgentProfile, IncomingMessage, InputRequest, MethodCall, Prompt,
        RpcConnection, RpcError, RpcId, SettingChange, SubagentId, SubagentStart,
        json::{parse_json, parse_or_default},
    },
};

/// Claude takes a waiting steer a few milliseconds after it reports the end of a call. An earlier withdrawal could
/// overtake that, and cost a model request.
const WITHDRAWAL_DELAY: Duration = Duration::from_millis(50);

pub struct AcpAdapter {
    session: AcpSession,
    settings: SessionSettings,
    main: SessionStream,
    subagents: Subagents,
    /// The driver knows of the main session's current turn.
    is_turn_announced: bool,
    /// Each form that has no response yet.
    forms: HashMap<RpcId, Form>,
    /// The options of each permission request that has no response yet.
    permission_options: HashMap<RpcId, Vec<PermissionOption>>,
    /// The request ids of the steers to withdraw when the timer expires.
    steers_to_withdraw: Vec<u64>,
}

pub enum RequestTag {
    Turn,
    Steer(MessageId),
    Settings(SettingsRequest),
    /// A request of an adapter that wraps this one.
    Extension,
}

impl From<SettingsRequest> for RequestTag {
    fn from(request: SettingsRequest) -> Self {
        Self::Settings(request)
    }
}

type Io = AdapterIo<RequestTag>;

impl Adapter for AcpAdapter {
    type RequestTag = RequestTag;

    const PING_METHOD: &str = "_midturn/ping";

    async fn open_conversation(io: &mut Io, session: &SessionContext) -> anyhow::Result<(Self, AgentProfile)> {
        Self::open_with_extensions(io, session, None).await
    }

    fn change_setting(&mut self, io: &mut Io, change: SettingChange) {
        self.settings.queue_change(io, change);
    }

    fn is_changing_settings(&self) -> bool {
        self.settings.is_changing()
    }

    fn send_command(&mut self, io: &mut Io, command: AgentCommand) {
        match command {
            AgentCommand::StartTurn(prompt) => {
                io.connection.send_request(RequestTag::Turn, ClientCall::Prompt(self.build_prompt(prompt)));
            }
            AgentCommand::Steer(prompt) => self.send_steer(io, prompt),
            AgentCommand::WithdrawSteers => {
                self.steers_to_withdraw = list_waiting_prompts(&io.connection);
                io.schedule_timer(WITHDRAWAL_DELAY);
            }
            AgentCommand::Interrupt => self.send_interrupt(&io.connection),
            AgentCommand::Respond { request: Some(id), decision } => self.send_decision(io, id, decision),
            AgentCommand::ReviewPlan { request, review } => {
                self.send_decision(io, request, review.map(permission::translate_review));
            }
            AgentCommand::AnswerQuestions { request, answers } => {
                if let Some(form) = self.forms.remove(&request) {
                    io.connection.send_response(request, form.build_response(answers));
                }
            }
            AgentCommand::TerminateCommand(command) => cancel_job(io, &self.session.id, &self.main, command.call),
            AgentCommand::Subagent(SubagentId(id), command) => match (*command, self.subagents.find_stream(&id)) {
                (AgentCommand::Interrupt, _) => {
                    io.connection.send_notification(ClientCall::CancelSession(CancelSessionNotification::new(id)));
                }
                (AgentCommand::TerminateCommand(command), Some(stream)) => cancel_job(io, &id, stream, command.call),
                _ => {}
            },
            AgentCommand::Respond { request: None, .. } | AgentCommand::ListBackgroundCommands => {}
        }
    }

    fn handle_timer(&mut self, io: &mut Io) {
        let mut waiting = list_waiting_prompts(&io.connection);
        waiting.retain(|id| self.steers_to_withdraw.contains(id));
        withdraw_prompts(&io.connection, waiting);
    }

    fn handle_message(&mut self, io: &mut Io, message: IncomingMessage<RequestTag>) -> anyhow::Result<()> {
        if let IncomingMessage::Notification(call) = &message {
            self.settings.handle_notification(io, call);
        }
        match message {
            IncomingMessage::Response(RequestTag::Settings(request), response) => {
                self.settings.handle_response(io, request, response)?
            }
            IncomingMessage::Response(RequestTag::Turn, Ok(response)) => {
                self.is_turn_announced = true;
                io.events.push(AgentEvent::TurnAccepted);
                if self.session.version == Version::V1 {
                    self.end_turn(io, IdleStateUpdate::deserialize(&response)?.stop_reason, &response);
                }
            }
            IncomingMessage::Response(RequestTag::Turn, Err(error)) => {
                if !self.main.is_busy {
                    self.main.updates.clear_turn();
                }
                io.events.push(self.translate_error(&error));
            }
            IncomingMessage::Response(RequestTag::Steer(steer), response) => {
                self.is_turn_announced |= response.is_ok();
                io.events.push(self.translate_steer_response(steer, response));
                if self.session.can_withdraw_prompts && list_waiting_prompts(&io.connection).is_empty() {
                    io.events.push(AgentEvent::ReadyForInterrupt);
                }
            }
            IncomingMessage::Response(RequestTag::Extension, _) => {}
            IncomingMessage::Request(id, call) => self.handle_request(io, id, &call),
            IncomingMessage::Notification(call) => match call.to_typed() {
                Some(AgentNotification::SessionUpdate { session_id, update }) => {
                    self.handle_update(io, &session_id, &update);
                }
                Some(AgentNotification::CancelRequest { request_id }) => {
                    self.permission_options.remove(&request_id);
                    self.forms.remove(&request_id);
                    io.events.push(AgentEvent::RequestWithdrawn(request_id));
                }
                _ => {}
            },
        }
        Ok(())
    }
}

/// For an adapter that wraps this one, and translates an agent's extensions of the protocol.
impl AcpAdapter {
    pub async fn open_with_extensions(
        io: &mut Io,
        session: &SessionContext,
        extensions: Option<Meta>,
    ) -> anyhow::Result<(Self, AgentProfile)> {
        let (session, settings, profile) = open_session(io, session, extensions).await?;
        let adapter = Self {
            session,
            settings,
            main: SessionStream::default(),
            subagents: Subagents::default(),
            is_turn_announced: false,
            forms: HashMap::new(),
            permission_options: HashMap::new(),
            steers_to_withdraw: Vec::new(),
        };
        Ok((adapter, profile))
    }

    /// From now on, a message whose `sessionId` is the subagent's id belongs to that subagent.
    pub fn start_subagent(&mut self, io: &mut Io, start: SubagentStart) {
        self.subagents.add_subagent(&start);
        io.events.push(AgentEvent::SubagentStarted(start));
    }

    pub fn end_subagent(&mut self, io: &mut Io, id: &SubagentId, result: RunResult) {
        self.subagents.remove_subagent(id);
        io.events.push(AgentEvent::TurnEnded(result).into_subagent_event(id));
    }

    /// `json` is the message that ended the turn.
    pub fn end_turn(&mut self, io: &mut Io, reason: Option<StopReason>, json: &Value) {
        self.is_turn_announced = false;
        io.events.extend(parse_or_default::<TurnUsage>(json).into_usage().map(AgentEvent::TokenUsage));
        io.events.push(AgentEvent::AgentIdle(self.main.build_result(reason, &self.session.login_hint)));
        self.main.updates.clear_turn();
    }
}

impl AcpAdapter {
    fn build_prompt(&self, prompt: Prompt) -> PromptRequest {
        let text = prompt.get_nonblank_text().map(|text| ContentBlock::Text(TextContent::new(text)));
        let images = prompt.images.into_iter().map(|image| ImageContent::new(image.base64, image.media_type));
        PromptRequest::new(self.session.id.clone(), text.into_iter().chain(images.map(ContentBlock::Image)).collect())
    }

    fn send_steer(&self, io: &mut Io, prompt: Prompt) {
        let steer = prompt.id;
        let prompt = self.build_prompt(prompt);
        let call = match self.session.version {
            // Without `PromptRequired`, a late steer starts a turn whose end the agent never reports.
            Version::V1 => {
                ClientCall::Steer { prompt, meta: SteeringMeta { steering: SteeringOptions::PromptRequired } }
            }
            Version::V2 => {
                io.events.push(AgentEvent::SteerReceived(steer));
                ClientCall::Prompt(prompt)
            }
        };
        io.connection.send_request(RequestTag::Steer(steer), call);
    }

    /// `session/cancel` fails every waiting prompt, even one that is entering the conversation at that moment. So
    /// waiting prompts are withdrawn first if possible, and the driver repeats the interrupt after their responses.
    fn send_interrupt(&self, connection: &RpcConnection<RequestTag>) {
        let waiting = if self.session.can_withdraw_prompts { list_waiting_prompts(connection) } else { Vec::new() };
        if waiting.is_empty() {
            let cancel = CancelSessionNotification::new(self.session.id.clone());
            connection.send_notification(ClientCall::CancelSession(cancel));
        }
        withdraw_prompts(connection, waiting);
    }

    fn translate_steer_response(&self, steer: MessageId, response: Result<Value, RpcError>) -> AgentEvent {
        match (self.session.version, response) {
            (Version::V1, Ok(response)) => match parse_or_default(&response) {
                SteeringResponse::PromptRequired => AgentEvent::SteerRejected(steer, Reason::TooLate),
                SteeringResponse::Delivered => AgentEvent::SteerHandedOver(steer),
            },
            (Version::V2, Ok(_)) => AgentEvent::SteerInsertedAsPrompt(steer),
            (_, Err(error)) if ErrorCode::from(error.code) == ErrorCode::RequestCancelled => {
                AgentEvent::SteerRejected(steer, Reason::NotTaken)
            }
            (_, Err(error)) => AgentEvent::SteerRejected(steer, Reason::Refused(error.to_string())),
        }
    }

    fn translate_error(&self, error: &RpcError) -> AgentEvent {
        let is_rejection = matches!(
            ErrorCode::from(error.code),
            ErrorCode::AuthRequired
                | ErrorCode::InvalidParams
                | ErrorCode::InvalidRequest
                | ErrorCode::ResourceNotFound
        );
        // Version 1 does not acknowledge a prompt, so any other error leaves unknown whether the agent stored it.
        let may_be_stored = self.session.version == Version::V1 && !is_rejection;
        let error = describe_error(error.code.into(), error.to_string(), &self.session.login_hint);
        AgentEvent::PromptFailed { error, may_be_stored }
    }

    fn parse_permission_request(&self, call: &MethodCall) -> Option<RequestPermissionRequest> {
        match self.session.version {
            Version::V1 => {
                let AgentRequest::RequestPermission(request) = call.to_typed()?;
                v1::upgrade_permission_request(request)
            }
            Version::V2 => call.to_typed().map(|AgentRequest::RequestPermission(request)| request),
        }
    }

    fn send_decision(&mut self, io: &Io, id: RpcId, decision: Option<PermissionDecision>) {
        let options = self.permission_options.remove(&id).unwrap_or_default();
        io.connection.send_response(id, permission::build_response(&options, decision));
    }

    fn handle_request(&mut self, io: &mut Io, id: RpcId, call: &MethodCall) {
        let mut events = Vec::new();
        let session_id = if let Some(request) = self.parse_permission_request(call) {
            let session_id = request.session_id.to_string();
            self.permission_options.insert(id.clone(), request.options.clone());
            let stream = self.subagents.find_stream(&session_id).unwrap_or(&mut self.main);
            permission::translate_request(&mut events, &mut stream.updates.tool_calls, id, request);
            session_id
        } else if let Some(FormRequest::Create(form)) = call.to_typed() {
            let request = InputRequest { id: id.clone(), call: form.get_call_id(), outlives_turn: false };
            events.push(AgentEvent::QuestionsAsked(request, form.build_questions()));
            self.forms.entry(id).insert_entry(form).get().session_id.clone().unwrap_or_default()
        } else {
            return io.connection.reject_request(id, &call.method);
        };
        if self.subagents.find_stream(&session_id).is_some() {
            let subagent = SubagentId(session_id);
            io.events.extend(events.into_iter().map(|event| event.into_subagent_event(&subagent)));
        } else {
            self.announce_turn(io);
            io.events.extend(events);
        }
    }

    fn handle_update(&mut self, io: &mut Io, session_id: &str, json: &Value) {
        let update = match self.session.version {
            Version::V1 => v1::upgrade_update(json),
            Version::V2 => parse_json(json),
        };
        let Some(update) = update else { return io.events.extend(describe_invalid_update(json)) };
        let was_blocked = self.is_preemption_blocked();
        match update {
            update if session_id != self.session.id => self.subagents.apply_update(&mut io.events, session_id, update),
            SessionUpdate::SubagentUpdate(update) => self.subagents.apply_announcement(&mut io.events, None, update),
            SessionUpdate::StateUpdate(state) => match self.main.apply_state(&mut io.events, state) {
                // The state can precede the response to the prompt that started the turn.
                Some(TurnChange::Started) if list_waiting_prompts(&io.connection).is_empty() => self.announce_turn(io),
                Some(TurnChange::Ended(reason)) => self.end_turn(io, reason, json),
                _ => {}
            },
            update => {
                if is_model_output(&update) {
                    self.announce_turn(io);
                }
                self.main.updates.translate_update(&mut io.events, update);
            }
        }
        if self.is_preemption_blocked() != was_blocked {
            io.events.push(AgentEvent::PreemptionBlocked(!was_blocked));
        }
    }

    fn is_preemption_blocked(&self) -> bool {
        self.main.updates.is_compacting || self.subagents.has_foreground_subagent(&self.main)
    }

    /// Version 1 does not acknowledge a prompt, so activity is the first evidence that the agent has it. In version 2,
    /// activity that follows no acknowledgement is a turn that the agent started.
    fn announce_turn(&mut self, io: &mut Io) {
        if self.session.version == Version::V1 {
            io.events.push(AgentEvent::TurnAccepted);
        } else if self.main.is_busy && !mem::replace(&mut self.is_turn_announced, true) {
            io.events.push(AgentEvent::AgentTurnStarted);
        }
    }
}

fn list_waiting_prompts(connection: &RpcConnection<RequestTag>) -> Vec<u64> {
    connection.list_pending_requests(|tag| matches!(tag, RequestTag::Turn | RequestTag::Steer(_)))
}

/// Withdraws the newest first, so that a prompt never enters the conversation after an earlier one was withdrawn.
fn withdraw_prompts(connection: &RpcConnection<RequestTag>, mut request_ids: Vec<u64>) {
    request_ids.sort_unstable();
    for id in request_ids.into_iter().rev() {
        connection.send_notification(ClientCall::CancelRequest(CancelRequestNotification::new(id.cast_signed())));
    }
}

/// The end of the job is reported by an update, so the response is not needed.
fn cancel_job(io: &mut Io, session_id: &str, stream: &SessionStream, CallId(call): CallId) {
    let call = ToolCallId::new(call);
    let request = match stream.updates.tool_calls.get_call(&call).and_then(|state| state.job.as_ref()) {
        Some(JobTarget::Terminal(id)) => ClientCall::CancelTerminal(CancelTerminalRequest::new(session_id, id.clone())),
        Some(JobTarget::Call) => ClientCall::CancelToolCall(CancelToolCallRequest::new(session_id, call)),
        None => return,
    };
    io.connection.send_untracked_request(request);
}

/// Returns a warning if the update that could not be parsed is of a kind that the timeline shows.
fn describe_invalid_update(json: &Value) -> Option<AgentEvent> {
    let kind = json.get("sessionUpdate")?.as_str()?;
    let is_shown = ["agent_", "tool_call", "terminal_", "subagent_"].iter().any(|prefix| kind.starts_with(prefix));
    is_shown.then(|| AgentEvent::new_warning(format!("The agent sent an invalid `{kind}`, which is not shown.")))
}
