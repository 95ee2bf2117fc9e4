//! OpenAI's Responses API, with `store: false`. Each complete reasoning item is stored as provider data, because only a
//! complete item has its encrypted content and can be sent back.

mod decoder;
mod event;
mod request;

pub use self::{
    decoder::ResponsesDecoder,
    request::{add_options, encode_prompt, find_option_path},
};
