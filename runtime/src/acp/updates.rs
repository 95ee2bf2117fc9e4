//! Translates the session updates of one session to agent events.

use std::mem;

use agent_client_protocol_schema::v2::{
    CompactionStatus, MessageId, Notice, NoticeSeverity, PlanEntry, PlanEntryStatus, PlanUpdateContent, SessionUpdate,
};
use intent::{MessageEnd, NoticeKind, PlanStep, Progress, Usage, Work};

use super::tools::{ToolCalls, format_block};
use crate::external::AgentEvent;

#[derive(Default)]
pub struct UpdateTranslator {
    pub tool_calls: ToolCalls,
    /// The id and accumulated text of the message that is being streamed.
    message: Option<(MessageId, String)>,
    /// The id and accumulated text of the thinking that is being streamed.
    thought: Option<(MessageId, String)>,
    /// An error notice that no model output has followed. An agent may still end such a turn with `end_turn`.
    last_error: Option<String>,
    context_usage: Usage,
    /// The last compaction has been reported.
    has_compacted: bool,
    pub is_compacting: bool,
}

pub fn is_model_output(update: &SessionUpdate) -> bool {
    matches!(
        update,
        SessionUpdate::AgentMessage(_)
            | SessionUpdate::AgentMessageChunk(_)
            | SessionUpdate::AgentThought(_)
            | SessionUpdate::AgentThoughtChunk(_)
            | SessionUpdate::PlanUpdate(_)
            | SessionUpdate::ToolCallUpdate(_)
    )
}

impl UpdateTranslator {
    /// Forgets all but the jobs.
    pub fn clear_turn(&mut self) {
        self.tool_calls.clear_calls();
        *self = Self { tool_calls: mem::take(&mut self.tool_calls), ..Self::default() };
    }

    /// Emits a subagent's `report` to its parent, unless it repeats the subagent's last message.
    pub fn emit_report(&mut self, events: &mut Vec<AgentEvent>, id: MessageId, report: String) {
        if self.message.as_ref().is_none_or(|(_, text)| text.trim() != report.trim()) {
            self.replace_message(events, id, report);
        }
    }

    pub fn translate_update(&mut self, events: &mut Vec<AgentEvent>, update: SessionUpdate) {
        if is_model_output(&update) {
            self.last_error = None;
        }
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let delta = format_block(&chunk.content);
                self.select_message(events, chunk.message_id).push_str(&delta);
                events.push(AgentEvent::Work(Work::Text(delta)));
            }
            SessionUpdate::AgentMessage(message) => {
                if let Some(content) = message.content.value() {
                    self.replace_message(events, message.message_id, content.iter().map(format_block).collect());
                }
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                let delta = format_block(&chunk.content);
                self.select_thought(chunk.message_id).push_str(&delta);
                events.push(AgentEvent::Work(Work::Thinking(delta)));
            }
            SessionUpdate::AgentThought(thought) => {
                if let Some(content) = thought.content.value() {
                    let text: String = content.iter().map(format_block).collect();
                    let emitted = mem::replace(self.select_thought(thought.message_id), text.clone());
                    let delta = text.strip_prefix(&emitted).unwrap_or(&text);
                    events.push(AgentEvent::Work(Work::Thinking(delta.to_owned())));
                }
            }
            SessionUpdate::ToolCallUpdate(update) => self.tool_calls.apply_update(events, &update),
            SessionUpdate::ToolCallContentChunk(chunk) => self.tool_calls.append_content(events, chunk),
            SessionUpdate::TerminalUpdate(update) => self.tool_calls.update_terminal(events, update),
            SessionUpdate::TerminalOutputChunk(chunk) => self.tool_calls.append_terminal_output(events, &chunk),
            SessionUpdate::PlanUpdate(update) => {
                if let PlanUpdateContent::Items(items) = update.plan {
                    let steps = items.entries.into_iter().filter_map(translate_plan_entry).collect();
                    events.push(AgentEvent::Work(Work::Plan(steps)));
                }
            }
            SessionUpdate::UsageUpdate(update) => {
                let usage =
                    Usage { context_used: update.used.take(), context_window: update.size.take(), ..Usage::default() };
                if mem::replace(&mut self.context_usage, usage) != usage {
                    events.push(AgentEvent::ContextUsage(usage));
                }
            }
            SessionUpdate::CompactionUpdate(update) if update.status.is_value() => {
                self.is_compacting = update.status.contains_value(&CompactionStatus::InProgress);
                self.has_compacted &= !self.is_compacting;
                // Claude repeats this status.
                if update.status.contains_value(&CompactionStatus::Completed)
                    && !mem::replace(&mut self.has_compacted, true)
                {
                    let text = "The agent compacted the conversation.".to_owned();
                    events.push(AgentEvent::Notice(NoticeKind::Compaction, text));
                }
            }
            SessionUpdate::Notice(notice) => events.push(self.translate_notice(notice)),
            update => tracing::debug!(?update, "skipped an update"),
        }
    }

    pub fn take_error(&mut self) -> Option<String> {
        self.last_error.take()
    }

    /// Returns the accumulated text of message `id`. A new `id` ends the previous message.
    fn select_message(&mut self, events: &mut Vec<AgentEvent>, id: MessageId) -> &mut String {
        if self.message.take_if(|(current_id, _)| *current_id != id).is_some() {
            events.push(AgentEvent::Work(Work::MessageEnded(MessageEnd::Whole)));
        }
        &mut self.message.get_or_insert((id, String::new())).1
    }

    /// Returns the accumulated text of the thinking `id`.
    fn select_thought(&mut self, id: MessageId) -> &mut String {
        self.thought.take_if(|(current_id, _)| *current_id != id);
        &mut self.thought.get_or_insert((id, String::new())).1
    }

    /// Emitted text is never rewritten. If `text` does not extend it, it is marked as dropped and `text` follows it.
    fn replace_message(&mut self, events: &mut Vec<AgentEvent>, id: MessageId, text: String) {
        let emitted = mem::replace(self.select_message(events, id), text.clone());
        let delta = text.strip_prefix(&emitted).unwrap_or_else(|| {
            events.push(AgentEvent::Work(Work::MessageEnded(MessageEnd::Dropped)));
            &text
        });
        events.push(AgentEvent::Work(Work::Text(delta.to_owned())));
    }

    fn translate_notice(&mut self, Notice { severity, title, description, .. }: Notice) -> AgentEvent {
        let text = description.map_or_else(|| title.clone(), |description| format!("{title}: {description}"));
        if severity == NoticeSeverity::Error {
            self.last_error = Some(text.clone());
        }
        AgentEvent::Notice(if severity == NoticeSeverity::Info { NoticeKind::Info } else { NoticeKind::Warning }, text)
    }
}

fn translate_plan_entry(entry: PlanEntry) -> Option<PlanStep> {
    let progress = match entry.status {
        PlanEntryStatus::Cancelled => return None,
        PlanEntryStatus::Completed => Progress::Done,
        PlanEntryStatus::InProgress => Progress::Active,
        _ => Progress::Pending,
    };
    Some(PlanStep { text: entry.content, progress })
}
