//! The model APIs. Each is one file that implements [`ApiFormat`].

mod anthropic;
mod chat;
mod format;
mod gemini;
mod json;
mod ollama;
mod rejection;
mod responses;
mod responses_validation;
mod validation;

pub(crate) use anthropic::AnthropicMessages;
pub(crate) use chat::ChatCompletions;
pub(crate) use format::{ApiFormat, ContentPart, FinishReason, ReplySummary};
pub(crate) use gemini::Gemini;
pub(crate) use ollama::OllamaChat;
pub(crate) use rejection::Rejection;
pub(crate) use responses::Responses;
