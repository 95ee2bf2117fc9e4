//! Translates the progress of subagents. Codewhale reports a line for each step, and a summary at the end.

use std::collections::HashSet;

use intent::{NoticeKind, Outcome, RunResult, Work};

use super::messages::SubagentStatus;
use crate::external::{AgentEvent, SubagentId, SubagentStart};

/// Starts the note to the parent's model that follows a subagent's report.
const REPORT_NOTE_PREFIX: &str = "\n[Sub-agent self-report";

/// The running subagents that the current turn started. An interrupt of that turn would cancel them.
#[derive(Default)]
pub struct TurnSubagents(HashSet<SubagentId>);

impl TurnSubagents {
    pub fn start_subagent(&mut self, events: &mut Vec<AgentEvent>, status: SubagentStatus) {
        let (id, text) = split_status(&status);
        let name = status.agent_name.unwrap_or(status.agent_id);
        let start = SubagentStart { id: id.clone(), parent: status.parent_run_id.map(SubagentId), call: None, name };
        let instructions = AgentEvent::Notice(NoticeKind::Info, format!("Instructions: {text}"));
        events.extend([AgentEvent::SubagentStarted(start), instructions.into_subagent_event(&id)]);
        self.0.insert(id);
        events.push(AgentEvent::PreemptionBlocked(true));
    }

    pub fn end_subagent(&mut self, events: &mut Vec<AgentEvent>, status: &SubagentStatus) {
        let (id, text) = split_status(status);
        let report = text.split(REPORT_NOTE_PREFIX).next().unwrap_or_default().to_owned();
        let result = match status.worker_status.as_str() {
            "completed" => {
                events.push(AgentEvent::Work(Work::Text(report)).into_subagent_event(&id));
                Outcome::Completed.into()
            }
            "cancelled" | "interrupted" => Outcome::Stopped.into(),
            _ => RunResult::with_detail(Outcome::Error, report),
        };
        events.push(AgentEvent::TurnEnded(result).into_subagent_event(&id));
        self.0.remove(&id);
        events.push(AgentEvent::PreemptionBlocked(!self.0.is_empty()));
    }
}

pub fn translate_progress(status: &SubagentStatus) -> AgentEvent {
    let (id, text) = split_status(status);
    AgentEvent::Notice(NoticeKind::Info, text).into_subagent_event(&id)
}

fn split_status(status: &SubagentStatus) -> (SubagentId, String) {
    let detail = &status.item.detail.0;
    (SubagentId(status.agent_id.clone()), detail.split_once(": ").map_or(detail.as_str(), |(_, text)| text).to_owned())
}
