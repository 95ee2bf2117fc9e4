//! The gateway's messages, with only the fields that Midturn uses.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::external::{
    RpcId,
    json::{JsonText, deserialize_or_default},
    tool_conventions::TodoItem,
};

#[derive(Serialize)]
#[serde(tag = "method", content = "params")]
pub enum ClientRequest<'a> {
    #[serde(rename = "session.create")]
    CreateSession { cwd: &'a str },
    #[serde(rename = "session.resume")]
    ResumeSession { session_id: &'a str },
    #[serde(rename = "session.steer")]
    Steer { session_id: &'a str, text: &'a str },
    #[serde(rename = "session.interrupt")]
    Interrupt { session_id: &'a str },
    #[serde(rename = "prompt.submit")]
    SubmitPrompt { session_id: &'a str, text: &'a str },
    #[serde(rename = "image.attach_bytes")]
    AttachImage { session_id: &'a str, content_base64: &'a str },
    #[serde(rename = "image.detach")]
    DetachImage { session_id: &'a str, path: &'a str },
    /// Applies to the oldest open request, or to every open request if `all` is set.
    #[serde(rename = "approval.respond")]
    RespondToApproval { session_id: &'a str, choice: ApprovalChoice, all: bool },
    /// Midturn has no terminal to read, so `text` is empty.
    #[serde(rename = "terminal.read.respond")]
    RespondToTerminalRead { request_id: RpcId, text: &'a str },
    #[serde(rename = "subagent.interrupt")]
    InterruptSubagent { session_id: &'a str, subagent_id: &'a str },
    #[serde(rename = "process.list")]
    ListProcesses { session_id: &'a str },
    #[serde(rename = "process.kill")]
    KillProcess { session_id: &'a str, process_id: RpcId },
    #[serde(rename = "commands.catalog")]
    ListCommands {},
    #[serde(rename = "command.dispatch")]
    DispatchCommand { session_id: &'a str, name: &'a str, arg: &'a str },
    /// Versions after 0.19 refuse all their own prompts unless the client declares `server_requests`.
    #[serde(rename = "client.capabilities")]
    DeclareCapabilities { server_requests: bool },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalChoice {
    Once,
    Session,
    Deny,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct SessionResponse {
    /// Valid only in this process.
    pub session_id: JsonText,
    /// The persistent id of a new session.
    pub stored_session_id: String,
    /// The persistent id of a resumed session.
    pub resumed: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct AttachImageResponse {
    pub path: String,
}

/// What Hermes did with a prompt or a steer.
#[derive(Default, PartialEq, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum SubmitStatus {
    Queued,
    Steered,
    #[default]
    #[serde(other)]
    Other,
}

/// The parameters of every notification. The type of `payload` depends on `kind`.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct EventEnvelope {
    pub session_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub payload: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum Event {
    #[serde(rename = "request.cancel", alias = "sudo.expire", alias = "secret.expire")]
    RequestExpired(RequestReference),
    #[serde(rename = "terminal.read.request")]
    TerminalReadRequest(RequestReference),
    #[serde(rename = "subagent.start")]
    SubagentStart(SubagentProgress),
    #[serde(rename = "subagent.tool")]
    SubagentTool(SubagentProgress),
    #[serde(rename = "subagent.complete")]
    SubagentComplete(SubagentProgress),
    #[serde(rename = "message.start")]
    MessageStart {},
    #[serde(rename = "message.delta")]
    MessageDelta(TextPayload),
    #[serde(rename = "message.interim")]
    MessageInterim(TextPayload),
    #[serde(rename = "message.complete")]
    MessageComplete(Completion),
    #[serde(rename = "reasoning.delta")]
    ReasoningDelta(TextPayload),
    #[serde(rename = "tool.start")]
    ToolStart(ToolPayload),
    #[serde(rename = "tool.complete")]
    ToolComplete(ToolPayload),
    #[serde(rename = "status.update")]
    StatusUpdate(StatusUpdate),
    #[serde(rename = "error")]
    Error(ErrorPayload),
    #[serde(rename = "session.info")]
    SessionInfo {},
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct SubagentProgress {
    pub subagent_id: String,
    pub parent_id: Option<String>,
    pub goal: String,
    pub tool_name: String,
    /// A preview of the call, or of the result.
    pub text: String,
    pub status: String,
    pub summary: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct RequestReference {
    #[serde(alias = "id")]
    pub request_id: RpcId,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct TextPayload {
    pub text: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ErrorPayload {
    pub message: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct StatusUpdate {
    pub kind: Option<StatusKind>,
    pub text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatusKind {
    Compacting,
    Lifecycle,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Completion {
    pub status: CompletionStatus,
    pub text: String,
    /// `text` was already sent as an interim message.
    pub response_previewed: bool,
    pub usage: CumulativeUsage,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CompletionStatus {
    Complete,
    Interrupted,
    #[default]
    Error,
}

/// `prompt` and `completion` count tokens from the start of the process.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct CumulativeUsage {
    pub prompt: u64,
    pub completion: u64,
    pub context_used: Option<u64>,
    pub context_max: Option<u64>,
}

/// `args`, `result` and `todos` are present only when the call completes.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ToolPayload {
    pub tool_id: JsonText,
    pub name: String,
    pub context: String,
    pub args: Value,
    pub result: Value,
    pub todos: Option<Vec<TodoItem>>,
}

/// The fields that most tools use in [`ToolPayload::result`].
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ToolOutput {
    pub error: Option<String>,
    pub exit_code: i64,
    pub output: Option<String>,
    pub content: Option<String>,
    pub diff: String,
}
