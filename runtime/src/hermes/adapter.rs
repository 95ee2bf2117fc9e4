//! Translates between the gateway's messages and the driver's commands and events.

use std::sync::Arc;

use intent::{
    AgentInfo, AgentMode, Capabilities, Evidence, MessageId, Mode, Outcome, Reason, RunResult, SessionUpdate, Steering,
};
use serde_json::Value;
use tokio::process::Command;

use super::{
    jobs::{ProcessList, find_started_process},
    messages::{
        AttachImageResponse, ClientRequest, CumulativeUsage, Event, EventEnvelope, RequestReference, SessionResponse,
        SubmitStatus,
    },
    requests::{Delivery, OpenPrompts, send_decision},
    skills::{CommandCatalog, SkillInvocation},
    subagents::{end_subagent, start_subagent, translate_subagent_call},
    turn::TurnTranslator,
};
use crate::{
    SessionContext,
    external::{
        Adapter, AdapterIo, AgentCommand, AgentEvent, AgentProcess, AgentProfile, ImageSupport, IncomingMessage,
        MethodCall, PolledJobs, Prompt, RpcError, RpcId, SubagentId, Transport,
        json::{parse_json, parse_or_default},
    },
};

pub struct HermesAdapter {
    session_id: String,
    agent: Arc<AgentInfo>,
    stream: EventStream,
    last_usage: CumulativeUsage,
    prompts: OpenPrompts,
    jobs: PolledJobs,
}

/// Events carry no turn id, so their position in the stream determines which turn they belong to.
enum EventStream {
    /// No turn is expected, so a `message.start` begins one that Hermes started.
    Idle,
    /// The prompt was sent, so the next `message.start` begins its turn.
    AwaitingStart,
    InTurn(TurnTranslator),
}

pub enum RequestTag {
    /// `prompt` holds the images that are not yet attached.
    AttachImage {
        prompt: Prompt,
        attached_paths: Vec<String>,
    },
    DispatchSkill(Prompt),
    SubmitPrompt,
    Steer(MessageId),
    /// The text of an answer to a question.
    Answer(String),
    ListProcesses,
}

type Io = AdapterIo<RequestTag>;

impl Adapter for HermesAdapter {
    type RequestTag = RequestTag;

    const PING_METHOD: &str = "ping";

    fn spawn_process(command: &mut Command, _session: &SessionContext) -> anyhow::Result<(AgentProcess, Transport)> {
        // A user's config can disable the tool events that steering depends on.
        let (process, pipes) = AgentProcess::spawn_piped(command.env("HERMES_TUI_TOOL_PROGRESS", "all"))?;
        Ok((process, Transport::from_pipes(pipes)))
    }

    async fn open_conversation(io: &mut Io, session: &SessionContext) -> anyhow::Result<(Self, AgentProfile)> {
        io.connection.send_untracked_request(ClientRequest::DeclareCapabilities { server_requests: true });
        let resume = session.resume_token.as_deref().map(|session_id| ClientRequest::ResumeSession { session_id });
        let cwd = session.workspace.to_string_lossy();
        let SessionResponse { session_id, stored_session_id, resumed } =
            io.resume_or_create(resume, ClientRequest::CreateSession { cwd: &cwd }).await?;

        let resume_token = if stored_session_id.is_empty() { resumed } else { stored_session_id };
        // The first prompt can invoke a skill, so the catalog is part of the handshake.
        let catalog = io.connection.call_method(ClientRequest::ListCommands {}).await.unwrap_or_default();
        let agent = declare_agent(io, session, &resume_token, &catalog);
        let capabilities = Capabilities::new(Steering::AtNextStep, Evidence::NothingAndMayLinger);
        let profile = AgentProfile::new("Hermes", capabilities, resume_token, ImageSupport::Turns);
        let adapter = Self {
            session_id: session_id.0,
            agent,
            stream: EventStream::Idle,
            last_usage: CumulativeUsage::default(),
            prompts: OpenPrompts::default(),
            jobs: PolledJobs::default(),
        };
        Ok((adapter, AgentProfile { steers_only_during_tool_calls: true, can_be_preempted: true, ..profile }))
    }

    fn send_command(&mut self, io: &mut Io, command: AgentCommand) {
        let session_id = &self.session_id;
        match command {
            AgentCommand::StartTurn(prompt) => {
                self.stream = EventStream::Idle;
                let Some(skill) = self.agent.find_command(&prompt.text) else {
                    return self.submit_prompt(io, prompt, Vec::new());
                };
                let arguments = prompt.text.split_once(char::is_whitespace).unwrap_or_default().1.to_owned();
                let request = ClientRequest::DispatchCommand { session_id, name: &skill.name, arg: &arguments };
                io.connection.send_request(RequestTag::DispatchSkill(prompt), request);
            }
            AgentCommand::Steer(Prompt { id, text, .. }) => {
                io.connection.send_request(RequestTag::Steer(id), ClientRequest::Steer { session_id, text: &text });
            }
            // If interrupted before `message.start`, Hermes discards the turn without an event.
            AgentCommand::Interrupt if matches!(self.stream, EventStream::InTurn(_)) => {
                io.connection.send_untracked_request(ClientRequest::Interrupt { session_id });
            }
            AgentCommand::Respond { request, decision } => {
                send_decision(&mut io.connection, session_id, request, decision)
            }
            AgentCommand::AnswerQuestions { request, answers } => {
                self.prompts.send_answers(&mut io.connection, request, answers.unwrap_or_default(), RequestTag::Answer);
            }
            AgentCommand::TerminateCommand(command) => {
                let process_id = command.process_id;
                io.connection.send_untracked_request(ClientRequest::KillProcess { session_id, process_id });
            }
            AgentCommand::Subagent(SubagentId(id), command) if matches!(*command, AgentCommand::Interrupt) => {
                io.connection.send_untracked_request(ClientRequest::InterruptSubagent { session_id, subagent_id: &id });
            }
            _ => {}
        }
    }

    fn handle_timer(&mut self, io: &mut Io) {
        if self.jobs.start_poll() {
            let request = ClientRequest::ListProcesses { session_id: &self.session_id };
            io.connection.send_request(RequestTag::ListProcesses, request);
        }
    }

    fn handle_message(&mut self, io: &mut Io, message: IncomingMessage<RequestTag>) -> anyhow::Result<()> {
        match message {
            IncomingMessage::Response(tag, response) => self.handle_response(io, tag, response),
            IncomingMessage::Notification(call) => {
                let EventEnvelope { session_id, kind, payload } = parse_or_default(&call.params);
                let is_prompt = kind.ends_with(".request");
                let call = MethodCall { method: kind, params: payload.into() };
                if session_id != self.session_id {
                    tracing::debug!(call.method, "skipped another session's event");
                } else if let Some(event) = call.to_typed() {
                    self.handle_event(io, event);
                } else if is_prompt {
                    let RequestReference { request_id } = parse_or_default(&call.params);
                    let call = MethodCall { method: call.method.trim_end_matches(".request").to_owned(), ..call };
                    self.open_prompt(io, request_id, &call, Delivery::Event);
                }
            }
            IncomingMessage::Request(id, call) => self.open_prompt(io, id, &call, Delivery::Request),
        }
        Ok(())
    }
}

impl HermesAdapter {
    /// Attaches the next image of `prompt`, or submits its text if none remains. A prompt consumes all attached images.
    fn submit_prompt(&mut self, io: &mut Io, mut prompt: Prompt, attached_paths: Vec<String>) {
        let session_id = &self.session_id;
        if prompt.images.is_empty() {
            self.stream = EventStream::AwaitingStart;
            let request = ClientRequest::SubmitPrompt { session_id, text: &prompt.text };
            io.connection.send_request(RequestTag::SubmitPrompt, request);
        } else {
            let image = prompt.images.remove(0);
            let request = ClientRequest::AttachImage { session_id, content_base64: &image.base64 };
            io.connection.send_request(RequestTag::AttachImage { prompt, attached_paths }, request);
        }
    }

    fn handle_response(&mut self, io: &mut Io, tag: RequestTag, response: Result<Value, RpcError>) {
        match (tag, response) {
            (RequestTag::AttachImage { prompt, mut attached_paths }, Ok(response)) => {
                attached_paths.push(parse_or_default::<AttachImageResponse>(&response).path);
                self.submit_prompt(io, prompt, attached_paths);
            }
            (RequestTag::AttachImage { attached_paths, .. }, Err(error)) => {
                for path in &attached_paths {
                    io.connection
                        .send_untracked_request(ClientRequest::DetachImage { session_id: &self.session_id, path });
                }
                self.end_turn(io, RunResult::with_detail(Outcome::Error, error.to_string()));
            }
            (RequestTag::DispatchSkill(prompt), Ok(response)) => match parse_json(&response) {
                Some(SkillInvocation { message }) => {
                    self.submit_prompt(io, Prompt { text: message, ..prompt }, Vec::new())
                }
                None => self.end_turn(io, RunResult::with_detail(Outcome::Error, "Hermes did not load the skill.")),
            },
            (RequestTag::SubmitPrompt, Ok(response)) => {
                // Hermes was running a turn that it started itself, and its config converted the prompt to a steer.
                if SubmitStatus::Steered == parse_or_default(&response) {
                    let detail = "Hermes was busy, and took the message as a steer.";
                    self.end_turn(io, RunResult::with_detail(Outcome::Interrupted, detail));
                }
            }
            (RequestTag::DispatchSkill(_) | RequestTag::SubmitPrompt, Err(error)) => {
                self.end_turn(io, RunResult::with_detail(Outcome::Error, error.to_string()));
            }
            (RequestTag::ListProcesses, response) => {
                let list: Option<ProcessList> = response.ok().and_then(|response| parse_json(&response));
                self.jobs.finish_poll(io, |job| list.as_ref()?.find_exit(&job.process_id));
            }
            (RequestTag::Answer(text), response) => {
                io.events.extend(response.err().map(|_| AgentEvent::AnswerRejected(text)))
            }
            (RequestTag::Steer(steer), Ok(response)) => io.events.push(match parse_or_default(&response) {
                SubmitStatus::Queued => AgentEvent::SteerHandedOver(steer),
                _ => AgentEvent::SteerRejected(steer, Reason::NotTaken),
            }),
            (RequestTag::Steer(steer), Err(error)) => {
                io.events.push(AgentEvent::SteerRejected(steer, Reason::Refused(error.message)));
            }
        }
    }

    fn handle_event(&mut self, io: &mut Io, event: Event) {
        match (event, &mut self.stream) {
            (Event::RequestExpired(request), _) => io.events.push(AgentEvent::RequestWithdrawn(request.request_id)),
            (Event::TerminalReadRequest(RequestReference { request_id }), _) => {
                io.connection.send_untracked_request(ClientRequest::RespondToTerminalRead { request_id, text: "" });
            }
            (Event::SubagentStart(progress), _) => start_subagent(&mut io.events, progress),
            (Event::SubagentTool(progress), _) => io.events.push(translate_subagent_call(progress)),
            (Event::SubagentComplete(progress), _) => end_subagent(&mut io.events, progress),
            (Event::MessageStart {}, EventStream::Idle) => {
                self.stream = EventStream::InTurn(TurnTranslator::default());
                io.events.push(AgentEvent::AgentTurnStarted);
            }
            (Event::MessageStart {}, EventStream::AwaitingStart) => {
                self.stream = EventStream::InTurn(TurnTranslator::default());
                io.events.push(AgentEvent::TurnAccepted);
            }
            // Hermes is idle only after `session.info`. It treats an earlier prompt as an interruption.
            (Event::SessionInfo {}, EventStream::InTurn(turn)) => {
                if let Some(result) = turn.result.take() {
                    self.end_turn(io, result);
                }
            }
            (Event::ToolComplete(payload), EventStream::InTurn(turn)) => {
                let process_id = find_started_process(&payload.name, &payload.result);
                turn.translate_event(&mut io.events, &mut self.last_usage, Event::ToolComplete(payload));
                self.jobs.start_jobs(io, |_| process_id.clone());
            }
            (event, EventStream::InTurn(turn)) => turn.translate_event(&mut io.events, &mut self.last_usage, event),
            (Event::Error(payload), _) => self.end_turn(io, RunResult::with_detail(Outcome::Error, payload.message)),
            _ => {}
        }
    }

    fn open_prompt(&mut self, io: &mut Io, id: RpcId, call: &MethodCall, delivery: Delivery) {
        let Some(prompt) = call.to_typed() else {
            let text = format!("Hermes asked for something that Midturn cannot show: {}", call.method);
            io.events.push(AgentEvent::new_warning(text));
            if delivery == Delivery::Request {
                io.connection.reject_request(id, &call.method);
            }
            return;
        };
        let running_call =
            if let EventStream::InTurn(turn) = &self.stream { turn.get_only_running_call() } else { None };
        io.events.push(self.prompts.open_prompt(id, prompt, delivery, running_call));
    }

    fn end_turn(&mut self, io: &mut Io, result: RunResult) {
        self.stream = EventStream::Idle;
        io.events.push(AgentEvent::TurnEnded(result));
    }
}

/// Hermes never asks before an edit, and only its own config decides which commands ask. So it cannot enforce `Ask`.
fn declare_agent(
    io: &mut Io,
    session: &SessionContext,
    resume_token: &str,
    catalog: &CommandCatalog,
) -> Arc<AgentInfo> {
    let resume_command = session.build_resume_command(&["hermes", "--resume", resume_token]);
    let modes = [(Mode::Auto, "Ask for dangerous commands"), (Mode::Full, "Allow all")];
    let modes = modes.map(|(mode, label)| AgentMode { mode, label: label.to_owned() }).into();
    io.updates.push(SessionUpdate::Mode(if session.mode == Mode::Full { Mode::Full } else { Mode::Auto }));
    let agent = Arc::new(AgentInfo { modes, resume_command, commands: catalog.list_skills(), options: Vec::new() });
    io.updates.push(SessionUpdate::Agent(agent.clone()));
    agent
}
