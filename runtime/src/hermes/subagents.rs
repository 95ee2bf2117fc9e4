//! Translates the progress of a subagent. Hermes reports the start of each of its calls, but not the result.

use intent::{NoticeKind, Outcome, RunResult, Work};

use super::messages::SubagentProgress;
use crate::external::{AgentEvent, SubagentId, SubagentStart};

/// A subagent has no name, so the start of its goal is used.
const MAX_NAME_CHARACTERS: usize = 60;

pub fn start_subagent(events: &mut Vec<AgentEvent>, progress: SubagentProgress) {
    let id = SubagentId(progress.subagent_id);
    let name = progress.goal.lines().next().unwrap_or_default().chars().take(MAX_NAME_CHARACTERS).collect();
    let start = SubagentStart { id: id.clone(), parent: progress.parent_id.map(SubagentId), call: None, name };
    let instructions = AgentEvent::Notice(NoticeKind::Info, format!("Instructions: {}", progress.goal));
    events.extend([AgentEvent::SubagentStarted(start), instructions.into_subagent_event(&id)]);
}

pub fn translate_subagent_call(progress: SubagentProgress) -> AgentEvent {
    let text = format!("Called {}: {}", progress.tool_name, progress.text);
    AgentEvent::Notice(NoticeKind::Info, text).into_subagent_event(&SubagentId(progress.subagent_id))
}

pub fn end_subagent(events: &mut Vec<AgentEvent>, progress: SubagentProgress) {
    let id = SubagentId(progress.subagent_id);
    let result = match progress.status.as_str() {
        "completed" => {
            events.push(AgentEvent::Work(Work::Text(progress.summary)).into_subagent_event(&id));
            Outcome::Completed.into()
        }
        "interrupted" => Outcome::Stopped.into(),
        _ => RunResult::with_detail(Outcome::Error, progress.text),
    };
    events.push(AgentEvent::TurnEnded(result).into_subagent_event(&id));
}
