//! The messages that Midturn sends to Codex.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::external::RpcId;

#[derive(Serialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum ClientRequest {
    #[serde(rename = "initialize")]
    Initialize { client_info: ClientInfo, capabilities: ClientCapabilities },
    #[serde(rename = "account/read")]
    ReadAccount {},
    #[serde(rename = "account/rateLimits/read")]
    ReadRateLimits,
    #[serde(rename = "config/read")]
    ReadConfig { cwd: String },
    #[serde(rename = "model/list")]
    ListModels {},
    #[serde(rename = "skills/list")]
    ListSkills { cwds: Vec<String> },
    #[serde(rename = "thread/list")]
    ListThreads { cwd: String, source_kinds: Vec<SourceKind>, sort_key: SortKey, limit: u32 },
    #[serde(rename = "thread/turns/list")]
    ListTurns { thread_id: String, cursor: Option<String>, sort_direction: SortDirection, items_view: ItemsView },
    #[serde(rename = "thread/start")]
    StartThread(ThreadOptions),
    #[serde(rename = "thread/resume")]
    ResumeThread {
        thread_id: String,
        exclude_turns: bool,
        #[serde(flatten)]
        options: ThreadOptions,
    },
    #[serde(rename = "thread/settings/update")]
    UpdateThread {
        thread_id: String,
        #[serde(flatten)]
        settings: TurnSettings,
    },
    #[serde(rename = "thread/compact/start")]
    CompactThread { thread_id: String },
    #[serde(rename = "review/start")]
    StartReview { thread_id: String, target: ReviewTarget },
    #[serde(rename = "turn/start")]
    StartTurn {
        #[serde(flatten)]
        message: UserMessage,
        #[serde(flatten)]
        settings: TurnSettings,
    },
    #[serde(rename = "turn/steer")]
    SteerTurn {
        expected_turn_id: String,
        #[serde(flatten)]
        message: UserMessage,
    },
    #[serde(rename = "turn/interrupt")]
    InterruptTurn { thread_id: String, turn_id: String },
    #[serde(rename = "thread/backgroundTerminals/list")]
    ListBackgroundTerminals { thread_id: String },
    #[serde(rename = "thread/backgroundTerminals/terminate")]
    TerminateBackgroundTerminal { thread_id: String, process_id: RpcId },
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "method", rename_all = "camelCase")]
pub enum ClientNotification {
    Initialized,
}

#[derive(Serialize, JsonSchema)]
pub struct ClientInfo {
    pub name: &'static str,
    pub title: &'static str,
    pub version: &'static str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientCapabilities {
    pub experimental_api: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOptions {
    pub cwd: String,
    pub approvals_reviewer: ApprovalsReviewer,
    pub approval_policy: ApprovalPolicy,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ApprovalsReviewer {
    User,
}

#[derive(Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalPolicy {
    Untrusted,
    OnRequest,
}

/// Exactly one of `sandbox_policy` and `permissions` is set.
#[derive(PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSettings {
    pub approval_policy: ApprovalPolicy,
    pub sandbox_policy: Option<SandboxPolicy>,
    /// The name of a permission profile.
    pub permissions: Option<String>,
    pub collaboration_mode: CollaborationMode,
}

#[derive(PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum SandboxPolicy {
    ReadOnly,
    WorkspaceWrite {
        writable_roots: Vec<String>,
        network_access: bool,
        exclude_tmpdir_env_var: bool,
        exclude_slash_tmp: bool,
    },
    DangerFullAccess,
}

#[derive(PartialEq, Serialize, JsonSchema)]
pub struct CollaborationMode {
    pub mode: CollaborationKind,
    pub settings: ModelSettings,
}

#[derive(PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CollaborationKind {
    Plan,
    Default,
}

#[derive(PartialEq, Serialize, JsonSchema)]
pub struct ModelSettings {
    pub model: String,
    pub reasoning_effort: Option<String>,
    /// `None` selects Codex's own instructions for the mode.
    pub developer_instructions: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ReviewTarget {
    UncommittedChanges,
    Custom { instructions: String },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SourceKind {
    Cli,
    Exec,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SortKey {
    UpdatedAt,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SortDirection {
    Asc,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemsView {
    Full,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserMessage {
    pub thread_id: String,
    pub client_user_message_id: String,
    pub input: Vec<UserInput>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum UserInput {
    Text { text: String },
    Image { url: String },
    Skill { name: String, path: String },
}

#[derive(Serialize, JsonSchema)]
pub struct ApprovalResponse {
    pub decision: ApprovalDecision,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ApprovalDecision {
    Accept,
    Decline,
    Cancel,
}

#[derive(Serialize, JsonSchema)]
pub struct CommandResponse {
    pub decision: RuleDecision,
}

/// Codex offers this decision in a request, and stores its rule in the user's config when it is chosen.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RuleDecision {
    AcceptWithExecpolicyAmendment { execpolicy_amendment: Vec<String> },
}

/// The granted permissions last until the turn ends.
#[derive(Serialize)]
pub struct PermissionsResponse {
    pub permissions: Value,
}

#[derive(Serialize, JsonSchema)]
pub struct AnswersResponse {
    /// The keys are the ids of the questions.
    pub answers: BTreeMap<String, Answer>,
}

#[derive(Serialize, JsonSchema)]
pub struct Answer {
    pub answers: Vec<String>,
}

/// Codex requests approval of an MCP call as a form with no fields.
#[derive(Serialize, JsonSchema)]
pub struct ElicitationResponse {
    pub action: ElicitationAction,
    pub content: EmptyForm,
}

#[derive(Serialize, JsonSchema)]
pub struct EmptyForm {}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ElicitationAction {
    Accept,
    Decline,
    Cancel,
}
