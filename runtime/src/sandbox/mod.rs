//! The operating system's sandbox for the built-in agent's commands: bubblewrap on Linux, and Seatbelt on macOS.
//!
//! A [`Policy`] lists the paths that a command may not change or read, and each backend translates it. A failure to set
//! up the sandbox is an error, and never starts the command.

mod bubblewrap;
mod confinement;
mod git_paths;
mod listeners;
mod placeholder;
mod policy;
mod scan;
mod seatbelt;
mod violation;

pub use self::{
    confinement::{Confinement, Sandbox, check_sandbox},
    policy::{Policy, WorkspaceAccess},
    violation::{Violation, find_violation},
};
