//! The JSON Schemas of the adapter's message types, which the conformance suite compares with Codex's own.

use schemars::schema_for;
use serde_json::Value;

use super::{
    client_messages::{
        AnswersResponse, ApprovalResponse, ClientNotification, ClientRequest, CommandResponse, ElicitationResponse,
    },
    server_messages::{NotificationScope, ServerNotification, ServerRequest},
    server_responses::{
        AccountResponse, BackgroundTerminalList, ConfigResponse, ModelList, RateLimitsResponse, SkillList,
        TerminateResponse, ThreadList, ThreadResponse, TurnList, TurnStartResponse,
    },
};

/// Pairs each schema with the name of the corresponding output of `codex app-server generate-json-schema`.
pub fn list_codex_schemas() -> Vec<(&'static str, Value)> {
    let schemas = [
        ("ClientRequest", schema_for!(ClientRequest)),
        ("ClientNotification", schema_for!(ClientNotification)),
        ("CommandExecutionRequestApprovalResponse", schema_for!(ApprovalResponse)),
        ("FileChangeRequestApprovalResponse", schema_for!(ApprovalResponse)),
        ("McpServerElicitationRequestResponse", schema_for!(ElicitationResponse)),
        ("CommandExecutionRequestApprovalResponse", schema_for!(CommandResponse)),
        ("ToolRequestUserInputResponse", schema_for!(AnswersResponse)),
        ("ServerRequest", schema_for!(ServerRequest)),
        ("ServerNotification", schema_for!(ServerNotification)),
        ("v2/ItemCompletedNotification", schema_for!(NotificationScope)),
        ("v2/ThreadStartResponse", schema_for!(ThreadResponse)),
        ("v2/ThreadResumeResponse", schema_for!(ThreadResponse)),
        ("v2/GetAccountResponse", schema_for!(AccountResponse)),
        ("v2/GetAccountRateLimitsResponse", schema_for!(RateLimitsResponse)),
        ("v2/ConfigReadResponse", schema_for!(ConfigResponse)),
        ("v2/ModelListResponse", schema_for!(ModelList)),
        ("v2/SkillsListResponse", schema_for!(SkillList)),
        ("v2/ThreadListResponse", schema_for!(ThreadList)),
        ("v2/ThreadTurnsListResponse", schema_for!(TurnList)),
        ("v2/TurnStartResponse", schema_for!(TurnStartResponse)),
        ("v2/ThreadBackgroundTerminalsListResponse", schema_for!(BackgroundTerminalList)),
        ("v2/ThreadBackgroundTerminalsTerminateResponse", schema_for!(TerminateResponse)),
    ];
    schemas.into_iter().map(|(name, schema)| (name, schema.to_value())).collect()
}
