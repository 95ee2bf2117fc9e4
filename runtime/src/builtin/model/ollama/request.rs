//! Converts a Chat Completions request to an Ollama chat request, so that a provider's `body` means the same in both.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Each Chat Completions option that Ollama takes in `options`, and its name there.
const SAMPLING_OPTIONS: [(&str, &str); 7] = [
    ("max_tokens", "num_predict"),
    ("temperature", "temperature"),
    ("top_p", "top_p"),
    ("seed", "seed"),
    ("stop", "stop"),
    ("frequency_penalty", "frequency_penalty"),
    ("presence_penalty", "presence_penalty"),
];

#[derive(Deserialize)]
pub struct ChatBody {
    messages: Vec<Message>,
    reasoning_effort: Option<String>,
    reasoning: Option<Reasoning>,
    #[serde(default)]
    options: Map<String, Value>,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

#[derive(Deserialize)]
struct Reasoning {
    effort: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    content: Content,
    reasoning: Option<String>,
    #[serde(default)]
    tool_calls: Vec<Call>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    ImageUrl { image_url: ImageUrl },
}

#[derive(Deserialize)]
struct ImageUrl {
    url: String,
}

#[derive(Deserialize)]
struct Call {
    id: String,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: String,
}

pub fn convert_chat_body(body: ChatBody) -> Value {
    let ChatBody { messages, reasoning_effort, reasoning, mut options, mut other_fields } = body;
    for (chat_name, name) in SAMPLING_OPTIONS {
        if let Some(value) = other_fields.remove(chat_name) {
            options.insert(name.to_owned(), if name == "stop" && value.is_string() { json!([value]) } else { value });
        }
    }
    if let Some(effort) = reasoning.and_then(|reasoning| reasoning.effort).or(reasoning_effort) {
        other_fields.insert("think".to_owned(), if effort == "none" { false.into() } else { effort.into() });
    }
    let mut tool_names = HashMap::new();
    let mut body = Value::Object(other_fields);
    body["messages"] = messages.into_iter().map(|message| convert_message(message, &mut tool_names)).collect();
    body["options"] = options.into();
    // `truncate` drops messages before the reply, and `shift` drops tokens during it.
    body["truncate"] = false.into();
    body["shift"] = false.into();
    body
}

/// `tool_names` maps the ids of the earlier calls to their tools.
fn convert_message(message: Message, tool_names: &mut HashMap<String, String>) -> Value {
    let parts = match message.content {
        Content::Text(text) => vec![Part::Text { text }],
        Content::Parts(parts) => parts,
    };
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for part in &parts {
        match part {
            Part::Text { text } => texts.push(text.as_str()),
            Part::ImageUrl { image_url } => images.extend(image_url.url.split_once(',').map(|(_, base64)| base64)),
        }
    }
    let mut calls = Vec::new();
    for Call { id, function: Function { name, arguments } } in message.tool_calls {
        let arguments: Value = serde_json::from_str(&arguments).unwrap_or_default();
        calls.push(json!({"id": id, "function": {"name": name, "arguments": arguments}}));
        tool_names.insert(id, name);
    }
    json!({
        "role": message.role,
        "content": texts.join("\n\n"),
        "thinking": message.reasoning,
        "images": images,
        "tool_calls": calls,
        "tool_name": message.tool_call_id.as_ref().and_then(|id| tool_names.get(id)),
        "tool_call_id": message.tool_call_id,
    })
}
