//! The paths and permissions of Midturn's files.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use etcetera::BaseStrategy;
use intent::SessionId;
use nix::unistd::Pid;

use crate::reserve::DiskReserve;

const STICKY_BIT: u32 = 0o1000;

pub fn get_default_config_directory() -> anyhow::Result<PathBuf> {
    Ok(etcetera::choose_base_strategy()?.config_dir().join("midturn"))
}

#[derive(Clone, Debug)]
pub struct DataDirectory(pub PathBuf);

/// An exclusive lock on the data directory. The operating system releases it if the process dies.
pub struct DirectoryLock {
    _lock: File,
}

impl DataDirectory {
    pub fn new(path: Option<&Path>) -> anyhow::Result<Self> {
        Ok(Self(match path {
            Some(path) => std::path::absolute(path)?,
            None => etcetera::choose_base_strategy()?.data_dir().join("midturn"),
        }))
    }

    pub fn get_database_path(&self) -> PathBuf {
        self.0.join("midturn.db")
    }

    pub fn get_token_path(&self) -> PathBuf {
        self.0.join("token")
    }

    pub fn get_key_binding_path(&self) -> PathBuf {
        self.0.join("key-binding.json")
    }

    pub fn get_state_directory(&self, session: SessionId) -> PathBuf {
        self.get_runtimes_directory().join(session.to_string())
    }

    pub fn get_runtimes_directory(&self) -> PathBuf {
        self.0.join("runtimes")
    }

    pub fn acquire_lock(&self) -> anyhow::Result<DirectoryLock> {
        let describe_failure = || format!("Cannot use the data folder {}", self.0.display());
        self.restrict_permissions().with_context(describe_failure)?;
        let mut options = File::options();
        let mut lock =
            options.create(true).append(true).mode(0o600).open(self.get_lock_path()).with_context(describe_failure)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(
                "Another Midturn server{} is already using {}. Stop it, or choose another folder with --data-dir.",
                self.find_server_pid().map(|pid| format!(" (process {pid})")).unwrap_or_default(),
                self.0.display()
            ),
            locked => locked.with_context(describe_failure)?,
        }
        // The process id and SQLite's shared-memory file need disk space, even if the database is only read.
        DiskReserve::new(&self.0).release_if_disk_is_full();
        lock.set_len(0).and_then(|()| write!(lock, "{}", std::process::id())).with_context(describe_failure)?;
        Ok(DirectoryLock { _lock: lock })
    }

    /// Returns the id of the process that holds the directory lock.
    pub fn find_server_pid(&self) -> Option<Pid> {
        let lock = File::open(self.get_lock_path()).ok()?;
        let Err(TryLockError::WouldBlock) = lock.try_lock_shared() else { return None };
        io::read_to_string(lock).ok()?.parse().ok().filter(|pid| *pid > 0).map(Pid::from_raw)
    }

    fn get_lock_path(&self) -> PathBuf {
        self.0.join("server.lock")
    }

    fn restrict_permissions(&self) -> anyhow::Result<()> {
        create_private_directory(&self.0)?;
        let mode = fs::metadata(&self.0)?.permissions().mode();
        if mode & STICKY_BIT != 0 {
            bail!("It is shared between users. Choose a folder of your own.");
        }
        Ok(fs::set_permissions(&self.0, Permissions::from_mode(mode & 0o700))?)
    }
}

/// Atomically replaces `path` with a file that only its owner can read.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let directory = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    create_private_directory(directory)?;
    let mut temporary_file = tempfile::NamedTempFile::new_in(directory)?;
    write(temporary_file.as_file_mut())?;
    temporary_file.as_file().sync_all()?;
    temporary_file.persist(path).map(drop).map_err(|error| error.error)
}

/// Expands and canonicalizes `input`, which must be a directory.
pub fn resolve_workspace(input: &Path) -> anyhow::Result<String> {
    let path = expand_home(input).canonicalize().with_context(|| format!("Cannot use {input:?} as a workspace"))?;
    anyhow::ensure!(path.is_dir(), "Cannot use {input:?} as a workspace: it is not a folder");
    path.into_os_string().into_string().ok().with_context(|| format!("The path of {input:?} is not UTF-8"))
}

pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

fn create_private_directory(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)
}
