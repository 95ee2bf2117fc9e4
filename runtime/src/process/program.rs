//! Looks up a program that Midturn itself runs.

use std::path::{Path, PathBuf};

/// Searches `PATH` for `name`, ignoring anything in `workspace`, where a sandboxed command could have put it.
pub fn find_program_outside(name: &str, workspace: &Path) -> Option<PathBuf> {
    let is_outside = |path: &Path| path.canonicalize().is_ok_and(|path| !path.starts_with(workspace));
    which::which_all_global(name).ok()?.find(|path| path.is_absolute() && path.ancestors().all(is_outside))
}
