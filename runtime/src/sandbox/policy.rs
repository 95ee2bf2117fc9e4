//! The paths that a sandboxed command may not change, and those that it may not read.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{self, Component, Path, PathBuf},
};

use anyhow::Context;

use super::{
    git_paths::{PathKind, list_git_paths, list_tracked_files},
    scan::WorkspaceScanner,
};
use crate::{
    credentials::list_user_credential_paths,
    git::{find_repository_root, is_repository_root},
};

/// Linux follows at most this many symbolic links in one path.
const MAX_SYMLINK_COUNT: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkspaceAccess {
    ReadOnly,
    ReadWrite,
}

/// Every path is absolute and has no symbolic link. It need not exist.
pub struct Policy {
    pub workspace: PathBuf,
    pub access: WorkspaceAccess,
    /// Paths that may not be created, changed or moved, even in the workspace.
    pub read_only: BTreeMap<PathBuf, PathKind>,
    /// Paths that may not be read or changed.
    pub hidden: BTreeSet<PathBuf>,
    /// A writable symbolic link on the way to a read-only path. No sandbox can enforce the policy then.
    pub replaceable_symlink: Option<PathBuf>,
}

impl Policy {
    pub(super) fn new(
        workspace: &Path,
        private_paths: &[PathBuf],
        access: WorkspaceAccess,
        scanner: &mut WorkspaceScanner,
    ) -> anyhow::Result<Self> {
        let workspace = workspace.canonicalize().context("the workspace cannot be opened")?;
        let mut symlinks = Vec::new();
        let mut hidden = BTreeSet::new();
        let mut read_only = BTreeMap::new();
        for path in private_paths {
            let path = resolve_path(&path::absolute(path)?, &mut symlinks);
            // A private path that does not exist is one of the default directories, or the config file.
            let kind = if path.ends_with("midturn") { PathKind::Directory } else { PathKind::File };
            read_only.insert(path.clone(), kind);
            hidden.insert(path);
        }
        hidden.extend(list_user_credential_paths().iter().map(|path| resolve_path(path, &mut Vec::new())));

        let findings = scanner.scan_workspace(&workspace, &hidden);
        let mut roots = BTreeSet::from([workspace.as_path()]);
        roots.extend(workspace.ancestors().filter(|ancestor| is_repository_root(ancestor)));
        roots.extend(findings.repositories.iter().map(PathBuf::as_path));
        // A tracked file is no secret from a command that can run `git show`, and hiding it would break `git diff`.
        let tracked_files = list_tracked_files(&workspace, &findings.credential_files);
        for file in findings.credential_files.iter().filter(|file| !tracked_files.contains(*file)) {
            if find_repository_root(file).is_none() {
                // A new repository could declare the file as tracked.
                roots.extend(file.ancestors().skip(1).take_while(|ancestor| ancestor.starts_with(&workspace)));
            }
            hidden.insert(file.clone());
        }
        hidden.extend(findings.unreadable_directories);
        for (path, kind) in list_git_paths(&workspace, roots) {
            read_only.insert(resolve_path(&path, &mut symlinks), kind);
        }

        let mut policy = Self { workspace, access, read_only, hidden, replaceable_symlink: None };
        policy.replaceable_symlink = symlinks.into_iter().find(|symlink| policy.is_writable(symlink));
        Ok(policy)
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        self.access == WorkspaceAccess::ReadWrite
            && path.starts_with(&self.workspace)
            && !self.is_hidden(path)
            && !self.is_read_only(path)
    }

    pub(super) fn is_read_only(&self, path: &Path) -> bool {
        path.ancestors().any(|ancestor| self.read_only.contains_key(ancestor))
    }

    pub(super) fn is_hidden(&self, path: &Path) -> bool {
        path.ancestors().any(|ancestor| self.hidden.contains(ancestor))
    }

    /// Returns the writable directories that contain a protected path. Moving one would leave that path unprotected.
    pub(super) fn list_pinned_directories(&self) -> BTreeSet<&Path> {
        let ancestors = self.read_only.keys().chain(&self.hidden).flat_map(|path| path.ancestors().skip(1));
        ancestors.filter(|ancestor| *ancestor != self.workspace && self.is_writable(ancestor)).collect()
    }

    /// Formats `path` relative to the workspace or the home directory, if it is in one of them.
    pub(super) fn format_path(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.workspace), env::home_dir()) {
            (Ok(relative), _) if relative != Path::new("") => relative.display().to_string(),
            (Err(_), Some(home)) if let Ok(relative) = path.strip_prefix(&home) => format!("~/{}", relative.display()),
            _ => path.display().to_string(),
        }
    }
}

/// Resolves the absolute `path`, which need not exist, and appends each symbolic link that it follows to `symlinks`.
pub(super) fn resolve_path(path: &Path, symlinks: &mut Vec<PathBuf>) -> PathBuf {
    let mut remainder = path.to_owned();
    let mut resolved = PathBuf::new();
    let mut symlink_count = 0;
    loop {
        let mut components = remainder.components();
        match components.next() {
            None => return resolved,
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => _ = resolved.pop(),
            Some(component) => resolved.push(component),
        }
        remainder = components.as_path().to_owned();
        if symlink_count < MAX_SYMLINK_COUNT
            && let Ok(target) = fs::read_link(&resolved)
        {
            symlink_count += 1;
            symlinks.push(resolved.clone());
            resolved.pop();
            remainder = target.join(remainder);
        }
    }
}
