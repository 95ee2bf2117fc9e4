//! The built-in agent: a model, a set of tools, and a loop that a steer can interrupt at any point.
//!
//! [`agent_loop`] contains the policy. Every wait goes through [`session_io`], which receives steers and stops, and
//! applies each outgoing event to the [`conversation`].

mod agent;
mod agent_loop;
mod attachments;
mod calls;
mod compaction;
mod conversation;
mod corrections;
mod images;
mod instructions;
mod jobs;
mod mcp;
pub mod model;
mod model_context;
mod model_selection;
mod near_match;
mod options;
mod patch;
mod profile;
mod request;
mod retry;
mod script_grants;
mod session_files;
mod session_io;
mod shell_process;
mod summary;
mod terminal;
mod text;
mod tools;
mod workspace;

pub use self::{
    agent::Builtin,
    model_selection::find_last_model,
    profile::{DefaultProfile, Profile},
};
