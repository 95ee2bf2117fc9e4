//! OpenAI's Responses, with thinking as a reasoning summary.

use std::mem;

use serde_json::{Value, json};

use super::{
    chat::ChatCompletions,
    format::{ApiFormat, ContentPart, FinishReason, ReplySummary},
    json::{format_named_event, get_array, get_content_blocks, get_str, split_in_half},
    rejection::Rejection,
    responses_validation::validate_body,
    validation::compute_signature,
};
use crate::{
    request::{Message, Request, Role},
    script::Rules,
};

pub(crate) struct Responses {
    id: usize,
    /// The items generated so far, in the form of a non-streaming response.
    output: Vec<Value>,
    is_last_open: bool,
}

/// The JSON names for one kind of output item that holds text.
struct TextItemKind {
    item_type: &'static str,
    parts_field: &'static str,
    part_type: &'static str,
    delta_type: &'static str,
}

const TEXT: TextItemKind = TextItemKind {
    item_type: "message",
    parts_field: "content",
    part_type: "output_text",
    delta_type: "response.output_text.delta",
};
const THINKING: TextItemKind = TextItemKind {
    item_type: "reasoning",
    parts_field: "summary",
    part_type: "summary_text",
    delta_type: "response.reasoning_summary_text.delta",
};

impl ApiFormat for Responses {
    fn parse_messages(body: &Value) -> Vec<Message> {
        let instructions = Message::new(Role::System, get_str(&body["instructions"]));
        [instructions].into_iter().chain(get_array(&body["input"]).iter().flat_map(parse_item)).collect()
    }

    fn validate_request(request: &Request, rules: &Rules) -> Result<(), String> {
        if rules.strict { validate_body(&request.body) } else { Ok(()) }
    }

    fn encode_error(rejection: &Rejection) -> Value {
        ChatCompletions::encode_error(rejection)
    }

    fn new(request: &Request, _: &Rules) -> Self {
        Self { id: request.id, output: Vec::new(), is_last_open: false }
    }

    fn encode_start(&mut self, _input_tokens: usize) -> String {
        format_named_event(&json!({"type": "response.created", "response": {"id": format!("resp_{}", self.id)}}))
    }

    fn encode_part(&mut self, part: &ContentPart) -> String {
        match part {
            ContentPart::Text(text) => self.append_text(&TEXT, text),
            ContentPart::Thinking(text) => self.append_text(&THINKING, text),
            ContentPart::Call { id, name, arguments, is_complete } => {
                let mut item = json!({"type": "function_call", "call_id": id, "name": name, "arguments": ""});
                if let Some((namespace, name)) = name.split_once('.') {
                    (item["namespace"], item["name"]) = (namespace.into(), name.into());
                }
                let events = self.open_item(item) + &self.append_arguments(arguments);
                if *is_complete { events + &self.close_item() } else { events }
            }
        }
    }

    fn encode_end(&mut self, summary: ReplySummary) -> String {
        let close_events = self.close_item();
        let response = self.build_response(summary);
        close_events
            + &format_named_event(
                &json!({"type": format!("response.{}", get_str(&response["status"])), "response": response}),
            )
    }

    fn encode_response(mut self, parts: &[ContentPart], summary: ReplySummary) -> Value {
        for part in parts {
            self.encode_part(part);
        }
        self.build_response(summary)
    }
}

impl Responses {
    fn build_response(&self, ReplySummary { finish_reason, input_tokens, output_tokens }: ReplySummary) -> Value {
        let incomplete_details =
            matches!(finish_reason, FinishReason::OutOfTokens).then(|| json!({"reason": "max_output_tokens"}));
        json!({
            "id": format!("resp_{}", self.id), "object": "response", "output": self.output,
            "status": if incomplete_details.is_some() { "incomplete" } else { "completed" }, "incomplete_details": incomplete_details,
            "usage": {
                "input_tokens": input_tokens, "output_tokens": output_tokens,
                "total_tokens": input_tokens + output_tokens,
            },
        })
    }

    fn append_text(&mut self, kind: &TextItemKind, text: &str) -> String {
        let continues_item = self.is_last_open && self.output.last().is_some_and(|item| item["type"] == kind.item_type);
        let build_empty_item = || json!({"type": kind.item_type, "role": "assistant", kind.parts_field: []});
        let open_events = if continues_item { String::new() } else { self.open_item(build_empty_item()) };
        let index = self.output.len() - 1;
        let item = &mut self.output[index];
        item[kind.parts_field] =
            json!([{"type": kind.part_type, "text": get_str(&item[kind.parts_field][0]["text"]).to_owned() + text}]);
        let part_index = format!("{}_index", kind.parts_field);
        let delta = json!({"type": kind.delta_type, "item_id": item["id"], "output_index": index, part_index: 0, "delta": text});
        open_events + &format_named_event(&delta)
    }

    fn append_arguments(&mut self, arguments: &str) -> String {
        let index = self.output.len() - 1;
        self.output[index]["arguments"] = arguments.into();
        let item_id = &self.output[index]["id"];
        let deltas = split_in_half(arguments).map(|half| {
            json!({"type": "response.function_call_arguments.delta", "item_id": item_id, "output_index": index, "delta": half})
        });
        deltas.iter().map(format_named_event).collect()
    }

    fn open_item(&mut self, mut item: Value) -> String {
        let close_events = self.close_item();
        item["id"] = format!("item_{}_{}", self.id, self.output.len()).into();
        self.output.push(item);
        self.is_last_open = true;
        close_events + &self.encode_last_item_event("response.output_item.added")
    }

    fn close_item(&mut self) -> String {
        if !mem::take(&mut self.is_last_open) {
            return String::new();
        }
        if let Some(item) = self.output.last_mut().filter(|item| item["type"] == THINKING.item_type) {
            item["encrypted_content"] = compute_signature(get_str(&item["summary"][0]["text"])).into();
        }
        self.encode_last_item_event("response.output_item.done")
    }

    fn encode_last_item_event(&self, kind: &str) -> String {
        format_named_event(&json!({"type": kind, "output_index": self.output.len() - 1, "item": self.output.last()}))
    }
}

fn parse_item(item: &Value) -> Vec<Message> {
    let (role, content) = match (get_str(&item["type"]), get_str(&item["role"])) {
        ("function_call", _) => {
            return vec![Message::new(
                Role::Call,
                format!("{} {}", get_str(&item["name"]), get_str(&item["arguments"])),
            )];
        }
        ("function_call_output", _) => (Role::Tool, &item["output"]),
        ("reasoning", _) => (Role::Thinking, &item["summary"]),
        ("agent_message", _) | (_, "user") => (Role::User, &item["content"]),
        (_, "assistant") => (Role::Assistant, &item["content"]),
        _ => (Role::System, &item["content"]),
    };
    let parse_part = |part: &Value| match part["image_url"].as_str() {
        Some(url) => Message::new(Role::Image, url.split([':', ';']).nth(1).unwrap_or(url)),
        None => Message::new(role, get_str(part.get("encrypted_content").unwrap_or(&part["text"]))),
    };
    get_content_blocks(content).iter().map(parse_part).collect()
}
