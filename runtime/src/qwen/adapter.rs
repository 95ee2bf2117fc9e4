//! Handles Qwen Code's extensions, and passes every other command and message to the ACP adapter.

use std::{collections::HashSet, mem};

use agent_client_protocol_schema::v2::{
    CancelledPermissionOutcome, Meta, RequestPermissionOutcome, SelectedPermissionOutcome,
};
use intent::{CallId, NoticeKind, Question, ToolResult, ToolStatus};
use serde_json::Value;

use super::{
    messages::{
        END_TURN_METHOD, ExtensionCall, MessageSource, PROCEED_OPTION, QuestionResponse, START_TURN_METHOD,
        STRUCTURED_QUESTIONS, StartTurnResponse, TaskList, TaskStatus, TurnEnd, Update,
    },
    subagents::Subagents,
};
use crate::{
    SessionContext,
    acp::{AcpAdapter, RequestTag},
    external::{
        Adapter, AdapterIo, AgentCommand, AgentEvent, AgentProfile, IncomingMessage, InputRequest, JobExit, MethodCall,
        POLL_INTERVAL, PolledJobs, RpcId, SettingChange, SubagentId,
        json::{parse_json, parse_or_default},
    },
};

/// How the result of a call starts if its command continues in the background.
const BACKGROUND_PREFIXES: [&str; 3] = ["Background shell started.", "Foreground command \"", "Monitor started"];

pub struct QwenAdapter {
    acp: AcpAdapter,
    session_id: String,
    /// The permission requests that hold questions, and have no response yet.
    question_requests: HashSet<RpcId>,
    subagents: Subagents,
    jobs: PolledJobs,
    is_polling: bool,
    /// The calls whose task must be cancelled. Only the list of tasks has the id that a cancellation needs.
    calls_to_cancel: Vec<String>,
}

type Io = AdapterIo<RequestTag>;

impl Adapter for QwenAdapter {
    type RequestTag = RequestTag;

    const PING_METHOD: &str = AcpAdapter::PING_METHOD;

    async fn open_conversation(io: &mut Io, session: &SessionContext) -> anyhow::Result<(Self, AgentProfile)> {
        let extensions = Meta::from_iter([(STRUCTURED_QUESTIONS.to_owned(), true.into())]);
        let (acp, profile) = AcpAdapter::open_with_extensions(io, session, Some(extensions)).await?;
        let adapter = Self {
            acp,
            session_id: profile.resume_token.clone(),
            question_requests: HashSet::new(),
            subagents: Subagents::default(),
            jobs: PolledJobs::default(),
            is_polling: false,
            calls_to_cancel: Vec::new(),
        };
        Ok((adapter, profile))
    }

    fn send_command(&mut self, io: &mut Io, command: AgentCommand) {
        match command {
            AgentCommand::AnswerQuestions { request, answers } if self.question_requests.remove(&request) => {
                io.connection.send_response(request, build_question_response(answers));
            }
            AgentCommand::TerminateCommand(job) => self.cancel_task(io, job.call.0),
            AgentCommand::Subagent(SubagentId(call_id), command) => match *command {
                AgentCommand::Interrupt => self.cancel_task(io, call_id),
                command => self.send_command(io, command),
            },
            command => self.acp.send_command(io, command),
        }
    }

    fn change_setting(&mut self, io: &mut Io, change: SettingChange) {
        self.acp.change_setting(io, change);
    }

    fn is_changing_settings(&self) -> bool {
        self.acp.is_changing_settings()
    }

    fn handle_timer(&mut self, io: &mut Io) {
        self.poll_tasks(io);
    }

    fn handle_message(&mut self, io: &mut Io, message: IncomingMessage<RequestTag>) -> anyhow::Result<()> {
        match message {
            IncomingMessage::Response(RequestTag::Extension, response) => {
                self.apply_task_list(io, response.ok().and_then(|response| parse_json(&response)));
            }
            IncomingMessage::Request(id, call) if call.method == START_TURN_METHOD => {
                // A prompt that is on its way would abort the turn. Qwen Code asks again later.
                let accepted = io.connection.list_pending_requests(|tag| matches!(tag, RequestTag::Turn)).is_empty();
                io.connection.send_response(id, StartTurnResponse { accepted });
                io.events.extend(accepted.then_some(AgentEvent::AgentTurnStarted));
            }
            IncomingMessage::Request(id, call) => self.handle_request(io, id, call)?,
            IncomingMessage::Notification(call) => match call.method.as_str() {
                START_TURN_METHOD => io.events.push(AgentEvent::AgentTurnStarted),
                END_TURN_METHOD => {
                    self.acp.end_turn(io, parse_or_default::<TurnEnd>(&call.params).reason, &call.params)
                }
                _ => self.handle_notification(io, call)?,
            },
            message => self.acp.handle_message(io, message)?,
        }
        if !self.subagents.is_empty() {
            io.schedule_timer(POLL_INTERVAL);
        }
        Ok(())
    }
}

impl QwenAdapter {
    fn handle_notification(&mut self, io: &mut Io, mut call: MethodCall) -> anyhow::Result<()> {
        let update: Update = parse_or_default(&call.params["update"]);
        match update.meta.source {
            Some(MessageSource::BackgroundTaskCompleted) => self.poll_tasks(io),
            Some(MessageSource::BackgroundNotification) => {
                io.events.push(AgentEvent::Notice(NoticeKind::Info, update.content.text));
            }
            None => {
                if let Some(json) = call.params.get_mut("update") {
                    normalize_call(json, &update);
                }
                if let Some(subagent) = &update.meta.parent_tool_call_id {
                    call.params["sessionId"] = subagent.as_str().into();
                }
                self.acp.handle_message(io, IncomingMessage::Notification(call))?;
                self.jobs.start_jobs(io, find_background_task);
                self.subagents.apply_update(io, &mut self.acp, update);
            }
        }
        Ok(())
    }

    fn handle_request(&mut self, io: &mut Io, id: RpcId, mut call: MethodCall) -> anyhow::Result<()> {
        let update: Update = parse_or_default(&call.params["toolCall"]);
        if let Some(json) = call.params.get_mut("toolCall") {
            normalize_call(json, &update);
        }
        let Update { tool_call_id, meta, .. } = update;
        let subagent = self.subagents.find_owner(&tool_call_id);
        if !meta.qwen_questions.is_empty() {
            self.question_requests.insert(id.clone());
            let request = InputRequest { id, call: Some(CallId(tool_call_id)), outlives_turn: false };
            let event =
                AgentEvent::QuestionsAsked(request, meta.qwen_questions.into_iter().map(Question::from).collect());
            io.events.push(match subagent {
                Some(subagent) => event.into_subagent_event(&subagent),
                None => event,
            });
            return Ok(());
        }
        if let Some(SubagentId(subagent)) = subagent {
            call.params["sessionId"] = subagent.into();
        }
        // The first option of its kind is chosen, and for a plan that would also restore a more permissive mode.
        if let Some(options) = call.params.get_mut("options").and_then(Value::as_array_mut) {
            options.sort_by_key(|option| option["optionId"] != PROCEED_OPTION);
        }
        self.acp.handle_message(io, IncomingMessage::Request(id, call))
    }

    fn cancel_task(&mut self, io: &mut Io, call_id: String) {
        self.calls_to_cancel.push(call_id);
        self.poll_tasks(io);
    }

    fn poll_tasks(&mut self, io: &mut Io) {
        if !mem::replace(&mut self.is_polling, true) {
            self.jobs.start_poll();
            self.subagents.start_poll();
            io.connection
                .send_request(RequestTag::Extension, ExtensionCall::ListTasks { session_id: &self.session_id });
        }
    }

    /// `tasks` is `None` if the request failed. Everything then counts as still running.
    fn apply_task_list(&mut self, io: &mut Io, tasks: Option<TaskList>) {
        self.is_polling = false;
        self.jobs.finish_poll(io, |job| {
            let status = match tasks.as_ref()?.find_task(&job.call.0).map(|task| task.status) {
                Some(TaskStatus::Running) => return None,
                Some(TaskStatus::Completed) => ToolStatus::Done,
                Some(TaskStatus::Failed) => ToolStatus::Failed,
                Some(TaskStatus::Cancelled) | None => ToolStatus::Unfinished,
            };
            Some(JobExit { status, output: None })
        });
        let Some(tasks) = tasks else { return };
        self.subagents.finish_poll(io, &mut self.acp, &tasks);
        self.calls_to_cancel.retain(|call_id| {
            let Some(task) = tasks.find_task(call_id) else { return true };
            let request =
                ExtensionCall::CancelTask { session_id: &self.session_id, task_id: &task.id, task_kind: &task.kind };
            io.connection.send_untracked_request(request);
            false
        });
    }
}

/// Qwen Code names the tool in `_meta`, and also before most titles, as in `Shell: ls [background]`.
fn normalize_call(json: &mut Value, Update { title, raw_input, meta, .. }: &Update) {
    if !meta.tool_name.is_empty() && !title.is_empty() {
        let subject = title.split_once(": ").filter(|(name, _)| !name.contains(' ')).map(|(_, subject)| subject);
        json["name"] = meta.tool_name.as_str().into();
        json["title"] = raw_input.command.as_deref().or(subject).unwrap_or(title).into();
    }
}

/// A task is identified by its call. If a command only printed such a result, the next poll ends the job.
fn find_background_task(result: &ToolResult) -> Option<RpcId> {
    let output = result.output.as_ref()?;
    BACKGROUND_PREFIXES.iter().any(|prefix| output.starts_with(prefix)).then(RpcId::default)
}

fn build_question_response(answers: Option<Vec<Vec<String>>>) -> QuestionResponse {
    let outcome = match answers {
        Some(_) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(PROCEED_OPTION)),
        None => RequestPermissionOutcome::Cancelled(CancelledPermissionOutcome::new()),
    };
    let answers = answers.into_iter().flatten().map(|answer| answer.join(", ")).enumerate();
    QuestionResponse { outcome, answers: answers.filter(|(_, answer)| !answer.is_empty()).collect() }
}
