//! A JSON-RPC connection that delivers an agent's requests, responses and notifications in one ordered stream.

use std::{
    collections::{HashMap, VecDeque},
    fmt,
    future::ready,
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use futures::{
    FutureExt, StreamExt, TryStreamExt,
    channel::mpsc::{self, UnboundedSender},
    stream::{self, BoxStream},
};
use intent::limits;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite, LinesCodec};

use super::{
    agent_process::Pipes,
    framing::decode_line,
    json::{deserialize_or_default, parse_json},
    turn::RpcId,
};

/// An agent that sends nothing for this long is pinged. After a second such period, the connection fails.
const IDLE_TIMEOUT: Duration = Duration::from_secs(45);
/// Agents echo a message with its images, so a line can be as long as the largest message.
const MAX_LINE_BYTES: usize = 2 * limits::ATTACHMENTS * limits::ATTACHMENT_BYTES;
const METHOD_NOT_FOUND: i32 = -32601;
pub const UNEXPECTED_EXIT: &str = "it ended unexpectedly";

/// A JSON-RPC message.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Frame {
    Request {
        id: RpcId,
        #[serde(flatten)]
        call: MethodCall,
    },
    Notification(MethodCall),
    Failure {
        id: RpcId,
        error: RpcError,
    },
    Success {
        id: RpcId,
        result: Value,
    },
}

#[derive(Serialize)]
struct VersionedFrame {
    #[serde(flatten)]
    frame: Frame,
    jsonrpc: &'static str,
}

/// The untyped form of a request or notification. Its typed form is an enum with
/// `#[serde(tag = "method", content = "params")]`.
#[derive(Debug, Serialize, Deserialize)]
pub struct MethodCall {
    pub method: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub params: Value,
}

impl MethodCall {
    fn from_typed(call: impl Serialize) -> Self {
        serde_json::from_value(json!(call)).expect("an outgoing call serializes to `method` and `params`")
    }

    /// Returns `None` if `T` has no variant for this method.
    pub fn to_typed<T: DeserializeOwned>(&self) -> Option<T> {
        parse_json(&json!(self))
    }
}

/// An agent's error response to a request.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub struct RpcError {
    pub code: i32,
    pub message: String,
    #[serde(default, deserialize_with = "deserialize_or_default", skip_serializing)]
    data: ErrorData,
}

#[derive(Debug, Default, Deserialize)]
struct ErrorData {
    details: String,
}

impl RpcError {
    pub fn new(code: i32, message: String) -> Self {
        Self { code, message, data: ErrorData::default() }
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.data.details.as_str() {
            "" => formatter.write_str(&self.message),
            details => write!(formatter, "{}: {details}", self.message),
        }
    }
}

pub enum IncomingMessage<Tag> {
    /// The response to the request that was sent with this tag.
    Response(Tag, Result<Value, RpcError>),
    Notification(MethodCall),
    Request(RpcId, MethodCall),
}

/// Carries frames. Polling `incoming` also writes the outgoing frames, so there is no task to clean up.
pub struct Transport {
    pub outgoing: UnboundedSender<Frame>,
    pub incoming: BoxStream<'static, anyhow::Result<Frame>>,
}

impl Transport {
    /// One JSON frame per line.
    pub fn from_pipes(Pipes { stdin, stdout }: Pipes) -> Self {
        let (outgoing, unsent) = mpsc::unbounded();
        let lines = unsent.map(|frame| Ok(json!(VersionedFrame { frame, jsonrpc: "2.0" }).to_string()));
        // A write error is ignored, because it is followed by the end of stdout or by the idle timeout.
        let writer =
            lines.forward(FramedWrite::new(stdin, LinesCodec::new())).into_stream().filter_map(|_| ready(None));
        let codec = AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), MAX_LINE_BYTES);
        let frames = FramedRead::new(stdout, codec).err_into().try_filter_map(|line| ready(decode_line(&line)));
        let end = stream::once(ready(Err(anyhow!(UNEXPECTED_EXIT))));
        Self { outgoing, incoming: stream::select(writer, frames.chain(end)).boxed() }
    }
}

/// `Tag` records what a request was for. Each `call` parameter is the typed form of a [`MethodCall`].
pub struct RpcConnection<Tag> {
    transport: Transport,
    pending_requests: HashMap<u64, Tag>,
    /// The frames that arrived during a handshake request, if they are kept.
    kept_frames: Option<VecDeque<Frame>>,
    last_id: u64,
    ping_method: &'static str,
    is_awaiting_ping: bool,
    idle_deadline: Instant,
}

impl<Tag> RpcConnection<Tag> {
    pub(super) fn new(transport: Transport, ping_method: &'static str) -> Self {
        Self {
            transport,
            pending_requests: HashMap::new(),
            kept_frames: None,
            last_id: 0,
            ping_method,
            is_awaiting_ping: false,
            idle_deadline: Instant::now() + IDLE_TIMEOUT,
        }
    }

    /// Sends a request whose response is delivered with `tag`.
    pub fn send_request(&mut self, tag: Tag, call: impl Serialize) {
        self.send_untracked_request(call);
        self.pending_requests.insert(self.last_id, tag);
    }

    /// Sends a request whose response is discarded.
    pub fn send_untracked_request(&mut self, call: impl Serialize) {
        self.last_id += 1;
        self.send_frame(Frame::Request { id: RpcId(self.last_id.into()), call: MethodCall::from_typed(call) });
    }

    /// Returns the ids of the requests that have no response yet, and whose tag satisfies `predicate`.
    pub fn list_pending_requests(&self, predicate: impl Fn(&Tag) -> bool) -> Vec<u64> {
        self.pending_requests.iter().filter(|(_, tag)| predicate(tag)).map(|(id, _)| *id).collect()
    }

    /// From now on, a handshake request keeps the other messages for the adapter instead of skipping them.
    pub fn keep_other_messages(&mut self) {
        self.kept_frames.get_or_insert_default();
    }

    /// Sends a handshake request, and skips all other messages until its response. An error response is an
    /// [`RpcError`].
    pub async fn call_method<T: DeserializeOwned + Default>(&mut self, call: impl Serialize) -> anyhow::Result<T> {
        self.call_method_with_observer(call, drop).await
    }

    /// Like [`Self::call_method`], but passes each notification to `observe_notification`.
    pub async fn call_method_with_observer<T: DeserializeOwned + Default>(
        &mut self,
        call: impl Serialize,
        mut observe_notification: impl FnMut(MethodCall),
    ) -> anyhow::Result<T> {
        self.send_untracked_request(call);
        let request_id = RpcId(self.last_id.into());
        loop {
            match self.receive_frame().await? {
                Frame::Success { id, result } if id == request_id => {
                    return Ok(serde_json::from_value(result).unwrap_or_default());
                }
                Frame::Failure { id, error } if id == request_id => return Err(error.into()),
                frame if let Some(kept) = &mut self.kept_frames => kept.push_back(frame),
                Frame::Request { id, call } => self.reject_request(id, &call.method),
                Frame::Notification(call) => observe_notification(call),
                _ => {}
            }
        }
    }

    pub fn send_notification(&self, call: impl Serialize) {
        self.send_frame(Frame::Notification(MethodCall::from_typed(call)));
    }

    pub fn send_response(&self, id: RpcId, result: impl Serialize) {
        self.send_frame(Frame::Success { id, result: json!(result) });
    }

    /// Responds to an unsupported request, so that the agent does not wait indefinitely.
    pub fn reject_request(&self, id: RpcId, method: &str) {
        tracing::debug!(method, "rejected an unsupported request");
        let error = RpcError::new(METHOD_NOT_FOUND, format!("Midturn does not support {method}"));
        self.send_frame(Frame::Failure { id, error });
    }

    /// Fails if the agent has exited or is unresponsive. Cancel safe.
    pub(super) async fn receive_message(&mut self) -> anyhow::Result<IncomingMessage<Tag>> {
        loop {
            let frame = match self.kept_frames.as_mut().and_then(VecDeque::pop_front) {
                Some(frame) => frame,
                None => self.receive_frame().await?,
            };
            let (RpcId(id), result) = match frame {
                Frame::Request { id, call } => return Ok(IncomingMessage::Request(id, call)),
                Frame::Notification(call) => return Ok(IncomingMessage::Notification(call)),
                Frame::Success { id, result } => (id, Ok(result)),
                Frame::Failure { id, error } => (id, Err(error)),
            };
            match (id.as_u64().and_then(|id| self.pending_requests.remove(&id)), result) {
                (Some(tag), result) => return Ok(IncomingMessage::Response(tag, result)),
                (None, Err(error)) => tracing::debug!(%id, %error, "an untracked request failed"),
                (None, Ok(_)) => {}
            }
        }
    }

    async fn receive_frame(&mut self) -> anyhow::Result<Frame> {
        loop {
            let received = timeout_at(self.idle_deadline, self.transport.incoming.next()).await;
            self.idle_deadline = Instant::now() + IDLE_TIMEOUT;
            match received {
                Ok(frame) => {
                    self.is_awaiting_ping = false;
                    return frame.context(UNEXPECTED_EXIT)?.inspect(|frame| tracing::trace!(?frame, "received"));
                }
                Err(_) if self.is_awaiting_ping => {
                    bail!("it has not answered for {} seconds", 2 * IDLE_TIMEOUT.as_secs())
                }
                Err(_) => {
                    self.is_awaiting_ping = true;
                    self.send_untracked_request(MethodCall { method: self.ping_method.to_owned(), params: json!({}) });
                }
            }
        }
    }

    fn send_frame(&self, frame: Frame) {
        // The parameters and the result are not logged, because they can hold a secret answer.
        if let Frame::Request { call, .. } | Frame::Notification(call) = &frame {
            tracing::trace!(call.method, "sent");
        }
        // `receive_frame` reports a closed transport.
        let _ = self.transport.outgoing.unbounded_send(frame);
    }
}
