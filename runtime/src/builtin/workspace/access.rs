//! Resolves and reads paths. Every path that a file tool accesses is checked here.

use std::{
    env,
    fs::{self, File},
    io::{self, Read},
    path::{self, Component, Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::no_follow::open_for_reading;
use crate::{
    Settings,
    builtin::text::TextFile,
    credentials::{contains_private_key, is_credential_path},
};

pub const MAX_FILE_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub struct Workspace {
    directory: Arc<Path>,
    private_directories: Arc<[PathBuf]>,
    /// Cancelled when the future of [`Self::run_blocking`] is dropped.
    cancellation: CancellationToken,
}

/// A canonical path that file tools may access.
pub struct ResolvedPath {
    pub absolute: PathBuf,
    /// Relative to the workspace.
    pub relative: String,
    /// Whether the name of the file, or of the symlink through which it was reached, indicates credentials.
    pub has_credential_name: bool,
}

impl Workspace {
    pub fn new(directory: &Path, settings: &Settings) -> Self {
        let private_directories = settings.private_directories.as_slice().into();
        Self { directory: directory.into(), private_directories, cancellation: CancellationToken::new() }
    }

    /// Returns a workspace with the same private directories, whose root is `directory`.
    pub fn with_directory(&self, directory: &Path) -> Self {
        Self { directory: directory.into(), ..self.clone() }
    }

    /// Runs `operation` on a blocking thread. Dropping the future cancels a directory walk that is in progress.
    pub async fn run_blocking<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Self) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let workspace = Self { cancellation: CancellationToken::new(), ..self.clone() };
        let _guard = workspace.cancellation.clone().drop_guard();
        spawn_blocking(move || operation(&workspace)).await?
    }

    pub fn get_directory(&self) -> &Path {
        &self.directory
    }

    fn has_path(&self, path: &str) -> bool {
        self.directory.join(path).exists()
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Reads a file without a permission request, and therefore fails if it holds credentials.
    pub fn read_text(&self, path: &str) -> anyhow::Result<TextFile> {
        let resolved = self.resolve_path(path)?;
        let file = resolved.read_text()?;
        ensure!(!resolved.has_credential_name && !contains_private_key(&file.text), "{path} may hold secrets.");
        Ok(file)
    }

    /// Expands a leading `~` or `$HOME`, as a shell does.
    pub fn expand_home(&self, path: &str) -> anyhow::Result<PathBuf> {
        match path.split_once('/').unwrap_or((path, "")) {
            ("~" | "$HOME" | "${HOME}", remainder) => {
                let home = env::home_dir().with_context(|| format!("{path} cannot be resolved: HOME is not set."))?;
                Ok(home.join(remainder.trim_start_matches('/')))
            }
            (first, _) => {
                let is_user_home = first.starts_with('~') && path.contains('/') && !self.has_path(first);
                ensure!(!is_user_home, "{path} is in the home directory {first}. Use a path in the workspace.");
                Ok(path.into())
            }
        }
    }

    /// Fails if `path` is outside the workspace or in a private directory. `path` need not exist.
    pub fn resolve_path(&self, path: &str) -> anyhow::Result<ResolvedPath> {
        let root = self.resolve_root()?;
        let requested = root.join(self.expand_home(path)?);
        let resolved = resolve_symlinks(&requested).with_context(|| format!("{path} cannot be resolved"))?;
        ensure!(resolved.starts_with(&root), "{path} is outside the workspace.");
        let is_private = self.resolve_private_directories().iter().any(|directory| resolved.starts_with(directory));
        ensure!(!is_private, "{path} is in one of Midturn's own folders.");
        let mut resolved = ResolvedPath::new(&root, resolved);
        resolved.has_credential_name |= is_credential_path(&requested);
        Ok(resolved)
    }

    pub fn resolve_root(&self) -> anyhow::Result<PathBuf> {
        self.directory
            .canonicalize()
            .with_context(|| format!("The workspace {} cannot be opened", self.directory.display()))
    }

    pub(super) fn resolve_private_directories(&self) -> Vec<PathBuf> {
        self.private_directories
            .iter()
            .filter_map(|directory| resolve_symlinks(&path::absolute(directory).ok()?).ok())
            .collect()
    }
}

impl ResolvedPath {
    pub(super) fn new(root: &Path, absolute: PathBuf) -> Self {
        let relative = absolute.strip_prefix(root).unwrap_or(&absolute).display().to_string();
        Self { relative, has_credential_name: is_credential_path(&absolute), absolute }
    }

    /// Fails if a part of the path has been replaced with a symlink since it was resolved.
    pub fn open_file(&self) -> io::Result<File> {
        open_for_reading(&self.absolute)
    }

    /// Fails if the decoded text could not be encoded to the same bytes.
    pub fn read_editable_text(&self) -> anyhow::Result<TextFile> {
        let file = self.read_text()?;
        let name = &self.relative;
        ensure!(!file.is_lossy, "{name} is not valid UTF-8 or UTF-16, so a change would damage it. Use the shell.");
        Ok(file)
    }

    pub fn read_editable_text_if_exists(&self) -> anyhow::Result<Option<TextFile>> {
        self.absolute.exists().then(|| self.read_editable_text()).transpose()
    }

    pub fn read_text(&self) -> anyhow::Result<TextFile> {
        TextFile::decode_bytes(&self.read_bytes()?)
            .with_context(|| format!("{} is not text in UTF-8, or in UTF-16 with a byte order mark.", self.relative))
    }

    pub fn read_bytes(&self) -> anyhow::Result<Vec<u8>> {
        let name = &self.relative;
        let describe_error = || format!("{name} cannot be read");
        let metadata = fs::metadata(&self.absolute).with_context(describe_error)?;
        ensure!(metadata.is_file(), "{name} is not a file. The find tool lists a folder.");
        ensure!(metadata.len() <= MAX_FILE_BYTES, "{name} is over {} MiB. Use the shell.", MAX_FILE_BYTES >> 20);
        let mut bytes = Vec::new();
        self.open_file().and_then(|mut file| file.read_to_end(&mut bytes)).with_context(describe_error)?;
        Ok(bytes)
    }
}

/// Canonicalizes the longest existing prefix of `path`. A dangling symlink counts as existing, so it causes an error
/// and cannot be used to create its target.
fn resolve_symlinks(path: &Path) -> anyhow::Result<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.components().as_path().symlink_metadata().is_ok());
    let existing = existing.context("no part of it exists")?;
    let missing = path.strip_prefix(existing)?.components();
    ensure!(missing.clone().all(|part| matches!(part, Component::Normal(_))), "it leads through a missing folder");
    Ok(existing.canonicalize()?.components().chain(missing).collect())
}
