//! Lists the files under a directory that git does not ignore, in the order of their names.

use std::{
    fs::{self, FileType},
    io,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{
    access::{ResolvedPath, Workspace},
    ignore_rules::IgnoreRules,
};

pub enum WalkEntry {
    File(ResolvedPath),
    /// The path is relative to the workspace, and ends with `/` for a directory.
    Skipped(SkipReason, String),
}

/// Why a search did not examine a path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    Ignored,
    DirectorySymlink,
    SpecialFile,
    Unreadable,
    Binary,
    TooLarge,
    Credentials,
}

pub struct FileWalk<'a> {
    workspace: &'a Workspace,
    root: PathBuf,
    private_directories: Vec<PathBuf>,
    /// A stack, so the next entry is the last.
    pending_entries: Vec<PendingEntry>,
}

struct PendingEntry {
    path: PathBuf,
    file_type: FileType,
    rules: Rc<IgnoreRules>,
}

impl<'a> FileWalk<'a> {
    pub fn new(workspace: &'a Workspace, directory: &ResolvedPath) -> anyhow::Result<Self> {
        let root = workspace.resolve_root()?;
        let rules = IgnoreRules::load_for_directory(&root, &directory.absolute);
        let private_directories = workspace.resolve_private_directories();
        let mut walk = Self { workspace, root, private_directories, pending_entries: Vec::new() };
        walk.push_entries(&directory.absolute, rules)?;
        Ok(walk)
    }

    fn push_entries(&mut self, directory: &Path, rules: IgnoreRules) -> io::Result<()> {
        let rules = Rc::new(rules);
        let mut entries = Vec::new();
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            let path = entry.path();
            if entry.file_name() != ".git" && !self.private_directories.contains(&path) {
                entries.push(PendingEntry { path, file_type: entry.file_type()?, rules: rules.clone() });
            }
        }
        entries.sort_unstable_by(|left, right| right.path.as_os_str().cmp(left.path.as_os_str()));
        self.pending_entries.append(&mut entries);
        Ok(())
    }

    /// Returns `None` for a directory that was entered, and for a symlink whose target file tools may not access.
    fn visit_entry(&mut self, PendingEntry { path, file_type, rules }: PendingEntry) -> Option<WalkEntry> {
        let entry = ResolvedPath::new(&self.root, path);
        let reason = if rules.is_ignored(&entry.absolute, file_type.is_dir()) {
            SkipReason::Ignored
        } else if file_type.is_file() {
            return Some(WalkEntry::File(entry));
        } else if file_type.is_dir() {
            self.push_entries(&entry.absolute, rules.enter_directory(&entry.absolute)).err()?;
            SkipReason::Unreadable
        } else if file_type.is_symlink() {
            let target = self.workspace.resolve_path(entry.absolute.to_str()?).ok()?;
            if target.absolute.is_file() {
                return Some(WalkEntry::File(ResolvedPath { relative: entry.relative, ..target }));
            }
            if target.absolute.is_dir() { SkipReason::DirectorySymlink } else { SkipReason::SpecialFile }
        } else {
            SkipReason::SpecialFile
        };
        let is_directory = file_type.is_dir() || reason == SkipReason::DirectorySymlink;
        Some(WalkEntry::Skipped(reason, entry.relative + if is_directory { "/" } else { "" }))
    }
}

impl Iterator for FileWalk<'_> {
    type Item = WalkEntry;

    fn next(&mut self) -> Option<WalkEntry> {
        while !self.workspace.is_cancelled() {
            let entry = self.pending_entries.pop()?;
            if let Some(entry) = self.visit_entry(entry) {
                return Some(entry);
            }
        }
        None
    }
}
