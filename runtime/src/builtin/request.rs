//! Requests one reply from the model, with retries and workarounds, and streams it to the session.

use std::mem;

use futures::StreamExt;
use intent::{MessageEnd, NoticeKind, RunResult, Usage, Work};
use tokio::time::sleep;

use super::{
    conversation::{AgentRecord, Reply, RequestWorkaround},
    model::{Delta, DeltaStream, ErrorKind, Finish, ModelError, Overflow, ServedWindow, select_workaround},
    model_context::ModelContext,
    retry::Backoff,
    session_io::{SessionIo, Stopped},
};

pub enum RequestOutcome {
    Finished(Finish),
    Steered,
    Overflowed(Overflow),
}

/// How the response stream of one attempt ended.
enum StreamEnd {
    Finished(Finish),
    Failed(ModelError),
    Steered,
    Stopped,
}

pub async fn request_reply(io: &mut SessionIo, context: &mut ModelContext<'_>) -> Result<RequestOutcome, RunResult> {
    let mut backoff = Backoff::default();
    let mut tentative = Vec::new();
    loop {
        let deltas = context.model.stream_reply(&context.build_prompt(io.get_conversation(), &tentative));
        let stream_end = forward_deltas(io, context, deltas, &mut tentative).await;
        let has_text = io.get_conversation().get_open_reply().is_some_and(Reply::has_text);
        end_message(io, &stream_end, has_text).await;
        let error = match stream_end {
            StreamEnd::Finished(finish) => return Ok(RequestOutcome::Finished(finish)),
            StreamEnd::Steered => return Ok(RequestOutcome::Steered),
            StreamEnd::Stopped => return Err(Stopped.into()),
            // A retry would duplicate the text that the user has already seen.
            StreamEnd::Failed(error) if has_text => return Err(error.into()),
            StreamEnd::Failed(ModelError { kind: ErrorKind::Overflow(overflow), .. }) => {
                return Ok(RequestOutcome::Overflowed(overflow));
            }
            StreamEnd::Failed(error) => error,
        };
        if let Some(workaround) = select_workaround(&error, &context.build_prompt(io.get_conversation(), &tentative)) {
            tentative.push(workaround);
            continue;
        }
        if error.kind == ErrorKind::BodyTooLarge {
            return Ok(RequestOutcome::Overflowed(Overflow { window: None }));
        }
        let delay = backoff.schedule_retry(io, error).await?;
        if io.wait_unless_steered(sleep(delay)).await?.is_none() {
            return Ok(RequestOutcome::Steered);
        }
    }
}

/// Sends each delta to the session. The model's first output confirms the `tentative` workarounds.
async fn forward_deltas(
    io: &mut SessionIo,
    context: &mut ModelContext<'_>,
    mut deltas: DeltaStream,
    tentative: &mut Vec<RequestWorkaround>,
) -> StreamEnd {
    let mut usage = None;
    let stream_end = loop {
        let delta = match io.wait_unless_interrupted(deltas.next()).await {
            Ok(Some(Some(Ok(delta)))) => delta,
            Ok(Some(Some(Err(error)))) => break StreamEnd::Failed(error),
            Ok(Some(None)) => break StreamEnd::Failed(ModelError::new_truncated_stream()),
            Ok(None) => break StreamEnd::Steered,
            Err(Stopped) => break StreamEnd::Stopped,
        };
        if !matches!(delta, Delta::ServedWindow(_)) {
            context.details_lookup.start_lookup(context.model.as_ref());
            record_workarounds(io, mem::take(tentative)).await;
        }
        match delta {
            Delta::Text(text) => io.send_work(Work::Text(text)).await,
            Delta::Thinking(text) => io.send_work(Work::Thinking(text)).await,
            Delta::DiscardText => io.send_work(Work::MessageEnded(MessageEnd::Dropped)).await,
            Delta::ServedWindow(window) => record_served_window(io, context, window).await,
            Delta::ProviderData(data) => io.send_record(&AgentRecord::ProviderData(data)).await,
            Delta::Usage(total) => usage = Some(total),
            Delta::Finish(finish) => break StreamEnd::Finished(finish),
        }
    };
    // Close the HTTP request first, because sending an event can block.
    drop(deltas);
    if let Some(usage) = usage {
        let context_window = context.get_window(io.get_conversation());
        io.send_usage(Usage { context_used: Some(usage.input + usage.output), context_window, ..usage }).await;
    }
    stream_end
}

async fn record_workarounds(io: &mut SessionIo, workarounds: Vec<RequestWorkaround>) {
    for &workaround in &workarounds {
        io.send_record(&AgentRecord::RequestWorkaround(workaround)).await;
    }
    if workarounds.contains(&RequestWorkaround::OmitImages) || workarounds.contains(&RequestWorkaround::OmitNewImages) {
        io.send_notice(NoticeKind::Warning, "The model refused the images, so it goes on without them.").await;
    }
}

/// Warns only when the session's window changes to the served one.
async fn record_served_window(io: &mut SessionIo, context: &mut ModelContext<'_>, served: ServedWindow) {
    context.details_lookup.set_served_window(context.model.as_ref(), served.tokens);
    let context_window = context.get_window(io.get_conversation());
    if context_window != io.get_conversation().get_context_usage().window {
        io.send_usage(Usage { context_window, ..Usage::default() }).await;
        if let Some(warning) = served.warning.filter(|_| context_window == Some(served.tokens)) {
            io.send_notice(NoticeKind::Warning, warning).await;
        }
    }
}

/// A message with neither text nor calls is dropped, because providers reject it in a history.
async fn end_message(io: &mut SessionIo, stream_end: &StreamEnd, has_text: bool) {
    let end = match stream_end {
        StreamEnd::Finished(Finish::Complete(calls)) if has_text || !calls.is_empty() => MessageEnd::Whole,
        _ if has_text => MessageEnd::Cut,
        _ if io.get_conversation().get_open_reply().is_some() => MessageEnd::Dropped,
        _ => return,
    };
    io.send_work(Work::MessageEnded(end)).await;
}
