//! The output of a model request, independent of the API.

use futures::stream::BoxStream;
use intent::Usage;

use super::ModelError;
use crate::builtin::conversation::ProviderData;

/// Stands in for the missing name of a call, because providers reject a history with an empty one.
const MISSING_NAME: &str = "unnamed";

pub type DeltaStream = BoxStream<'static, Result<Delta, ModelError>>;

pub enum Delta {
    Text(String),
    Thinking(String),
    /// The text so far was thinking, and is not part of the reply.
    DiscardText,
    ProviderData(ProviderData),
    /// The cumulative usage of the request.
    Usage(Usage),
    /// It does not imply that the server has accepted the request.
    ServedWindow(ServedWindow),
    Finish(Finish),
}

/// The context window with which a local server has loaded the model.
pub struct ServedWindow {
    pub tokens: u64,
    /// Set if the window is too small for an agent. It says how to raise it.
    pub warning: Option<String>,
}

/// Calls are delivered only with a complete reply, so a partially streamed call can never be executed.
pub enum Finish {
    Complete(Vec<RequestedCall>),
    /// The reply reached a limit, which can be `max_tokens` or the context window.
    OutOfTokens,
    ContextFull,
}

/// An unvalidated tool call. `id` may be empty or a duplicate, and `arguments` may be any text.
#[derive(Default, PartialEq, Eq)]
pub struct RequestedCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Finish {
    /// Converts the stop reason of any API, because gateways pass on those of the APIs behind them. An empty `reason`
    /// means that the API's terminating event arrived without one. An unknown `reason` is an error.
    pub fn from_reason(reason: &str, calls: Vec<RequestedCall>) -> Result<Self, ModelError> {
        match reason.to_ascii_lowercase().as_str() {
            "tool_calls" | "tool_use" | "function_call" if calls.is_empty() => Err(ModelError::new_missing_call()),
            "" | "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token" | "complete" | "completed"
            | "tool_calls" | "tool_use" | "function_call" => Ok(Self::Complete(calls)),
            "length" | "max_tokens" | "max_output_tokens" => Ok(Self::OutOfTokens),
            "model_length" | "model_context_window_exceeded" => Ok(Self::ContextFull),
            "content_filter" | "refusal" | "safety" | "sensitive" => Err(ModelError::new_content_filtered()),
            _ => Err(ModelError::new_transient(format!("The provider ended the reply early, with {reason:?}."))),
        }
    }
}

/// Appends `call` to `calls`, unless the stream has already delivered it. Returns whether it was appended.
pub fn append_call(calls: &mut Vec<RequestedCall>, mut call: RequestedCall) -> bool {
    if call.name.is_empty() {
        call.name = MISSING_NAME.to_owned();
    }
    let is_new = call.id.is_empty() || !calls.contains(&call);
    calls.extend(is_new.then_some(call));
    is_new
}
