//! Executes the tool calls of one reply in sequence. Every call gets exactly one result, however the run ends.

use intent::{CallId, ToolCall, ToolKind, ToolResult, Work};
use uuid::Uuid;

use super::{
    conversation::{BYTES_PER_TOKEN, Conversation},
    model::RequestedCall,
    model_context::ModelContext,
    session_io::{SessionIo, Stopped},
    text::truncate_middle,
    tools::{ToolContext, ToolEnvironment, ToolError, ToolOutput},
};

/// The limit on one call's output, as it is stored and sent to the model.
const MAX_OUTPUT_BYTES: usize = 32 << 10;
/// One call's output is also limited to the context window divided by this number.
const WINDOW_DIVISOR: usize = 6;
/// The allowance for text that a tool appends to output that it has already truncated, such as an exit code.
const MAX_FOOTER_BYTES: usize = 512;
/// The strictest provider requires an id of exactly nine alphanumeric characters.
const CALL_ID_LENGTH: usize = 9;

pub async fn execute_calls(
    io: &mut SessionIo,
    context: &ModelContext<'_>,
    environment: &ToolEnvironment,
    calls: Vec<RequestedCall>,
) -> Result<(), Stopped> {
    for RequestedCall { id, name, arguments } in calls {
        let id = ensure_unique_id(CallId(id), io.get_conversation());
        let input = if arguments.trim().is_empty() { "{}".to_owned() } else { arguments };
        let parsed_call = context.tools.parse_call(&name, &input);
        let (kind, title) = match &parsed_call {
            Ok(call) => (call.kind, call.title.clone()),
            Err(_) => (ToolKind::Other, String::new()),
        };
        io.send_work(Work::ToolCalled(ToolCall { id: id.clone(), name, kind, title, input })).await;

        let has_steers = io.has_steers().await;
        io.wait_until_call_stored(&id).await;
        let is_stopped = io.check_not_stopped().await.is_err();
        let output_limit = get_output_limit(context.get_window(io.get_conversation()));
        let result = match parsed_call {
            _ if is_stopped => Err(ToolError::SkippedByStop),
            _ if has_steers => Err(ToolError::SkippedBySteer),
            Ok(call) => call.execute_call(ToolContext::new(io, environment, &id, output_limit)).await,
            Err(error) => Err(ToolError::Failed(error)),
        };

        // The window lookup may have completed during the call.
        let output_limit = get_output_limit(context.get_window(io.get_conversation()));
        let ToolOutput { status, text, diffs } = result.unwrap_or_else(ToolOutput::from);
        let output = Some(truncate_middle(&environment.redactor.redact_text(&text), output_limit + MAX_FOOTER_BYTES));
        let diffs = environment.sanitize_diffs(diffs);
        io.send_work(Work::ToolEnded(ToolResult { call: id, status, output, diffs })).await;
    }
    io.check_not_stopped().await
}

/// Returns the output limit in bytes for a context `window` in tokens.
fn get_output_limit(window: Option<u64>) -> usize {
    window.map_or(MAX_OUTPUT_BYTES, |tokens| {
        let window_bytes = (tokens as usize).saturating_mul(BYTES_PER_TOKEN);
        (window_bytes / WINDOW_DIVISOR).clamp(MAX_FOOTER_BYTES, MAX_OUTPUT_BYTES)
    })
}

/// Replaces an `id` that is empty or already used in `conversation`.
fn ensure_unique_id(id: CallId, conversation: &Conversation) -> CallId {
    if id.0.is_empty() || conversation.has_call(&id) {
        CallId(Uuid::new_v4().simple().to_string()[..CALL_ID_LENGTH].to_owned())
    } else {
        id
    }
}
