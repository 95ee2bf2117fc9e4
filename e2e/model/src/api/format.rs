//! The interface that each model API implements.

use serde_json::Value;

use super::rejection::Rejection;
use crate::{
    request::{Message, Request},
    script::Rules,
};

/// Parses the requests of one API and encodes its replies. Each returned `String` holds server-sent events.
pub(crate) trait ApiFormat: Send + 'static {
    fn parse_messages(body: &Value) -> Vec<Message>;

    /// Returns the API's error message if the request's history violates the rules.
    fn validate_request(_request: &Request, _rules: &Rules) -> Result<(), String> {
        Ok(())
    }

    /// Whether a prompt that exceeds the context window is rejected, rather than truncated without a report.
    fn reports_overflow(_request: &Request, _rules: &Rules) -> bool {
        true
    }

    fn encode_error(rejection: &Rejection) -> Value;

    fn is_streaming(request: &Request) -> bool {
        request.body["stream"] == true
    }

    fn new(request: &Request, rules: &Rules) -> Self;

    fn encode_start(&mut self, input_tokens: usize) -> String;

    fn encode_part(&mut self, part: &ContentPart) -> String;

    fn encode_end(&mut self, summary: ReplySummary) -> String;

    /// Encodes the response body for a non-streaming request.
    fn encode_response(self, parts: &[ContentPart], summary: ReplySummary) -> Value;
}

pub(crate) enum ContentPart {
    Text(String),
    Thinking(String),
    Call { id: String, name: String, arguments: String, is_complete: bool },
}

#[derive(Clone, Copy)]
pub(crate) struct ReplySummary {
    pub finish_reason: FinishReason,
    pub input_tokens: usize,
    pub output_tokens: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum FinishReason {
    Stop,
    ToolCalls,
    OutOfTokens,
}
