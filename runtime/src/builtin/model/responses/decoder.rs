//! Decodes a Responses stream. Each output item consists of an `added` event, deltas and a `done` event.

use std::mem;

use intent::Usage;
use serde_json::{Value, json};

use super::event::{EventKind, ItemKind, OutputItem, Response, StreamEvent, TextPart};
use crate::builtin::{
    conversation::ProviderData,
    model::{
        Delta, Finish, ModelError, RequestedCall,
        decoder::Decoder,
        delta::append_call,
        lenient::{Lenient, parse_or_default},
    },
};

const PARAGRAPH_SEPARATOR: &str = "\n\n";

#[derive(Default)]
pub struct ResponsesDecoder {
    text: Paragraphs,
    thinking: Paragraphs,
    calls: Vec<RequestedCall>,
    added_call_count: usize,
    done_item_count: usize,
}

/// Separates the texts of consecutive items, and those of the parts of a summary.
#[derive(Default)]
struct Paragraphs {
    has_text: bool,
    /// `None` if the current item has had no delta.
    part_index: Option<u64>,
}

impl Decoder for ResponsesDecoder {
    fn decode_event(&mut self, data: &str) -> Result<Vec<Delta>, ModelError> {
        let event: StreamEvent = parse_or_default(data).map_err(|_| ModelError::from_error_event(data))?;
        Ok(match event.kind {
            EventKind::TextDelta => Vec::from_iter(self.text.append_delta(event.delta, 0).map(Delta::Text)),
            EventKind::ThinkingDelta => {
                Vec::from_iter(self.thinking.append_delta(event.delta, event.summary_index).map(Delta::Thinking))
            }
            EventKind::ItemAdded => {
                self.added_call_count += usize::from(event.item["type"] == "function_call");
                Vec::new()
            }
            EventKind::ItemDone => self.close_item(event.item),
            EventKind::Completed => self.finish_reply(event.response, "completed")?,
            EventKind::Incomplete => self.finish_reply(event.response, "incomplete")?,
            // The whole response repeats the instructions, which must not be classified as the error's message.
            EventKind::Failed => return Err(ModelError::from_error_event(&event.response.error.to_string())),
            EventKind::Unknown if event.error.is_none() => Vec::new(),
            EventKind::Error | EventKind::Unknown => return Err(ModelError::from_error_event(data)),
        })
    }

    fn decode_end(&mut self) -> Result<Vec<Delta>, ModelError> {
        Err(ModelError::new_truncated_stream())
    }
}

impl ResponsesDecoder {
    fn close_item(&mut self, mut data: Value) -> Vec<Delta> {
        self.done_item_count += 1;
        let item: OutputItem = parse_or_default(&data.to_string()).unwrap_or_default();
        let (text, data) = match item.kind {
            ItemKind::Message => {
                (self.text.close_item(&item.content).map(Delta::Text), item.phase.map(|phase| json!({"phase": phase})))
            }
            ItemKind::Reasoning => {
                // With an id, the API requires the exact item that followed, which a steer can have cut.
                if let Some(fields) = data.as_object_mut().filter(|_| !item.encrypted_content.is_empty()) {
                    fields.retain(|name, _| name != "id" && name != "status");
                }
                // An item with neither kind of content refers to a stored one, and nothing is stored.
                let has_content = !item.encrypted_content.is_empty() || !item.content.is_empty();
                let parts = if item.summary.is_empty() { &item.content } else { &item.summary };
                (self.thinking.close_item(parts).map(Delta::Thinking), has_content.then_some(data))
            }
            ItemKind::FunctionCall if item.status != "incomplete" => {
                let call = RequestedCall { id: item.call_id, name: item.name, arguments: item.arguments };
                if !append_call(&mut self.calls, call) {
                    self.added_call_count = self.added_call_count.saturating_sub(1);
                }
                (None, None)
            }
            ItemKind::FunctionCall | ItemKind::Other => (None, None),
        };
        let data = data.map(|data| Delta::ProviderData(ProviderData { preceding_call_count: self.calls.len(), data }));
        text.into_iter().chain(data).collect()
    }

    fn finish_reply(&mut self, response: Response, default_status: &str) -> Result<Vec<Delta>, ModelError> {
        // Some gateways send an item only in the final response.
        let remaining_items = response.output.into_iter().skip(self.done_item_count);
        let mut deltas: Vec<_> = remaining_items.flat_map(|item| self.close_item(item)).collect();
        deltas.extend(response.usage.map(|usage| {
            let cached = usage.input_tokens_details.cached_tokens;
            Delta::Usage(Usage { input: usage.input_tokens, cached, output: usage.output_tokens, ..Usage::default() })
        }));
        let reason = response.incomplete_details.reason.or(response.status);
        match Finish::from_reason(reason.as_deref().unwrap_or(default_status), mem::take(&mut self.calls))? {
            Finish::Complete(calls) if calls.len() < self.added_call_count => {
                return Err(ModelError::new_missing_call());
            }
            finish => deltas.push(Delta::Finish(finish)),
        }
        Ok(deltas)
    }
}

impl Paragraphs {
    fn append_delta(&mut self, delta: String, part_index: u64) -> Option<String> {
        if delta.is_empty() {
            return None;
        }
        let starts_paragraph = self.part_index.replace(part_index) != Some(part_index);
        let needs_separator = mem::replace(&mut self.has_text, true) && starts_paragraph;
        Some(if needs_separator { PARAGRAPH_SEPARATOR.to_owned() + &delta } else { delta })
    }

    /// Returns the text of `parts` if no delta has delivered it.
    fn close_item(&mut self, parts: &[Lenient<TextPart>]) -> Option<String> {
        let mut missing_text = None;
        if self.part_index.is_none() {
            let texts: Vec<_> = parts.iter().map(|Lenient(part)| part.text.as_str()).collect();
            missing_text = self.append_delta(texts.join(PARAGRAPH_SEPARATOR), 0);
        }
        self.part_index = None;
        missing_text
    }
}
