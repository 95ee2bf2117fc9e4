//! Google's `generateContent`. This API does not stream a call's arguments, so a partial call is omitted.

use std::slice;

use serde_json::{Value, json};

use super::{
    format::{ApiFormat, ContentPart, FinishReason, ReplySummary},
    json::{get_array, get_str},
    rejection::Rejection,
};
use crate::{
    request::{Message, Request, Role},
    script::Rules,
};

pub(crate) struct Gemini;

impl ApiFormat for Gemini {
    fn parse_messages(body: &Value) -> Vec<Message> {
        let get_role = |content: &Value| if content["role"] == "model" { Role::Assistant } else { Role::User };
        let turns = get_array(&body["contents"]).iter().map(|content| (get_role(content), content));
        let contents = [(Role::System, &body["systemInstruction"])].into_iter().chain(turns);
        contents
            .flat_map(|(role, content)| get_array(&content["parts"]).iter().map(move |part| parse_part(role, part)))
            .collect()
    }

    fn encode_error(rejection: &Rejection) -> Value {
        json!({"error": {"code": rejection.get_status().as_u16(), "message": rejection.to_string()}})
    }

    fn is_streaming(request: &Request) -> bool {
        request.path.ends_with(":streamGenerateContent")
    }

    fn new(_request: &Request, _: &Rules) -> Self {
        Self
    }

    fn encode_start(&mut self, _input_tokens: usize) -> String {
        String::new()
    }

    fn encode_part(&mut self, part: &ContentPart) -> String {
        format!("data: {}\n\n", build_response(slice::from_ref(part)))
    }

    fn encode_end(&mut self, summary: ReplySummary) -> String {
        format!("data: {}\n\n", Self.encode_response(&[], summary))
    }

    fn encode_response(
        self,
        parts: &[ContentPart],
        ReplySummary { finish_reason, input_tokens, output_tokens }: ReplySummary,
    ) -> Value {
        let mut response = build_response(parts);
        let reason = if matches!(finish_reason, FinishReason::OutOfTokens) { "MAX_TOKENS" } else { "STOP" };
        response["candidates"][0]["finishReason"] = reason.into();
        response["usageMetadata"] = json!({
            "promptTokenCount": input_tokens, "candidatesTokenCount": output_tokens,
            "totalTokenCount": input_tokens + output_tokens,
        });
        response
    }
}

fn build_response(parts: &[ContentPart]) -> Value {
    let encode_part = |part: &ContentPart| match part {
        ContentPart::Text(text) => Some(json!({"text": text})),
        ContentPart::Thinking(text) => Some(json!({"text": text, "thought": true})),
        ContentPart::Call { name, arguments, .. } => {
            Some(json!({"functionCall": {"name": name, "args": serde_json::from_str::<Value>(arguments).ok()?}}))
        }
    };
    json!({"candidates": [{"content": {"role": "model", "parts": parts.iter().filter_map(encode_part).collect::<Vec<_>>()}}]})
}

fn parse_part(role: Role, part: &Value) -> Message {
    if let Some(call) = part.get("functionCall") {
        Message::new(Role::Call, format!("{} {}", get_str(&call["name"]), call["args"]))
    } else if let Some(result) = part.get("functionResponse") {
        Message::new(Role::Tool, result["response"].to_string())
    } else if let Some(image) = part.get("inlineData") {
        Message::new(Role::Image, get_str(&image["mimeType"]))
    } else {
        Message::new(if part["thought"] == true { Role::Thinking } else { role }, get_str(&part["text"]))
    }
}
