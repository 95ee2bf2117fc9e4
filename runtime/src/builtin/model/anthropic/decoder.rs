//! Decodes a Messages stream. Content blocks are sequential, and each consists of a start, deltas and a stop.

use std::mem;

use intent::Usage;
use serde_json::Value;

use super::event::{BlockKind, ContentBlock, EventDelta, EventKind, EventUsage, StreamEvent};
use crate::builtin::{
    conversation::ProviderData,
    model::{
        Delta, Finish, ModelError, RequestedCall, decoder::Decoder, delta::append_call, lenient::parse_or_default,
    },
};

#[derive(Default)]
pub struct AnthropicDecoder {
    open_block: Value,
    arguments: String,
    calls: Vec<RequestedCall>,
    token_counts: TokenCounts,
    stop_reason: String,
}

#[derive(Default)]
struct TokenCounts {
    uncached_input: u64,
    cache_write: u64,
    cache_read: u64,
    output: u64,
}

impl Decoder for AnthropicDecoder {
    fn decode_event(&mut self, data: &str) -> Result<Vec<Delta>, ModelError> {
        let event: StreamEvent = parse_or_default(data).map_err(|_| ModelError::from_error_event(data))?;
        let delta = match event.kind {
            EventKind::MessageStart => Some(Delta::Usage(self.token_counts.merge_usage(&event.message.usage))),
            EventKind::ContentBlockStart => {
                self.open_block = event.content_block;
                self.arguments.clear();
                let get_text =
                    |field| self.open_block[field].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
                get_text("text").map(Delta::Text).or(get_text("thinking").map(Delta::Thinking))
            }
            EventKind::ContentBlockDelta => self.extend_block(event.delta),
            EventKind::ContentBlockStop => self.close_block(),
            EventKind::MessageDelta => {
                if !event.delta.stop_reason.is_empty() {
                    self.stop_reason = event.delta.stop_reason;
                }
                Some(Delta::Usage(self.token_counts.merge_usage(&event.usage)))
            }
            EventKind::MessageStop => return self.finish_reply(),
            EventKind::Error => return Err(ModelError::from_error_event(data)),
            EventKind::Unknown => None,
        };
        Ok(Vec::from_iter(delta))
    }

    fn decode_end(&mut self) -> Result<Vec<Delta>, ModelError> {
        if self.stop_reason.is_empty() { Err(ModelError::new_truncated_stream()) } else { self.finish_reply() }
    }
}

impl AnthropicDecoder {
    fn extend_block(&mut self, delta: EventDelta) -> Option<Delta> {
        self.arguments += &delta.partial_json;
        for (field, suffix) in [("thinking", &delta.thinking), ("signature", &delta.signature)] {
            if let Some(suffix) = suffix
                && let Some(block) = self.open_block.as_object_mut()
                && let Value::String(text) = block.entry(field).or_insert("".into())
            {
                text.push_str(suffix);
            }
        }
        if delta.text.is_empty() {
            delta.thinking.filter(|thinking| !thinking.is_empty()).map(Delta::Thinking)
        } else {
            Some(Delta::Text(delta.text))
        }
    }

    fn close_block(&mut self) -> Option<Delta> {
        let data = self.open_block.take();
        let ContentBlock { kind, id, name, input } = parse_or_default(&data.to_string()).ok()?;
        match kind {
            BlockKind::Thinking | BlockKind::RedactedThinking => {
                Some(Delta::ProviderData(ProviderData { preceding_call_count: self.calls.len(), data }))
            }
            BlockKind::ToolUse => {
                let arguments =
                    if self.arguments.is_empty() { input.to_string() } else { mem::take(&mut self.arguments) };
                append_call(&mut self.calls, RequestedCall { id, name, arguments });
                None
            }
            BlockKind::Other => None,
        }
    }

    fn finish_reply(&mut self) -> Result<Vec<Delta>, ModelError> {
        Ok(vec![Delta::Finish(Finish::from_reason(&self.stop_reason, mem::take(&mut self.calls))?)])
    }
}

impl TokenCounts {
    /// Returns the cumulative usage.
    fn merge_usage(&mut self, usage: &EventUsage) -> Usage {
        self.uncached_input = usage.input_tokens.unwrap_or(self.uncached_input);
        self.cache_write = usage.cache_creation_input_tokens.unwrap_or(self.cache_write);
        self.cache_read = usage.cache_read_input_tokens.unwrap_or(self.cache_read);
        self.output = usage.output_tokens.unwrap_or(self.output);
        let input = self.uncached_input + self.cache_write + self.cache_read;
        Usage { input, cached: self.cache_read, output: self.output, ..Usage::default() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn unknown_kinds_are_ignored_and_thinking_retains_unknown_fields() {
        let events = [
            r#"{"type": "ping", "delta": 1}"#,
            r#"{"type": "content_block_start", "content_block": {"type": "server_tool_use", "id": 1}}"#,
            r#"{"type": "content_block_stop"}"#,
            r#"{"type": "content_block_start", "content_block": {"type": "thinking", "thinking": "", "extra": 1}}"#,
            r#"{"type": "content_block_delta", "delta": {"signature": "s", "text": null}, "usage": null}"#,
            r#"{"type": "content_block_stop"}"#,
        ];
        let mut decoder = AnthropicDecoder::default();
        let deltas: Vec<_> = events.iter().flat_map(|event| decoder.decode_event(event).unwrap()).collect();
        let expected = json!({"type": "thinking", "thinking": "", "extra": 1, "signature": "s"});
        assert!(matches!(&deltas[..], [Delta::ProviderData(block)] if block.data == expected));
    }
}
