//! File access for tools, confined to the workspace directory.

mod access;
mod atomic_write;
mod file_change;
mod ignore_rules;
mod no_follow;
mod walk;

pub use self::{
    access::{MAX_FILE_BYTES, ResolvedPath, Workspace},
    file_change::{FileChange, check_file_was_read},
    walk::{FileWalk, SkipReason, WalkEntry},
};
pub use crate::credentials::contains_private_key;
