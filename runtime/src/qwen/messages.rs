//! Qwen Code's extensions of ACP, with only the fields that Midturn uses.

use std::collections::BTreeMap;

use agent_client_protocol_schema::v2::{RequestPermissionOutcome, StopReason};
use intent::{Choice, Question};
use serde::{Deserialize, Serialize};

use crate::external::json::deserialize_or_default;

/// The capability with which a question accepts free text.
pub const STRUCTURED_QUESTIONS: &str = "qwen.structuredQuestions";
/// A request if the client may postpone the turn, and otherwise a notification.
pub const START_TURN_METHOD: &str = "_qwencode/start_turn";
pub const END_TURN_METHOD: &str = "_qwencode/end_turn";
/// The option that allows a call, submits answers or accepts a plan, and grants nothing more.
pub const PROCEED_OPTION: &str = "proceed_once";

#[derive(Serialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum ExtensionCall<'a> {
    #[serde(rename = "qwen/status/session/tasks")]
    ListTasks { session_id: &'a str },
    #[serde(rename = "qwen/control/session/task/cancel")]
    CancelTask { session_id: &'a str, task_id: &'a str, task_kind: &'a str },
}

#[derive(Serialize)]
pub struct StartTurnResponse {
    pub accepted: bool,
}

#[derive(Default, Deserialize)]
pub struct TurnEnd {
    pub reason: Option<StopReason>,
}

/// A session update, or the call in a permission request.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    pub tool_call_id: String,
    pub title: String,
    pub status: String,
    pub content: TextBlock,
    pub raw_input: CallInput,
    pub raw_output: SubagentOutput,
    #[serde(rename = "_meta")]
    pub meta: UpdateMeta,
}

#[derive(Default, Deserialize)]
pub struct TextBlock {
    pub text: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct CallInput {
    pub command: Option<String>,
    pub description: String,
    pub prompt: Option<String>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SubagentOutput {
    pub execution_mode: String,
    pub status: TaskStatus,
    pub terminate_reason: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdateMeta {
    pub tool_name: String,
    /// The call that started the subagent to which the update belongs.
    pub parent_tool_call_id: Option<String>,
    pub subagent_session_ready: bool,
    pub source: Option<MessageSource>,
    pub qwen_questions: Vec<AskedQuestion>,
}

/// The source of a message that the model did not write.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageSource {
    /// A task has just ended.
    BackgroundTaskCompleted,
    /// The model is told of a task.
    BackgroundNotification,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AskedQuestion {
    question: String,
    options: Vec<Choice>,
    multi_select: bool,
}

#[derive(Serialize)]
pub struct QuestionResponse {
    pub outcome: RequestPermissionOutcome,
    /// The keys are the indices of the questions.
    pub answers: BTreeMap<usize, String>,
}

#[derive(Deserialize)]
pub struct TaskList {
    tasks: Vec<Task>,
}

/// A subagent or a background command.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub kind: String,
    tool_use_id: String,
    pub status: TaskStatus,
    pub error: String,
    pub is_backgrounded: bool,
    pub stats: TaskStats,
    /// The last few calls, oldest first.
    pub recent_activities: Vec<Activity>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    #[serde(alias = "paused", alias = "background")]
    Running,
    Completed,
    Cancelled,
    #[default]
    Failed,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskStats {
    pub tool_uses: usize,
}

#[derive(Deserialize)]
pub struct Activity {
    pub name: String,
    pub description: String,
}

impl From<AskedQuestion> for Question {
    fn from(AskedQuestion { question, options, multi_select }: AskedQuestion) -> Self {
        Self { text: question, choices: options, allows_multiple: multi_select, is_secret: false }
    }
}

impl TaskList {
    /// Returns the task that the call `call_id` started.
    pub fn find_task(&self, call_id: &str) -> Option<&Task> {
        self.tasks.iter().rfind(|task| task.tool_use_id == call_id)
    }
}
