//! Encodes a prompt as a Responses request.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    builtin::{
        conversation::{Call, Reply, ReplyBlock, RequestWorkaround},
        model::{Input, Prompt, ToolSpec, Turn},
    },
    settings::Provider,
};

const MAX_CALL_ID_BYTES: usize = 64;

#[derive(Serialize)]
struct Conversation<'a> {
    instructions: &'a str,
    input: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    #[serde(flatten)]
    spec: &'a ToolSpec,
    /// The API's default is strict mode, which makes every optional argument required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message(Message<'a>),
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
    #[serde(untagged)]
    Reasoning(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    User {
        content: Vec<Part<'a>>,
    },
    Assistant {
        content: &'a str,
        /// Distinguishes commentary from the final answer.
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: String, detail: &'static str },
}

pub fn add_options(options: &mut Value, provider: &Provider, prompt: &Prompt) {
    options["store"] = false.into();
    if !prompt.has_workaround(RequestWorkaround::OmitReasoningOptions) {
        options["reasoning"] = json!({"summary": "auto"});
        options["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(tokens) = provider.max_tokens {
        options["max_output_tokens"] = tokens.into();
    }
}

/// Returns the path in this API of the Chat Completions option `name`, if it differs.
pub fn find_option_path(name: &str) -> Option<&'static [&'static str]> {
    match name {
        "reasoning_effort" => Some(&["reasoning", "effort"]),
        "verbosity" => Some(&["text", "verbosity"]),
        "max_tokens" | "max_completion_tokens" => Some(&["max_output_tokens"]),
        _ => None,
    }
}

pub fn encode_prompt<'a>(prompt: &'a Prompt) -> impl Serialize + 'a {
    let mut input = Vec::new();
    for turn in &prompt.turns {
        match turn {
            Turn::User(inputs) => {
                input.push(Item::Message(Message::User { content: inputs.iter().map(encode_input).collect() }));
            }
            Turn::Assistant(reply) => input.extend(encode_reply(reply)),
        }
    }
    let tools = prompt.tools.iter().map(|spec| Tool { spec, strict: false });
    Conversation { instructions: prompt.instructions, input, tools: tools.collect() }
}

fn encode_input<'a>(input: &'a Input) -> Part<'a> {
    match input {
        Input::Text(text) => Part::InputText { text },
        Input::Image(image) => Part::InputImage { image_url: image.to_data_url(), detail: "auto" },
    }
}

fn encode_reply(reply: &Reply) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    for block in reply.list_blocks() {
        match block {
            ReplyBlock::Text(text) => {
                items.push(Item::Message(Message::Assistant { content: text.trim_start_matches('\n'), phase: None }));
            }
            ReplyBlock::Call(call) => {
                let arguments = call.input.get();
                items.push(Item::FunctionCall { call_id: truncate_call_id(call), name: &call.name, arguments });
            }
            ReplyBlock::ProviderData(data) if data["type"] == "reasoning" => items.push(Item::Reasoning(data)),
            ReplyBlock::ProviderData(data) => {
                if let Some(Item::Message(Message::Assistant { phase: phase @ None, .. })) = items.last_mut() {
                    *phase = data["phase"].as_str();
                }
            }
        }
    }
    // An interrupted reply can end with a reasoning item, which the API rejects.
    while items.pop_if(|last| matches!(last, Item::Reasoning(_))).is_some() {}
    let results = reply.calls.iter();
    items
        .extend(results.map(|call| Item::FunctionCallOutput { call_id: truncate_call_id(call), output: &call.result }));
    items
}

/// An id from another provider can be longer than this API accepts.
fn truncate_call_id(call: &Call) -> &str {
    let id = &call.id.0;
    &id[..id.floor_char_boundary(MAX_CALL_ID_BYTES)]
}
