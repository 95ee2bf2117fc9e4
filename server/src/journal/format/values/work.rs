//! The agent's output.

use intent::{
    CallId, Diff, Job, JobId, MessageEnd, Notice, NoticeKind, PlanStep, Progress, ToolCall, ToolKind, ToolResult,
    ToolStatus, Usage, Work,
};
use serde::{Deserialize, Serialize};
use serde_with::As;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Work", rename_all = "snake_case")]
pub enum StoredWork {
    Text(String),
    Thinking(String),
    MessageEnded(#[serde(with = "StoredMessageEnd")] MessageEnd),
    ToolCalled(#[serde(with = "StoredToolCall")] ToolCall),
    ToolOutput {
        call: CallId,
        text: String,
    },
    ToolEnded(#[serde(with = "StoredToolResult")] ToolResult),
    Plan(#[serde(with = "As::<Vec<StoredPlanStep>>")] Vec<PlanStep>),
    Notice(#[serde(with = "StoredNotice")] Notice),
    #[serde(rename = "memo")]
    RuntimeRecord(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MessageEnd", rename_all = "snake_case")]
pub enum StoredMessageEnd {
    Whole,
    Cut,
    Dropped,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolCall")]
pub struct StoredToolCall {
    id: CallId,
    name: String,
    #[serde(with = "StoredToolKind")]
    kind: ToolKind,
    title: String,
    input: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolKind", rename_all = "snake_case")]
pub enum StoredToolKind {
    Read,
    Edit,
    Search,
    Shell,
    Other,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolResult")]
pub struct StoredToolResult {
    call: CallId,
    #[serde(with = "StoredToolStatus")]
    status: ToolStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "As::<Vec<StoredDiff>>")]
    diffs: Vec<Diff>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolStatus", rename_all = "snake_case")]
pub enum StoredToolStatus {
    Done,
    Failed,
    Denied,
    Skipped,
    Backgrounded,
    Unfinished,
    Blocked,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Diff")]
pub struct StoredDiff {
    path: String,
    patch: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PlanStep")]
pub struct StoredPlanStep {
    text: String,
    #[serde(with = "StoredProgress")]
    progress: Progress,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Progress", rename_all = "snake_case")]
pub enum StoredProgress {
    Pending,
    Active,
    Done,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Notice")]
pub struct StoredNotice {
    #[serde(with = "StoredNoticeKind")]
    kind: NoticeKind,
    text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "NoticeKind", rename_all = "snake_case")]
pub enum StoredNoticeKind {
    Info,
    Warning,
    Retry,
    Compaction,
    Limit,
    UnusedGuidance,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Job")]
pub struct StoredJob {
    id: JobId,
    call: CallId,
    title: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Usage")]
pub struct StoredUsage {
    input: u64,
    cached: u64,
    output: u64,
    context_used: Option<u64>,
    context_window: Option<u64>,
}

protocol::impl_serde_as! {
    StoredDiff => Diff,
    StoredPlanStep => PlanStep,
}
