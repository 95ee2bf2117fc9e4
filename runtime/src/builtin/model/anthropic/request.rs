//! Encodes a prompt as a Messages request.

use intent::ToolStatus;
use serde::Serialize;
use serde_json::{Value, value::RawValue};

use crate::{
    builtin::{
        conversation::{Call, Reply, ReplyBlock},
        model::{Input, Prompt, Turn},
    },
    settings::Provider,
};

pub const API_VERSION: &str = "2023-06-01";
/// The API requires `max_tokens`. Every current Claude model accepts this value.
const CLAUDE_MAX_TOKENS: u64 = 64_000;
/// For the other models that are served with this API.
const DEFAULT_MAX_TOKENS: u64 = 32_000;

#[derive(Serialize)]
struct Conversation<'a> {
    system: [Block<'a>; 1],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct Message<'a> {
    role: Role,
    content: Vec<Block<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
struct Block<'a> {
    #[serde(flatten)]
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Ephemeral>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Ephemeral {}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: String,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: String,
        content: &'a str,
        is_error: bool,
    },
    #[serde(untagged)]
    Verbatim(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub fn add_options(options: &mut Value, provider: &Provider, model: &str, prompt: &Prompt) {
    let default_tokens = if model.starts_with("claude") { CLAUDE_MAX_TOKENS } else { DEFAULT_MAX_TOKENS };
    options["max_tokens"] = provider.max_tokens.or(prompt.max_output_tokens).unwrap_or(default_tokens).into();
}

pub fn encode_prompt<'a>(prompt: &'a Prompt) -> impl Serialize + 'a {
    let mut messages = Vec::new();
    for turn in &prompt.turns {
        match turn {
            Turn::User(inputs) => append_blocks(&mut messages, Role::User, inputs.iter().map(encode_input)),
            Turn::Assistant(reply) => {
                append_blocks(&mut messages, Role::Assistant, encode_reply(reply));
                append_blocks(&mut messages, Role::User, reply.calls.iter().map(encode_result));
            }
        }
    }
    // The last breakpoint writes the cache for the next request. The one before it reads what the previous request wrote.
    let last_user_messages = messages.iter_mut().rev().filter(|message| message.role == Role::User).take(2);
    for block in last_user_messages.filter_map(|message| message.content.last_mut()) {
        block.cache_control = Some(Ephemeral {});
    }
    let tools = prompt.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
    });
    let system = Block { content: Content::Text { text: prompt.instructions }, cache_control: Some(Ephemeral {}) };
    Conversation { system: [system], tools: tools.collect(), messages }
}

/// Consecutive blocks of one role share a message, so a steer follows the tool results in the same user message.
fn append_blocks<'a>(messages: &mut Vec<Message<'a>>, role: Role, contents: impl IntoIterator<Item = Content<'a>>) {
    for block in contents.into_iter().map(|content| Block { content, cache_control: None }) {
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.push(block),
            _ => messages.push(Message { role, content: vec![block] }),
        }
    }
}

fn encode_input<'a>(input: &'a Input) -> Content<'a> {
    match input {
        Input::Text(text) => Content::Text { text },
        Input::Image(image) => Content::Image { source: Source { media_type: &image.media_type, data: &image.base64 } },
    }
}

fn encode_reply(reply: &Reply) -> Vec<Content<'_>> {
    let encode_block = |block| match block {
        ReplyBlock::Text(text) => Content::Text { text },
        ReplyBlock::Call(call) => Content::ToolUse { id: sanitize_call_id(call), name: &call.name, input: &call.input },
        ReplyBlock::ProviderData(data) => Content::Verbatim(data),
    };
    let mut contents: Vec<_> = reply.list_blocks().into_iter().map(encode_block).collect();
    // An interrupted reply can end with a thinking block, which the API rejects.
    while contents.pop_if(|last| matches!(last, Content::Verbatim(_))).is_some() {}
    contents
}

fn encode_result(call: &Call) -> Content<'_> {
    let is_error = !matches!(call.status, Some(ToolStatus::Done | ToolStatus::Backgrounded));
    Content::ToolResult { tool_use_id: sanitize_call_id(call), content: &call.result, is_error }
}

/// An id from another provider can contain characters that this API rejects.
fn sanitize_call_id(call: &Call) -> String {
    call.id.0.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_")
}
