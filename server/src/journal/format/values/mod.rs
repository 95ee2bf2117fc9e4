//! The values inside events. Formats 1 and 2 spell the values that they share identically.

mod agent;
mod message;
mod request;
mod run;
mod work;

pub use agent::*;
pub use message::*;
pub use request::*;
pub use run::*;
pub use work::*;
