//! Encodes a prompt as a Chat Completions request.

use std::{borrow::Cow, mem};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::extra_field::ExtraField;
use crate::{
    builtin::{
        conversation::{Reply, RequestWorkaround},
        model::{Input, Prompt, ToolSpec, Turn},
    },
    settings::Provider,
};

#[derive(Serialize)]
struct Conversation<'a> {
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: &'a ToolSpec,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System { content: Content<'a> },
    User { content: Content<'a> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: Content<'a> },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    /// Used wherever possible, because some servers do not accept `Parts`.
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Ephemeral>,
    },
    ImageUrl {
        image_url: Value,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Ephemeral {}

#[derive(Default, Serialize)]
struct Assistant<'a> {
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub fn add_options(options: &mut Value, provider: &Provider) {
    options["stream_options"] = json!({"include_usage": true});
    if let Some(tokens) = provider.max_tokens {
        options["max_tokens"] = tokens.into();
    }
}

pub fn encode_prompt<'a>(prompt: &'a Prompt, model: &str) -> impl Serialize + use<'a> {
    let includes_reasoning = prompt.has_workaround(RequestWorkaround::IncludeReasoning);
    let mut messages = vec![Message::System { content: Content::Text(prompt.instructions.into()) }];
    for turn in &prompt.turns {
        match turn {
            Turn::User(inputs) => messages.push(Message::User { content: encode_inputs(inputs) }),
            Turn::Assistant(reply) => {
                messages.push(Message::Assistant(encode_reply(reply, includes_reasoning)));
                messages.extend(reply.calls.iter().map(|call| Message::Tool {
                    tool_call_id: &call.id.0,
                    content: Content::Text(call.result.as_str().into()),
                }));
            }
        }
    }
    // This is how OpenRouter and similar gateways name Claude, which caches only up to a breakpoint.
    if model.trim_prefix('~').starts_with("anthropic/") {
        add_cache_breakpoints(&mut messages);
    }
    Conversation { messages, tools: prompt.tools.iter().map(|function| Tool { function }).collect() }
}

/// Marks the instructions, the end of this request, and the end of the previous one.
fn add_cache_breakpoints(messages: &mut [Message]) {
    let Some((system, conversation)) = messages.split_first_mut() else { return };
    let input_groups = conversation.rsplit_mut(|message| matches!(message, Message::Assistant(_)));
    for message in input_groups.filter_map(<[_]>::last_mut).take(2).chain([system]) {
        let (Message::System { content } | Message::User { content } | Message::Tool { content, .. }) = message else {
            continue;
        };
        if let Content::Text(text) = content
            && !text.is_empty()
        {
            *content = Content::Parts(vec![Part::Text { text: mem::take(text), cache_control: None }]);
        }
        if let Content::Parts(parts) = content
            && let Some(Part::Text { cache_control, .. }) =
                parts.iter_mut().rfind(|part| matches!(part, Part::Text { .. }))
        {
            *cache_control = Some(Ephemeral {});
        }
    }
}

fn encode_inputs<'a>(inputs: &'a [Input]) -> Content<'a> {
    let texts = inputs.iter().map(|input| if let Input::Text(text) = input { Some(text.as_ref()) } else { None });
    let encode_part = |input: &'a Input| match input {
        Input::Text(text) => Part::Text { text: text.as_ref().into(), cache_control: None },
        Input::Image(image) => Part::ImageUrl { image_url: json!({"url": image.to_data_url()}) },
    };
    match texts.collect::<Option<Vec<&str>>>().as_deref() {
        Some(&[text]) => Content::Text(text.into()),
        Some(texts) => Content::Text(texts.join("\n\n").into()),
        None => Content::Parts(inputs.iter().map(encode_part).collect()),
    }
}

fn encode_reply(reply: &Reply, includes_reasoning: bool) -> Assistant<'_> {
    let tool_calls = reply.calls.iter().map(|call| Call {
        id: &call.id.0,
        function: Function { name: &call.name, arguments: call.input.get() },
        extra_content: None,
    });
    let mut message = Assistant {
        content: reply.get_text(),
        reasoning_content: includes_reasoning.then(|| reply.get_thinking()),
        tool_calls: tool_calls.collect(),
        ..Assistant::default()
    };
    for provider_data in reply.list_provider_data() {
        match (
            ExtraField::deserialize(&provider_data.data),
            message.tool_calls.get_mut(provider_data.preceding_call_count),
        ) {
            (Ok(ExtraField::ReasoningContent), _) => message.reasoning_content = Some(reply.get_thinking()),
            (Ok(ExtraField::Reasoning), _) => message.reasoning = Some(reply.get_thinking()),
            (Ok(ExtraField::ReasoningDetails(details)), _) => message.reasoning_details = details,
            (Ok(ExtraField::CallContent(content)), Some(call)) => call.extra_content = Some(content),
            (Ok(ExtraField::CallContent(_)), None) | (Err(_), _) => {}
        }
    }
    message
}
