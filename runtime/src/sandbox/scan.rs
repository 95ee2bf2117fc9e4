//! Finds the repositories and the credential files in a workspace.
//!
//! The scan does not use ignore files, because a command can edit them.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, Metadata},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::credentials::has_credential_name;

/// Directories of dependencies and build output, which are large and hold none of the user's repositories or secrets.
const SKIPPED_DIRECTORIES: [&str; 5] = ["node_modules", "target", ".venv", "venv", "__pycache__"];
/// The coarsest timestamp resolution of a file system. A directory can change within it and keep its timestamp.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(2);

/// Caches the listing of each directory, so that a repeated scan costs one `stat` for each.
#[derive(Default)]
pub struct WorkspaceScanner {
    listings: HashMap<PathBuf, Listing>,
}

#[derive(Default)]
pub struct Findings {
    /// The directories that have an entry named `.git`.
    pub repositories: Vec<PathBuf>,
    /// A symbolic link is replaced with its target.
    pub credential_files: Vec<PathBuf>,
    /// A command could make one of these readable again, so they are hidden instead of being scanned.
    pub unreadable_directories: Vec<PathBuf>,
}

#[derive(Default)]
struct Listing {
    /// The directory's inode number and change time. `None` if the change was too recent to rule out another.
    version: Option<(u64, i64, i64)>,
    is_repository: bool,
    subdirectories: Vec<PathBuf>,
    credential_files: Vec<PathBuf>,
}

impl WorkspaceScanner {
    pub fn scan_workspace(&mut self, workspace: &Path, excluded: &BTreeSet<PathBuf>) -> Findings {
        let mut findings = Findings::default();
        let mut listings = HashMap::with_capacity(self.listings.len());
        let mut pending_directories = vec![workspace.to_owned()];
        while let Some(directory) = pending_directories.pop() {
            match self.take_listing(&directory) {
                Ok(listing) => {
                    let subdirectories = listing.subdirectories.iter().filter(|path| !excluded.contains(*path));
                    pending_directories.extend(subdirectories.cloned());
                    let targets = listing.credential_files.iter().flat_map(|path| path.canonicalize());
                    findings.credential_files.extend(targets.filter(|path| path.is_file()));
                    findings.repositories.extend(listing.is_repository.then(|| directory.clone()));
                    listings.insert(directory, listing);
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(_) => findings.unreadable_directories.push(directory),
            }
        }
        self.listings = listings;
        findings
    }

    fn take_listing(&mut self, directory: &Path) -> io::Result<Listing> {
        // Resolving `.` fails if the directory has no search permission.
        let version = get_version(&fs::metadata(directory.join("."))?);
        match self.listings.remove(directory) {
            Some(listing) if version.is_some() && listing.version == version => Ok(listing),
            _ => Ok(Listing { version, ..read_listing(directory)? }),
        }
    }
}

fn get_version(metadata: &Metadata) -> Option<(u64, i64, i64)> {
    let changed_at = SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().try_into().ok()?);
    let is_settled = changed_at.elapsed().ok()? > TIMESTAMP_RESOLUTION;
    is_settled.then_some((metadata.ino(), metadata.ctime(), metadata.ctime_nsec()))
}

fn read_listing(directory: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name();
        if name == ".git" {
            listing.is_repository = true;
        } else if !entry.file_type()?.is_dir() {
            listing.credential_files.extend(Some(entry.path()).filter(|path| has_credential_name(path)));
        } else if !SKIPPED_DIRECTORIES.iter().any(|skipped| name == *skipped) {
            listing.subdirectories.push(entry.path());
        }
    }
    Ok(listing)
}
