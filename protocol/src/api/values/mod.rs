//! The values that commands, events and the session view share.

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
