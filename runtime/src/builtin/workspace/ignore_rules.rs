//! Decides which paths git ignores.
//!
//! The `ignore` crate's own walker is unsuitable: it opens any file named `.gitignore`, which blocks on a FIFO, and it
//! does not know that a tracked file is never ignored.

use std::{
    cell::OnceCell,
    collections::BTreeSet,
    ops::Bound,
    path::{Path, PathBuf},
    rc::Rc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::git::{find_common_directory, find_repository_root, is_repository_root, query_git, read_regular_file};

/// The rules that apply to the entries of one directory.
#[derive(Clone)]
pub struct IgnoreRules {
    workspace_root: Rc<Path>,
    /// In ascending order of precedence.
    matchers: Vec<Rc<Gitignore>>,
    repository: Option<Rc<Repository>>,
    /// Whether the directory itself is ignored, in which case only its tracked files are visible.
    is_directory_ignored: bool,
}

struct Repository {
    workspace_root: Rc<Path>,
    root: PathBuf,
    tracked_paths: OnceCell<BTreeSet<PathBuf>>,
}

impl IgnoreRules {
    /// Loads the rules from the root of the enclosing repository, or else of the workspace, down to `directory`. If
    /// they ignore `directory` itself, they are discarded, because the caller has selected it explicitly.
    pub fn load_for_directory(workspace_root: &Path, directory: &Path) -> Self {
        let root = find_repository_root(directory).unwrap_or(workspace_root);
        let ancestors: Vec<_> = directory.ancestors().take_while(|ancestor| ancestor.starts_with(root)).collect();
        let empty_rules = Self {
            workspace_root: workspace_root.into(),
            matchers: Vec::new(),
            repository: None,
            is_directory_ignored: false,
        };
        ancestors.into_iter().rev().fold(empty_rules.clone(), |rules, ancestor| {
            let rules = if rules.matches_pattern(ancestor, true) { empty_rules.clone() } else { rules };
            rules.enter_directory(ancestor)
        })
    }

    /// Returns the rules for the entries of the subdirectory `directory`.
    pub fn enter_directory(&self, directory: &Path) -> Self {
        let mut rules = if is_repository_root(directory) {
            self.enter_repository(directory)
        } else {
            Self { is_directory_ignored: self.matches_pattern(directory, true), ..self.clone() }
        };
        let ignore_file = directory.join(".gitignore");
        // Git does not follow a symlink of this name.
        if !ignore_file.is_symlink() {
            rules.matchers.extend(load_matcher(directory, &ignore_file));
        }
        rules
    }

    pub fn is_ignored(&self, path: &Path, is_directory: bool) -> bool {
        self.matches_pattern(path, is_directory)
            && !self.repository.as_ref().is_some_and(|repository| repository.has_tracked_path(path))
    }

    fn enter_repository(&self, root: &Path) -> Self {
        let exclude_files =
            gitconfig_excludes_path().into_iter().chain([find_common_directory(root).join("info/exclude")]);
        let workspace_root = self.workspace_root.clone();
        Self {
            workspace_root: workspace_root.clone(),
            matchers: exclude_files.filter_map(|file| load_matcher(root, &file)).collect(),
            repository: Some(Rc::new(Repository {
                workspace_root,
                root: root.to_owned(),
                tracked_paths: OnceCell::new(),
            })),
            is_directory_ignored: false,
        }
    }

    fn matches_pattern(&self, path: &Path, is_directory: bool) -> bool {
        let mut matches = self.matchers.iter().rev().map(|matcher| matcher.matched(path, is_directory));
        self.is_directory_ignored || matches.find(|result| !result.is_none()).is_some_and(|result| result.is_ignore())
    }
}

impl Repository {
    /// True if `path` is a tracked file, or a directory that contains one.
    fn has_tracked_path(&self, path: &Path) -> bool {
        let tracked_paths = self.tracked_paths.get_or_init(|| self.list_tracked_paths().unwrap_or_default());
        let mut successors = tracked_paths.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        successors.next().is_some_and(|tracked_path| tracked_path.starts_with(path))
    }

    /// Returns `None` if git is not installed or times out. Must be called on a blocking thread.
    fn list_tracked_paths(&self) -> Option<BTreeSet<PathBuf>> {
        let names = query_git(&self.workspace_root, &self.root, ["ls-files", "-z", "--cached", "--sparse"])?;
        Some(names.iter().map(|name| self.root.join(name)).collect())
    }
}

fn load_matcher(root: &Path, file: &Path) -> Option<Rc<Gitignore>> {
    let mut builder = GitignoreBuilder::new(root);
    for line in read_regular_file(file)?.trim_prefix('\u{feff}').lines() {
        // As in git, an invalid pattern matches nothing, and the other patterns still apply.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok().map(Rc::new)
}
