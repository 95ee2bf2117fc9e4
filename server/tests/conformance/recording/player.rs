//! Replays a recording. At each recorded request, it waits for Midturn to make exactly that request.

use std::{collections::HashMap, convert::Infallible, fs, sync::Arc};

use axum::{
    Json, Router,
    body::Bytes,
    http::{Method, StatusCode, Uri},
    response::{IntoResponse, Response, Sse, sse::Event},
};
use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
};
use tokio::sync::{Notify, watch};

use super::{Line, RecordedRequest, get_recording_path, serve_as_codewhale};
use crate::invariants::ModelInputs;

type IncomingRequest = (RecordedRequest, oneshot::Sender<Response>);

pub struct Player {
    model_inputs: ModelInputs,
    past_approvals: watch::Receiver<bool>,
    unblocking: Arc<Notify>,
}

impl Player {
    pub async fn start_test_case(case: &str) -> (Self, String) {
        let text = fs::read_to_string(get_recording_path(case)).unwrap();
        let mut lines: Vec<Line> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let Some(Line::ModelInputs(model_inputs)) = lines.pop() else { panic!("the recording of {case} is truncated") };

        let (request_sender, request_receiver) = mpsc::unbounded();
        let (past_approvals_sender, past_approvals) = watch::channel(false);
        let unblocking = Arc::new(Notify::new());
        tokio::spawn(play_recording(lines, request_receiver, past_approvals_sender, unblocking.clone()));
        let routes = Router::new().fallback(async move |method: Method, uri: Uri, body: Bytes| {
            let (reply, response_receiver) = oneshot::channel();
            let _ = request_sender.unbounded_send((RecordedRequest::new(&method, &uri, &body), reply));
            response_receiver.await.unwrap_or_else(|_| {
                (StatusCode::NOT_IMPLEMENTED, "This request is not in the recording.").into_response()
            })
        });
        (
            Self { model_inputs, past_approvals, unblocking },
            serve_as_codewhale(routes, "announce; exec tail -f /dev/null").await,
        )
    }

    pub fn get_model_inputs(&self) -> ModelInputs {
        self.model_inputs.clone()
    }

    pub fn unblock_command(&self) {
        self.unblocking.notify_one();
    }

    /// Whether the replay is waiting for anything but an approval, so that a started command is running.
    pub fn is_past_approvals(&self) -> bool {
        *self.past_approvals.borrow()
    }
}

async fn play_recording(
    lines: Vec<Line>,
    mut request_receiver: mpsc::UnboundedReceiver<IncomingRequest>,
    past_approvals: watch::Sender<bool>,
    unblocking: Arc<Notify>,
) {
    // Concurrent requests can arrive in either order.
    let mut buffered: Vec<IncomingRequest> = Vec::new();
    let mut pending_responses = HashMap::new();
    let mut events = mpsc::unbounded().0;
    for (index, line) in lines.iter().enumerate() {
        match line {
            Line::Request(expected) => {
                past_approvals.send_replace(!expected.path.starts_with("/v1/approvals/"));
                while !buffered.iter().any(|(request, _)| request == expected) {
                    let incoming = request_receiver.next().await.unwrap();
                    let is_recorded = lines[index..]
                        .iter()
                        .any(|line| matches!(line, Line::Request(recorded) if *recorded == incoming.0));
                    assert!(is_recorded, "Midturn sent {:?}, but the recording has {expected:?}", incoming.0);
                    buffered.push(incoming);
                }
                past_approvals.send_replace(false);
                let position = buffered.iter().position(|(request, _)| request == expected).unwrap();
                pending_responses.insert(index, buffered.remove(position).1);
            }
            Line::Reply { to, status, body } => {
                let reply = (StatusCode::from_u16(*status).unwrap(), Json(body));
                let _ = pending_responses.remove(to).unwrap().send(reply.into_response());
            }
            Line::Stream { to } => {
                let stream;
                (events, stream) = mpsc::unbounded();
                let _ = pending_responses
                    .remove(to)
                    .unwrap()
                    .send(Sse::new(stream.map(Ok::<_, Infallible>)).into_response());
            }
            Line::Event(event) => _ = events.unbounded_send(Event::default().data(event.to_string())),
            Line::Unblock => {
                past_approvals.send_replace(true);
                unblocking.notified().await;
                past_approvals.send_replace(false);
            }
            Line::ModelInputs(_) => unreachable!("the model inputs are always the last line"),
        }
    }
    // The event stream stays open until Midturn closes it.
    let extra = request_receiver.next().await.map(|(request, _)| request);
    assert!(extra.is_none(), "Midturn sent {extra:?} after the end of the recording");
}
