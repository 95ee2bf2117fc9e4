//! The turns of a conversation that an agent had before Midturn, in a terminal.

use intent::{Outcome, RunResult, Timestamp, Work};

use super::turn::AgentEvent;

pub struct HistoryTurn {
    /// The user's message. `None` if the agent started the turn.
    pub text: Option<String>,
    pub work: Vec<Work>,
    pub result: RunResult,
    /// `None` if the agent does not report the time.
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

impl HistoryTurn {
    pub(crate) fn new(text: Option<String>) -> Self {
        Self { text, work: Vec::new(), result: Outcome::Completed.into(), started_at: None, ended_at: None }
    }

    /// Appends the work in `events` to the last of `turns`. Work before any message gets a turn of its own.
    pub(crate) fn append_events(turns: &mut Vec<Self>, events: Vec<AgentEvent>) {
        for work in events.into_iter().filter_map(convert_to_work) {
            if turns.is_empty() {
                turns.push(Self::new(None));
            }
            if let Some(turn) = turns.last_mut()
                && !turn.work.last_mut().is_some_and(|last| last.merge_delta(&work))
            {
                turn.work.push(work);
            }
        }
    }
}

fn convert_to_work(event: AgentEvent) -> Option<Work> {
    match event {
        AgentEvent::Work(work) => Some(work),
        AgentEvent::ToolStarted(call) | AgentEvent::ToolUpdated(call) => Some(Work::ToolCalled(call)),
        AgentEvent::ToolEnded(result) => Some(Work::ToolEnded(result)),
        AgentEvent::Notice(kind, text) => Some(Work::new_notice(kind, text)),
        _ => None,
    }
}
