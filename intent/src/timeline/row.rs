//! The timeline's data types.

use serde::{Deserialize, Serialize};

use crate::{
    Diff, Message, MessageEnd, Notice, OpenRequest, PlanStep, Reason, RequestId, RunId, RunOrigin, RunResult,
    SteerTimes, Subagent, Timestamp, ToolCall, ToolResult, ToolStatus, UserResponse,
};

/// A contiguous range of a session's runs, in start order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timeline {
    pub turns: Vec<Turn>,
}

/// The rows of one run. After the run has ended, only the row of a backgrounded call can change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub run: RunId,
    pub origin: RunOrigin,
    pub started: Timestamp,
    /// For a subagent that started while its parent was active, the parent's row count at that time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_row_count: Option<usize>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Row {
    /// `fallback` is the reason why a message that was typed as a steer was sent as a turn.
    User {
        message: Message,
        fallback: Option<Reason>,
    },
    Steer(PlacedSteer),
    /// A delivered steer with no evidence that it entered the conversation.
    Unconfirmed {
        message: Message,
        times: SteerTimes,
        may_linger: bool,
    },
    Text(TextBlock),
    Thinking(TextBlock),
    Tool(Tool),
    Plan(Vec<PlanStep>),
    /// Questions or a proposed plan. A permission request is part of its call's row.
    Request {
        request: OpenRequest,
        response: Option<UserResponse>,
    },
    Notice(Notice),
    End {
        result: RunResult,
        at: Timestamp,
    },
    /// A placeholder for a row that [`Turn::unload_rows`] left out of a page.
    Unloaded(UnloadedRow),
}

/// The Worklog's summary counts tool calls, so a placeholder records whether it stands for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnloadedRow {
    Tool,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlacedSteer {
    pub message: Message,
    pub times: SteerTimes,
    pub placed: Timestamp,
    /// The steer went in as the agent's next prompt.
    #[serde(default)]
    pub preempted: bool,
    pub applied: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextBlock {
    pub text: String,
    /// `None` while the text is streaming.
    pub end: Option<MessageEnd>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    pub call: ToolCall,
    /// `None` while the call is running.
    pub status: Option<ToolStatus>,
    pub output: String,
    pub diffs: Vec<Diff>,
    /// The call's latest permission request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ToolApproval>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolApproval {
    pub request: RequestId,
    /// `None` until the user responds.
    pub is_allowed: Option<bool>,
    pub is_withdrawn: bool,
}

impl ToolApproval {
    /// Whether the request got no response and was not withdrawn, so that its call cannot have started.
    pub fn is_unanswered(self) -> bool {
        self.is_allowed.is_none() && !self.is_withdrawn
    }
}

impl Timeline {
    pub fn find_turn(&self, run: RunId) -> Option<&Turn> {
        self.turns.iter().rfind(|turn| turn.run == run)
    }

    pub(crate) fn find_turn_mut(&mut self, run: RunId) -> Option<&mut Turn> {
        self.turns.iter_mut().rfind(|turn| turn.run == run)
    }
}

impl Turn {
    pub fn get_subagent(&self) -> Option<&Subagent> {
        if let RunOrigin::Subagent(subagent) = &self.origin { Some(subagent) } else { None }
    }

    /// `None` while the run is active.
    pub fn get_result(&self) -> Option<&RunResult> {
        match self.rows.last()? {
            Row::End { result, .. } => Some(result),
            _ => None,
        }
    }
}

impl Tool {
    pub fn is_backgrounded(&self) -> bool {
        self.status == Some(ToolStatus::Backgrounded)
    }

    /// The output of a backgrounded call says that it is running, so a result that has no output is noted after it.
    pub fn apply_job_result(&mut self, result: &ToolResult) {
        self.apply_result(result);
        if result.status == ToolStatus::Unfinished && result.output.is_none() {
            self.output.push_str("\n[The job was ended before it reported a result.]");
        }
    }

    pub(crate) fn apply_result(&mut self, result: &ToolResult) {
        self.status = Some(result.status);
        self.diffs.clone_from(&result.diffs);
        if let Some(output) = &result.output {
            self.output.clone_from(output);
        }
    }
}

impl Row {
    /// The user's message, if this is a user or steer row.
    pub fn get_message(&self) -> Option<&Message> {
        match self {
            Self::User { message, .. } | Self::Unconfirmed { message, .. } => Some(message),
            Self::Steer(steer) => Some(&steer.message),
            _ => None,
        }
    }

    /// The value of `kind` in the HTTP API, and of the `data-kind` attribute.
    pub fn get_kind_name(&self) -> &'static str {
        match self {
            Self::User { .. } => "user",
            Self::Steer(_) | Self::Unconfirmed { .. } => "steer",
            Self::Text(_) => "text",
            Self::Thinking(_) => "thinking",
            Self::Tool(_) => "tool",
            Self::Plan(_) => "plan",
            Self::Request { .. } => "request",
            Self::Notice(_) => "notice",
            Self::End { .. } => "end",
            Self::Unloaded(_) => "unloaded",
        }
    }

    pub(crate) fn is_tool_call(&self) -> bool {
        matches!(self, Self::Tool(_) | Self::Unloaded(UnloadedRow::Tool))
    }

    /// Whether this is non-blank text that the agent did not drop.
    pub(crate) fn is_retained_text(&self) -> bool {
        matches!(self, Self::Text(block) if block.end != Some(MessageEnd::Dropped) && !block.text.trim().is_empty())
    }
}
