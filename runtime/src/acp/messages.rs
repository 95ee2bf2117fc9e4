//! The ACP methods that Midturn uses, and the message types that the schema crate lacks or parses too strictly.

use agent_client_protocol_schema::{v1, v2};
use intent::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::questions::Form;
use crate::external::{RpcId, json::deserialize_or_default};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

/// The session methods use the version 1 types, because those always include `mcpServers`, which some agents require.
#[derive(Serialize)]
#[serde(tag = "method", content = "params")]
pub enum ClientCall {
    #[serde(rename = "initialize")]
    Initialize {
        #[serde(flatten)]
        request: Box<v2::InitializeRequest>,
        #[serde(rename = "clientCapabilities", skip_serializing_if = "Option::is_none")]
        client_capabilities: Option<Box<v1::ClientCapabilities>>,
    },
    #[serde(rename = "session/new")]
    NewSession(v1::NewSessionRequest),
    #[serde(rename = "session/load")]
    LoadSession(v1::LoadSessionRequest),
    #[serde(rename = "session/resume")]
    ResumeSession(v1::LoadSessionRequest),
    #[serde(rename = "session/list")]
    ListSessions { cwd: String },
    #[serde(rename = "auth/status")]
    ReadAuthStatus {},
    #[serde(rename = "session/prompt")]
    Prompt(v2::PromptRequest),
    /// An extension of version 1.
    #[serde(rename = "_session/steering")]
    Steer {
        #[serde(flatten)]
        prompt: v2::PromptRequest,
        #[serde(rename = "_meta")]
        meta: SteeringMeta<SteeringOptions>,
    },
    #[serde(rename = "session/cancel")]
    CancelSession(v2::CancelSessionNotification),
    #[serde(rename = "terminal/cancel")]
    CancelTerminal(v2::CancelTerminalRequest),
    #[serde(rename = "tool_call/cancel")]
    CancelToolCall(v2::CancelToolCallRequest),
    #[serde(rename = "$/cancel_request")]
    CancelRequest(v2::CancelRequestNotification),
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum AgentNotification {
    /// The type of `update` depends on the version.
    #[serde(rename = "session/update")]
    SessionUpdate { session_id: String, update: Value },
    #[serde(rename = "$/cancel_request")]
    CancelRequest { request_id: RpcId },
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum AgentRequest<Permission> {
    #[serde(rename = "session/request_permission")]
    RequestPermission(Permission),
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum FormRequest {
    #[serde(rename = "elicitation/create")]
    Create(Form),
}

#[derive(Default, Serialize, Deserialize)]
pub struct SteeringMeta<T> {
    pub steering: T,
}

#[derive(Default, Deserialize)]
pub struct SteeringSupport {
    pub supported: bool,
}

#[derive(Serialize)]
#[serde(tag = "idleBehavior", rename_all = "camelCase")]
pub enum SteeringOptions {
    /// An idle agent rejects the steer instead of starting a turn.
    PromptRequired,
}

#[derive(Default, Deserialize)]
#[serde(tag = "outcome", rename_all = "camelCase")]
pub enum SteeringResponse {
    PromptRequired,
    #[default]
    #[serde(other)]
    Delivered,
}

/// The fields of both versions, because the version is not known until this response is parsed.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InitializeResponse {
    pub protocol_version: Value,
    pub agent_capabilities: v1::AgentCapabilities,
    pub capabilities: v2::AgentCapabilities,
    /// The agent's identity in version 1.
    pub agent_info: AgentInfo,
    /// The agent's identity in version 2.
    pub info: AgentInfo,
    pub auth_methods: Vec<AuthMethod>,
    #[serde(rename = "_meta")]
    pub meta: SteeringMeta<SteeringSupport>,
}

#[derive(Default, Deserialize)]
pub struct AgentInfo {
    pub name: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
pub struct AuthMethod {
    pub description: String,
}

/// The response to `session/new`, `session/load` or `session/resume`, in either version.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionResponse {
    pub session_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionList {
    pub sessions: Vec<ListedSession>,
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedSession {
    pub session_id: String,
    pub title: Option<String>,
    pub updated_at: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum AuthStatus {
    Unauthenticated,
    #[default]
    #[serde(other)]
    Other,
}

/// The `usage` field of an idle update or a version 1 prompt response. Agents send it, but the schema has removed it.
#[derive(Default, Deserialize)]
pub struct TurnUsage {
    usage: Option<TokenCounts>,
}

#[serde_with::apply(Option => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenCounts {
    total_tokens: u64,
    output_tokens: u64,
    thought_tokens: Option<u64>,
    cached_read_tokens: Option<u64>,
}

impl TurnUsage {
    pub fn into_usage(self) -> Option<Usage> {
        let counts = self.usage?;
        let output = counts.output_tokens.saturating_add(counts.thought_tokens.unwrap_or_default());
        Some(Usage {
            // Agents differ on whether `inputTokens` includes cached tokens, so the input is derived from the total.
            input: counts.total_tokens.saturating_sub(output),
            cached: counts.cached_read_tokens.unwrap_or_default(),
            output,
            ..Usage::default()
        })
    }
}
