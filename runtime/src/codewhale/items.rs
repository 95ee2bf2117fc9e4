//! Translates the items of a Codewhale turn to agent events.

use intent::{CallId, MessageEnd, NoticeKind, ToolCall, ToolResult, ToolStatus, Work};

use super::messages::{Item, ItemKind, JobList, JobStatus, Status, Tool};
use crate::external::{
    AgentEvent, JobExit, RpcId,
    diff::split_patch,
    json::{format_json, parse_or_default},
    tool_conventions::{ToolArguments, build_plan, classify_tool},
};

pub fn build_tool_call(Tool { id, name, input }: Tool) -> ToolCall {
    ToolCall {
        id: CallId(id.0),
        kind: classify_tool(&name.0),
        name: name.0,
        title: parse_or_default::<ToolArguments>(&input).into_title().unwrap_or_default(),
        input: format_json(&input),
    }
}

pub fn translate_delta(kind: Option<ItemKind>, delta: String) -> Option<AgentEvent> {
    match kind? {
        ItemKind::AgentMessage => Some(AgentEvent::Work(Work::Text(delta))),
        ItemKind::AgentReasoning => Some(AgentEvent::Work(Work::Thinking(delta))),
        _ => None,
    }
}

pub fn translate_ended_item(events: &mut Vec<AgentEvent>, Item { kind, status, detail, metadata, .. }: Item) {
    let is_completed = status == Status::Completed;
    match kind {
        Some(ItemKind::AgentMessage | ItemKind::AgentReasoning) => {
            let end = if is_completed { MessageEnd::Whole } else { MessageEnd::Cut };
            events.push(AgentEvent::Work(Work::MessageEnded(end)));
        }
        // An item with no result does not show that its command ended.
        Some(ItemKind::ToolCall | ItemKind::FileChange | ItemKind::CommandExecution)
            if let Some(call) =
                [&metadata.tool_result_for, &metadata.tool_call_id].into_iter().find(|id| !id.is_empty()) =>
        {
            events.push(AgentEvent::ToolEnded(ToolResult {
                call: CallId(call.clone()),
                status: if is_completed { ToolStatus::Done } else { ToolStatus::Failed },
                output: Some(detail.0),
                diffs: split_patch("", &metadata.mutation.diff),
            }));
            events.extend(metadata.task_updates.map(|updates| AgentEvent::Work(build_plan(updates.checklist.items))));
        }
        Some(ItemKind::ContextCompaction) if is_completed => {
            events.push(AgentEvent::Notice(NoticeKind::Compaction, "Codewhale compacted the conversation.".to_owned()));
        }
        _ => {}
    }
}

/// Returns `None` if the job `id` is still running.
pub fn find_job_exit(list: &JobList, id: &RpcId) -> Option<JobExit> {
    let Some(job) = list.jobs.iter().find(|job| job.job_id == *id) else { return Some(JobExit::UNFINISHED) };
    let status = match job.status {
        JobStatus::Running => return None,
        JobStatus::Completed => ToolStatus::Done,
        JobStatus::Killed => ToolStatus::Unfinished,
        JobStatus::Failed => ToolStatus::Failed,
    };
    Some(JobExit { status, output: Some(format!("{}{}", job.stdout_tail, job.stderr_tail)) })
}
