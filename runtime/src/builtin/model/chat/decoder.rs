//! Decodes a Chat Completions stream.

use std::{borrow::Cow, mem, slice};

use intent::Usage;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{
    chunk::{CallDelta, Choice, Chunk, ChunkUsage, FunctionDelta},
    extra_field::ExtraField,
};
use crate::builtin::model::{
    Delta, Finish, ModelError, RequestedCall,
    decoder::Decoder,
    delta::append_call,
    lenient::{Lenient, parse_or_default},
    think_tags::ThinkTagParser,
};

#[derive(Default)]
pub struct ChatDecoder {
    tag_parser: ThinkTagParser,
    has_reasoning: bool,
    reasoning_details: Vec<Value>,
    calls: Vec<PartialCall>,
    finish_reason: Option<String>,
}

struct PartialCall {
    index: Option<u64>,
    call: RequestedCall,
    extra_content: Option<Value>,
}

impl Decoder for ChatDecoder {
    fn decode_event(&mut self, data: &str) -> Result<Vec<Delta>, ModelError> {
        if data.trim() == "[DONE]" {
            return self.finish_reply();
        }
        let chunk: Chunk = parse_or_default(data).map_err(|_| ModelError::from_error_event(data))?;
        let Choice { delta, finish_reason } = chunk.choices.into_iter().next().map_or_default(|Lenient(choice)| choice);
        if chunk.error.is_some() || chunk.object == "error" || finish_reason == "error" {
            return Err(ModelError::from_error_event(data));
        }
        let mut deltas = Vec::new();
        // Some servers send the same thinking in both fields.
        if !delta.reasoning_content.is_empty() {
            self.push_thinking(delta.reasoning_content, ExtraField::ReasoningContent, &mut deltas);
        } else if !delta.reasoning.is_empty() {
            self.push_thinking(delta.reasoning, ExtraField::Reasoning, &mut deltas);
        }
        self.decode_content(&delta.content, &mut deltas);
        self.tag_parser.parse_chunk(&delta.refusal, &mut deltas);
        for detail in delta.reasoning_details {
            self.merge_reasoning_detail(detail);
        }
        for Lenient(call) in delta.tool_calls {
            self.merge_call_delta(call);
        }
        if !finish_reason.is_empty() {
            self.finish_reason = Some(finish_reason);
        }
        deltas.extend(convert_usage(&chunk.usage).map(Delta::Usage));
        Ok(deltas)
    }

    fn decode_end(&mut self) -> Result<Vec<Delta>, ModelError> {
        if self.finish_reason.is_some() { self.finish_reply() } else { Err(ModelError::new_truncated_stream()) }
    }
}

impl ChatDecoder {
    fn decode_content(&mut self, content: &Value, deltas: &mut Vec<Delta>) {
        let parts = content.as_array().map_or(slice::from_ref(content), Vec::as_slice);
        for part in parts {
            match part.get("thinking").map(join_texts) {
                Some(thinking) => deltas.extend((!thinking.is_empty()).then(|| Delta::Thinking(thinking.into()))),
                None => self.tag_parser.parse_chunk(&join_texts(part), deltas),
            }
        }
    }

    fn push_thinking(&mut self, text: String, field: ExtraField, deltas: &mut Vec<Delta>) {
        if !mem::replace(&mut self.has_reasoning, true) {
            deltas.push(field.to_delta(0));
        }
        deltas.push(Delta::Thinking(text));
    }

    /// An unencrypted detail is streamed in fragments, of which the last has the signature.
    fn merge_reasoning_detail(&mut self, fragment: Value) {
        let is_same_detail = |last: &&mut Value| {
            last["type"] == fragment["type"]
                && last["index"] == fragment["index"]
                && fragment["type"] != "reasoning.encrypted"
        };
        match (self.reasoning_details.last_mut().filter(is_same_detail), fragment) {
            (Some(Value::Object(detail)), Value::Object(fields)) => {
                for (name, value) in fields {
                    let Some(suffix) = value.as_str().filter(|text| !text.is_empty()) else { continue };
                    if matches!(name.as_str(), "text" | "summary")
                        && let Some(Value::String(text)) = detail.get_mut(&name)
                    {
                        text.push_str(suffix);
                    } else {
                        detail.insert(name, value);
                    }
                }
            }
            (_, fragment) => self.reasoning_details.push(fragment),
        }
    }

    /// Servers omit `index` or `id`, or use one value for every call, so a delta must match in each that it has.
    fn merge_call_delta(&mut self, CallDelta { index, id, function, extra_content }: CallDelta) {
        let FunctionDelta { name, arguments } = function;
        let arguments = match arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            object => object.to_string(),
        };
        let is_match = |partial: &PartialCall| {
            (index.is_none() || partial.index == index) && (id.is_empty() || partial.call.id == id)
        };
        let can_start_call = !name.is_empty() && (id.is_empty() || !arguments.is_empty());
        let is_complete = |partial: &PartialCall| serde_json::from_str::<IgnoredAny>(&partial.call.arguments).is_ok();
        let is_repeat = |partial: &PartialCall| {
            (name.is_empty() || partial.call.name == name) && are_equal_objects(&partial.call.arguments, &arguments)
        };
        let partial = match self.calls.iter().rposition(is_match) {
            Some(position) if is_repeat(&self.calls[position]) => return,
            Some(position) if !(can_start_call && is_complete(&self.calls[position])) => &mut self.calls[position],
            _ => {
                let call = RequestedCall { id, ..RequestedCall::default() };
                self.calls.push_mut(PartialCall { index, call, extra_content: None })
            }
        };
        if !name.is_empty() {
            partial.call.name = name;
        }
        partial.call.arguments += &arguments;
        if let Some(content) = extra_content {
            partial.extra_content = Some(content.into());
        }
    }

    fn finish_reply(&mut self) -> Result<Vec<Delta>, ModelError> {
        let mut deltas = Vec::from_iter(self.tag_parser.flush_pending_text());
        let mut calls = Vec::new();
        let is_call = |partial: &PartialCall| !partial.call.name.is_empty() || !partial.call.arguments.is_empty();
        for PartialCall { call, extra_content, .. } in self.calls.drain(..).filter(is_call) {
            if append_call(&mut calls, call)
                && let Some(content) = extra_content
            {
                deltas.push(ExtraField::CallContent(content).to_delta(calls.len() - 1));
            }
        }
        let finish = Finish::from_reason(self.finish_reason.as_deref().unwrap_or_default(), calls)?;
        if matches!(finish, Finish::Complete(_)) && !self.reasoning_details.is_empty() {
            deltas.push(ExtraField::ReasoningDetails(mem::take(&mut self.reasoning_details)).to_delta(0));
        }
        deltas.push(Delta::Finish(finish));
        Ok(deltas)
    }
}

/// `content` is a string, a part with text, or an array of either.
fn join_texts(content: &Value) -> Cow<'_, str> {
    match content {
        Value::String(text) => text.into(),
        Value::Array(parts) => parts.iter().map(join_texts).collect::<String>().into(),
        Value::Object(part) => part.get("text").or(part.get("refusal")).map_or_default(join_texts),
        _ => Cow::default(),
    }
}

fn are_equal_objects(first: &str, second: &str) -> bool {
    let parse_object = |json| serde_json::from_str(json).ok().filter(Value::is_object);
    parse_object(second).is_some_and(|second| parse_object(first) == Some(second))
}

fn convert_usage(usage: &ChunkUsage) -> Option<Usage> {
    Some(Usage {
        input: usage.prompt_tokens?,
        cached: usage.prompt_tokens_details.cached_tokens.unwrap_or(usage.prompt_cache_hit_tokens),
        output: usage.completion_tokens,
        ..Usage::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_field_does_not_discard_its_siblings() {
        let chunks = [
            r#"{"choices": [{"delta": {"content": "a", "reasoning": {}, "tool_calls": [null, 1]}}, 2], "usage": []}"#,
            r#"{"choices": [{"delta": {"content": "a", "unknown": 1}, "finish_reason": 0}], "object": null}"#,
            r#"{"choices": [], "choices": [{"delta": {"content": null, "content": "a"}}], "error": null}"#,
        ];
        for chunk in chunks {
            let deltas = ChatDecoder::default().decode_event(chunk).unwrap();
            assert!(matches!(&deltas[..], [Delta::Text(text)] if text == "a"), "{chunk}");
        }
    }

    #[test]
    fn error_chunk_or_invalid_json_fails() {
        let chunks = [r#"{"error": 1}"#, r#"{"object": "error"}"#, r#"{"choices": [{"finish_reason": "error"}]}"#, "{"];
        for chunk in chunks {
            assert!(ChatDecoder::default().decode_event(chunk).is_err(), "{chunk}");
        }
    }
}
