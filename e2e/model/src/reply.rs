//! Executes the steps of one scripted reply, independently of the API that encodes it.

use std::{collections::BTreeMap, convert::Infallible, future::pending, mem, sync::Arc, time::Duration, vec};

use axum::{
    Json,
    body::Body,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep_until};

use crate::{
    api::{ApiFormat, ContentPart, FinishReason, ReplySummary},
    request::get_unix_micros,
    script::{Pace, Step},
    state::ServerState,
};

pub(crate) const BYTES_PER_TOKEN: usize = 4;

/// Generates one reply. Dropping it before it finishes records that the client disconnected.
pub(crate) struct ReplyGenerator {
    state: Arc<ServerState>,
    request_id: usize,
    steps: vec::IntoIter<Step>,
    pacer: Option<Pacer>,
    chunk_times: Vec<u64>,
    call_count: usize,
    output_bytes: usize,
    input_tokens: usize,
    is_finished: bool,
}

enum ReplyEvent {
    Part(ContentPart),
    Raw(String),
    Status(Response),
    End(ReplySummary),
    Truncate,
}

impl ReplyGenerator {
    pub fn new(state: Arc<ServerState>, request_id: usize, steps: Vec<Step>, input_tokens: usize) -> Self {
        Self {
            state,
            request_id,
            steps: steps.into_iter(),
            pacer: None,
            chunk_times: Vec::new(),
            call_count: 0,
            output_bytes: 0,
            input_tokens,
            is_finished: false,
        }
    }

    pub fn into_event_stream(self, mut format: impl ApiFormat) -> Response {
        let first_event = stream::iter([format.encode_start(self.input_tokens)]);
        let later_events = stream::unfold((self, format), async |(mut generator, mut format)| {
            let events = match generator.generate_event().await? {
                ReplyEvent::Part(part) => format.encode_part(&part),
                ReplyEvent::Raw(lines) => lines + "\n\n",
                ReplyEvent::End(summary) => format.encode_end(summary),
                ReplyEvent::Status(_) | ReplyEvent::Truncate => return None,
            };
            Some((events, (generator, format)))
        });
        let body = Body::from_stream(first_event.chain(later_events).map(Ok::<_, Infallible>));
        ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
    }

    pub async fn into_buffered_response(mut self, format: impl ApiFormat) -> Response {
        let mut parts = Vec::new();
        loop {
            match self.generate_event().await {
                Some(ReplyEvent::Part(part)) => parts.push(part),
                Some(ReplyEvent::Raw(_)) => {}
                Some(ReplyEvent::Status(response)) => return response,
                Some(ReplyEvent::End(summary)) => return Json(format.encode_response(&parts, summary)).into_response(),
                Some(ReplyEvent::Truncate) | None => return Body::empty().into_response(),
            }
        }
    }

    async fn generate_event(&mut self) -> Option<ReplyEvent> {
        if self.is_finished {
            return None;
        }
        let event = self.execute_steps().await;
        match &event {
            ReplyEvent::Part(ContentPart::Text(text) | ContentPart::Thinking(text)) | ReplyEvent::Raw(text) => {
                self.output_bytes += text.len()
            }
            ReplyEvent::Part(ContentPart::Call { arguments, .. }) => self.output_bytes += arguments.len(),
            ReplyEvent::Status(_) | ReplyEvent::End(_) | ReplyEvent::Truncate => self.is_finished = true,
        }
        Some(event)
    }

    async fn execute_steps(&mut self) -> ReplyEvent {
        loop {
            if let Some(pacer) = &mut self.pacer
                && let Some(chunk) = pacer.generate_chunk().await
            {
                self.chunk_times.push(get_unix_micros());
                return ReplyEvent::Part(ContentPart::Text(chunk));
            }
            match self.steps.next() {
                Some(Step::Text(text)) => return ReplyEvent::Part(ContentPart::Text(text)),
                Some(Step::Thinking(text)) => return ReplyEvent::Part(ContentPart::Thinking(text)),
                Some(Step::Call { name, arguments }) => {
                    return self.build_call_event(name, arguments.to_string(), true);
                }
                Some(Step::PartialCall { name, arguments }) => return self.build_call_event(name, arguments, false),
                Some(Step::Gate(gate)) => self.state.block_at_gate(&gate).await,
                Some(Step::Pace(pace)) => self.pacer = Some(Pacer { pace, started_at: Instant::now(), sent_count: 0 }),
                Some(Step::Raw(lines)) => return ReplyEvent::Raw(lines),
                Some(Step::Status { code, headers, body }) => {
                    return ReplyEvent::Status(build_status_response(code, headers, body));
                }
                Some(Step::OutOfTokens) => return self.build_end_event(FinishReason::OutOfTokens),
                Some(Step::Truncate) => return ReplyEvent::Truncate,
                Some(Step::Hang) => pending().await,
                None => {
                    return self.build_end_event(if self.call_count == 0 {
                        FinishReason::Stop
                    } else {
                        FinishReason::ToolCalls
                    });
                }
            }
        }
    }

    fn build_call_event(&mut self, name: String, arguments: String, is_complete: bool) -> ReplyEvent {
        self.call_count += 1;
        ReplyEvent::Part(ContentPart::Call {
            id: format!("call_{}_{}", self.request_id, self.call_count),
            name,
            arguments,
            is_complete,
        })
    }

    fn build_end_event(&self, finish_reason: FinishReason) -> ReplyEvent {
        let output_tokens = self.output_bytes.div_ceil(BYTES_PER_TOKEN);
        ReplyEvent::End(ReplySummary { finish_reason, input_tokens: self.input_tokens, output_tokens })
    }
}

impl Drop for ReplyGenerator {
    fn drop(&mut self) {
        self.state.update_request(self.request_id, |request| {
            request.disconnected_at = (!self.is_finished).then(get_unix_micros);
            request.chunk_times = mem::take(&mut self.chunk_times);
        });
    }
}

struct Pacer {
    pace: Pace,
    started_at: Instant,
    sent_count: usize,
}

impl Pacer {
    /// Each chunk's deadline is relative to `started_at`, so a late chunk does not delay the later ones.
    async fn generate_chunk(&mut self) -> Option<String> {
        let Pace { per_second, chunks, count, timestamped } = &self.pace;
        let index = self.sent_count;
        if index >= chunks.len() + count {
            return None;
        }
        self.sent_count += 1;
        sleep_until(self.started_at + Duration::from_secs(index as u64) / per_second.get()).await;
        Some(match index.checked_sub(chunks.len()) {
            None => chunks[index].clone(),
            Some(word_index) if *timestamped => format!("w{word_index}@{} ", get_unix_micros()),
            Some(word_index) => format!("w{word_index} "),
        })
    }
}

fn build_status_response(code: u16, headers: BTreeMap<String, String>, body: String) -> Response {
    let builder = headers
        .into_iter()
        .fold(Response::builder().status(code), |builder, (name, value)| builder.header(name, value));
    let report_invalid_step =
        |error| (StatusCode::INTERNAL_SERVER_ERROR, format!("Invalid status step: {error}")).into_response();
    builder.body(body.into()).unwrap_or_else(report_invalid_step)
}
