//! The items of a conversation. A call contains its result, so no call can be sent without one.

use std::{borrow::Cow, sync::Arc};

use intent::{CallId, Content, Message, MessageId, ToolCall, ToolStatus};
use serde_json::{Value, value::RawValue};

use super::record::{ProviderData, ToolImage};
use crate::Redactor;

pub enum Item {
    User(UserMessage),
    /// A user-role message that Midturn generated.
    Note(String),
    Reply(Reply),
}

#[derive(Clone)]
pub struct UserMessage {
    pub id: MessageId,
    pub content: Arc<Content>,
    pub is_steer: bool,
    pub are_images_omitted: bool,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub parts: Vec<Part>,
    pub calls: Vec<Call>,
    /// The images in the results of `calls`.
    pub images: Vec<ToolImage>,
    pub are_images_omitted: bool,
}

#[derive(Clone)]
pub enum Part {
    Text(String),
    Thinking(String),
    ProviderData(ProviderData),
}

/// An element of a reply, as it is sent back to a provider.
pub enum ReplyBlock<'a> {
    Text(&'a str),
    Call(&'a Call),
    ProviderData(&'a Value),
}

#[derive(Clone)]
pub struct Call {
    pub id: CallId,
    pub name: String,
    /// Always an object, because providers reject a history with any other arguments.
    pub input: Box<RawValue>,
    /// `None` while the call is running.
    pub status: Option<ToolStatus>,
    pub result: String,
}

impl Item {
    pub fn as_user_message(&self) -> Option<&UserMessage> {
        if let Self::User(message) = self { Some(message) } else { None }
    }

    pub fn as_reply(&self) -> Option<&Reply> {
        if let Self::Reply(reply) = self { Some(reply) } else { None }
    }

    pub fn as_reply_mut(&mut self) -> Option<&mut Reply> {
        if let Self::Reply(reply) = self { Some(reply) } else { None }
    }

    pub fn set_images_omitted(&mut self, are_omitted: bool) {
        if let Self::User(UserMessage { are_images_omitted, .. }) | Self::Reply(Reply { are_images_omitted, .. }) = self
        {
            *are_images_omitted = are_omitted;
        }
    }

    /// The user's messages are not altered.
    pub fn redact_texts(&mut self, redactor: &Redactor) {
        match self {
            Self::User(_) => {}
            Self::Note(note) => redactor.redact_in_place(note),
            Self::Reply(reply) => reply.redact_texts(redactor),
        }
    }

    pub fn count_bytes(&self) -> usize {
        match self {
            Self::User(message) => message.content.text.len(),
            Self::Note(note) => note.len(),
            Self::Reply(reply) => reply.count_bytes(),
        }
    }
}

impl UserMessage {
    pub fn new(message: &Message, is_steer: bool) -> Self {
        Self { id: message.id, content: message.content.clone(), is_steer, are_images_omitted: false }
    }
}

impl Reply {
    pub fn has_text(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Text(text) if !text.trim().is_empty()))
    }

    pub fn get_text(&self) -> Cow<'_, str> {
        self.join_parts(|part| if let Part::Text(text) = part { Some(text) } else { None })
    }

    pub fn get_thinking(&self) -> Cow<'_, str> {
        self.join_parts(|part| if let Part::Thinking(text) = part { Some(text) } else { None })
    }

    pub fn list_provider_data(&self) -> impl Iterator<Item = &ProviderData> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::ProviderData(provider_data) = part { Some(provider_data) } else { None })
    }

    /// Lists the blocks in their original order, which signed and encrypted thinking requires.
    pub fn list_blocks(&self) -> Vec<ReplyBlock<'_>> {
        let mut calls = self.calls.iter().map(ReplyBlock::Call);
        let mut blocks = Vec::new();
        for part in &self.parts {
            match part {
                Part::Text(text) if !text.trim().is_empty() => blocks.push(ReplyBlock::Text(text)),
                Part::ProviderData(ProviderData { preceding_call_count, data })
                    if *preceding_call_count <= self.calls.len() =>
                {
                    let pending_call_count = preceding_call_count.saturating_sub(self.calls.len() - calls.len());
                    blocks.extend(calls.by_ref().take(pending_call_count));
                    blocks.push(ReplyBlock::ProviderData(data));
                }
                Part::Text(_) | Part::Thinking(_) | Part::ProviderData(_) => {}
            }
        }
        blocks.extend(calls);
        blocks
    }

    pub fn count_bytes(&self) -> usize {
        let call_sizes = self.calls.iter().map(|call| call.input.get().len() + call.result.len());
        self.parts.iter().map(Part::count_bytes).chain(call_sizes).sum()
    }

    pub fn remove_provider_data(&mut self) {
        self.parts.retain(|part| !matches!(part, Part::ProviderData(_)));
    }

    pub fn append_part(&mut self, part: Part) {
        match (self.parts.last_mut(), part) {
            (Some(Part::Text(text)), Part::Text(suffix)) | (Some(Part::Thinking(text)), Part::Thinking(suffix)) => {
                text.push_str(&suffix);
            }
            (_, part) => self.parts.push(part),
        }
    }

    fn redact_texts(&mut self, redactor: &Redactor) {
        for part in &mut self.parts {
            match part {
                Part::Text(text) | Part::Thinking(text) => redactor.redact_in_place(text),
                Part::ProviderData(ProviderData { data, .. }) => redactor.redact_json(data),
            }
        }
        for call in &mut self.calls {
            redactor.redact_in_place(&mut call.result);
            if redactor.contains_secret(call.input.get()) {
                call.input = parse_input(&redactor.redact_text(call.input.get()));
            }
        }
    }

    /// Does not allocate in the common case of a single part.
    fn join_parts(&self, select_text: impl Fn(&Part) -> Option<&String>) -> Cow<'_, str> {
        self.parts.iter().filter_map(select_text).fold(Cow::default(), |joined, text| joined + text.as_str())
    }
}

impl Part {
    pub fn count_bytes(&self) -> usize {
        match self {
            Self::Text(text) | Self::Thinking(text) => text.len(),
            Self::ProviderData(_) => 0,
        }
    }
}

impl From<&ToolCall> for Call {
    fn from(call: &ToolCall) -> Self {
        let input = parse_input(&call.input);
        Self { id: call.id.clone(), name: call.name.clone(), input, status: None, result: String::new() }
    }
}

/// Returns an empty object if `input` is not a JSON object.
fn parse_input(input: &str) -> Box<RawValue> {
    let object = serde_json::from_str::<Box<RawValue>>(input).ok().filter(|raw| raw.get().starts_with('{'));
    object.or_else(|| RawValue::from_string("{}".to_owned()).ok()).unwrap_or_default()
}
