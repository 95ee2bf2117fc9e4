//! The record of one request to a model API.

use std::{collections::BTreeMap, time::SystemTime};

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, Serialize)]
pub struct Request {
    /// The zero-based index in order of arrival.
    pub id: usize,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    /// The conversation in the body, in the same shape for every API.
    pub messages: Vec<Message>,
    /// The arrival time, in microseconds since the Unix epoch.
    #[serde(rename = "arrived")]
    pub arrived_at: u64,
    /// When the client closed the connection, if it did so before the reply finished.
    #[serde(rename = "hung_up")]
    pub disconnected_at: Option<u64>,
    /// When each paced chunk was written. It is empty until the reply finishes.
    #[serde(rename = "paced")]
    pub chunk_times: Vec<u64>,
    /// The error message, if the request violated a rule.
    #[serde(rename = "refused")]
    pub rejection: Option<String>,
}

/// One content block of the conversation. An API message with several blocks or calls becomes one `Message` for each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Message {
    pub role: Role,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    /// The text is the image's media type.
    Image,
    Assistant,
    Thinking,
    /// The text is the tool's name, a space, and its arguments as JSON.
    Call,
    /// A call's result.
    Tool,
}

impl Request {
    pub fn contains_text(&self, text: &str) -> bool {
        self.messages.iter().any(|message| message.text.contains(text))
    }

    /// Returns the last consecutive user messages, newest first, since agents add user messages next to the prompt.
    pub(crate) fn get_last_user_texts(&self) -> impl Iterator<Item = &str> {
        let newest_first = self.messages.iter().rev().filter(|message| message.role != Role::Image);
        let from_last_user_message = newest_first.skip_while(|message| message.role != Role::User);
        from_last_user_message.take_while(|message| message.role == Role::User).map(|message| message.text.as_str())
    }

    /// Codex declares the tools of its own models as the first input item.
    pub fn has_tools(&self) -> bool {
        [&self.body, &self.body["input"][0]].iter().any(|owner| owner["tools"][0].is_object())
    }
}

impl Message {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into() }
    }
}

/// Returns the current time in microseconds since the Unix epoch, the unit of every timestamp in this crate.
pub fn get_unix_micros() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as u64)
}
