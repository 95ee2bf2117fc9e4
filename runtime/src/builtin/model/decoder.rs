use futures::{StreamExt, TryStreamExt, stream};

use super::{Delta, DeltaStream, ModelError, framing::PayloadStream};

/// Converts the events of one response to deltas.
pub trait Decoder: Send + 'static {
    fn decode_event(&mut self, data: &str) -> Result<Vec<Delta>, ModelError>;

    /// Called when the response body ends without the API's terminating event.
    fn decode_end(&mut self) -> Result<Vec<Delta>, ModelError>;
}

pub fn decode_stream(payloads: PayloadStream, mut decoder: impl Decoder) -> DeltaStream {
    let batches = payloads.map(Some).chain(stream::iter([None])).map(move |payload| match payload {
        Some(data) => decoder.decode_event(&data?),
        None => decoder.decode_end(),
    });
    batches.map_ok(|deltas| stream::iter(deltas).map(Ok)).try_flatten().boxed()
}
