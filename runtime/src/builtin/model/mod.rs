//! Model clients. A [`Model`] receives a [`Prompt`] and streams [`Delta`]s.
//!
//! Each API has a module with a request encoder and a [`decoder::Decoder`]. [`remote`] selects the API.

mod anthropic;
mod body;
mod chat;
mod decoder;
mod delta;
mod details_lookup;
mod endpoint;
mod error;
mod framing;
mod interface;
mod lenient;
mod model_list;
mod ollama;
mod probe;
mod prompt;
mod remote;
mod responses;
mod think_tags;
mod workaround;

pub use self::{
    delta::{Delta, DeltaStream, Finish, RequestedCall, ServedWindow},
    details_lookup::DetailsLookup,
    error::{ErrorKind, ModelError, Overflow},
    interface::{Model, ModelDetails},
    model_list::{ListedModel, list_efforts},
    probe::probe_model,
    prompt::{Image, Input, NOTE_PREFIX, Prompt, ToolSpec, Turn},
    remote::{RemoteModel, fetch_models, list_models},
    workaround::select_workaround,
};
