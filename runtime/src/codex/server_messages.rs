//! The notifications and requests that Codex sends, with only the fields that Midturn reads.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::external::{
    RpcId,
    json::{JsonText, deserialize_or_default},
};

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum ServerNotification {
    #[serde(rename = "serverRequest/resolved")]
    RequestResolved { request_id: RpcId },
    #[serde(rename = "warning")]
    Warning { message: String },
    #[serde(rename = "error")]
    Error { error: TurnError, will_retry: bool },
    #[serde(rename = "thread/tokenUsage/updated")]
    TokenUsageUpdated { token_usage: TokenUsage },
    #[serde(rename = "account/rateLimits/updated")]
    RateLimitsUpdated { rate_limits: RateLimits },
    #[serde(rename = "skills/changed")]
    SkillsChanged {},
    #[serde(rename = "turn/started")]
    TurnStarted { turn: Turn },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: Turn },
    #[serde(rename = "turn/plan/updated")]
    PlanUpdated { plan: Vec<TurnPlanStep> },
    #[serde(rename = "item/started")]
    ItemStarted { item: Item },
    #[serde(rename = "item/completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "item/agentMessage/delta")]
    MessageDelta { item_id: String, delta: String },
    #[serde(rename = "item/plan/delta")]
    PlanDelta { item_id: String, delta: String },
    #[serde(rename = "item/reasoning/textDelta")]
    ReasoningDelta { item_id: String, delta: String },
    #[serde(rename = "item/reasoning/summaryTextDelta")]
    ReasoningSummaryDelta { item_id: String, delta: String },
    #[serde(rename = "item/reasoning/summaryPartAdded")]
    ReasoningSummaryPartAdded { item_id: String },
    #[serde(rename = "item/commandExecution/outputDelta")]
    CommandOutputDelta { item_id: String, delta: String },
}

/// The parameters that identify the thread and turn of any notification.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NotificationScope {
    pub thread_id: String,
    pub turn_id: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum ServerRequest {
    /// `available_decisions` holds both strings and objects.
    #[serde(rename = "item/commandExecution/requestApproval")]
    ApproveCommand {
        item_id: JsonText,
        command: String,
        reason: String,
        available_decisions: Vec<Value>,
        additional_permissions: JsonText,
    },
    #[serde(rename = "item/fileChange/requestApproval")]
    ApproveFileChange { item_id: JsonText, grant_root: String, reason: String },
    #[serde(rename = "item/permissions/requestApproval")]
    ApprovePermissions { reason: String, permissions: Value },
    #[serde(rename = "item/tool/requestUserInput")]
    AskQuestions { questions: Vec<BlockingQuestion> },
    #[serde(rename = "mcpServer/elicitation/request")]
    Elicitation {
        message: String,
        #[serde(rename = "_meta")]
        meta: ElicitationMeta,
    },
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(tag = "codex_approval_kind", rename_all = "snake_case")]
pub enum ElicitationMeta {
    McpToolCall {
        tool_params: JsonText,
    },
    #[default]
    #[serde(skip)]
    Unknown,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub id: JsonText,
    pub status: TurnStatus,
    pub error: TurnError,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    Completed,
    Interrupted,
    #[default]
    Failed,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    pub codex_error_info: Option<ErrorInfo>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ErrorInfo {
    ContextWindowExceeded,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnPlanStep {
    pub step: JsonText,
    pub status: StepStatus,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StepStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    pub total: TokenCounts,
    pub last: TokenCounts,
    pub model_context_window: Option<u64>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenCounts {
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: Option<u64>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Item {
    UserMessage {
        client_id: String,
        content: Vec<InputPart>,
    },
    AgentMessage {
        id: JsonText,
        text: JsonText,
        questions: Vec<AsyncQuestion>,
    },
    Plan {
        id: JsonText,
        text: JsonText,
    },
    Reasoning {
        id: JsonText,
        summary: Vec<JsonText>,
    },
    ContextCompaction,
    CommandExecution {
        id: JsonText,
        status: ItemStatus,
        command: JsonText,
        command_actions: Vec<CommandAction>,
        aggregated_output: Option<JsonText>,
    },
    FileChange {
        id: JsonText,
        status: ItemStatus,
        changes: Vec<FileChange>,
    },
    McpToolCall {
        id: JsonText,
        status: CallStatus,
        server: JsonText,
        tool: String,
        arguments: JsonText,
        error: McpError,
        result: McpResult,
    },
    CollabAgentToolCall {
        id: JsonText,
        status: CallStatus,
        tool: String,
        prompt: JsonText,
        receiver_thread_ids: Vec<String>,
    },
    SubAgentActivity {
        kind: Option<ActivityKind>,
        agent_thread_id: String,
        agent_path: String,
    },
    WebSearch {
        id: JsonText,
        query: JsonText,
        action: JsonText,
    },
    ImageView {
        id: JsonText,
        path: JsonText,
    },
    #[default]
    #[serde(skip)]
    Unknown,
}

/// The status of an item that can need approval.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemStatus {
    #[default]
    Completed,
    Failed,
    Declined,
}

/// The status of an item that cannot be declined.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CallStatus {
    #[default]
    Completed,
    Failed,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandAction {
    pub command: JsonText,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    /// A unified diff for an update, and the file's content for an addition or a deletion.
    pub diff: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ChangeKind {
    Add,
    Delete,
    #[default]
    Update,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct McpError {
    pub message: Option<JsonText>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct McpResult {
    pub content: Option<JsonText>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InputPart {
    pub text: Option<String>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AsyncQuestion {
    pub title: String,
    pub options: Vec<String>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BlockingQuestion {
    pub id: String,
    pub question: String,
    pub options: Vec<QuestionOption>,
    pub is_secret: bool,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuestionOption {
    pub label: String,
    pub description: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RateLimits {
    pub limit_id: Option<String>,
    pub primary: Option<RateLimitWindow>,
    pub secondary: Option<RateLimitWindow>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RateLimitWindow {
    pub used_percent: u64,
    pub window_duration_mins: Option<u64>,
    pub resets_at: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ActivityKind {
    Started,
}
