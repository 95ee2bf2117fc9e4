//! Compaction replaces the agent's work with a summary, and retains the user's messages verbatim.

use std::cmp::Reverse;

use intent::{MessageId, NoticeKind, RunResult, Usage};

use super::{
    attachments::AttachmentCache,
    conversation::{AgentRecord, BYTES_PER_TOKEN, Conversation, Item},
    model::{Input, Overflow},
    model_context::ModelContext,
    session_io::SessionIo,
    summary::{build_context_exhausted_result, request_summary},
};

pub async fn compact_if_needed(io: &mut SessionIo, context: &mut ModelContext<'_>) -> Result<(), RunResult> {
    let conversation = io.get_conversation();
    if context.is_nearly_full(conversation)
        && conversation.has_work_to_summarise()
        && let Some(window) = context.get_window(conversation)
    {
        compact_conversation(io, context, window, "The context is nearly full").await?;
    }
    Ok(())
}

pub async fn recover_from_overflow(
    io: &mut SessionIo,
    context: &mut ModelContext<'_>,
    overflow: Overflow,
) -> Result<(), RunResult> {
    if overflow.window.is_some() {
        io.send_usage(Usage { context_window: overflow.window, ..Usage::default() }).await;
    }
    let known_window = context.get_window(io.get_conversation());
    if context.attachments.has_oversized_text(known_window) {
        return Ok(());
    }
    if !io.get_conversation().has_work_to_summarise() {
        return Err(build_context_exhausted_result(
            "Your message does not fit in the model's context. Send a shorter one",
        ));
    }
    // The size of the rejected prompt is an upper bound for an unknown window.
    let window =
        overflow.window.or(known_window).unwrap_or_else(|| context.estimate_prompt_tokens(io.get_conversation()));
    compact_conversation(io, context, window, "The context is full").await
}

async fn compact_conversation(
    io: &mut SessionIo,
    context: &mut ModelContext<'_>,
    window: u64,
    reason: &str,
) -> Result<(), RunResult> {
    io.defer_steers("the summary of the work so far").await;
    io.send_notice(NoticeKind::Compaction, format!("{reason}, so the work so far is being summarised.")).await;
    let window_bytes = (window as usize).saturating_mul(BYTES_PER_TOKEN);
    context.refresh_inputs(io).await?;
    let transcript = format_transcript(io.get_conversation(), context.attachments);
    let text = request_summary(io, context.model.as_ref(), &transcript, window_bytes).await?;
    let retained_messages = select_retained_messages(io.get_conversation(), window_bytes / 16);
    io.send_record(&AgentRecord::Summary { text, retained_messages }).await;
    let context_used = Some(context.estimate_prompt_tokens(io.get_conversation()));
    io.send_usage(Usage { context_used, ..Usage::default() }).await;
    io.allow_steers().await;
    Ok(())
}

/// Selects the messages of earlier runs that fit in `remaining_bytes`: steers before turns, and newest first.
fn select_retained_messages(conversation: &Conversation, mut remaining_bytes: usize) -> Vec<MessageId> {
    let earlier = conversation.list_user_messages().filter(|(_, is_current_run)| !is_current_run);
    let mut ranked: Vec<_> = earlier.map(|(message, _)| message).enumerate().collect();
    ranked.sort_by_key(|(index, message)| Reverse((message.is_steer, *index)));
    let mut retained = Vec::new();
    for (_, message) in ranked {
        if let Some(remainder) = remaining_bytes.checked_sub(message.content.text.len()) {
            remaining_bytes = remainder;
            retained.push(message.id);
        }
    }
    retained
}

fn format_transcript(conversation: &Conversation, attachments: &AttachmentCache) -> String {
    let mut lines = Vec::new();
    for item in conversation.get_items() {
        match item {
            Item::User(message) => {
                for file in &message.content.attachments {
                    lines.push(match attachments.get_input(file.id.0, &file.name) {
                        Input::Text(text) => format!("Attached: {text}"),
                        Input::Image(image) => format!("Attached: {}", image.name),
                    });
                }
                lines.push(format!("User: {}", message.content.text));
            }
            Item::Note(note) => lines.push(format!("Note: {note}")),
            Item::Reply(reply) => {
                if reply.has_text() {
                    lines.push(format!("Agent: {}", reply.get_text()));
                }
                for call in &reply.calls {
                    lines.push(format!("Tool call: {} {}\nTool result: {}", call.name, call.input, call.result));
                }
            }
        }
    }
    lines.join("\n\n")
}
