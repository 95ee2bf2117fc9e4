//! The JSON of one streamed chunk. An empty string is equivalent to a missing field.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};
use serde_with::apply;

use crate::builtin::model::lenient::{Lenient, deserialize_or_default};

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Chunk {
    pub choices: Vec<Lenient<Choice>>,
    pub usage: ChunkUsage,
    pub object: String,
    pub error: Option<IgnoredAny>,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct Choice {
    pub delta: MessageDelta,
    pub finish_reason: String,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct MessageDelta {
    /// A string, or an array of parts.
    pub content: Value,
    pub refusal: String,
    pub reasoning_content: String,
    pub reasoning: String,
    /// Untyped, because every field must be sent back verbatim.
    pub reasoning_details: Vec<Value>,
    pub tool_calls: Vec<Lenient<CallDelta>>,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct CallDelta {
    pub index: Option<u64>,
    pub id: String,
    pub function: FunctionDelta,
    pub extra_content: Option<Map<String, Value>>,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct FunctionDelta {
    pub name: String,
    /// A fragment of JSON text, or the complete arguments as an object.
    pub arguments: Value,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ChunkUsage {
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: u64,
    pub prompt_tokens_details: PromptTokenDetails,
    /// DeepSeek's equivalent of `cached_tokens`.
    pub prompt_cache_hit_tokens: u64,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct PromptTokenDetails {
    pub cached_tokens: Option<u64>,
}
