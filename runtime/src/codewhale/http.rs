//! A transport over Codewhale's HTTP API.

use std::future::ready;

use anyhow::{Context, anyhow};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, channel::mpsc, stream};
use reqwest::Url;
use tokio::process::ChildStdout;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::external::{HttpApi, Transport, UNEXPECTED_EXIT};

/// Codewhale chooses a port, and prints its URL after this prefix.
const LISTENING_PREFIX: &str = "Runtime API listening on ";

pub fn create_transport(stdout: ChildStdout, token: String) -> Transport {
    let (outgoing, unsent) = mpsc::unbounded();
    let connect = async move {
        let mut lines = FramedRead::new(stdout, LinesCodec::new());
        let mut addresses =
            (&mut lines).try_filter_map(|line| ready(Ok(line.strip_prefix(LISTENING_PREFIX).map(str::to_owned))));
        let base: Url = addresses.try_next().await?.context(UNEXPECTED_EXIT)?.parse()?;
        let api = HttpApi::new(base, format!("Bearer {token}"))?;
        let frames =
            unsent.flat_map_unordered(None, move |frame| api.clone().send_request(frame).try_flatten_stream().boxed());
        // The rest of stdout is read so that the pipe never fills, and so that its end is detected.
        let exit = lines.count().map(|_| Err(anyhow!(UNEXPECTED_EXIT))).into_stream();
        Ok(stream::select(frames, exit))
    };
    Transport { outgoing, incoming: connect.try_flatten_stream().boxed() }
}
