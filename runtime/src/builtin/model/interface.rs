use futures::{FutureExt, future::BoxFuture};

use super::{DeltaStream, Prompt};

/// The limits of a model in tokens, as far as its provider lists them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ModelDetails {
    pub window: Option<u64>,
    pub max_output_tokens: Option<u64>,
}

pub trait Model: Send + Sync {
    /// Returns a name that identifies both the model and its provider.
    fn get_name(&self) -> &str;

    /// Dropping the stream closes the request. A stream that ends without a `Delta::Finish` was truncated. It must not
    /// be polled after a `Delta::Finish` or an error.
    fn stream_reply(&self, prompt: &Prompt) -> DeltaStream;

    /// Returns the context window in tokens, if the settings specify it.
    fn get_configured_window(&self) -> Option<u64> {
        None
    }

    fn fetch_details(&self) -> BoxFuture<'static, ModelDetails> {
        async { ModelDetails::default() }.boxed()
    }
}
