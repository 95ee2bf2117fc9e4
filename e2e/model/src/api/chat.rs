//! OpenAI's Chat Completions, with thinking under `reasoning_content`.

use serde_json::{Value, json};

use super::{
    format::{ApiFormat, ContentPart, FinishReason, ReplySummary},
    json::{get_array, get_content_blocks, get_str, split_in_half},
    rejection::{Rejection, ensure_condition},
    validation::{reject_parameters, validate_tool},
};
use crate::{
    request::{Message, Request, Role},
    script::Rules,
};

pub(crate) struct ChatCompletions {
    id: String,
    model: Value,
    /// The `system_fingerprint` field and a comma, or empty.
    fingerprint_field: &'static str,
    include_usage: bool,
    call_count: usize,
}

impl ApiFormat for ChatCompletions {
    fn parse_messages(body: &Value) -> Vec<Message> {
        get_array(&body["messages"]).iter().flat_map(parse_message).collect()
    }

    fn validate_request(request: &Request, rules: &Rules) -> Result<(), String> {
        let messages = get_array(&request.body["messages"]);
        if rules.strict {
            validate_options(&request.body)?;
            validate_history(messages)?;
        }
        for (previous, message) in messages.iter().zip(messages.iter().skip(1)) {
            let roles = (get_str(&previous["role"]), get_str(&message["role"]));
            let repeats_role = matches!(roles, ("user" | "tool", "user") | ("assistant", "assistant"));
            ensure_condition(
                !(rules.alternate_roles && repeats_role),
                "Conversation roles must alternate user/assistant",
            )?;
            let lacks_reasoning = message["tool_calls"].is_array() && !message["reasoning_content"].is_string();
            ensure_condition(
                !(rules.requires_reasoning_content && lacks_reasoning),
                "Missing `reasoning_content` field in the assistant message",
            )?;
        }
        Ok(())
    }

    fn reports_overflow(_: &Request, rules: &Rules) -> bool {
        !rules.ollama
    }

    fn encode_error(rejection: &Rejection) -> Value {
        let (code, message) = match rejection {
            Rejection::InvalidKey(_) => (Some("invalid_api_key"), rejection.to_string()),
            Rejection::UnknownModel(_) => (Some("model_not_found"), rejection.to_string()),
            Rejection::InvalidRequest(_) => (None, rejection.to_string()),
            Rejection::ContextTooLong { tokens, window } => (
                Some("context_length_exceeded"),
                format!("This model's maximum context length is {window} tokens. Your messages came to {tokens}."),
            ),
        };
        json!({"error": {"type": "invalid_request_error", "code": code, "message": message}})
    }

    fn new(request: &Request, rules: &Rules) -> Self {
        let include_usage = request.body["stream_options"]["include_usage"] == true;
        Self {
            id: format!("chatcmpl-{}", request.id),
            model: request.body["model"].clone(),
            fingerprint_field: if rules.ollama { r#""system_fingerprint":"fp_ollama","# } else { "" },
            include_usage,
            call_count: 0,
        }
    }

    fn encode_start(&mut self, _input_tokens: usize) -> String {
        self.encode_delta(&json!({"role": "assistant", "content": ""}))
    }

    fn encode_part(&mut self, part: &ContentPart) -> String {
        match part {
            ContentPart::Text(text) => self.encode_delta(&json!({"content": text})),
            ContentPart::Thinking(text) => self.encode_delta(&json!({"reasoning_content": text})),
            ContentPart::Call { id, name, arguments, .. } => {
                let index = self.call_count;
                self.call_count += 1;
                let function = json!({"name": name, "arguments": ""});
                let first_delta = json!({"index": index, "id": id, "type": "function", "function": function});
                let argument_deltas =
                    split_in_half(arguments).map(|half| json!({"index": index, "function": {"arguments": half}}));
                [first_delta]
                    .into_iter()
                    .chain(argument_deltas)
                    .map(|call| self.encode_delta(&json!({"tool_calls": [call]})))
                    .collect()
            }
        }
    }

    fn encode_end(&mut self, summary: ReplySummary) -> String {
        let last = self.encode_chunk(&format!(
            r#""choices":[{{"index":0,"delta":{{}},"finish_reason":"{}"}}]"#,
            get_stop_reason(summary)
        ));
        let usage = self
            .include_usage
            .then(|| self.encode_chunk(&format!(r#""choices":[],"usage":{}"#, encode_usage(summary))));
        format!("{last}{}data: [DONE]\n\n", usage.unwrap_or_default())
    }

    fn encode_response(self, parts: &[ContentPart], summary: ReplySummary) -> Value {
        let mut content = String::new();
        let mut thinking = String::new();
        let mut calls = Vec::new();
        for part in parts {
            match part {
                ContentPart::Text(text) => content.push_str(text),
                ContentPart::Thinking(text) => thinking.push_str(text),
                ContentPart::Call { id, name, arguments, .. } => {
                    calls.push(
                        json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}),
                    );
                }
            }
        }
        let thinking = (!thinking.is_empty()).then_some(thinking);
        let calls = (!calls.is_empty()).then_some(calls);
        let message =
            json!({"role": "assistant", "content": content, "reasoning_content": thinking, "tool_calls": calls});
        json!({
            "id": self.id, "object": "chat.completion", "created": 0, "model": self.model, "usage": encode_usage(summary),
            "choices": [{"index": 0, "message": message, "finish_reason": get_stop_reason(summary)}],
        })
    }
}

impl ChatCompletions {
    fn encode_delta(&self, delta: &Value) -> String {
        self.encode_chunk(&format!(r#""choices":[{{"index":0,"delta":{delta},"finish_reason":null}}]"#))
    }

    /// Formats the JSON directly, without a `Value`, because benchmarks write tens of thousands of chunks a second.
    fn encode_chunk(&self, fields: &str) -> String {
        let Self { id, model, fingerprint_field, .. } = self;
        format!(
            "data: {{\"id\":\"{id}\",\"object\":\"chat.completion.chunk\",\"created\":0,\"model\":{model},{fingerprint_field}{fields}}}\n\n"
        )
    }
}

fn get_stop_reason(summary: ReplySummary) -> &'static str {
    match summary.finish_reason {
        FinishReason::Stop => "stop",
        FinishReason::ToolCalls => "tool_calls",
        FinishReason::OutOfTokens => "length",
    }
}

fn encode_usage(ReplySummary { input_tokens, output_tokens, .. }: ReplySummary) -> Value {
    json!({"prompt_tokens": input_tokens, "completion_tokens": output_tokens, "total_tokens": input_tokens + output_tokens})
}

pub(super) fn parse_role(message: &Value) -> Role {
    match get_str(&message["role"]) {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        "tool" => Role::Tool,
        _ => Role::System,
    }
}

fn parse_message(message: &Value) -> Vec<Message> {
    let role = parse_role(message);
    let thinking = Message::new(Role::Thinking, get_str(&message["reasoning_content"]));
    let content =
        get_content_blocks(&message["content"]).into_iter().map(|part| match part["image_url"]["url"].as_str() {
            Some(url) => Message::new(Role::Image, url.split([':', ';']).nth(1).unwrap_or(url)),
            None => Message::new(role, get_str(&part["text"])),
        });
    let calls = get_array(&message["tool_calls"]).iter().map(|call| &call["function"]);
    let calls = calls
        .map(|call| Message::new(Role::Call, format!("{} {}", get_str(&call["name"]), get_str(&call["arguments"]))));
    [thinking].into_iter().chain(content).chain(calls).filter(|part| !part.text.is_empty()).collect()
}

fn validate_options(body: &Value) -> Result<(), String> {
    reject_parameters(body, &["input", "instructions", "max_output_tokens", "output_config"])?;
    let model = get_str(&body["model"]);
    let needs_responses = ["gpt-5.4", "gpt-5.5", "gpt-5.6", "gpt-6"].iter().any(|family| model.starts_with(family));
    ensure_condition(
        !needs_responses || body["tools"].is_null() || body["reasoning_effort"] == "none",
        &format!(
            "Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. Use /v1/responses."
        ),
    )?;
    let mut functions = get_array(&body["tools"]).iter().map(|tool| &tool["function"]);
    functions.try_for_each(|function| validate_tool(&function["name"], &function["parameters"]))
}

fn validate_history(messages: &[Value]) -> Result<(), String> {
    const MISSING_RESULT_ERROR: &str =
        "An assistant message with 'tool_calls' must be followed by a tool message for each";
    let mut pending_call_ids: Vec<&Value> = Vec::new();
    for message in messages {
        if message["role"] == "tool" {
            let call = pending_call_ids.iter().position(|id| **id == message["tool_call_id"]);
            pending_call_ids
                .remove(call.ok_or("A tool message must answer a call of the assistant message before it")?);
            continue;
        }
        ensure_condition(pending_call_ids.is_empty(), MISSING_RESULT_ERROR)?;
        ensure_condition(message["tool_calls"] != json!([]), "'tool_calls' must not be an empty array")?;
        let has_content =
            parse_message(message).iter().any(|part| part.role != Role::Thinking && !part.text.trim().is_empty());
        ensure_condition(has_content, "A message must have content or tool calls")?;
        for call in get_array(&message["tool_calls"]) {
            ensure_condition(
                !get_str(&call["id"]).is_empty() && !pending_call_ids.contains(&&call["id"]),
                "Each call needs its own id",
            )?;
            ensure_condition(!get_str(&call["function"]["name"]).is_empty(), "A call must name its function")?;
            let arguments = serde_json::from_str::<Value>(get_str(&call["function"]["arguments"]));
            ensure_condition(
                arguments.is_ok_and(|arguments| arguments.is_object()),
                "Arguments must be a JSON object",
            )?;
            pending_call_ids.push(&call["id"]);
        }
    }
    ensure_condition(pending_call_ids.is_empty(), MISSING_RESULT_ERROR)?;
    let last = messages.last().map(|message| get_str(&message["role"]));
    ensure_condition(matches!(last, Some("user" | "tool")), "The last message must be the user's or a tool's")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpaired_calls_broken_arguments_and_empty_messages_are_rejected() {
        let user = json!({"role": "user", "content": "Go"});
        let result = json!({"role": "tool", "tool_call_id": "x"});
        let build_call = |arguments: &str| json!({"role": "assistant", "tool_calls": [{"id": "x", "function": {"name": "f", "arguments": arguments}}]});
        let validate_inner_messages = |inner_messages: Vec<Value>| {
            validate_history(&[vec![user.clone()], inner_messages, vec![user.clone()]].concat())
        };
        assert_eq!(validate_inner_messages(vec![build_call("{}"), result.clone()]), Ok(()));
        let only_thinking = json!({"role": "assistant", "content": " ", "reasoning_content": "Hm."});
        for inner_messages in
            [vec![build_call("{}")], vec![result.clone()], vec![build_call("{"), result], vec![only_thinking]]
        {
            assert!(validate_inner_messages(inner_messages.clone()).is_err(), "{inner_messages:?}");
        }
    }
}
