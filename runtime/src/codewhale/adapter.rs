//! Translates between Codewhale's HTTP API and the driver's commands and events.

use std::{collections::HashSet, fs, mem};

use anyhow::ensure;
use intent::{
    CallId, Capabilities, Evidence, GrantOffer, MessageId, Outcome, PermissionDecision, RunResult, Steering,
    ToolStatus, Usage,
};
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::process::Command;
use uuid::Uuid;

use super::{
    http::create_transport,
    items::{build_tool_call, find_job_exit, translate_delta, translate_ended_item},
    messages::{
        ApiRequest, ApprovalDecision, Event, EventEnvelope, Image, JobList, ModelList, RuntimeInfo, StartTurnResponse,
        Status, Thread, ThreadDetail, TokenCounts, Turn,
    },
    questions::OpenQuestions,
    settings::ThreadSettings,
    steers::SteerTracker,
    subagents::{TurnSubagents, translate_progress},
};
use crate::{
    SessionContext,
    external::{
        Adapter, AdapterIo, AgentCommand, AgentEvent, AgentPermissionRequest, AgentProcess, AgentProfile, ImageSupport,
        IncomingMessage, PolledJobs, Prompt, RpcError, RpcId, SettingChange, SubagentId, Transport,
        json::{format_json, parse_json, parse_or_default},
        tool_conventions::{ToolArguments, classify_tool},
    },
};

/// In earlier versions, `turn.steered` meant only that a steer was received.
const MINIMUM_VERSION: [u32; 2] = [0, 10];

pub struct CodewhaleAdapter {
    thread_id: String,
    turn: TurnId,
    is_turn_active: bool,
    settings: ThreadSettings,
    /// The ids of the items that have started and not ended.
    open_items: HashSet<String>,
    steers: SteerTracker,
    questions: OpenQuestions,
    subagents: TurnSubagents,
    jobs: PolledJobs,
}

/// Identifies the events that belong to the current turn.
enum TurnId {
    None,
    /// Events can arrive before the response that carries the turn's id, so they are buffered until then.
    Pending(Vec<EventEnvelope>),
    Known(String),
}

pub enum RequestTag {
    Turn,
    Steer(MessageId),
    /// A round trip after the end of a turn, during which the last events about its steers can still arrive.
    FlushEvents,
    /// The text of the answers to a request.
    Answer(String),
    ListJobs,
}

type Io = AdapterIo<RequestTag>;

impl Adapter for CodewhaleAdapter {
    type RequestTag = RequestTag;

    const PING_METHOD: &str = "GET /health";

    fn spawn_process(command: &mut Command, session: &SessionContext) -> anyhow::Result<(AgentProcess, Transport)> {
        // One process owns a thread store, and other processes attach to it. With a shared store, ending one session
        // would end them all. The path is canonical because Codewhale rejects `..`.
        fs::create_dir_all(&session.state_directory)?;
        command.env("CODEWHALE_RUNTIME_DIR", session.state_directory.canonicalize()?);

        let token = Uuid::new_v4().simple().to_string();
        command.env("CODEWHALE_RUNTIME_TOKEN", &token);
        let (process, pipes) = AgentProcess::spawn_piped(command)?;
        Ok((process, create_transport(pipes.stdout, token)))
    }

    async fn open_conversation(io: &mut Io, session: &SessionContext) -> anyhow::Result<(Self, AgentProfile)> {
        let info: RuntimeInfo = io.connection.call_method(ApiRequest::GetRuntimeInfo.into_call()).await?;
        let version = info.codewhale_version.0;
        let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
        ensure!(*numbers >= *MINIMUM_VERSION.as_slice(), "version {version} is too old: Midturn needs 0.10 or later");

        let resume = session.resume_token.as_deref().map(|thread| ApiRequest::ResumeThread { thread }.into_call());
        let create = ApiRequest::CreateThread { workspace: &session.workspace.to_string_lossy() }.into_call();
        let Thread { id, model, model_provider_id } = io.resume_or_create(resume, create).await?;
        let list_models = ApiRequest::ListModels { provider: &model_provider_id }.into_call();
        let models = match io.connection.call_method(list_models).await {
            Err(error) if error.is::<RpcError>() => ModelList::default(),
            result => result?,
        };
        let settings = ThreadSettings::new(session, model, models);
        settings.report_settings(io);
        let thread = id.0.as_str();
        let ThreadDetail { latest_seq } =
            io.connection.call_method(ApiRequest::GetThread { thread }.into_call()).await?;
        let stream_events = ApiRequest::StreamEvents { thread, since_seq: latest_seq }.into_call();
        io.connection.call_method::<IgnoredAny>(stream_events).await?;

        let adapter = Self {
            thread_id: thread.to_owned(),
            turn: TurnId::None,
            is_turn_active: false,
            settings,
            open_items: HashSet::new(),
            steers: SteerTracker::default(),
            questions: OpenQuestions::default(),
            subagents: TurnSubagents::default(),
            jobs: PolledJobs::default(),
        };
        let capabilities = Capabilities::new(Steering::AtNextStep, Evidence::Placement);
        let profile = AgentProfile::new("Codewhale", capabilities, id.0, ImageSupport::Turns);
        Ok((adapter, AgentProfile { can_be_preempted: true, ..profile }))
    }

    fn send_command(&mut self, io: &mut Io, command: AgentCommand) {
        match (command, &self.turn) {
            (AgentCommand::StartTurn(prompt), _) => self.start_turn(io, prompt),
            (AgentCommand::Steer(prompt), TurnId::Known(_)) => {
                self.steers.enqueue_steer(&prompt);
                self.send_next_steer(io);
            }
            (AgentCommand::Interrupt, TurnId::Known(turn)) => {
                let request = ApiRequest::InterruptTurn { thread: &self.thread_id, turn };
                io.connection.send_untracked_request(request.into_call());
            }
            // A cancellation sends nothing. The interrupt withdraws the request, and a denial that arrived before the
            // interrupt would let the model continue.
            (AgentCommand::Respond { request: Some(RpcId(id)), decision: Some(decision) }, _) => {
                let is_denied = decision == PermissionDecision::Deny;
                let request = ApiRequest::DecideApproval {
                    approval: &format_json(&id),
                    decision: if is_denied { ApprovalDecision::Deny } else { ApprovalDecision::Allow },
                    remember: decision == PermissionDecision::AllowForSession,
                };
                io.connection.send_untracked_request(request.into_call());
            }
            (AgentCommand::AnswerQuestions { request, answers: Some(answers) }, _) => {
                let input = &format_json(&request.0);
                let tag = RequestTag::Answer(answers.concat().join("\n"));
                let answers = self.questions.build_answers(input, answers);
                let request = ApiRequest::AnswerUserInput { thread: &self.thread_id, input, answers };
                io.connection.send_request(tag, request.into_call());
            }
            (AgentCommand::TerminateCommand(command), _) => {
                let request = ApiRequest::KillJob { thread: &self.thread_id, job: &format_json(&command.process_id.0) };
                io.connection.send_untracked_request(request.into_call());
            }
            (AgentCommand::Subagent(SubagentId(id), command), _) if matches!(*command, AgentCommand::Interrupt) => {
                io.connection.send_untracked_request(ApiRequest::CancelSubagent { subagent: &id }.into_call());
            }
            _ => {}
        }
    }

    fn change_setting(&mut self, io: &mut Io, change: SettingChange) {
        self.settings.apply_change(io, change);
    }

    fn handle_timer(&mut self, io: &mut Io) {
        if self.jobs.start_poll() {
            let request = ApiRequest::ListJobs { thread: &self.thread_id };
            io.connection.send_request(RequestTag::ListJobs, request.into_call());
        }
    }

    fn handle_message(&mut self, io: &mut Io, message: IncomingMessage<RequestTag>) -> anyhow::Result<()> {
        match message {
            IncomingMessage::Response(RequestTag::Turn, Ok(response)) => {
                io.events.push(AgentEvent::TurnAccepted);
                let StartTurnResponse { turn } = parse_or_default(&response);
                self.resolve_pending_turn(io, Some(turn.id.0));
            }
            IncomingMessage::Response(RequestTag::Turn, Err(error)) => {
                io.events.push(AgentEvent::new_turn_error(error));
                self.resolve_pending_turn(io, None);
            }
            IncomingMessage::Response(RequestTag::Answer(text), response) => {
                io.events.extend(response.err().filter(|_| !text.is_empty()).map(|_| AgentEvent::AnswerRejected(text)));
            }
            IncomingMessage::Response(RequestTag::ListJobs, response) => {
                let list: Option<JobList> = response.ok().and_then(|response| parse_json(&response));
                self.jobs.finish_poll(io, |job| find_job_exit(list.as_ref()?, &job.process_id));
            }
            IncomingMessage::Response(RequestTag::Steer(steer), response) => {
                io.events.push(self.steers.translate_response(steer, response.err())?);
                self.send_next_steer(io);
            }
            IncomingMessage::Response(RequestTag::FlushEvents, _) => {
                io.events.extend(self.steers.reject_remaining_steers())
            }
            IncomingMessage::Notification(call) => self.route_event(io, parse_or_default(&call.params)),
            IncomingMessage::Request(id, call) => io.connection.reject_request(id, &call.method),
        }
        Ok(())
    }
}

impl CodewhaleAdapter {
    fn start_turn(&mut self, io: &mut Io, Prompt { text, images, .. }: Prompt) {
        self.replace_turn(TurnId::Pending(Vec::new()));
        let images = images.into_iter().map(|image| Image { mime: image.media_type, data_base64: image.base64 });
        let request = ApiRequest::StartTurn {
            thread: &self.thread_id,
            prompt: text,
            images: images.collect(),
            settings: self.settings.build_turn_settings(),
        };
        io.connection.send_request(RequestTag::Turn, request.into_call());
    }

    /// Returns the previous turn.
    fn replace_turn(&mut self, turn: TurnId) -> TurnId {
        self.is_turn_active = !matches!(turn, TurnId::None);
        self.open_items.clear();
        self.steers = SteerTracker::default();
        self.subagents = TurnSubagents::default();
        mem::replace(&mut self.turn, turn)
    }

    /// `id` is `None` if Codewhale refused the turn.
    fn resolve_pending_turn(&mut self, io: &mut Io, id: Option<String>) {
        if let TurnId::Pending(buffered) = self.replace_turn(id.map_or(TurnId::None, TurnId::Known)) {
            for envelope in buffered {
                self.route_event(io, envelope);
            }
        }
    }

    fn send_next_steer(&mut self, io: &mut Io) {
        if let TurnId::Known(turn) = &self.turn
            && let Some(steer) = self.steers.dequeue_steer()
        {
            let request = ApiRequest::SteerTurn { thread: &self.thread_id, turn, prompt: &steer.text };
            io.connection.send_request(RequestTag::Steer(steer.id), request.into_call());
        }
    }

    fn route_event(&mut self, io: &mut Io, envelope: EventEnvelope) {
        let is_current = match &mut self.turn {
            TurnId::Pending(buffered) => return buffered.push(envelope),
            TurnId::Known(id) => envelope.turn_id.as_ref() == Some(id),
            TurnId::None => false,
        };
        match (envelope.turn_id.clone(), envelope.into_event()) {
            (Some(id), Some(Event::TurnStarted {})) if !self.is_turn_active => {
                self.replace_turn(TurnId::Known(id));
                io.events.push(AgentEvent::AgentTurnStarted);
            }
            // A subagent's events carry the id of the turn that started it.
            (_, Some(event @ (Event::SubagentStarted(_) | Event::SubagentProgressed(_) | Event::SubagentEnded(_)))) => {
                self.handle_event(io, event);
            }
            (_, Some(event)) if is_current => self.handle_event(io, event),
            _ => {}
        }
        // `turn.steered` can arrive before the end of the message or call that the steer waited for.
        if self.open_items.is_empty() {
            io.events.extend(self.steers.place_committed_steers());
        }
    }

    fn handle_event(&mut self, io: &mut Io, event: Event) {
        let thread = &self.thread_id;
        match event {
            Event::ItemStarted { item, tool } => {
                self.open_items.insert(item.id.0);
                io.events.extend(tool.map(build_tool_call).map(AgentEvent::ToolStarted));
            }
            Event::ItemDelta { kind, delta } => io.events.extend(translate_delta(kind, delta.0)),
            Event::ItemEnded { item } => {
                self.open_items.remove(&item.id.0);
                let job_id = item.metadata.backgrounded.then(|| item.metadata.task_id.clone());
                translate_ended_item(&mut io.events, item);
                self.jobs.start_jobs(io, |result| job_id.clone().filter(|_| result.status == ToolStatus::Done));
            }
            Event::SteerCommitted { input } => io.events.extend(self.steers.commit_steer(&input)),
            Event::SteerDropped { input } => io.events.extend(self.steers.drop_steer(&input)),
            Event::ApprovalRequired { approval_id, tool_call_id, tool_name, input } => {
                io.events.push(AgentEvent::PermissionRequested(AgentPermissionRequest {
                    id: Some(RpcId(approval_id.0.into())),
                    call: Some(CallId(tool_call_id.0)),
                    kind: classify_tool(&tool_name),
                    detail: describe_operation(&tool_name, &input),
                    diffs: Vec::new(),
                    grant: GrantOffer::RuntimeManaged("Allow, and let Codewhale remember it".to_owned()),
                }));
            }
            Event::ApprovalDecided { approval_id } => {
                io.events.push(AgentEvent::RequestWithdrawn(RpcId(approval_id.0.into())));
            }
            Event::UserInputRequired { id, request } => {
                io.events.push(self.questions.open_request(id, request.questions))
            }
            Event::UserInputClosed { id } => io.events.push(self.questions.close_request(id)),
            Event::SubagentStarted(status) => self.subagents.start_subagent(&mut io.events, status),
            Event::SubagentProgressed(status) => io.events.push(translate_progress(&status)),
            Event::SubagentEnded(status) => self.subagents.end_subagent(&mut io.events, &status),
            Event::TurnStarted {} => {}
            Event::TurnUsage { usage } => io.events.push(AgentEvent::TokenUsage(build_usage(&usage))),
            Event::TurnCompleted { turn } => {
                self.is_turn_active = false;
                self.open_items.clear();
                if self.steers.is_awaiting_event() {
                    io.connection.send_request(RequestTag::FlushEvents, ApiRequest::GetThread { thread }.into_call());
                }
                io.events.push(AgentEvent::TurnEnded(build_run_result(turn)));
            }
        }
    }
}

fn describe_operation(tool_name: &str, input: &Value) -> String {
    let command = parse_or_default::<ToolArguments>(input).command.filter(|command| !command.is_empty());
    command.unwrap_or_else(|| format!("{tool_name} {}", format_json(input)))
}

fn build_usage(counts: &TokenCounts) -> Usage {
    Usage {
        input: counts.input_tokens,
        cached: counts.prompt_cache_hit_tokens,
        output: counts.output_tokens,
        context_used: counts.input_tokens.checked_add(counts.output_tokens),
        context_window: None,
    }
}

fn build_run_result(turn: Turn) -> RunResult {
    match turn.status {
        Status::Completed => Outcome::Completed.into(),
        Status::Interrupted | Status::Canceled => Outcome::Stopped.into(),
        Status::Failed => RunResult::with_detail(Outcome::Error, turn.error),
    }
}
