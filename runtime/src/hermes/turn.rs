//! Translates the events of a turn that Hermes has started.

use std::mem;

use intent::{CallId, MessageEnd, NoticeKind, Outcome, RunResult, ToolCall, ToolResult, ToolStatus, Usage, Work};

use super::messages::{
    Completion, CompletionStatus, CumulativeUsage, Event, StatusKind, StatusUpdate, ToolOutput, ToolPayload,
};
use crate::external::{
    AgentEvent,
    diff::split_patch,
    json::{format_json, parse_or_default},
    tool_conventions::{ToolArguments, build_plan, classify_tool},
};

#[derive(Default)]
pub struct TurnTranslator {
    /// Text was emitted since the last message ended.
    has_streamed_text: bool,
    running_calls: Vec<CallId>,
    /// The turn's result, which Hermes sends before it becomes idle.
    pub result: Option<RunResult>,
}

impl TurnTranslator {
    /// `last_usage` is the usage at the end of the previous turn, and is updated at the end of this one.
    pub fn translate_event(&mut self, events: &mut Vec<AgentEvent>, last_usage: &mut CumulativeUsage, event: Event) {
        match event {
            Event::MessageDelta(payload) => self.emit_text(events, &payload.text),
            Event::MessageInterim(payload) => self.end_message(events, payload.text),
            Event::ReasoningDelta(payload) => events.push(AgentEvent::Work(Work::Thinking(payload.text))),
            Event::ToolStart(payload) => {
                self.has_streamed_text = false;
                let call = build_tool_call(&payload);
                self.running_calls.push(call.id.clone());
                events.push(AgentEvent::ToolStarted(call));
            }
            Event::ToolComplete(payload) => {
                self.running_calls.retain(|call| call.0 != payload.tool_id.0);
                end_tool_call(events, payload);
            }
            Event::StatusUpdate(StatusUpdate { kind: Some(kind), text }) => {
                let kind = match kind {
                    StatusKind::Compacting => NoticeKind::Compaction,
                    StatusKind::Lifecycle => NoticeKind::Info,
                };
                events.push(AgentEvent::Notice(kind, text));
            }
            Event::MessageComplete(completion) => self.complete_turn(events, last_usage, completion),
            Event::Error(payload) => self.result = Some(RunResult::with_detail(Outcome::Error, payload.message)),
            _ => {}
        }
    }

    /// A prompt does not name its call, so it is attributed to the only one that is running.
    pub fn get_only_running_call(&self) -> Option<CallId> {
        self.running_calls.first().filter(|_| self.running_calls.len() == 1).cloned()
    }

    fn emit_text(&mut self, events: &mut Vec<AgentEvent>, text: &str) {
        // Hermes puts a blank line before the text that follows a tool call.
        let text = if self.has_streamed_text { text } else { text.trim_start_matches('\n') };
        self.has_streamed_text |= !text.is_empty();
        events.push(AgentEvent::Work(Work::Text(text.to_owned())));
    }

    /// Emits `full_text` only if the message was not streamed.
    fn end_message(&mut self, events: &mut Vec<AgentEvent>, full_text: String) {
        if !mem::take(&mut self.has_streamed_text) {
            events.push(AgentEvent::Work(Work::Text(full_text)));
        }
        events.push(AgentEvent::Work(Work::MessageEnded(MessageEnd::Whole)));
    }

    fn complete_turn(
        &mut self,
        events: &mut Vec<AgentEvent>,
        last_usage: &mut CumulativeUsage,
        completion: Completion,
    ) {
        let Completion { status, text, response_previewed, usage } = completion;
        self.result = Some(match status {
            CompletionStatus::Complete => {
                self.end_message(events, if response_previewed { String::new() } else { text });
                Outcome::Completed.into()
            }
            CompletionStatus::Interrupted => Outcome::Stopped.into(),
            CompletionStatus::Error => RunResult::with_detail(Outcome::Error, text),
        });
        events.push(AgentEvent::TokenUsage(Usage {
            input: usage.prompt.saturating_sub(last_usage.prompt),
            cached: 0,
            output: usage.completion.saturating_sub(last_usage.completion),
            context_used: usage.context_used,
            context_window: usage.context_max,
        }));
        *last_usage = usage;
    }
}

fn build_tool_call(payload: &ToolPayload) -> ToolCall {
    let arguments: ToolArguments = parse_or_default(&payload.args);
    ToolCall {
        id: CallId(payload.tool_id.0.clone()),
        name: payload.name.clone(),
        kind: classify_tool(&payload.name),
        title: arguments.into_title().unwrap_or_else(|| payload.context.clone()),
        input: format_json(&payload.args),
    }
}

fn end_tool_call(events: &mut Vec<AgentEvent>, payload: ToolPayload) {
    let call = build_tool_call(&payload);
    let ToolOutput { error, exit_code, output, content, diff } = parse_or_default(&payload.result);
    let has_failed = exit_code != 0 || error.as_ref().is_some_and(|error| !error.is_empty());
    let result = ToolResult {
        call: call.id.clone(),
        status: if has_failed { ToolStatus::Failed } else { ToolStatus::Done },
        output: Some(error.or(output).or(content).unwrap_or_else(|| format_json(&payload.result))),
        diffs: split_patch(&call.title, &diff),
    };
    events.extend([AgentEvent::ToolUpdated(call), AgentEvent::ToolEnded(result)]);
    events.extend(payload.todos.map(|todos| AgentEvent::Work(build_plan(todos))));
}
