//! Ollama's own chat API, which streams one JSON object per line.

use serde_json::{Value, json};

use super::{
    chat::parse_role,
    format::{ApiFormat, ContentPart, FinishReason, ReplySummary},
    json::{get_array, get_str},
    rejection::{Rejection, ensure_condition},
};
use crate::{
    request::{Message, Request, Role},
    script::Rules,
};

pub(crate) struct OllamaChat;

impl ApiFormat for OllamaChat {
    fn parse_messages(body: &Value) -> Vec<Message> {
        get_array(&body["messages"]).iter().flat_map(parse_message).collect()
    }

    fn validate_request(request: &Request, _: &Rules) -> Result<(), String> {
        for message in get_array(&request.body["messages"]) {
            ensure_condition(message["content"].is_string(), "cannot unmarshal content into a string")?;
            let has_objects =
                get_array(&message["tool_calls"]).iter().all(|call| call["function"]["arguments"].is_object());
            ensure_condition(has_objects, "cannot unmarshal arguments into a map")?;
        }
        Ok(())
    }

    fn reports_overflow(request: &Request, _: &Rules) -> bool {
        request.body["truncate"] == false
    }

    fn encode_error(rejection: &Rejection) -> Value {
        match rejection {
            Rejection::ContextTooLong { .. } => json!({"error": "the input length exceeds the context length"}),
            _ => json!({"error": rejection.to_string()}),
        }
    }

    fn new(_: &Request, _: &Rules) -> Self {
        Self
    }

    fn encode_start(&mut self, _input_tokens: usize) -> String {
        String::new()
    }

    fn encode_part(&mut self, part: &ContentPart) -> String {
        let message = match part {
            ContentPart::Text(text) => json!({"content": text}),
            ContentPart::Thinking(text) => json!({"content": "", "thinking": text}),
            ContentPart::Call { is_complete: false, .. } => return String::new(),
            ContentPart::Call { id, name, arguments, .. } => {
                let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
                json!({"content": "", "tool_calls": [{"id": id, "function": {"name": name, "arguments": arguments}}]})
            }
        };
        format!("{}\n", json!({"message": message, "done": false}))
    }

    fn encode_end(&mut self, summary: ReplySummary) -> String {
        format!("{}\n", Self.encode_response(&[], summary))
    }

    fn encode_response(self, parts: &[ContentPart], summary: ReplySummary) -> Value {
        let texts =
            parts.iter().filter_map(|part| if let ContentPart::Text(text) = part { Some(&**text) } else { None });
        json!({
            "message": {"role": "assistant", "content": texts.collect::<String>()}, "done": true,
            "done_reason": if matches!(summary.finish_reason, FinishReason::OutOfTokens) { "length" } else { "stop" },
            "prompt_eval_count": summary.input_tokens, "eval_count": summary.output_tokens,
        })
    }
}

fn parse_message(message: &Value) -> Vec<Message> {
    let role = parse_role(message);
    let texts = [(Role::Thinking, "thinking"), (role, "content")]
        .map(|(role, field)| Message::new(role, get_str(&message[field])));
    let images = get_array(&message["images"]).iter().map(|_| Message::new(Role::Image, "image"));
    let calls = get_array(&message["tool_calls"]).iter().map(|call| &call["function"]);
    let calls = calls.map(|call| Message::new(Role::Call, format!("{} {}", get_str(&call["name"]), call["arguments"])));
    texts.into_iter().chain(images).chain(calls).filter(|part| !part.text.is_empty()).collect()
}
