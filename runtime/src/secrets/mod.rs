//! Redacts secrets from text that is stored, shown or sent to a model.
//!
//! [`sources`] defines what is a secret. [`EventRedactor`] processes every event of every runtime. Code that truncates
//! text calls [`Redactor::redact_text`] first, because a part of a secret is not recognized.

mod events;
mod sources;
mod stream;

pub use self::{
    events::{EventRedactor, redact_work},
    stream::StreamBuffer,
};
pub use crate::redactor::{MASK, Redactor};
