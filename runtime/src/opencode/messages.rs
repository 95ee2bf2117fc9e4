//! The HTTP API's messages, with only the fields that Midturn uses.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::external::{MethodCall, json::deserialize_or_default};

pub enum ApiRequest<'a> {
    StreamEvents,
    ListTerminals,
    ListTools,
    AbortSession(&'a str),
    ReplyToPermission(&'a str, PermissionReply),
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PermissionReply {
    Once,
    Reject,
}

impl ApiRequest<'_> {
    pub fn into_call(self) -> MethodCall {
        let (method, params) = match self {
            Self::StreamEvents => ("GET /global/event".to_owned(), Value::Null),
            Self::ListTerminals => ("GET /pty".to_owned(), Value::Null),
            Self::ListTools => ("GET /experimental/tool/ids".to_owned(), Value::Null),
            Self::AbortSession(id) => (format!("POST /session/{id}/abort"), json!({})),
            Self::ReplyToPermission(id, reply) => (format!("POST /permission/{id}/reply"), json!({"reply": reply})),
        };
        MethodCall { method, params }
    }
}

#[derive(Deserialize)]
pub struct EventEnvelope {
    pub payload: Event,
}

#[derive(Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub properties: EventProperties,
}

#[derive(Clone, Copy, Deserialize)]
pub enum EventKind {
    #[serde(rename = "session.status")]
    SessionStatus,
    #[serde(rename = "session.error")]
    SessionError,
    #[serde(rename = "message.part.updated")]
    PartUpdated,
    #[serde(rename = "message.part.delta")]
    PartDelta,
    #[serde(rename = "permission.asked")]
    PermissionAsked,
    #[serde(rename = "permission.replied")]
    PermissionReplied,
}

/// Each kind of event has `session_id`, and some of the other fields.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
pub struct EventProperties {
    #[serde(rename = "sessionID")]
    pub session_id: String,
    pub status: Option<SessionStatus>,
    pub error: SessionError,
    pub part: Option<Part>,
    #[serde(rename = "partID")]
    pub part_id: String,
    pub delta: String,
    /// The id of a permission request.
    #[serde(alias = "requestID")]
    pub id: String,
    /// The name of the permission that is requested.
    pub permission: String,
    pub patterns: Vec<String>,
    pub metadata: Metadata,
    pub tool: Option<CallReference>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SessionStatus {
    Busy,
    Idle,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct SessionError {
    pub name: String,
    pub data: ErrorData,
}

#[derive(Default, Deserialize)]
pub struct ErrorData {
    pub message: String,
}

#[derive(Deserialize)]
pub struct CallReference {
    #[serde(rename = "callID")]
    pub call_id: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Part {
    Reasoning {
        id: String,
    },
    Tool {
        tool: String,
        #[serde(rename = "callID")]
        call_id: String,
        state: Box<ToolState>,
    },
    StepFinish,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
pub struct ToolState {
    pub status: Option<CallStatus>,
    pub title: String,
    pub input: Value,
    pub output: Option<String>,
    pub error: Option<String>,
    pub metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Completed,
    Error,
}

#[serde_with::apply(Option => #[serde(default, deserialize_with = "deserialize_or_default")], String => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Metadata {
    /// The session of the subagent that a `task` call runs.
    #[serde(rename = "sessionId")]
    pub subagent_id: Option<String>,
    pub command: Option<String>,
    pub filepath: String,
    pub diff: String,
    /// The exit code of a command is null if the command was killed.
    #[serde(default, rename = "exit", deserialize_with = "deserialize_is_null")]
    pub is_killed: bool,
}

fn deserialize_is_null<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Value::deserialize(deserializer).map(|value| value.is_null())
}
