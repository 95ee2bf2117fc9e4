//! Tracks subagents, each under the id of the call that started it. One in the foreground sends its own updates. One
//! in the background sends none, so its calls and its end are read from the list of tasks.

use std::collections::{HashMap, HashSet};

use intent::{CallId, NoticeKind, Outcome, RunResult};

use super::messages::{Task, TaskList, TaskStatus, Update};
use crate::{
    acp::{AcpAdapter, RequestTag},
    external::{AdapterIo, AgentEvent, SubagentId, SubagentStart},
};

const TOOL_NAME: &str = "agent";

#[derive(Default)]
pub struct Subagents {
    /// The name and the prompt in each call whose subagent has not started.
    requested: HashMap<String, (String, String)>,
    running: HashMap<SubagentId, Subagent>,
}

#[derive(Default)]
struct Subagent {
    call_ids: HashSet<String>,
    /// The number of calls that were reported from the list of tasks.
    reported_call_count: usize,
    /// The subagent started before the poll in flight.
    is_polled: bool,
}

type Io = AdapterIo<RequestTag>;

impl Subagents {
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// A permission request names only its call.
    pub fn find_owner(&self, call_id: &str) -> Option<SubagentId> {
        self.running.iter().find(|(_, subagent)| subagent.call_ids.contains(call_id)).map(|(id, _)| id.clone())
    }

    pub fn apply_update(&mut self, io: &mut Io, acp: &mut AcpAdapter, update: Update) {
        let Update { tool_call_id, status, raw_input, raw_output, meta, .. } = update;
        let parent = meta.parent_tool_call_id.map(SubagentId);
        if let Some(parent) = parent.as_ref().and_then(|id| self.running.get_mut(id)) {
            parent.call_ids.insert(tool_call_id.clone());
        }
        if meta.tool_name != TOOL_NAME {
            return;
        }
        let id = SubagentId(tool_call_id);
        if let Some(prompt) = raw_input.prompt {
            self.requested.insert(id.0.clone(), (raw_input.description, prompt));
        }
        if meta.subagent_session_ready
            && let Some((name, prompt)) = self.requested.remove(&id.0)
        {
            acp.start_subagent(io, SubagentStart { id: id.clone(), parent, call: Some(CallId(id.0.clone())), name });
            emit_notice(io, &id, format!("Instructions: {prompt}"));
            self.running.insert(id, Subagent::default());
        } else if (status == "failed" || raw_output.execution_mode == "foreground")
            && let Some(result) = build_result(raw_output.status, &raw_output.terminate_reason)
            && self.running.remove(&id).is_some()
        {
            acp.end_subagent(io, &id, result);
        }
    }

    pub fn start_poll(&mut self) {
        for subagent in self.running.values_mut() {
            subagent.is_polled = true;
        }
    }

    pub fn finish_poll(&mut self, io: &mut Io, acp: &mut AcpAdapter, tasks: &TaskList) {
        self.running.retain(|id, subagent| {
            let result = match tasks.find_task(&id.0) {
                Some(task) => {
                    subagent.report_new_calls(io, id, task);
                    build_result(task.status, &task.error)
                }
                None => subagent.is_polled.then(|| Outcome::Stopped.into()),
            };
            result.map(|result| acp.end_subagent(io, id, result)).is_none()
        });
    }
}

impl Subagent {
    fn report_new_calls(&mut self, io: &mut Io, id: &SubagentId, task: &Task) {
        let new_count = task.stats.tool_uses.saturating_sub(self.reported_call_count);
        if !task.is_backgrounded || new_count == 0 {
            return;
        }
        self.reported_call_count = task.stats.tool_uses;
        let activities = &task.recent_activities;
        if let unlisted_count @ 1.. = new_count.saturating_sub(activities.len()) {
            emit_notice(io, id, format!("Calls that Qwen Code no longer lists: {unlisted_count}"));
        }
        for activity in &activities[activities.len().saturating_sub(new_count)..] {
            emit_notice(io, id, format!("Called {}: {}", activity.name, activity.description));
        }
    }
}

fn emit_notice(io: &mut Io, id: &SubagentId, text: String) {
    io.events.push(AgentEvent::Notice(NoticeKind::Info, text).into_subagent_event(id));
}

fn build_result(status: TaskStatus, error: &str) -> Option<RunResult> {
    match status {
        TaskStatus::Running => None,
        TaskStatus::Completed => Some(Outcome::Completed.into()),
        TaskStatus::Cancelled => Some(Outcome::Stopped.into()),
        TaskStatus::Failed => Some(RunResult::with_detail(Outcome::Error, error)),
    }
}
