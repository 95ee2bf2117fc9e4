//! Routes the driver's commands and Codex's messages to the thread or the request that they concern.

use std::path::Path;

use intent::{AgentInfo, CallId, MessageId, Mode, NoticeKind, PlanReview, Reason, SessionUpdate};
use protocol::TerminalSession;
use serde_json::Value;
use uuid::Uuid;

use super::{
    client_messages::{ClientRequest, UserInput, UserMessage},
    commands::{Commands, Invocation, build_input},
    handshake::{OpenThread, initialize_connection, open_thread},
    history,
    main_thread::{MainThread, PromptKind},
    requests::{Requests, format_answers},
    server_messages::{NotificationScope, ServerNotification},
    server_responses::{BackgroundTerminalList, RateLimitsResponse, SkillList, TerminateResponse, TurnStartResponse},
    settings::ThreadSettings,
    subagents::Subagents,
    usage::translate_rate_limits,
};
use crate::{
    SessionContext,
    external::{
        Adapter, AdapterIo, AgentCommand, AgentEvent, AgentProfile, BackgroundCommand, HistoryTurn, IncomingMessage,
        MethodCall, Prompt, RpcConnection, RpcError, RpcId, SettingChange, SubagentId, TerminalSessionReader,
        json::parse_or_default,
    },
};

/// The message that Codex's own terminal interface sends when the user accepts a plan.
const PLAN_ACCEPTED_TEXT: &str = "Implement the plan.";

pub struct CodexAdapter {
    thread_id: String,
    workspace: String,
    resume_command: Option<String>,
    main: MainThread,
    subagents: Subagents,
    requests: Requests,
    settings: ThreadSettings,
    commands: Commands,
}

pub enum RequestTag {
    Turn,
    Steer(MessageId),
    ListCommands(Option<SubagentId>),
    TerminateCommand(Option<SubagentId>, CallId),
    ListSkills,
    ReadRateLimits,
}

type Io = AdapterIo<RequestTag>;

impl Adapter for CodexAdapter {
    type RequestTag = RequestTag;

    const PING_METHOD: &str = "thread/loaded/list";

    async fn open_conversation(io: &mut Io, session: &SessionContext) -> anyhow::Result<(Self, AgentProfile)> {
        let OpenThread { profile, settings, commands, has_account } = open_thread(io, session).await?;
        let adapter = Self {
            thread_id: profile.resume_token.clone(),
            workspace: session.workspace.to_string_lossy().into_owned(),
            resume_command: session.build_resume_command(&["codex", "resume", &profile.resume_token]),
            main: MainThread::default(),
            subagents: Subagents::default(),
            requests: Requests::default(),
            settings,
            commands,
        };
        if has_account {
            io.connection.send_request(RequestTag::ReadRateLimits, ClientRequest::ReadRateLimits);
        }
        io.updates.push(SessionUpdate::Mode(session.mode));
        adapter.publish_settings(io);
        Ok((adapter, profile))
    }

    fn change_setting(&mut self, io: &mut Io, change: SettingChange) {
        let previous = self.settings.build_turn_settings();
        match change {
            SettingChange::Mode(mode) => self.set_mode(io, mode),
            SettingChange::Option { id, value } => self.settings.set_option(&id, value),
        }
        if self.main.is_active() && previous != self.settings.build_turn_settings() {
            let text = "Codex applies a change of its model, effort or sandbox from its next turn.";
            io.events.push(AgentEvent::Notice(NoticeKind::Info, text.to_owned()));
        }
        self.publish_settings(io);
    }

    fn send_command(&mut self, io: &mut Io, command: AgentCommand) {
        match command {
            AgentCommand::StartTurn(prompt) => self.start_turn(io, &prompt),
            AgentCommand::Steer(prompt) => self.send_steer(io, &prompt),
            AgentCommand::Respond { request: Some(id), decision } => {
                self.requests.send_decision(&io.connection, id, decision);
            }
            AgentCommand::AnswerQuestions { request, answers } => match self.main.take_questions(&request) {
                Some(questions) => self.continue_run(io, answers.map(|answers| format_answers(&questions, &answers))),
                None => self.requests.send_answers(&io.connection, request, answers),
            },
            AgentCommand::ReviewPlan { review, .. } => {
                let text = review.map(|review| self.apply_plan_review(io, review));
                self.continue_run(io, text);
            }
            AgentCommand::Subagent(id, command) => self.send_thread_command(io, Some(id), *command),
            command => self.send_thread_command(io, None, command),
        }
    }

    fn handle_message(&mut self, io: &mut Io, message: IncomingMessage<RequestTag>) -> anyhow::Result<()> {
        match message {
            IncomingMessage::Response(tag, response) => self.handle_response(io, tag, response),
            IncomingMessage::Request(id, call) => self.handle_request(io, id, &call),
            IncomingMessage::Notification(call) => self.handle_notification(io, &call),
        }
        Ok(())
    }
}

impl TerminalSessionReader for CodexAdapter {
    async fn list_sessions(
        connection: &mut RpcConnection<()>,
        workspace: &Path,
    ) -> anyhow::Result<Vec<TerminalSession>> {
        initialize_connection(connection).await?;
        history::list_threads(connection, workspace).await
    }

    async fn read_history(connection: &mut RpcConnection<()>, _: &Path, id: &str) -> anyhow::Result<Vec<HistoryTurn>> {
        initialize_connection(connection).await?;
        history::read_turns(connection, id).await
    }
}

impl CodexAdapter {
    /// Also updates the thread, because a turn that Codex starts by itself, or a review, carries no settings.
    fn publish_settings(&self, io: &mut Io) {
        let settings = self.settings.build_turn_settings();
        io.connection
            .send_untracked_request(ClientRequest::UpdateThread { thread_id: self.thread_id.clone(), settings });
        self.declare_agent(io);
    }

    fn declare_agent(&self, io: &mut Io) {
        let agent = AgentInfo {
            modes: self.settings.list_modes(),
            options: self.settings.list_options(),
            commands: self.commands.list_commands(),
            resume_command: self.resume_command.clone(),
        };
        io.updates.push(SessionUpdate::Agent(agent.into()));
    }

    fn set_mode(&mut self, io: &mut Io, mode: Mode) {
        self.settings.set_mode(mode);
        io.updates.push(SessionUpdate::Mode(mode));
    }

    fn start_turn(&mut self, io: &mut Io, prompt: &Prompt) {
        let thread_id = self.thread_id.clone();
        let request = match self.commands.parse_invocation(prompt) {
            Invocation::Message(input) => {
                return self.send_message(io, PromptKind::Message(prompt.id), prompt.id, input);
            }
            Invocation::Compact => ClientRequest::CompactThread { thread_id },
            Invocation::Review(target) => ClientRequest::StartReview { thread_id, target },
        };
        self.main.expect_turn(PromptKind::Command);
        io.connection.send_request(RequestTag::Turn, request);
    }

    fn send_message(&mut self, io: &mut Io, kind: PromptKind, id: MessageId, input: Vec<UserInput>) {
        self.main.expect_turn(kind);
        let (message, settings) = (self.build_message(id, input), self.settings.build_turn_settings());
        io.connection.send_request(RequestTag::Turn, ClientRequest::StartTurn { message, settings });
    }

    fn send_steer(&mut self, io: &mut Io, prompt: &Prompt) {
        let Some(expected_turn_id) = self.main.add_steer(prompt.id) else {
            return io.events.push(AgentEvent::SteerRejected(prompt.id, Reason::TooLate));
        };
        let message = self.build_message(prompt.id, build_input(prompt));
        io.connection
            .send_request(RequestTag::Steer(prompt.id), ClientRequest::SteerTurn { expected_turn_id, message });
    }

    /// Responds to a request that outlives its turn. `turn/start` joins a turn that is still active. A `text` of `None`
    /// means that the run was stopped, and Codex may have started another turn in it.
    fn continue_run(&mut self, io: &mut Io, text: Option<String>) {
        let Some(text) = text else { return self.send_thread_command(io, None, AgentCommand::Interrupt) };
        let id = MessageId(Uuid::new_v4());
        self.send_message(io, PromptKind::Response(id), id, vec![UserInput::Text { text }]);
    }

    /// Returns the message that tells Codex about `review`.
    fn apply_plan_review(&mut self, io: &mut Io, review: PlanReview) -> String {
        match review {
            PlanReview::Feedback(feedback) => feedback,
            PlanReview::Accept => {
                self.set_mode(io, self.settings.get_working_mode());
                self.publish_settings(io);
                PLAN_ACCEPTED_TEXT.to_owned()
            }
        }
    }

    fn build_message(&self, id: MessageId, input: Vec<UserInput>) -> UserMessage {
        UserMessage { thread_id: self.thread_id.clone(), client_user_message_id: id.to_string(), input }
    }

    fn send_thread_command(&self, io: &mut Io, subagent: Option<SubagentId>, command: AgentCommand) {
        let thread_id = subagent.as_ref().map_or(&self.thread_id, |id| &id.0).clone();
        match command {
            AgentCommand::Interrupt => {
                let turn_id = match &subagent {
                    Some(id) => self.subagents.get_turn_id(id),
                    None => self.main.get_interruptible_turn_id(),
                };
                if let Some(turn_id) = turn_id {
                    io.connection.send_untracked_request(ClientRequest::InterruptTurn { thread_id, turn_id });
                }
            }
            AgentCommand::ListBackgroundCommands => {
                let request = ClientRequest::ListBackgroundTerminals { thread_id };
                io.connection.send_request(RequestTag::ListCommands(subagent), request);
            }
            AgentCommand::TerminateCommand(BackgroundCommand { call, process_id }) => {
                let request = ClientRequest::TerminateBackgroundTerminal { thread_id, process_id };
                io.connection.send_request(RequestTag::TerminateCommand(subagent, call), request);
            }
            _ => {}
        }
    }

    fn handle_response(&mut self, io: &mut Io, tag: RequestTag, response: Result<Value, RpcError>) {
        match (tag, response) {
            (RequestTag::Turn, Ok(response)) => {
                let turn_id = parse_or_default::<TurnStartResponse>(&response).turn.id.0;
                self.main.confirm_prompt(&mut io.events, Some(turn_id).filter(|id| !id.is_empty()));
            }
            (RequestTag::Turn, Err(error)) => self.main.reject_prompt(&mut io.events, error.to_string()),
            (RequestTag::Steer(steer), Ok(_)) => io.events.push(AgentEvent::SteerHandedOver(steer)),
            (RequestTag::Steer(steer), Err(error)) => {
                self.main.remove_steer(steer);
                let is_late = error.message.starts_with("no active turn");
                let reason = if is_late { Reason::TooLate } else { Reason::Refused(error.message) };
                io.events.push(AgentEvent::SteerRejected(steer, reason));
            }
            (RequestTag::ListCommands(subagent), response) => {
                let BackgroundTerminalList { data } = parse_or_default(&response.unwrap_or_default());
                let commands = data.into_iter().map(|terminal| BackgroundCommand {
                    call: CallId(terminal.item_id.0),
                    process_id: terminal.process_id,
                });
                io.events.push(address_event(subagent, AgentEvent::BackgroundCommandsListed(commands.collect())));
            }
            (RequestTag::TerminateCommand(subagent, call), response) => {
                let TerminateResponse { terminated } = parse_or_default(&response.unwrap_or_default());
                let event = AgentEvent::TerminationFinished { call, is_terminated: terminated };
                io.events.push(address_event(subagent, event));
            }
            (RequestTag::ListSkills, Ok(response)) => {
                self.commands = Commands::from(parse_or_default::<SkillList>(&response));
                self.declare_agent(io);
            }
            (RequestTag::ReadRateLimits, Ok(response)) => {
                let RateLimitsResponse { rate_limits } = parse_or_default(&response);
                io.updates.extend(translate_rate_limits(rate_limits));
            }
            (RequestTag::ListSkills | RequestTag::ReadRateLimits, Err(error)) => {
                tracing::debug!(%error, "an optional request failed");
            }
        }
    }

    fn handle_request(&mut self, io: &mut Io, id: RpcId, call: &MethodCall) {
        let NotificationScope { thread_id, .. } = parse_or_default(&call.params);
        let subagent = (thread_id != self.thread_id && !thread_id.is_empty()).then_some(SubagentId(thread_id));
        let items = subagent.as_ref().and_then(|id| self.subagents.get_items(id)).unwrap_or(&self.main.items);
        let event = self.requests.translate_request(items, id.clone(), call).unwrap_or_else(|| {
            io.connection.reject_request(id, &call.method);
            let method = &call.method;
            AgentEvent::new_warning(format!(
                "Codex asked for something that Midturn cannot show, and was refused: {method}"
            ))
        });
        io.events.push(address_event(subagent, event));
    }

    fn handle_notification(&mut self, io: &mut Io, call: &MethodCall) {
        let Some(notification) = call.to_typed() else { return };
        let NotificationScope { thread_id, turn_id } = parse_or_default(&call.params);
        match notification {
            ServerNotification::RequestResolved { request_id } => {
                self.requests.remove_request(&request_id);
                io.events.push(AgentEvent::RequestWithdrawn(request_id));
            }
            ServerNotification::RateLimitsUpdated { rate_limits } => {
                io.updates.extend(translate_rate_limits(rate_limits))
            }
            ServerNotification::SkillsChanged {} => {
                let request = ClientRequest::ListSkills { cwds: vec![self.workspace.clone()] };
                io.connection.send_request(RequestTag::ListSkills, request);
            }
            notification if thread_id == self.thread_id => {
                let spawns = self.subagents.detect_spawns(None, &notification);
                self.main.handle_notification(&mut io.events, turn_id, notification);
                io.events.extend(spawns);
            }
            notification => self.subagents.handle_notification(&mut io.events, SubagentId(thread_id), notification),
        }
    }
}

/// A `subagent` of `None` is the main agent.
fn address_event(subagent: Option<SubagentId>, event: AgentEvent) -> AgentEvent {
    match subagent {
        Some(id) => AgentEvent::Subagent(id, event.into()),
        None => event,
    }
}
