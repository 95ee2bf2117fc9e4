//! Anthropic's Messages API. Each complete thinking block is stored as provider data, because only a complete block has
//! a signature and can be sent back.

mod decoder;
mod event;
mod request;

pub use self::{
    decoder::AnthropicDecoder,
    request::{API_VERSION, add_options, encode_prompt},
};
