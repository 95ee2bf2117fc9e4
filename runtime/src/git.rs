//! Locates git repositories, and queries them without running anything that their configuration names.

use std::{
    env,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{process::Command, runtime::Handle, time::timeout};

use crate::process::find_program_outside;

const GIT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_FILE_BYTES: u64 = 32 << 20;

/// Like git, this ignores an empty `.git` directory, which the sandbox creates as a mount point.
pub fn is_repository_root(directory: &Path) -> bool {
    let path = directory.join(".git");
    path.is_file() || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some())
}

pub fn find_repository_root(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|ancestor| is_repository_root(ancestor))
}

/// In a submodule or a linked worktree, `.git` is a file that refers to the directory.
pub fn find_git_directory(root: &Path) -> PathBuf {
    let path = root.join(".git");
    read_regular_file(&path).map_or(path, |reference| root.join(reference.trim_prefix("gitdir:").trim()))
}

/// Returns the directory that all worktrees of the repository share.
pub fn find_common_directory(root: &Path) -> PathBuf {
    let directory = find_git_directory(root);
    read_regular_file(&directory.join("commondir")).map_or(directory.clone(), |path| directory.join(path.trim()))
}

/// Runs git in `directory`, and splits its output at NUL bytes. Returns `None` if git times out, or is not installed
/// outside `workspace`. Must be called on a blocking thread.
pub fn query_git<S: AsRef<OsStr>>(
    workspace: &Path,
    directory: &Path,
    arguments: impl IntoIterator<Item = S>,
) -> Option<Vec<PathBuf>> {
    let mut command = Command::new(find_program_outside("git", workspace)?);
    // The repository's configuration is untrusted. A file system monitor, or the fetch that the expansion of a
    // sparse index can cause, would run a command from it.
    command
        .args(["-c", "core.fsmonitor=false"])
        .args(arguments)
        .current_dir(directory)
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"))
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_LITERAL_PATHSPECS", "1")
        .env("GIT_CEILING_DIRECTORIES", directory.parent().unwrap_or(directory))
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = Handle::current().block_on(async { timeout(GIT_TIMEOUT, command.output()).await }).ok()?.ok()?;
    let fields = output.stdout.split(|byte| *byte == 0).filter(|field| !field.is_empty());
    Some(fields.map(|field| OsStr::from_bytes(field).into()).collect())
}

/// Returns `None` for a FIFO, whose opening would block, and for a file that is too large.
pub fn read_regular_file(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)?;
    fs::read(path).ok().map(String::from_utf8_lossy_owned)
}
