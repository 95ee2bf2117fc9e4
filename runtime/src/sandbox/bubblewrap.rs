//! Translates a policy into the arguments of bubblewrap. Each command gets its own namespaces, including a network
//! namespace with only a loopback interface.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, Weak},
};

use anyhow::Context;

use super::{
    placeholder::Placeholder,
    policy::{Policy, WorkspaceAccess},
};
use crate::{
    git::{find_common_directory, find_repository_root},
    process::{Container, PathRestrictions, find_program_outside},
};

/// Where a command finds its private temporary directory.
pub const TEMPORARY_PATH: &str = "/tmp";
/// Without `--cap-drop`, a server that runs as root would keep its capabilities inside the user namespace.
const NAMESPACE_OPTIONS: [&str; 5] = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--as-pid-1"];

/// The mounts in the workspace of each running command that can write to it.
static ACTIVE_MOUNTS: Mutex<Vec<Weak<WorkspaceMounts>>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
enum Mount {
    Writable,
    ReadOnly,
    Hidden,
    /// A hidden file that reads as empty.
    Empty,
}

/// The map orders a directory before its contents, as mounts must be.
type MountTable = BTreeMap<PathBuf, Mount>;

struct WorkspaceMounts {
    workspace: PathBuf,
    mounts: MountTable,
    _placeholders: Vec<Placeholder>,
}

pub fn prepare_container(policy: &Policy, temporary_directory: &Path) -> anyhow::Result<Container> {
    let workspace = &policy.workspace;
    let program = find_program_outside("bwrap", workspace).context("bubblewrap (bwrap) is not installed")?;
    let visible_entries = list_visible_temporary_entries(workspace);
    let readable_paths = visible_entries.iter().chain([workspace]);
    let mut mounts: MountTable = readable_paths.map(|path| (path.clone(), Mount::ReadOnly)).collect();
    let workspace_mounts = match policy.access {
        WorkspaceAccess::ReadOnly => None,
        WorkspaceAccess::ReadWrite => Some(register_workspace_mounts(policy)?),
    };
    mounts.extend(workspace_mounts.iter().flat_map(|registered| registered.mounts.clone()));
    for path in &policy.hidden {
        let is_visible = !path.starts_with(TEMPORARY_PATH)
            || path.starts_with(workspace)
            || visible_entries.iter().any(|entry| path.starts_with(entry));
        if is_visible && path.exists() && !path.parent().is_some_and(|parent| policy.is_hidden(parent)) {
            // Yarn fails if it cannot read the user's `.npmrc`.
            let must_be_readable = path.ends_with(".npmrc") && !path.starts_with(workspace);
            mounts.insert(path.clone(), if must_be_readable { Mount::Empty } else { Mount::Hidden });
        }
    }

    let base_options = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind"];
    let mut arguments: Vec<OsString> = NAMESPACE_OPTIONS.into_iter().chain(base_options).map(Into::into).collect();
    arguments.extend([temporary_directory.into(), TEMPORARY_PATH.into()]);
    arguments.extend(mounts.iter().flat_map(|(path, mount)| build_mount_arguments(path, *mount)));
    arguments.extend(["--chdir".into(), workspace.into()]);
    let paths = PathRestrictions {
        writable: vec![workspace.clone(), TEMPORARY_PATH.into(), "/dev".into(), "/proc".into()],
        unreadable: policy.hidden.iter().filter(|path| !path.starts_with(workspace)).cloned().collect(),
    };
    Ok(Container { program, arguments, paths, resources: Box::new(workspace_mounts) })
}

/// Returns the mounts that make the workspace writable and keep its protected paths unchanged. They are in
/// [`ACTIVE_MOUNTS`] until the result is dropped.
fn register_workspace_mounts(policy: &Policy) -> anyhow::Result<Arc<WorkspaceMounts>> {
    let workspace = &policy.workspace;
    let mut mounts = MountTable::new();
    let mut placeholders = Vec::new();
    let pinned_directories = policy.list_pinned_directories().into_iter().chain([workspace.as_path()]);
    mounts.extend(pinned_directories.filter(|path| path.is_dir()).map(|path| (path.into(), Mount::Writable)));
    for (path, kind) in &policy.read_only {
        if path == workspace || path.parent().is_some_and(|parent| policy.is_writable(parent)) {
            let placeholder = Placeholder::acquire_for_path(workspace, path, *kind)
                .with_context(|| format!("{} cannot be protected", policy.format_path(path)))?;
            mounts.insert(placeholder.as_ref().map_or(path, |placeholder| &placeholder.path).clone(), Mount::ReadOnly);
            placeholders.extend(placeholder);
        }
    }

    // Bubblewrap follows symlinks, so a running command that can replace a path could redirect its mount to any other.
    // Omitting that mount loses nothing, because the running command can already change the path.
    let mut active_mounts = ACTIVE_MOUNTS.lock().unwrap_or_else(PoisonError::into_inner);
    active_mounts.retain(|other| other.strong_count() > 0);
    for other in active_mounts.iter().filter_map(Weak::upgrade).filter(|other| other.workspace == *workspace) {
        mounts.retain(|path, _| other.mounts.contains_key(path));
    }
    let registered = Arc::new(WorkspaceMounts { workspace: workspace.clone(), mounts, _placeholders: placeholders });
    active_mounts.push(Arc::downgrade(&registered));
    Ok(registered)
}

/// The private temporary directory replaces `/tmp`. Returns the entries of the real one that a command still needs,
/// because they contain its workspace, its repository, its home directory or its programs. No command can influence
/// that list, which matters because it controls the mount points.
pub fn list_visible_temporary_entries(workspace: &Path) -> BTreeSet<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let git_directory =
        find_repository_root(workspace).and_then(|root| find_common_directory(root).canonicalize().ok());
    let paths = env::split_paths(&search_path).chain(env::home_dir()).chain(git_directory).chain([workspace.into()]);
    let find_entry =
        |path: PathBuf| Some(Path::new(TEMPORARY_PATH).join(path.strip_prefix(TEMPORARY_PATH).ok()?.iter().next()?));
    paths.filter_map(find_entry).filter(|entry| entry.exists()).collect()
}

fn build_mount_arguments(path: &Path, mount: Mount) -> Vec<OsString> {
    match mount {
        Mount::Writable => vec!["--bind".into(), path.into(), path.into()],
        Mount::ReadOnly => vec!["--ro-bind".into(), path.into(), path.into()],
        Mount::Hidden if path.is_dir() => {
            vec!["--perms".into(), "000".into(), "--tmpfs".into(), path.into(), "--remount-ro".into(), path.into()]
        }
        // The mount forbids devices, so opening the file fails with `EACCES`.
        Mount::Hidden => vec!["--ro-bind".into(), "/dev/null".into(), path.into()],
        Mount::Empty => vec!["--dev-bind".into(), "/dev/null".into(), path.into()],
    }
}
