//! The JSON of one streamed event.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use serde_with::apply;

use crate::builtin::model::lenient::{Lenient, deserialize_or_default};

/// The union of the fields of all event kinds. A tagged enum would buffer every event before deserializing it.
#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct StreamEvent {
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub delta: String,
    pub summary_index: u64,
    /// Untyped, because a reasoning item must be sent back verbatim. [`OutputItem`] has the fields that are read.
    pub item: Value,
    pub response: Response,
    pub error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
pub enum EventKind {
    #[serde(rename = "response.output_item.added")]
    ItemAdded,
    #[serde(rename = "response.output_item.done")]
    ItemDone,
    #[serde(rename = "response.output_text.delta", alias = "response.refusal.delta")]
    TextDelta,
    #[serde(rename = "response.reasoning_summary_text.delta", alias = "response.reasoning_text.delta")]
    ThinkingDelta,
    #[serde(rename = "response.completed")]
    Completed,
    #[serde(rename = "response.incomplete")]
    Incomplete,
    #[serde(rename = "response.failed")]
    Failed,
    #[serde(rename = "error")]
    Error,
    #[default]
    #[serde(other)]
    Unknown,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Response {
    pub status: Option<String>,
    pub output: Vec<Value>,
    pub incomplete_details: IncompleteDetails,
    pub error: Value,
    pub usage: Option<ResponseUsage>,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct IncompleteDetails {
    pub reason: Option<String>,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ResponseUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub input_tokens_details: InputTokenDetails,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct InputTokenDetails {
    pub cached_tokens: u64,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct OutputItem {
    #[serde(rename = "type")]
    pub kind: ItemKind,
    pub status: String,
    pub call_id: String,
    pub name: String,
    pub arguments: String,
    pub phase: Option<String>,
    pub encrypted_content: String,
    pub summary: Vec<Lenient<TextPart>>,
    pub content: Vec<Lenient<TextPart>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    Message,
    Reasoning,
    FunctionCall,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
pub struct TextPart {
    #[serde(alias = "refusal")]
    pub text: String,
}
