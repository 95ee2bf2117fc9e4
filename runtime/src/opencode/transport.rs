//! A transport that sends each frame over either opencode's pipes or its HTTP API.

use std::{
    future::ready,
    net::{Ipv4Addr, TcpListener},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{FutureExt, StreamExt, channel::mpsc, stream};
use tokio::process::Command;
use uuid::Uuid;

use crate::external::{Frame, HttpApi, RpcError, Transport};

const USERNAME: &str = "opencode";
const HTTP_BAD_GATEWAY: i32 = 502;

/// Gives the server a free loopback port, which opencode would not report, and a password.
pub fn configure_server(command: &mut Command) -> anyhow::Result<HttpApi> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let password = Uuid::new_v4().simple().to_string();
    // opencode fails if an option is repeated.
    if !command.as_std().get_args().any(|argument| argument.to_string_lossy().starts_with("--port")) {
        command.args(["--port", &address.port().to_string()]);
        command.env("OPENCODE_SERVER_USERNAME", USERNAME).env("OPENCODE_SERVER_PASSWORD", &password);
    }
    let authorization = format!("Basic {}", BASE64_STANDARD.encode(format!("{USERNAME}:{password}")));
    Ok(HttpApi::new(format!("http://{address}").parse()?, authorization)?)
}

/// A request that cannot reach `api` gets an error response, because the main session works without it.
pub fn combine_transports(pipes: Transport, api: HttpApi) -> Transport {
    let (outgoing, unsent) = mpsc::unbounded();
    let responses = unsent.flat_map_unordered(None, move |frame| match &frame {
        Frame::Request { id, call } if call.method.contains(' ') => {
            let id = id.clone();
            let build_failure = |error: anyhow::Error| {
                let error = RpcError::new(HTTP_BAD_GATEWAY, format!("{error:#}"));
                stream::once(ready(Ok(Frame::Failure { id, error }))).boxed()
            };
            api.clone().send_request(frame).map(|frames| frames.unwrap_or_else(build_failure)).flatten_stream().boxed()
        }
        _ => {
            // The pipes' reader reports that they are closed.
            let _ = pipes.outgoing.unbounded_send(frame);
            stream::empty().boxed()
        }
    });
    // The event stream breaks when opencode exits, which the pipes report with the better error.
    let responses = responses.filter(|frame| ready(frame.is_ok()));
    Transport { outgoing, incoming: stream::select(responses, pipes.incoming).boxed() }
}
