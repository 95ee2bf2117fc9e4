//! Ollama's own chat API. Its Chat Completions endpoint drops the oldest messages of a long prompt without reporting it,
//! and only this API has the options that make an overflow an error.

mod client;
mod decoder;
mod request;

pub use self::client::{OllamaDetector, stream_reply};
