//! Splits a response body into the payloads of its events. A byte order mark is ignored, and an invalid byte becomes
//! U+FFFD, so that neither ends a reply.

use std::{mem, time::Duration};

use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::time::timeout;

use super::ModelError;

/// The limit on one event, and on a response body that is not a stream.
pub const MAX_PAYLOAD_BYTES: usize = 16 << 20;

pub type PayloadStream = BoxStream<'static, Result<String, ModelError>>;

#[derive(Clone, Copy)]
pub enum Framing {
    ServerSentEvents,
    JsonLines,
}

struct Splitter {
    framing: Framing,
    partial_line: Vec<u8>,
    /// The `data` lines of the current server-sent event.
    data: String,
}

/// Any bytes restart `idle_timeout`, including a keep-alive comment. A transport error ends the stream, and the decoder
/// then determines whether the reply was complete.
pub fn split_payloads<B: AsRef<[u8]> + Send + 'static, E: Send + 'static>(
    body: impl Stream<Item = Result<B, E>> + Send + 'static,
    framing: Framing,
    idle_timeout: Duration,
) -> PayloadStream {
    let splitter = Splitter { framing, partial_line: Vec::new(), data: String::new() };
    let batches = stream::try_unfold(Some((body.boxed(), splitter)), move |state| async move {
        let Some((mut body, mut splitter)) = state else { return Ok(None) };
        let chunk = timeout(idle_timeout, body.next()).await.map_err(|_| ModelError::new_idle_timeout(idle_timeout))?;
        let (payloads, state) = match chunk {
            Some(Ok(bytes)) => (splitter.push_bytes(bytes.as_ref())?, Some((body, splitter))),
            Some(Err(_)) | None => (Vec::from_iter(splitter.take_data()), None),
        };
        Ok::<_, ModelError>(Some((stream::iter(payloads).map(Ok), state)))
    });
    batches.try_flatten().boxed()
}

impl Splitter {
    fn push_bytes(&mut self, bytes: &[u8]) -> Result<Vec<String>, ModelError> {
        let mut payloads = Vec::new();
        for fragment in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.partial_line.extend_from_slice(fragment);
            if self.partial_line.len() + self.data.len() > MAX_PAYLOAD_BYTES {
                return Err(ModelError::new_transient("The provider's stream could not be read."));
            }
            if fragment.ends_with(b"\n") {
                let line = String::from_utf8_lossy_owned(mem::take(&mut self.partial_line));
                payloads.extend(self.parse_line(line.trim_start_matches('\u{feff}').trim_ascii_end()));
            }
        }
        Ok(payloads)
    }

    fn parse_line(&mut self, line: &str) -> Option<String> {
        match self.framing {
            Framing::JsonLines => (!line.is_empty()).then(|| line.to_owned()),
            Framing::ServerSentEvents if line.is_empty() => self.take_data(),
            Framing::ServerSentEvents => {
                let data = line.strip_prefix("data:")?.trim_ascii_start();
                self.data.extend([if self.data.is_empty() { "" } else { "\n" }, data]);
                None
            }
        }
    }

    fn take_data(&mut self) -> Option<String> {
        Some(mem::take(&mut self.data)).filter(|data| !data.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

    async fn collect_payloads(chunks: Vec<&'static [u8]>, interval: Duration) -> Result<Vec<String>, ModelError> {
        let body = stream::iter(chunks).then(move |chunk| async move {
            sleep(interval).await;
            Ok::<_, ()>(chunk)
        });
        split_payloads(body, Framing::ServerSentEvents, IDLE_TIMEOUT).try_collect().await
    }

    #[tokio::test(start_paused = true)]
    async fn byte_order_mark_and_invalid_byte_lose_no_event_at_any_chunk_boundary() {
        let body = b"\xef\xbb\xbfdata: \xc3\xa9\r\n\r\nevent: x\ndata:a\xffb\ndata: c\n\ndata:\n\ndata: last\n";
        for index in 0..body.len() {
            let payloads = collect_payloads(vec![&body[..index], &body[index..]], Duration::ZERO).await;
            assert_eq!(payloads.unwrap(), ["é", "a\u{fffd}b\nc", "last"]);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn keep_alive_comments_restart_idle_timeout() {
        let chunks = [vec![&b": keep-alive\n\n"[..]; 5], vec![b"data: late\n\n"]].concat();
        assert_eq!(collect_payloads(chunks.clone(), IDLE_TIMEOUT / 2).await.unwrap(), ["late"]);
        let error = collect_payloads(chunks, IDLE_TIMEOUT * 2).await.unwrap_err();
        assert_eq!(error.message, "The model has been silent for 10 s.");
    }
}
