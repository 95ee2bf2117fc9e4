//! Codewhale's requests, responses and events, with only the fields that Midturn uses.

use intent::Choice;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::external::{
    MethodCall, RpcId,
    json::{JsonText, deserialize_or_default},
    tool_conventions::TodoItem,
};

/// Serializes as the request's body. The skipped fields are parts of its path.
#[derive(Serialize)]
#[serde(untagged)]
pub enum ApiRequest<'a> {
    GetRuntimeInfo,
    CreateThread {
        workspace: &'a str,
    },
    ResumeThread {
        #[serde(skip)]
        thread: &'a str,
    },
    GetThread {
        #[serde(skip)]
        thread: &'a str,
    },
    StreamEvents {
        #[serde(skip)]
        thread: &'a str,
        #[serde(skip)]
        since_seq: u64,
    },
    StartTurn {
        #[serde(skip)]
        thread: &'a str,
        prompt: String,
        images: Vec<Image>,
        #[serde(flatten)]
        settings: TurnSettings<'a>,
    },
    SteerTurn {
        #[serde(skip)]
        thread: &'a str,
        #[serde(skip)]
        turn: &'a str,
        prompt: &'a str,
    },
    InterruptTurn {
        #[serde(skip)]
        thread: &'a str,
        #[serde(skip)]
        turn: &'a str,
    },
    DecideApproval {
        #[serde(skip)]
        approval: &'a str,
        decision: ApprovalDecision,
        remember: bool,
    },
    ListModels {
        #[serde(skip)]
        provider: &'a str,
    },
    ListJobs {
        #[serde(skip)]
        thread: &'a str,
    },
    KillJob {
        #[serde(skip)]
        thread: &'a str,
        #[serde(skip)]
        job: &'a str,
    },
    CancelSubagent {
        #[serde(skip)]
        subagent: &'a str,
    },
    AnswerUserInput {
        #[serde(skip)]
        thread: &'a str,
        #[serde(skip)]
        input: &'a str,
        answers: Vec<Answer>,
    },
}

impl ApiRequest<'_> {
    /// The call's method is the HTTP method and the path.
    pub fn into_call(self) -> MethodCall {
        let method = match &self {
            Self::GetRuntimeInfo => "GET /v1/runtime/info".to_owned(),
            Self::CreateThread { .. } => "POST /v1/threads".to_owned(),
            Self::ResumeThread { thread } => format!("POST /v1/threads/{thread}/resume"),
            Self::GetThread { thread } => format!("GET /v1/threads/{thread}"),
            Self::StreamEvents { thread, since_seq } => {
                format!("GET /v1/threads/{thread}/events?since_seq={since_seq}")
            }
            Self::StartTurn { thread, .. } => format!("POST /v1/threads/{thread}/turns"),
            Self::SteerTurn { thread, turn, .. } => format!("POST /v1/threads/{thread}/turns/{turn}/steer"),
            Self::InterruptTurn { thread, turn } => format!("POST /v1/threads/{thread}/turns/{turn}/interrupt"),
            Self::DecideApproval { approval, .. } => format!("POST /v1/approvals/{approval}"),
            Self::ListModels { provider } => format!("GET /v1/providers/{provider}/models"),
            Self::ListJobs { thread } => format!("GET /v1/threads/{thread}/jobs"),
            Self::KillJob { thread, job } => format!("POST /v1/threads/{thread}/jobs/{job}/kill"),
            Self::CancelSubagent { subagent } => format!("POST /v1/agent-runs/{subagent}/cancel"),
            Self::AnswerUserInput { thread, input, .. } => format!("POST /v1/user-input/{thread}/{input}"),
        };
        MethodCall { method, params: json!(self) }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub mime: String,
    pub data_base64: String,
}

#[derive(Serialize)]
pub struct TurnSettings<'a> {
    pub mode: &'a str,
    pub permission_posture: &'a str,
    pub model: &'a str,
}

#[derive(Serialize)]
pub struct Answer {
    /// The question's id.
    pub id: String,
    pub label: String,
    pub value: String,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalDecision {
    Allow,
    Deny,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct RuntimeInfo {
    pub codewhale_version: JsonText,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Thread {
    pub id: JsonText,
    pub model: String,
    pub model_provider_id: String,
}

#[derive(Default, Deserialize)]
pub struct ModelList {
    pub models: Vec<Model>,
}

#[derive(Deserialize)]
pub struct Model {
    pub id: String,
}

#[derive(Deserialize)]
pub struct JobList {
    pub jobs: Vec<Job>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
pub struct Job {
    pub job_id: RpcId,
    pub status: JobStatus,
    pub stdout_tail: String,
    pub stderr_tail: String,
}

#[derive(Default, Deserialize)]
pub enum JobStatus {
    Running,
    Completed,
    Killed,
    #[default]
    Failed,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ThreadDetail {
    pub latest_seq: u64,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct StartTurnResponse {
    pub turn: Turn,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Turn {
    pub id: JsonText,
    pub status: Status,
    pub error: String,
}

/// The final status of a turn or an item.
#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    Interrupted,
    Canceled,
    #[default]
    Failed,
}

/// The type of `payload` depends on `event`.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct EventEnvelope {
    pub event: String,
    pub turn_id: Option<String>,
    pub payload: Map<String, Value>,
}

impl EventEnvelope {
    /// Returns `None` for an event that Midturn does not use.
    pub fn into_event(self) -> Option<Event> {
        MethodCall { method: self.event, params: self.payload.into() }.to_typed()
    }
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum Event {
    #[serde(rename = "item.started")]
    ItemStarted { item: Item, tool: Option<Tool> },
    #[serde(rename = "item.delta")]
    ItemDelta { kind: Option<ItemKind>, delta: JsonText },
    #[serde(rename = "item.completed", alias = "item.failed", alias = "item.interrupted", alias = "item.canceled")]
    ItemEnded { item: Item },
    #[serde(rename = "turn.steered")]
    SteerCommitted { input: String },
    #[serde(rename = "turn.steer_dropped")]
    SteerDropped { input: String },
    #[serde(rename = "approval.required")]
    ApprovalRequired { approval_id: JsonText, tool_call_id: JsonText, tool_name: String, input: Value },
    #[serde(rename = "approval.decided")]
    ApprovalDecided { approval_id: JsonText },
    #[serde(rename = "user_input.required")]
    UserInputRequired { id: String, request: UserInputRequest },
    #[serde(rename = "user_input.answered", alias = "user_input.canceled")]
    UserInputClosed { id: String },
    #[serde(rename = "agent.spawned")]
    SubagentStarted(SubagentStatus),
    #[serde(rename = "agent.progress")]
    SubagentProgressed(SubagentStatus),
    #[serde(rename = "agent.completed")]
    SubagentEnded(SubagentStatus),
    #[serde(rename = "turn.started")]
    TurnStarted {},
    #[serde(rename = "turn.usage")]
    TurnUsage { usage: TokenCounts },
    #[serde(rename = "turn.completed")]
    TurnCompleted { turn: Turn },
}

#[derive(Default, Deserialize)]
pub struct UserInputRequest {
    pub questions: Vec<AskedQuestion>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
pub struct AskedQuestion {
    pub id: String,
    pub question: String,
    pub options: Vec<Choice>,
    pub multi_select: bool,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct SubagentStatus {
    pub agent_id: String,
    pub agent_name: Option<String>,
    pub parent_run_id: Option<String>,
    pub worker_status: String,
    /// Its `detail` has the form `Sub-agent NAME STATE: TEXT`.
    pub item: Item,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct TokenCounts {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub prompt_cache_hit_tokens: u64,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Tool {
    pub id: JsonText,
    pub name: JsonText,
    pub input: Value,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Item {
    pub id: JsonText,
    pub kind: Option<ItemKind>,
    pub status: Status,
    pub detail: JsonText,
    pub metadata: ItemMetadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    AgentMessage,
    AgentReasoning,
    ToolCall,
    FileChange,
    CommandExecution,
    ContextCompaction,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ItemMetadata {
    /// The id of the call whose result this item holds. Empty if the item was only marked as interrupted.
    pub tool_result_for: String,
    /// The result of a question has only this id.
    pub tool_call_id: String,
    /// The call's command continues as the job `task_id`.
    pub backgrounded: bool,
    pub task_id: RpcId,
    pub mutation: Mutation,
    pub task_updates: Option<TaskUpdates>,
}

#[derive(Default, Deserialize)]
pub struct Mutation {
    pub diff: String,
}

#[derive(Deserialize)]
pub struct TaskUpdates {
    pub checklist: Checklist,
}

#[derive(Deserialize)]
pub struct Checklist {
    pub items: Vec<TodoItem>,
}
