//! Child processes whose descendants cannot outlive their owner, even if the server is killed.
//!
//! Each command runs under a supervisor, which is another process of the server's own executable.

mod descendants;
mod program;
mod protocol;
#[cfg(target_os = "linux")]
mod restrictions;
mod root;
mod supervisor;
#[cfg(test)]
mod tests;
mod tree;

pub use program::find_program_outside;
pub use protocol::{PathRestrictions, StandardStreams};
#[cfg(target_os = "linux")]
pub use restrictions::supports_unix_sockets;
pub use root::TreeRoot;
pub use supervisor::run_process_supervisor;
pub use tree::{Container, Pipes, ProcessTree, copy_environment, track_process_trees};
