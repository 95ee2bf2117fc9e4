//! Anthropic's Messages.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    format::{ApiFormat, ContentPart, FinishReason, ReplySummary},
    json::{format_named_event, get_array, get_content_blocks, get_str, split_in_half},
    rejection::{Rejection, ensure_condition},
    validation::{compute_signature, is_identifier, reject_parameters, validate_effort, validate_tool},
};
use crate::{
    request::{Message, Request, Role},
    script::Rules,
};

const MAX_CACHE_BREAKPOINTS: usize = 4;
const MAX_IMAGE_BASE64_BYTES: usize = 5 << 20;
const MAX_OUTPUT_TOKENS: u64 = 128_000;

pub(crate) struct AnthropicMessages {
    id: String,
    model: Value,
    /// The blocks generated so far, in the form of a non-streaming response.
    content: Vec<Value>,
    is_last_open: bool,
}

impl ApiFormat for AnthropicMessages {
    fn parse_messages(body: &Value) -> Vec<Message> {
        let turns = get_array(&body["messages"]).iter().map(|message| match get_str(&message["role"]) {
            "user" => (Role::User, &message["content"]),
            "assistant" => (Role::Assistant, &message["content"]),
            _ => (Role::System, &message["content"]),
        });
        let contents = [(Role::System, &body["system"])].into_iter().chain(turns);
        contents
            .flat_map(|(role, content)| {
                get_content_blocks(content).into_iter().map(move |block| parse_block(role, &block))
            })
            .collect()
    }

    fn validate_request(request: &Request, rules: &Rules) -> Result<(), String> {
        if !rules.strict {
            return Ok(());
        }
        let body = &request.body;
        ensure_condition(request.headers.contains_key("anthropic-version"), "anthropic-version: header is required")?;
        validate_options(body)?;
        let breakpoint_count = body.to_string().matches(r#""cache_control":{"#).count();
        ensure_condition(
            breakpoint_count <= MAX_CACHE_BREAKPOINTS,
            "A maximum of 4 blocks with cache_control may be provided",
        )?;
        validate_history(get_array(&body["messages"]))
    }

    fn encode_error(rejection: &Rejection) -> Value {
        let kind = match rejection {
            Rejection::InvalidKey(_) => "authentication_error",
            Rejection::UnknownModel(_) => "not_found_error",
            Rejection::InvalidRequest(_) | Rejection::ContextTooLong { .. } => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": rejection.to_string()}})
    }

    fn new(request: &Request, _: &Rules) -> Self {
        Self {
            id: format!("msg_{}", request.id),
            model: request.body["model"].clone(),
            content: Vec::new(),
            is_last_open: false,
        }
    }

    fn encode_start(&mut self, input_tokens: usize) -> String {
        format_named_event(&json!({"type": "message_start", "message": self.build_message(None, input_tokens, 1)}))
    }

    fn encode_part(&mut self, part: &ContentPart) -> String {
        match part {
            ContentPart::Text(text) => self.append_text("text", text),
            ContentPart::Thinking(text) => self.append_text("thinking", text),
            ContentPart::Call { id, name, arguments, is_complete } => {
                let mut events = self.open_block(json!({"type": "tool_use", "id": id, "name": name, "input": {}}));
                let deltas =
                    split_in_half(arguments).map(|half| json!({"type": "input_json_delta", "partial_json": half}));
                events.extend(deltas.iter().map(|delta| self.encode_delta(delta)));
                if let (true, Some(block)) = (is_complete, self.content.last_mut()) {
                    block["input"] = serde_json::from_str(arguments).unwrap_or_default();
                    events += &self.close_block();
                }
                events
            }
        }
    }

    fn encode_end(&mut self, summary: ReplySummary) -> String {
        let delta = json!({"stop_reason": get_stop_reason(summary), "stop_sequence": null});
        let last = json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": summary.output_tokens}});
        self.close_block() + &format_named_event(&last) + &format_named_event(&json!({"type": "message_stop"}))
    }

    fn encode_response(mut self, parts: &[ContentPart], summary: ReplySummary) -> Value {
        for part in parts {
            self.encode_part(part);
        }
        self.close_block();
        self.build_message(Some(get_stop_reason(summary)), summary.input_tokens, summary.output_tokens)
    }
}

impl AnthropicMessages {
    fn build_message(&self, stop_reason: Option<&str>, input_tokens: usize, output_tokens: usize) -> Value {
        json!({
            "id": self.id, "type": "message", "role": "assistant", "model": self.model, "content": self.content,
            "stop_reason": stop_reason, "stop_sequence": null,
            "usage": {"input_tokens": input_tokens, "output_tokens": output_tokens},
        })
    }

    /// `kind` is "text" or "thinking". It is both the block's type and the name of its text field.
    fn append_text(&mut self, kind: &str, text: &str) -> String {
        let continues_block = self.is_last_open && self.content.last().is_some_and(|block| block["type"] == kind);
        let open_events =
            if continues_block { String::new() } else { self.open_block(json!({"type": kind, kind: ""})) };
        if let Some(Value::String(block_text)) = self.content.last_mut().map(|block| &mut block[kind]) {
            block_text.push_str(text);
        }
        open_events + &self.encode_delta(&json!({"type": format!("{kind}_delta"), kind: text}))
    }

    fn open_block(&mut self, block: Value) -> String {
        let close_events = self.close_block();
        let start = json!({"type": "content_block_start", "index": self.content.len(), "content_block": block});
        self.content.push(block);
        self.is_last_open = true;
        close_events + &format_named_event(&start)
    }

    fn encode_delta(&self, delta: &Value) -> String {
        format_named_event(&json!({"type": "content_block_delta", "index": self.content.len() - 1, "delta": delta}))
    }

    fn close_block(&mut self) -> String {
        let Some(block) = self.content.last_mut().filter(|_| self.is_last_open) else { return String::new() };
        self.is_last_open = false;
        let signature_delta = block["thinking"].as_str().map(compute_signature).map(|signature| {
            block["signature"] = signature.as_str().into();
            json!({"type": "signature_delta", "signature": signature})
        });
        let stop = json!({"type": "content_block_stop", "index": self.content.len() - 1});
        signature_delta.map(|delta| self.encode_delta(&delta)).unwrap_or_default() + &format_named_event(&stop)
    }
}

fn get_stop_reason(summary: ReplySummary) -> &'static str {
    match summary.finish_reason {
        FinishReason::Stop => "end_turn",
        FinishReason::ToolCalls => "tool_use",
        FinishReason::OutOfTokens => "max_tokens",
    }
}

fn parse_block(role: Role, block: &Value) -> Message {
    match get_str(&block["type"]) {
        "image" => Message::new(Role::Image, get_str(&block["source"]["media_type"])),
        "thinking" | "redacted_thinking" => Message::new(Role::Thinking, get_str(&block["thinking"])),
        "tool_use" => Message::new(Role::Call, format!("{} {}", get_str(&block["name"]), block["input"])),
        "tool_result" => {
            let parts = get_content_blocks(&block["content"]);
            Message::new(Role::Tool, parts.iter().map(|part| get_str(&part["text"])).collect::<String>())
        }
        _ => Message::new(role, get_str(&block["text"])),
    }
}

fn validate_options(body: &Value) -> Result<(), String> {
    reject_parameters(body, &["reasoning_effort", "reasoning", "stream_options", "max_output_tokens"])?;
    let max_tokens = body["max_tokens"].as_u64().ok_or("max_tokens: Field required")?;
    ensure_condition(max_tokens <= MAX_OUTPUT_TOKENS, "max_tokens: more than the maximum number of output tokens")?;
    validate_effort(&body["output_config"]["effort"], &["low", "medium", "high", "xhigh", "max"])?;
    ensure_condition(body["thinking"]["type"] != "enabled", "thinking.type.enabled is not supported for this model")?;
    get_array(&body["tools"]).iter().try_for_each(|tool| validate_tool(&tool["name"], &tool["input_schema"]))
}

fn validate_history(messages: &[Value]) -> Result<(), String> {
    let is_user = |message: Option<&Value>| message.is_some_and(|message| message["role"] == "user");
    ensure_condition(
        is_user(messages.first()) && is_user(messages.last()),
        "The first and last message must be the user's",
    )?;
    let mut seen_call_ids = HashSet::new();
    let mut pending_call_ids = Vec::new();
    for message in messages {
        let content = get_content_blocks(&message["content"]);
        let last = content.last().ok_or("All messages must have non-empty content")?;
        ensure_condition(
            !get_str(&last["type"]).ends_with("thinking"),
            "The final block in a message cannot be `thinking`",
        )?;
        let result_count = content.iter().take_while(|block| block["type"] == "tool_result").count();
        for result in &content[..result_count] {
            let call = pending_call_ids.iter().position(|id| result["tool_use_id"] == *id);
            pending_call_ids.remove(call.ok_or("Each `tool_result` must have a `tool_use` in the previous message")?);
            let is_empty = get_content_blocks(&result["content"]).iter().all(|part| get_str(&part["text"]).is_empty());
            ensure_condition(
                !(is_empty && result["is_error"] == true),
                "Content cannot be empty if `is_error` is true",
            )?;
        }
        ensure_condition(
            pending_call_ids.is_empty(),
            "`tool_use` ids were found without `tool_result` blocks immediately after",
        )?;
        for block in &content[result_count..] {
            validate_block(block)?;
            if block["type"] == "tool_use" {
                ensure_condition(seen_call_ids.insert(block["id"].clone()), "`tool_use` ids must be unique")?;
                pending_call_ids.push(block["id"].clone());
            }
        }
    }
    Ok(())
}

fn validate_block(block: &Value) -> Result<(), String> {
    match get_str(&block["type"]) {
        "text" => {
            ensure_condition(!get_str(&block["text"]).trim().is_empty(), "Text blocks must contain non-whitespace text")
        }
        "thinking" => {
            ensure_condition(block["cache_control"].is_null(), "A `thinking` block cannot have `cache_control`")?;
            ensure_condition(
                block["signature"] == compute_signature(get_str(&block["thinking"])),
                "Invalid `signature` in `thinking` block",
            )
        }
        "tool_use" => {
            let is_valid_id = is_identifier(get_str(&block["id"]));
            ensure_condition(is_valid_id, "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")?;
            ensure_condition(
                !get_str(&block["name"]).is_empty(),
                "tool_use.name: String should have at least 1 character",
            )?;
            ensure_condition(block["input"].is_object(), "tool_use.input: Input should be a valid dictionary")
        }
        "image" => ensure_condition(
            get_str(&block["source"]["data"]).len() <= MAX_IMAGE_BASE64_BYTES,
            "image exceeds 5 MB maximum",
        ),
        "tool_result" => Err("`tool_result` blocks must come first in their message".to_owned()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpaired_calls_unsigned_thinking_and_empty_messages_are_rejected() {
        let validate_exchange = |assistant_content: &Value, user_content: &Value| {
            let turns = [("user", &json!("Go")), ("assistant", assistant_content), ("user", user_content)];
            validate_history(&turns.map(|(role, content)| json!({"role": role, "content": content})))
        };
        let build_thinking =
            |text: &str| json!({"type": "thinking", "thinking": text, "signature": compute_signature("Hm.")});
        let call = json!({"type": "tool_use", "id": "x", "name": "f", "input": {}});
        let result = json!({"type": "tool_result", "tool_use_id": "x", "content": "Done."});
        let steer = json!({"type": "text", "text": "Stop"});
        assert_eq!(validate_exchange(&json!([build_thinking("Hm."), call]), &json!([result, steer])), Ok(()));
        let invalid_exchanges = [
            (json!([call]), json!([steer])),
            (json!([call]), json!([steer, result])),
            (json!([build_thinking("H"), call]), json!([result])),
            (json!([build_thinking("Hm.")]), json!([steer])),
            (json!(" "), json!([steer])),
            (json!([]), json!([steer])),
        ];
        for (assistant_content, user_content) in invalid_exchanges {
            assert!(
                validate_exchange(&assistant_content, &user_content).is_err(),
                "{assistant_content} {user_content}"
            );
        }
    }
}
