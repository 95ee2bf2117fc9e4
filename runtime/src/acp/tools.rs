//! Reassembles tool calls from their patches and from the terminals that hold their output.

use std::{collections::HashMap, mem};

use agent_client_protocol_schema::v2::{
    self, BackgroundWork, ContentBlock, TerminalId, TerminalOutputChunk, TerminalUpdate, ToolCallContent,
    ToolCallContentChunk, ToolCallId, ToolCallStatus, ToolCallUpdate,
};
use intent::{CallId, Diff, ToolCall, ToolKind, ToolResult, ToolStatus, Work};
use serde_json::{Value, json};

use super::terminal::Terminal;
use crate::external::{AgentEvent, BackgroundCommand, RpcId, diff::split_patch, json::format_json};

#[derive(Default)]
pub struct ToolCalls {
    calls: HashMap<ToolCallId, ToolCallState>,
    terminals: HashMap<TerminalId, Terminal>,
    /// The agent lists its background work, so it also reports the exit of each terminal.
    lists_background_work: bool,
}

/// What keeps running after a call went to the background.
pub enum JobTarget {
    Terminal(TerminalId),
    Call,
}

pub struct ToolCallState {
    pub call: ToolCall,
    content: Vec<ToolCallContent>,
    /// The most recent diffs. They are kept because an agent may replace them with a summary when the call ends.
    pub diffs: Vec<Diff>,
    streamed_output: String,
    /// The call asks to leave a mode, such as planning.
    pub is_mode_switch: bool,
    pub job: Option<JobTarget>,
}

impl ToolCalls {
    pub fn get_call(&self, id: &ToolCallId) -> Option<&ToolCallState> {
        self.calls.get(id)
    }

    /// Forgets the calls of earlier turns, except for jobs.
    pub fn clear_calls(&mut self) {
        self.calls.retain(|_, state| state.job.is_some());
        self.terminals.retain(|id, _| self.calls.values().any(|state| state.has_terminal(id)));
    }

    pub fn apply_update(&mut self, events: &mut Vec<AgentEvent>, update: &ToolCallUpdate) {
        let id = &update.tool_call_id;
        let is_new = !self.calls.contains_key(id);
        // A patch with no title for an unknown call belongs to an earlier turn.
        if is_new && !update.title.is_value() {
            return;
        }
        let state = self.calls.entry(id.clone()).or_insert_with(|| ToolCallState::new(id));
        state.apply_patch(update);
        let call = state.call.clone();
        events.push(if is_new { AgentEvent::ToolStarted(call) } else { AgentEvent::ToolUpdated(call) });

        let status = match update.status.value() {
            Some(ToolCallStatus::Completed) if is_killed(update, &state.collect_text()) => ToolStatus::Unfinished,
            Some(ToolCallStatus::Completed) => ToolStatus::Done,
            Some(ToolCallStatus::Failed) => ToolStatus::Failed,
            Some(ToolCallStatus::Cancelled) => ToolStatus::Unfinished,
            _ => return state.emit_new_output(events),
        };
        let is_running = |id: &&TerminalId| self.terminals.get(*id).is_some_and(|terminal| !terminal.has_exited());
        let running_terminal = state.list_terminals().find(is_running).cloned();
        if let (Some(terminal), ToolStatus::Done, true) = (running_terminal, status, self.lists_background_work) {
            return state.start_job(events, JobTarget::Terminal(terminal));
        }
        let terminals = state.list_terminals().filter_map(|id| self.terminals.remove(id));
        let output = state.collect_text() + &terminals.map(|terminal| terminal.format_output()).collect::<String>();
        let output = if output.is_empty() { update.raw_output.value().map(format_json) } else { Some(output) };
        let diffs = if status == ToolStatus::Done { mem::take(&mut state.diffs) } else { Vec::new() };
        let result = ToolResult { call: state.call.id.clone(), status, output, diffs };
        events.push(if state.job.take().is_some() {
            AgentEvent::CommandExited(result)
        } else {
            AgentEvent::ToolEnded(result)
        });
    }

    /// A terminal needs no entry in `work`, because it becomes a job when its call completes without its exit.
    pub fn apply_background_list(&mut self, events: &mut Vec<AgentEvent>, work: &[BackgroundWork]) {
        self.lists_background_work = true;
        for item in work {
            if let BackgroundWork::ToolCall(call) = item
                && let Some(state) = self.calls.get_mut(&call.tool_call_id)
            {
                state.start_job(events, JobTarget::Call);
            }
        }
    }

    pub fn append_content(&mut self, events: &mut Vec<AgentEvent>, chunk: ToolCallContentChunk) {
        if let Some(state) = self.calls.get_mut(&chunk.tool_call_id) {
            state.diffs.extend(extract_diffs(&chunk.content));
            state.content.push(chunk.content);
            state.emit_new_output(events);
        }
    }

    pub fn update_terminal(&mut self, events: &mut Vec<AgentEvent>, update: TerminalUpdate) {
        let id = update.terminal_id.clone();
        let terminal = self.terminals.entry(id.clone()).or_default();
        terminal.apply_update(update);
        let state = self.calls.values_mut().find(|state| state.has_terminal(&id)).filter(|_| terminal.has_exited());
        if let Some(state) = state
            && state.job.take_if(|job| matches!(job, JobTarget::Terminal(_))).is_some()
        {
            let (status, output) = (terminal.get_job_status(), Some(terminal.format_output()));
            let result = ToolResult { call: state.call.id.clone(), status, output, diffs: Vec::new() };
            events.push(AgentEvent::CommandExited(result));
        }
    }

    pub fn append_terminal_output(&mut self, events: &mut Vec<AgentEvent>, chunk: &TerminalOutputChunk) {
        let text = self.terminals.entry(chunk.terminal_id.clone()).or_default().append_output(&chunk.data);
        let state = self.calls.values().find(|state| state.has_terminal(&chunk.terminal_id));
        if let Some(state) = state.filter(|state| state.job.is_none()) {
            events.push(AgentEvent::Work(Work::ToolOutput { call: state.call.id.clone(), text }));
        }
    }
}

impl ToolCallState {
    fn new(id: &ToolCallId) -> Self {
        let call = ToolCall {
            id: CallId(id.to_string()),
            name: String::new(),
            kind: ToolKind::Other,
            title: String::new(),
            input: String::new(),
        };
        Self {
            call,
            content: Vec::new(),
            diffs: Vec::new(),
            streamed_output: String::new(),
            is_mode_switch: false,
            job: None,
        }
    }

    fn apply_patch(&mut self, update: &ToolCallUpdate) {
        let call = &mut self.call;
        if let Some(input) = update.raw_input.value() {
            call.input = format_json(input);
        }
        if let Some(kind) = update.kind.value() {
            self.is_mode_switch = *kind == v2::ToolKind::SwitchMode;
            call.kind = match kind {
                v2::ToolKind::Read => ToolKind::Read,
                v2::ToolKind::Edit | v2::ToolKind::Delete | v2::ToolKind::Move => ToolKind::Edit,
                v2::ToolKind::Search => ToolKind::Search,
                v2::ToolKind::Execute => ToolKind::Shell,
                _ => ToolKind::Other,
            };
        }
        match update.name.value() {
            Some(name) => call.name.clone_from(name),
            // Not every agent reports the tool's name, so the kind is the fallback.
            None if call.name.is_empty() => call.name = format_json(&json!(call.kind)),
            None => {}
        }
        if let Some(title) = update.title.value() {
            // A command can start with the name of its tool, as in `bash script.sh`.
            let is_command = call.kind == ToolKind::Shell;
            call.title = if is_command { title } else { strip_tool_name(title, &call.name) }.to_owned();
        }
        if let Some(content) = update.content.value() {
            let diffs: Vec<_> = content.iter().flat_map(extract_diffs).collect();
            if !diffs.is_empty() {
                self.diffs = diffs;
            }
            self.content.clone_from(content);
        }
    }

    /// Each patch repeats the earlier output, so only the new suffix is emitted.
    fn emit_new_output(&mut self, events: &mut Vec<AgentEvent>) {
        let text = self.collect_text();
        if let Some(suffix) = text.strip_prefix(&self.streamed_output).filter(|suffix| !suffix.is_empty()) {
            events.push(AgentEvent::Work(Work::ToolOutput { call: self.call.id.clone(), text: suffix.to_owned() }));
            self.streamed_output = text;
        }
    }

    fn collect_text(&self) -> String {
        let texts = self.content.iter().filter_map(|part| match part {
            ToolCallContent::Content(part) => Some(format_block(&part.content)),
            _ => None,
        });
        texts.collect()
    }

    fn start_job(&mut self, events: &mut Vec<AgentEvent>, target: JobTarget) {
        if self.job.is_none() {
            self.job = Some(target);
            let command = BackgroundCommand { call: self.call.id.clone(), process_id: RpcId::default() };
            events.push(AgentEvent::CommandBackgrounded(command));
        }
    }

    fn has_terminal(&self, id: &TerminalId) -> bool {
        self.list_terminals().any(|terminal| terminal == id)
    }

    fn list_terminals(&self) -> impl Iterator<Item = &TerminalId> {
        self.content.iter().filter_map(|part| match part {
            ToolCallContent::Terminal(terminal) => Some(&terminal.terminal_id),
            _ => None,
        })
    }
}

/// The timeline holds only text, so any other `block` is replaced by the name of its type.
pub fn format_block(block: &ContentBlock) -> String {
    match block {
        ContentBlock::Text(content) => content.text.clone(),
        ContentBlock::ResourceLink(link) => link.uri.to_string(),
        ContentBlock::Image(_) => "[image]".to_owned(),
        ContentBlock::Audio(_) => "[audio]".to_owned(),
        ContentBlock::Resource(_) => "[resource]".to_owned(),
        ContentBlock::Other(other) => format!("[{}]", other.type_),
        _ => "[content]".to_owned(),
    }
}

/// A row shows the tool's `name` before its `title`, which many agents also start with that name.
fn strip_tool_name<'a>(title: &'a str, name: &str) -> &'a str {
    let (first_word, rest) = title.split_once(' ').unwrap_or((title, ""));
    if first_word.eq_ignore_ascii_case(name) { rest } else { title }
}

fn extract_diffs(part: &ToolCallContent) -> Vec<Diff> {
    match part {
        ToolCallContent::Diff(diff) if let Some(patch) = &diff.patch => split_patch("", &patch.text),
        _ => Vec::new(),
    }
}

/// Two agents report a command that they killed as completed: opencode with a null exit code, and Gemini CLI with a
/// fixed `text`.
fn is_killed(update: &ToolCallUpdate, text: &str) -> bool {
    let exit_code = update.raw_output.value().and_then(|output| output.pointer("/metadata/exit"));
    exit_code == Some(&Value::Null) || text == "Command cancelled by user."
}
