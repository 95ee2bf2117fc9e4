//! Converts version 1 messages to their version 2 equivalents, so that each is translated in one place.

use agent_client_protocol_schema::{
    MaybeUndefined,
    v2::{
        ContentBlock, ContentChunk, Diff, DiffPatch, PermissionOption, PlanItems, PlanUpdate, PlanUpdateContent,
        RequestPermissionRequest, RequestPermissionSubject, SessionId, SessionUpdate, ToolCallContent,
        ToolCallPermissionSubject, ToolCallUpdate,
    },
};
use serde::Deserialize;
use serde_json::Value;

use crate::external::{
    diff::compute_diff,
    json::{deserialize_or_default, parse_json},
};

/// The updates whose shape differs from version 2.
#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
enum ChangedUpdate {
    AgentMessageChunk(Chunk),
    AgentThoughtChunk(Chunk),
    #[serde(alias = "tool_call")]
    ToolCallUpdate(Box<ToolCall>),
    Plan {
        entries: Vec<Value>,
    },
    #[serde(other)]
    Unchanged,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk {
    message_id: Option<String>,
    content: Box<ContentBlock>,
}

/// Only the diffs in `content` differ from version 2.
#[derive(Deserialize)]
struct ToolCall {
    #[serde(default, deserialize_with = "deserialize_or_default")]
    content: Option<Vec<Value>>,
    #[serde(flatten)]
    update: ToolCallUpdate,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum ChangedContent {
    Diff {
        path: String,
        old_text: String,
        new_text: String,
    },
    #[serde(other)]
    Unchanged,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionRequest {
    session_id: SessionId,
    tool_call: ToolCall,
    options: Vec<PermissionOption>,
}

pub fn upgrade_update(update: &Value) -> Option<SessionUpdate> {
    Some(match parse_json(update)? {
        ChangedUpdate::AgentMessageChunk(chunk) => SessionUpdate::AgentMessageChunk(upgrade_chunk(chunk)),
        ChangedUpdate::AgentThoughtChunk(chunk) => SessionUpdate::AgentThoughtChunk(upgrade_chunk(chunk)),
        ChangedUpdate::ToolCallUpdate(call) => SessionUpdate::ToolCallUpdate(upgrade_tool_call(*call)),
        ChangedUpdate::Plan { entries } => {
            let items = PlanItems::new("", entries.iter().filter_map(parse_json).collect());
            SessionUpdate::PlanUpdate(PlanUpdate::new(PlanUpdateContent::Items(items)))
        }
        ChangedUpdate::Unchanged => parse_json(update)?,
    })
}

/// Returns `None` if `request` offers no option, which version 2 forbids.
pub fn upgrade_permission_request(request: PermissionRequest) -> Option<RequestPermissionRequest> {
    if request.options.is_empty() {
        return None;
    }
    let call = upgrade_tool_call(request.tool_call);
    let title = call.title.value().cloned().unwrap_or_default();
    let subject = RequestPermissionSubject::ToolCall(Box::new(ToolCallPermissionSubject::new(call)));
    Some(RequestPermissionRequest::new(request.session_id, title, request.options).subject(subject))
}

fn upgrade_chunk(chunk: Chunk) -> ContentChunk {
    ContentChunk::new(*chunk.content, chunk.message_id.unwrap_or_default())
}

fn upgrade_tool_call(ToolCall { content, mut update }: ToolCall) -> ToolCallUpdate {
    if let Some(content) = content {
        update.content = MaybeUndefined::Value(content.iter().filter_map(upgrade_content).collect());
    }
    update
}

fn upgrade_content(content: &Value) -> Option<ToolCallContent> {
    let ChangedContent::Diff { path, old_text, new_text } = parse_json(content)? else { return parse_json(content) };
    let hunks = compute_diff(&path, &old_text, &new_text).patch;
    let mut diff = Diff::new(Vec::new());
    diff.patch = Some(DiffPatch::new(format!("--- a/{path}\n+++ b/{path}\n{hunks}")));
    Some(ToolCallContent::Diff(Box::new(diff)))
}
