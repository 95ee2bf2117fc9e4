//! The JSON of one streamed event.

use serde::Deserialize;
use serde_json::Value;
use serde_with::apply;

use crate::builtin::model::lenient::deserialize_or_default;

/// The union of the fields of all event kinds. A tagged enum would buffer every event before deserializing it.
#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct StreamEvent {
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub message: MessageStart,
    /// Untyped, because a thinking block must be sent back verbatim. [`ContentBlock`] has the fields that are read.
    pub content_block: Value,
    pub delta: EventDelta,
    pub usage: EventUsage,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    MessageStart,
    ContentBlockStart,
    ContentBlockDelta,
    ContentBlockStop,
    MessageDelta,
    MessageStop,
    Error,
    #[default]
    #[serde(other)]
    Unknown,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct MessageStart {
    pub usage: EventUsage,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct EventDelta {
    pub text: String,
    pub thinking: Option<String>,
    pub signature: Option<String>,
    pub partial_json: String,
    pub stop_reason: String,
}

/// The three input counts are disjoint. A later event may repeat only some of the counts.
#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct EventUsage {
    pub input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ContentBlock {
    #[serde(rename = "type")]
    pub kind: BlockKind,
    pub id: String,
    pub name: String,
    pub input: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Thinking,
    RedactedThinking,
    ToolUse,
    #[default]
    #[serde(other)]
    Other,
}
