//! OpenAI's Chat Completions API, and the dialects of compatible servers.

mod chunk;
mod decoder;
mod extra_field;
mod request;

pub use self::{
    decoder::ChatDecoder,
    request::{add_options, encode_prompt},
};
