//! The JSON of the public HTTP API. Fields and kinds can be added here, but not renamed or removed.
//!
//! Most types are serde [remote definitions](https://serde.rs/remote-derive.html) of a type in `intent`. They fix its
//! spelling without copying its values, and stop compiling when that type changes.

mod adapter;
mod command;
mod event;
mod values;
mod view;

pub use command::{ApiCommand, get_error_code};
pub use event::ApiEvent;
pub use values::ApiContent;
pub(crate) use values::ApiStatus;
pub use view::SessionView;
