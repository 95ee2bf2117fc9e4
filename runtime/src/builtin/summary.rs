//! Requests a summary of a transcript. A long transcript is sent in parts, each with the summary of those before it,
//! so that the model reads all of it.

use futures::TryStreamExt;
use intent::{Outcome, RunResult, Usage};
use tokio::time::sleep;

use super::{
    model::{Delta, DeltaStream, ErrorKind, Finish, Model, ModelError, Prompt, select_workaround},
    retry::Backoff,
    session_io::SessionIo,
};

/// Each overflow halves the size of the later parts.
const MAX_OVERFLOWS: usize = 4;
/// Each truncated summary halves the number of words that the later requests ask for.
const MAX_TRUNCATIONS: usize = 3;
const MAX_SUMMARY_BYTES: usize = 16 << 10;
/// About twice the mean, so that a summary fits in its limit even if the model exceeds the requested length.
const BYTES_PER_WORD: usize = 12;
/// A summary that leaves less room than this for the next part would cause too many requests.
const MIN_PART_BYTES: usize = 256;

const INSTRUCTIONS: &str = "You summarise the transcript of a coding agent's work, for that agent to go on from.";
const REQUEST: &str = "Summarise the transcript above: the goal, what the user asked for and ruled out, what is done, \
                       which files changed, what was learned, which jobs run, and what is left. Be brief and exact.";

/// The transcript is plain text, which can be split anywhere and remain a valid request.
pub async fn request_summary(
    io: &mut SessionIo,
    model: &dyn Model,
    transcript: &str,
    window_bytes: usize,
) -> Result<String, RunResult> {
    let summary_limit = MAX_SUMMARY_BYTES.min(window_bytes / 8);
    let mut request_limit = window_bytes / 3 * 2;
    let mut workarounds = io.get_conversation().get_workarounds().to_vec();
    let mut backoff = Backoff::default();
    let mut overflow_count = 0;
    let mut truncation_count = 0;
    let mut summary = String::new();
    let mut unread = transcript;
    while !unread.is_empty() {
        let (part, remainder) = split_part(unread, request_limit.saturating_sub(summary.len()).max(MIN_PART_BYTES));
        let request = format_request(&summary, part, (summary_limit / BYTES_PER_WORD) >> truncation_count);
        let prompt = Prompt { workarounds: workarounds.clone(), ..Prompt::from_question(INSTRUCTIONS, &request) };
        let mut usage = Usage::default();
        let result =
            io.wait_unless_stopped(read_summary(model.stream_reply(&prompt), summary_limit, &mut usage)).await?;
        if usage != Usage::default() {
            io.send_usage(usage).await;
        }
        match result {
            Ok(Some(text)) if text.trim().is_empty() => return Err(build_retry_result("The model gave no summary")),
            Ok(Some(text)) => {
                summary = text;
                unread = remainder;
                backoff = Backoff::default();
            }
            Ok(None) => truncation_count += 1,
            Err(ModelError { kind: ErrorKind::Overflow(_) | ErrorKind::BodyTooLarge, .. }) => {
                request_limit = (summary.len() + part.len()) / 2;
                overflow_count += 1;
            }
            Err(error) if let Some(workaround) = select_workaround(&error, &prompt) => workarounds.push(workaround),
            Err(error) => {
                let delay = backoff.schedule_retry(io, error).await?;
                io.wait_unless_stopped(sleep(delay)).await?;
            }
        }
        if overflow_count == MAX_OVERFLOWS {
            return Err(build_retry_result("Even the request for a summary was too long for the model"));
        }
        if truncation_count == MAX_TRUNCATIONS {
            return Err(build_retry_result("Each summary reached its length limit, so none was used"));
        }
    }
    Ok(summary)
}

pub fn build_context_exhausted_result(advice: &str) -> RunResult {
    RunResult::with_detail(Outcome::ContextExhausted, format!("{advice}, or choose a model with a larger context."))
}

fn build_retry_result(cause: &str) -> RunResult {
    build_context_exhausted_result(&format!("{cause}. Send a message to try again"))
}

/// Splits `text` at or before `limit` bytes, at the end of a line or else of a word if the second half has one.
fn split_part(text: &str, limit: usize) -> (&str, &str) {
    if text.len() <= limit {
        return (text, "");
    }
    let end = text.floor_char_boundary(limit);
    let find_boundary = |separator| text[..end].rfind(separator).filter(|&index| index > end / 2);
    text.split_at(find_boundary('\n').or_else(|| find_boundary(' ')).map_or(end, |index| index + 1))
}

fn format_request(summary: &str, part: &str, word_count: usize) -> String {
    let request = format!("{part}\n\n{REQUEST} Use at most {word_count} words.");
    if summary.is_empty() {
        return request;
    }
    format!("The start of the transcript, as a summary that yours replaces:\n\n{summary}\n\nIt continues:\n\n{request}")
}

/// Returns `None` if the summary reaches the model's limit or exceeds `max_bytes`.
async fn read_summary(
    mut deltas: DeltaStream,
    max_bytes: usize,
    usage: &mut Usage,
) -> Result<Option<String>, ModelError> {
    let mut summary = String::new();
    while summary.len() <= max_bytes {
        match deltas.try_next().await?.ok_or_else(ModelError::new_truncated_stream)? {
            Delta::Text(text) => summary.push_str(&text),
            Delta::DiscardText => summary.clear(),
            Delta::Usage(total) => *usage = total,
            Delta::Finish(Finish::Complete(_)) => return Ok(Some(summary)),
            Delta::Finish(Finish::OutOfTokens | Finish::ContextFull) => break,
            Delta::Thinking(_) | Delta::ProviderData(_) | Delta::ServedWindow(_) => {}
        }
    }
    Ok(None)
}
