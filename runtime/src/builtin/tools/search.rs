//! File selection and output formatting for the `find` and `grep` tools.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};

use super::glob::PathFilter;
use crate::builtin::workspace::{FileWalk, MAX_FILE_BYTES, ResolvedPath, SkipReason, WalkEntry, Workspace};

/// A note lists this many skipped paths, and counts the others.
const MAX_LISTED_PATHS: usize = 5;

/// The matches of a search, and the paths that it did not examine.
pub struct SearchReport {
    max_bytes: usize,
    matches: String,
    is_truncated: bool,
    skipped_paths: BTreeMap<SkipReason, Vec<String>>,
}

/// Resolves the `path` argument, which must be a directory or a regular file.
pub fn resolve_search_path(workspace: &Workspace, path: Option<&str>) -> anyhow::Result<ResolvedPath> {
    let path = path.unwrap_or(".");
    let resolved = workspace.resolve_path(path)?;
    ensure!(resolved.absolute.exists(), "{path} does not exist.");
    ensure!(resolved.absolute.is_dir() || resolved.absolute.is_file(), "{path} is not a regular file or a directory.");
    Ok(resolved)
}

/// Calls `visit_file` for each file under `directory` that matches `filter`, until `report` is truncated.
pub fn search_directory(
    workspace: &Workspace,
    directory: &ResolvedPath,
    filter: &PathFilter,
    report: &mut SearchReport,
    mut visit_file: impl FnMut(ResolvedPath, &mut SearchReport),
) -> anyhow::Result<()> {
    let walk = FileWalk::new(workspace, directory);
    for entry in walk.with_context(|| format!("{} cannot be listed", directory.absolute.display()))? {
        match entry {
            WalkEntry::File(file) if filter.matches_path(&file.relative) => visit_file(file, report),
            WalkEntry::Skipped(reason, path) if path.ends_with('/') || filter.matches_path(&path) => {
                report.add_skipped_path(reason, path);
            }
            _ => {}
        }
        if report.is_truncated {
            break;
        }
    }
    Ok(())
}

impl SearchReport {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, matches: String::new(), is_truncated: false, skipped_paths: BTreeMap::new() }
    }

    pub fn add_match(&mut self, line: &str) {
        self.is_truncated |= self.matches.len() + line.len() > self.max_bytes;
        if !self.is_truncated {
            self.matches += line;
            self.matches.push('\n');
        }
    }

    pub fn add_matches(&mut self, lines: &[String]) {
        for line in lines {
            self.add_match(line);
        }
    }

    pub fn add_skipped_path(&mut self, reason: SkipReason, path: String) {
        self.skipped_paths.entry(reason).or_default().push(path);
    }

    pub fn is_empty(&self) -> bool {
        self.matches.is_empty() && !self.is_truncated
    }

    pub fn into_text(self) -> String {
        let is_empty = self.is_empty();
        let mut footer = Vec::new();
        if self.is_truncated {
            footer.push("[There are more. Narrow the search.]".to_owned());
        } else if is_empty {
            footer.push("[Nothing matches.]".to_owned());
        }
        // Almost every search skips ignored paths, and the tool's description says so.
        let skipped_paths = self.skipped_paths.iter().filter(|(reason, _)| is_empty || **reason != SkipReason::Ignored);
        footer.extend(skipped_paths.map(|(reason, paths)| format_skip_note(*reason, paths)));
        self.matches + &footer.join("\n")
    }
}

fn format_skip_note(reason: SkipReason, paths: &[String]) -> String {
    let explanation = match reason {
        SkipReason::Ignored => "ignored by git; set path to one to search it",
        SkipReason::DirectorySymlink => "symlink to a directory; set path to one to search it",
        SkipReason::SpecialFile => "not a regular file",
        SkipReason::Unreadable => "cannot be read",
        SkipReason::Binary => "binary; set path to one to search it",
        SkipReason::TooLarge => &format!("over {} MiB; set path to one to search it", MAX_FILE_BYTES >> 20),
        SkipReason::Credentials => "may hold secrets; set path to one to request permission",
    };
    let (listed, unlisted) = paths.split_at(paths.len().min(MAX_LISTED_PATHS));
    let remainder = if unlisted.is_empty() { String::new() } else { format!(" and {} more", unlisted.len()) };
    format!("[Skipped ({explanation}): {}{remainder}]", listed.join(", "))
}
