//! The agent's output.

use intent::{
    CallId, Diff, Job, JobId, MessageEnd, Notice, NoticeKind, PlanStep, Progress, ToolCall, ToolKind, ToolResult,
    ToolStatus, Usage, Work,
};
use serde::{Deserialize, Serialize};
use serde_with::As;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Work", rename_all = "snake_case")]
pub enum ApiWork {
    Text(String),
    Thinking(String),
    MessageEnded(#[serde(with = "ApiMessageEnd")] MessageEnd),
    ToolCalled(#[serde(with = "ApiToolCall")] ToolCall),
    ToolOutput {
        call: CallId,
        text: String,
    },
    ToolEnded(#[serde(with = "ApiToolResult")] ToolResult),
    Plan(#[serde(with = "As::<Vec<ApiPlanStep>>")] Vec<PlanStep>),
    Notice(#[serde(with = "ApiNotice")] Notice),
    #[serde(rename = "memo")]
    RuntimeRecord(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MessageEnd", rename_all = "snake_case")]
pub enum ApiMessageEnd {
    Whole,
    Cut,
    Dropped,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolCall")]
pub struct ApiToolCall {
    id: CallId,
    name: String,
    #[serde(with = "ApiToolKind")]
    kind: ToolKind,
    title: String,
    input: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolKind", rename_all = "snake_case")]
pub enum ApiToolKind {
    Read,
    Edit,
    Search,
    Shell,
    Other,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolResult")]
pub struct ApiToolResult {
    call: CallId,
    #[serde(with = "ApiToolStatus")]
    status: ToolStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "As::<Vec<ApiDiff>>")]
    diffs: Vec<Diff>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ToolStatus", rename_all = "snake_case")]
pub enum ApiToolStatus {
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
pub struct ApiDiff {
    path: String,
    patch: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PlanStep")]
pub struct ApiPlanStep {
    text: String,
    #[serde(with = "ApiProgress")]
    progress: Progress,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Progress", rename_all = "snake_case")]
pub enum ApiProgress {
    Pending,
    Active,
    Done,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Notice")]
pub struct ApiNotice {
    #[serde(with = "ApiNoticeKind")]
    kind: NoticeKind,
    text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "NoticeKind", rename_all = "snake_case")]
pub enum ApiNoticeKind {
    Info,
    Warning,
    Retry,
    Compaction,
    Limit,
    UnusedGuidance,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Job")]
pub struct ApiJob {
    id: JobId,
    call: CallId,
    title: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Usage")]
pub struct ApiUsage {
    input: u64,
    cached: u64,
    output: u64,
    context_used: Option<u64>,
    context_window: Option<u64>,
}

crate::impl_serde_as! {
    ApiDiff => Diff,
    ApiPlanStep => PlanStep,
    ApiMessageEnd => MessageEnd,
    ApiToolStatus => ToolStatus,
    ApiJob => Job,
}
