//! What an agent does during a run, in terms that every runtime maps onto.

use serde::{Deserialize, Serialize};

use crate::CallId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// A delta of the message that is streaming.
    Text(String),
    Thinking(String),
    /// Closes the text and thinking since the last message, tool call, notice or steer.
    MessageEnded(MessageEnd),
    /// A complete call that is about to run. While it runs, another event with the same id updates it.
    ToolCalled(ToolCall),
    /// A delta of a running call's output.
    ToolOutput {
        call: CallId,
        text: String,
    },
    ToolEnded(ToolResult),
    /// The whole plan. A later plan in the same run replaces it.
    Plan(Vec<PlanStep>),
    Notice(Notice),
    /// Opaque data from which a runtime rebuilds its conversation. It is never rendered.
    RuntimeRecord(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageEnd {
    Whole,
    /// Truncated. The agent's conversation keeps the partial text.
    Cut,
    /// Shown to the user, but absent from the agent's conversation.
    Dropped,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: CallId,
    /// The tool name that the model used.
    pub name: String,
    pub kind: ToolKind,
    /// The call's target, such as a path, a pattern or a command.
    pub title: String,
    /// The arguments, usually as JSON.
    pub input: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Search,
    Shell,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call: CallId,
    pub status: ToolStatus,
    /// Replaces the streamed output, if given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<Diff>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Done,
    Failed,
    Denied,
    /// Never started, because of a steer or a stop.
    Skipped,
    /// Continues as a [`Job`](crate::Job).
    Backgrounded,
    /// The run ended before the call did.
    Unfinished,
    /// The command failed after the sandbox had blocked one of its operations.
    Blocked,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub path: String,
    /// Unified diff hunks.
    pub patch: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Pending,
    Active,
    Done,
}

/// A system message in the timeline. It is never the final answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: NoticeKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    Info,
    Warning,
    Retry,
    Compaction,
    Limit,
    UnusedGuidance,
}

impl Work {
    pub fn new_notice(kind: NoticeKind, text: impl Into<String>) -> Self {
        Self::Notice(Notice { kind, text: text.into() })
    }

    /// Appends `next` if it is a delta of the same stream, and returns whether it did.
    pub fn merge_delta(&mut self, next: &Self) -> bool {
        match (self, next) {
            (Self::Text(text), Self::Text(delta)) | (Self::Thinking(text), Self::Thinking(delta)) => {
                text.push_str(delta)
            }
            (Self::ToolOutput { call, text }, Self::ToolOutput { call: next_call, text: delta })
                if call == next_call =>
            {
                text.push_str(delta);
            }
            _ => return false,
        }
        true
    }

    /// Whether this event proves that a model replied.
    pub(crate) fn is_model_output(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Thinking(_) | Self::ToolCalled(_))
    }

    /// Whether this event can be part of a final answer.
    pub(crate) fn is_answer(&self) -> bool {
        matches!(self, Self::Text(text) if !text.trim().is_empty())
    }
}
