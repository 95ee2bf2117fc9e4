//! An empty file or directory that stands in for a protected path that does not exist, because a mount needs a target.
//!
//! Removing the target would detach the mount in every sandbox. So each user of a placeholder holds a shared lock on it,
//! and the last one removes it. One that a killed server has left is recognized by its sticky bit, and reused.

use std::{
    fs::{self, DirBuilder, File, Metadata},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use super::git_paths::PathKind;

const STICKY_BIT: u32 = 0o1000;
/// Another command can remove a placeholder between its creation and its locking.
const MAX_ATTEMPTS: usize = 100;

pub struct Placeholder {
    pub path: PathBuf,
    lock: File,
}

impl Placeholder {
    /// Returns the placeholder for the first missing component of `path`, or `None` if `path` really exists.
    pub fn acquire_for_path(workspace: &Path, path: &Path, kind: PathKind) -> io::Result<Option<Self>> {
        let prefixes: Vec<_> = path.ancestors().take_while(|ancestor| *ancestor != workspace).collect();
        let Some(prefix) = prefixes.into_iter().rfind(|prefix| is_missing_or_placeholder(prefix)) else {
            return Ok(None);
        };
        let kind = if prefix == path { kind } else { PathKind::Directory };
        for _ in 0..MAX_ATTEMPTS {
            match Self::create_and_lock(prefix, kind) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => return result.map(Some),
            }
        }
        Err(ErrorKind::NotFound.into())
    }

    fn create_and_lock(path: &Path, kind: PathKind) -> io::Result<Self> {
        let result = match kind {
            PathKind::Directory => DirBuilder::new().mode(STICKY_BIT | 0o755).create(path),
            PathKind::File => {
                File::options().write(true).create_new(true).mode(STICKY_BIT | 0o600).open(path).map(drop)
            }
        };
        result.or_else(|error| (error.kind() == ErrorKind::AlreadyExists).ok_or(error))?;
        let lock = File::open(path)?;
        lock.lock_shared()?;
        is_same_inode(&lock, path).ok_or(ErrorKind::NotFound)?;
        Ok(Self { path: path.to_owned(), lock })
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        if self.lock.unlock().is_ok() && self.lock.try_lock().is_ok() && is_same_inode(&self.lock, &self.path) {
            // The user may have put content in the placeholder, in which case it stays.
            let _ = match self.lock.metadata() {
                Ok(metadata) if metadata.is_file() && metadata.len() == 0 => fs::remove_file(&self.path),
                _ => fs::remove_dir(&self.path),
            };
        }
        // A process that is being spawned can have a copy of the descriptor, so closing it might not release the lock.
        let _ = self.lock.unlock();
    }
}

fn is_missing_or_placeholder(path: &Path) -> bool {
    let is_empty = |metadata: &Metadata| match fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_none(),
        Err(_) => metadata.is_file() && metadata.len() == 0,
    };
    path.symlink_metadata().map_or(true, |metadata| metadata.mode() & STICKY_BIT != 0 && is_empty(&metadata))
}

fn is_same_inode(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), path.symlink_metadata()), (Ok(opened), Ok(current)) if opened.ino() == current.ino())
}
