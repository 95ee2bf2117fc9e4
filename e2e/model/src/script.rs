//! A test's configuration of the server: scripted replies, and rules for rejecting requests.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    pub marker: String,
    pub replies: Vec<Vec<Step>>,
    /// Whether the last reply is reused for every further request.
    #[serde(default)]
    pub repeat: bool,
    /// Whether to skip requests that declare no tools, such as an agent's request for a title.
    #[serde(default)]
    pub needs_tools: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    Text(String),
    Thinking(String),
    /// A complete tool call, with a generated id. In the Responses API, `name` can be `NAMESPACE.NAME`.
    Call {
        name: String,
        arguments: Value,
    },
    /// A tool call whose arguments are incomplete.
    #[serde(rename = "half_call")]
    PartialCall {
        name: String,
        arguments: String,
    },
    /// Blocks until the test opens this gate.
    Gate(String),
    Pace(Pace),
    /// Text that is written verbatim, followed by the blank line that ends an event.
    Raw(String),
    /// An HTTP response that replaces the stream. It is sent once the preceding gates are open.
    Status {
        code: u16,
        #[serde(default)]
        headers: BTreeMap<String, String>,
        #[serde(default)]
        body: String,
    },
    /// Ends the message with the finish reason for a token limit.
    OutOfTokens,
    /// Ends the response body without the API's terminating event.
    #[serde(rename = "cut")]
    Truncate,
    /// Writes nothing more, and keeps the connection open.
    Hang,
}

/// Text at a constant rate: first `chunks`, then `count` numbered words, `w0 w1 ...`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pace {
    pub per_second: NonZeroU32,
    #[serde(default)]
    pub chunks: Vec<String>,
    #[serde(default)]
    pub count: usize,
    /// Whether each word carries its write time, in microseconds since the Unix epoch: `w0@1700000000000000`.
    #[serde(default, rename = "stamped")]
    pub timestamped: bool,
}

/// The conditions on which the server rejects a request. The default accepts every request.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// Rejects what the real API rejects: unpaired calls, empty messages, unsigned thinking, another API's options.
    pub strict: bool,
    /// Rejects a user message after a user message or a tool result, as some chat templates do.
    pub alternate_roles: bool,
    /// Rejects an assistant message that has tool calls and no `reasoning_content`.
    #[serde(rename = "reasoning_back")]
    pub requires_reasoning_content: bool,
    /// Rejects a request that contains an image.
    pub no_images: bool,
    /// The only API key that is accepted.
    pub key: Option<String>,
    /// The accepted models, which `/v1/models` lists. If empty, any model is accepted, and `scripted` is listed.
    pub models: Vec<String>,
    /// Additional fields for the entries in `/v1/models`, by model.
    pub model_details: BTreeMap<String, Map<String, Value>>,
    /// Behaves like Ollama: Chat Completions accepts a prompt of any size, and `/api/ps` lists `context_window`.
    pub ollama: bool,
    /// The maximum request size in tokens, at four body bytes per token.
    pub context_window: Option<usize>,
}

impl Step {
    pub fn new_text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn new_thinking(text: impl Into<String>) -> Self {
        Self::Thinking(text.into())
    }

    pub fn new_call(name: impl Into<String>, arguments: Value) -> Self {
        Self::Call { name: name.into(), arguments }
    }

    pub fn new_partial_call(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self::PartialCall { name: name.into(), arguments: arguments.into() }
    }

    pub fn new_gate(name: impl Into<String>) -> Self {
        Self::Gate(name.into())
    }

    pub fn new_raw(lines: impl Into<String>) -> Self {
        Self::Raw(lines.into())
    }

    pub fn new_status(code: u16, body: impl Into<String>) -> Self {
        Self::Status { code, headers: BTreeMap::new(), body: body.into() }
    }
}
