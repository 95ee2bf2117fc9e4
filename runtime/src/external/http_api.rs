//! Carries frames over an agent's HTTP API. A call's method is an HTTP method and a path, and each server-sent event is
//! a notification.

use std::future::ready;

use anyhow::{Context, anyhow};
use eventsource_stream::Eventsource;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use reqwest::{
    Client, Method, Response, Url,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use serde_json::Value;

use super::{
    framing::parse_json_text,
    rpc::{Frame, MethodCall, RpcError},
};
use crate::http::get_http_client;

/// The method of the notification that carries a server-sent event.
pub const EVENT_METHOD: &str = "event";

type Frames = BoxStream<'static, anyhow::Result<Frame>>;

#[derive(Clone)]
pub struct HttpApi {
    client: Client,
    base: Url,
    authorization: String,
}

impl HttpApi {
    /// `authorization` is the value of that header in every request.
    pub fn new(base: Url, authorization: String) -> reqwest::Result<Self> {
        Ok(Self { client: get_http_client(&base)?, base, authorization })
    }

    /// Returns the response to `frame`, followed by its events if it is an event stream.
    pub async fn send_request(self, frame: Frame) -> anyhow::Result<Frames> {
        let Frame::Request { id, call: MethodCall { method, params } } = frame else {
            return Ok(stream::empty().boxed());
        };
        let (http_method, path) =
            method.split_once(' ').context("the call's method must be an HTTP method and a path")?;
        let http_method: Method = http_method.parse()?;
        let request =
            self.client.request(http_method.clone(), self.base.join(path)?).header(AUTHORIZATION, &self.authorization);
        let response = if http_method == Method::GET { request } else { request.json(&params) }.send().await?;

        if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            return Ok(stream::once(ready(Ok(Frame::Success { id, result: Value::Null })))
                .chain(stream_events(response))
                .boxed());
        }
        let status = response.status();
        let text = response.text().await?;
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let frame = if status.is_success() {
            Frame::Success { id, result: body }
        } else {
            let message = body.pointer("/error/message").and_then(Value::as_str).filter(|message| !message.is_empty());
            let message = message.map_or_else(|| format!("{status} {text}"), str::to_owned);
            Frame::Failure { id, error: RpcError::new(status.as_u16().into(), message) }
        };
        Ok(stream::once(ready(Ok(frame))).boxed())
    }
}

fn stream_events(response: Response) -> Frames {
    let events = response.bytes_stream().eventsource().map(|event| {
        let params: Value = parse_json_text(&event?.data)?;
        Ok(Frame::Notification(MethodCall { method: EVENT_METHOD.to_owned(), params }))
    });
    events.chain(stream::once(ready(Err(anyhow!("its stream of events ended"))))).boxed()
}
