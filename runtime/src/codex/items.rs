//! Translates the items of a Codex turn to agent events.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use intent::{
    CallId, Diff, MessageEnd, NoticeKind, Outcome, PlanStep, Progress, RunResult, ToolCall, ToolKind, ToolResult,
    ToolStatus, Work,
};

use super::server_messages::{
    CallStatus, ChangeKind, ErrorInfo, FileChange, Item, ItemStatus, ServerNotification, StepStatus, Turn,
    TurnPlanStep, TurnStatus,
};
use crate::external::{
    AgentEvent,
    diff::{compute_diff, split_patch},
};

#[derive(Default)]
pub struct ItemTranslator {
    /// Part of a message was emitted, and Codex has not completed it.
    has_partial_message: bool,
    /// The unfinished items that had a delta. A plan streams inside a message, and each completes separately.
    streamed_ids: HashSet<String>,
    /// The diffs of each running file change. A request for approval carries only the item's id.
    proposed_diffs: HashMap<CallId, Vec<Diff>>,
}

impl ItemTranslator {
    pub fn translate_notification(&mut self, events: &mut Vec<AgentEvent>, notification: ServerNotification) {
        match notification {
            ServerNotification::MessageDelta { item_id, delta } | ServerNotification::PlanDelta { item_id, delta } => {
                self.emit_delta(events, item_id, Work::Text(delta));
            }
            ServerNotification::ReasoningDelta { item_id, delta }
            | ServerNotification::ReasoningSummaryDelta { item_id, delta } => {
                self.emit_delta(events, item_id, Work::Thinking(delta));
            }
            ServerNotification::ReasoningSummaryPartAdded { item_id } if self.has_partial_message => {
                self.emit_delta(events, item_id, Work::Thinking("\n\n".to_owned()));
            }
            ServerNotification::CommandOutputDelta { item_id, delta } => {
                events.push(AgentEvent::Work(Work::ToolOutput { call: CallId(item_id), text: delta }));
            }
            ServerNotification::ItemStarted { item } => self.start_item(events, &item),
            ServerNotification::ItemCompleted { item } => self.complete_item(events, item),
            ServerNotification::PlanUpdated { plan } => {
                events.push(AgentEvent::Work(Work::Plan(plan.into_iter().map(translate_plan_step).collect())));
            }
            ServerNotification::Error { error, will_retry: true } => {
                self.drop_partial_message(events);
                events.push(AgentEvent::Notice(NoticeKind::Retry, error.message));
            }
            _ => {}
        }
    }

    /// Codex keeps only completed messages in the conversation.
    pub fn drop_partial_message(&mut self, events: &mut Vec<AgentEvent>) {
        self.streamed_ids.clear();
        if mem::take(&mut self.has_partial_message) {
            events.push(AgentEvent::Work(Work::MessageEnded(MessageEnd::Dropped)));
        }
    }

    pub fn get_proposed_diffs(&self, call: &CallId) -> Vec<Diff> {
        self.proposed_diffs.get(call).cloned().unwrap_or_default()
    }

    fn emit_delta(&mut self, events: &mut Vec<AgentEvent>, item_id: String, delta: Work) {
        self.streamed_ids.insert(item_id);
        self.has_partial_message = true;
        events.push(AgentEvent::Work(delta));
    }

    fn start_item(&mut self, events: &mut Vec<AgentEvent>, item: &Item) {
        let Some(call) = build_tool_call(item) else { return };
        if let Item::FileChange { changes, .. } = item {
            self.proposed_diffs.insert(call.id.clone(), build_diffs(changes));
        }
        events.push(AgentEvent::ToolStarted(call));
    }

    fn complete_item(&mut self, events: &mut Vec<AgentEvent>, item: Item) {
        match item {
            Item::AgentMessage { id, text, .. } | Item::Plan { id, text } => {
                self.complete_message(events, &id.0, Work::Text(text.0))
            }
            Item::Reasoning { id, summary } => {
                let parts: Vec<_> = summary.into_iter().map(|part| part.0).collect();
                self.complete_message(events, &id.0, Work::Thinking(parts.join("\n\n")));
            }
            Item::ContextCompaction => {
                events.push(AgentEvent::Notice(NoticeKind::Compaction, "Codex compacted the conversation.".to_owned()));
            }
            item => {
                let Some(call) = build_tool_call(&item) else { return tracing::debug!("skipped an unknown item") };
                self.proposed_diffs.remove(&call.id);
                let result = build_tool_result(call.id.clone(), &item);
                // A web search reports its query only on completion.
                events.extend([AgentEvent::ToolUpdated(call), AgentEvent::ToolEnded(result)]);
            }
        }
    }

    /// Emits `full_text` only if there were no deltas, because not every provider streams.
    fn complete_message(&mut self, events: &mut Vec<AgentEvent>, item_id: &str, full_text: Work) {
        self.has_partial_message = false;
        if !self.streamed_ids.remove(item_id) {
            events.push(AgentEvent::Work(full_text));
        }
        events.push(AgentEvent::Work(Work::MessageEnded(MessageEnd::Whole)));
    }
}

pub fn is_tool_call(item: &Item) -> bool {
    build_tool_call(item).is_some()
}

pub fn is_model_output(item: &Item) -> bool {
    matches!(item, Item::AgentMessage { .. } | Item::Plan { .. } | Item::Reasoning { .. }) || is_tool_call(item)
}

/// A command can exit long after its turn, so this does not depend on the current turn.
pub fn build_command_exit(notification: &ServerNotification) -> Option<AgentEvent> {
    let ServerNotification::ItemCompleted { item: item @ Item::CommandExecution { id, .. } } = notification else {
        return None;
    };
    Some(AgentEvent::CommandExited(build_tool_result(CallId(id.0.clone()), item)))
}

pub fn build_run_result(Turn { status, error, .. }: Turn) -> RunResult {
    match (status, error.codex_error_info) {
        (TurnStatus::Completed, _) => Outcome::Completed.into(),
        (TurnStatus::Interrupted, _) => Outcome::Stopped.into(),
        (TurnStatus::Failed, Some(ErrorInfo::ContextWindowExceeded)) => {
            RunResult::with_detail(Outcome::ContextExhausted, error.message)
        }
        (TurnStatus::Failed, None) => RunResult::with_detail(Outcome::Error, error.message),
    }
}

fn translate_plan_step(step: TurnPlanStep) -> PlanStep {
    let progress = match step.status {
        StepStatus::Pending => Progress::Pending,
        StepStatus::InProgress => Progress::Active,
        StepStatus::Completed => Progress::Done,
    };
    PlanStep { text: step.step.0, progress }
}

fn build_tool_call(item: &Item) -> Option<ToolCall> {
    let (id, name, kind, title, input) = match item {
        Item::CommandExecution { id, command, command_actions, .. } => {
            // `command` is wrapped in an invocation of the user's shell. A single action is the unwrapped command.
            let title = if let [action] = &command_actions[..] { &action.command } else { command };
            (id, "shell", ToolKind::Shell, title.0.clone(), command.0.as_str())
        }
        Item::FileChange { id, changes, .. } => {
            let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
            (id, "apply_patch", ToolKind::Edit, paths.join(", "), "")
        }
        Item::McpToolCall { id, server, tool, arguments, .. } => {
            (id, tool.as_str(), ToolKind::Other, server.0.clone(), arguments.0.as_str())
        }
        Item::CollabAgentToolCall { id, tool, prompt, .. } => {
            (id, tool.as_str(), ToolKind::Other, "Subagent".to_owned(), prompt.0.as_str())
        }
        Item::WebSearch { id, query, action } => {
            (id, "web_search", ToolKind::Search, query.0.clone(), action.0.as_str())
        }
        Item::ImageView { id, path } => (id, "view_image", ToolKind::Read, path.0.clone(), ""),
        _ => return None,
    };
    Some(ToolCall { id: CallId(id.0.clone()), name: name.to_owned(), kind, title, input: input.to_owned() })
}

fn build_tool_result(call: CallId, item: &Item) -> ToolResult {
    let status = match item {
        Item::CommandExecution { status, .. } | Item::FileChange { status, .. } => match status {
            ItemStatus::Completed => ToolStatus::Done,
            ItemStatus::Failed => ToolStatus::Failed,
            ItemStatus::Declined => ToolStatus::Denied,
        },
        Item::McpToolCall { status: CallStatus::Failed, .. }
        | Item::CollabAgentToolCall { status: CallStatus::Failed, .. } => ToolStatus::Failed,
        _ => ToolStatus::Done,
    };
    let (output, diffs) = match item {
        Item::CommandExecution { aggregated_output, .. } => (aggregated_output.as_ref(), Vec::new()),
        Item::McpToolCall { error, result, .. } => (error.message.as_ref().or(result.content.as_ref()), Vec::new()),
        Item::FileChange { changes, .. } => (None, build_diffs(changes)),
        _ => (None, Vec::new()),
    };
    ToolResult { call, status, output: output.map(|text| text.0.clone()), diffs }
}

fn build_diffs(changes: &[FileChange]) -> Vec<Diff> {
    let diffs = changes.iter().flat_map(|FileChange { path, kind, diff }| match kind {
        ChangeKind::Add => vec![compute_diff(path, "", diff)],
        ChangeKind::Delete => vec![compute_diff(path, diff, "")],
        ChangeKind::Update => split_patch(path, diff),
    });
    diffs.collect()
}
