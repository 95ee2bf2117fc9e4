//! The paths from which git takes commands to run: its directories, its config files and its hooks.
//!
//! A git directory is protected as a whole. If only `config` and `hooks` were, a command could still redirect both by
//! creating `commondir`, or add a submodule with a config of its own to the index.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use crate::git::{find_common_directory, find_git_directory, is_repository_root, query_git, read_regular_file};

/// Matches the config keys whose value is the path of hooks or of more config.
const PATH_KEY_PATTERN: &str = r"^(core\.hookspath|include\.path|includeif\..*\.path)$";
/// Git follows at most this many nested includes.
const MAX_INCLUDE_DEPTH: usize = 10;

/// What a path would be if it existed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PathKind {
    File,
    Directory,
}

/// The result of reading config files.
#[derive(Default)]
struct ConfigPaths {
    files: Vec<PathBuf>,
    /// A relative path is relative to the root of a repository.
    hook_directories: Vec<PathBuf>,
}

/// Returns the paths for the user's config and for the repository, existing or not, in each of `roots`.
pub fn list_git_paths<'a>(workspace: &Path, roots: impl IntoIterator<Item = &'a Path>) -> Vec<(PathBuf, PathKind)> {
    let user_config = ConfigPaths::from_files(workspace, list_user_config_files());
    let mut paths: Vec<_> = user_config.files.into_iter().map(|path| (path, PathKind::File)).collect();
    for root in roots {
        paths.push((root.join(".git"), PathKind::Directory));
        if !is_repository_root(root) {
            continue;
        }
        let (git_directory, common_directory) = (find_git_directory(root), find_common_directory(root));
        let config_files = [common_directory.join("config"), git_directory.join("config.worktree")];
        let config = ConfigPaths::from_files(workspace, config_files);
        let configured_hooks = config.hook_directories.iter().chain(&user_config.hook_directories);
        for directory in configured_hooks.map(|path| root.join(path)).chain([common_directory.join("hooks")]) {
            let entries = fs::read_dir(&directory).into_iter().flatten().flatten();
            let symlinks = entries.filter(|entry| entry.file_type().is_ok_and(|file_type| file_type.is_symlink()));
            paths.extend(symlinks.map(|entry| (entry.path(), PathKind::File)));
            // Husky's hooks in `.husky/_` only run the scripts of the parent directory.
            let husky_directory = directory.parent().filter(|parent| parent.ends_with(".husky"));
            paths.push((husky_directory.unwrap_or(&directory).to_owned(), PathKind::Directory));
        }
        paths.extend(config.files.into_iter().map(|path| (path, PathKind::File)));
        paths.extend([git_directory, common_directory].map(|path| (path, PathKind::Directory)));
    }
    paths
}

/// Returns those of `files` that their outermost repository or one of its submodules tracks. An inner repository is
/// not trusted, because a command can create one.
pub fn list_tracked_files(workspace: &Path, files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let workspace_root = workspace.ancestors().find(|ancestor| is_repository_root(ancestor));
    let mut files_by_root = BTreeMap::<_, Vec<_>>::new();
    for file in files.iter().filter(|file| file.starts_with(workspace)) {
        let find_outermost_root = || file.ancestors().filter(|ancestor| is_repository_root(ancestor)).last();
        if let Some(root) = workspace_root.or_else(find_outermost_root) {
            files_by_root.entry(root).or_default().push(file.as_os_str());
        }
    }
    let mut tracked_files = BTreeSet::new();
    for (root, files) in files_by_root {
        let options = ["ls-files", "-z", "--cached", "--sparse", "--recurse-submodules", "--"].map(OsStr::new);
        let names = query_git(workspace, root, options.into_iter().chain(files)).unwrap_or_default();
        tracked_files.extend(names.iter().map(|name| root.join(name)));
    }
    tracked_files
}

fn list_user_config_files() -> Vec<PathBuf> {
    let variables = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].into_iter().filter_map(env::var_os);
    let mut files: Vec<_> = variables.map(PathBuf::from).chain(["/etc/gitconfig".into()]).collect();
    files.extend(env::var_os("XDG_CONFIG_HOME").map(|directory| Path::new(&directory).join("git/config")));
    files.extend(env::home_dir().iter().flat_map(|home| [home.join(".gitconfig"), home.join(".config/git/config")]));
    files.retain(|file| file.is_absolute());
    files
}

impl ConfigPaths {
    fn from_files(workspace: &Path, files: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut paths = Self::default();
        for file in files {
            paths.add_file(workspace, file, 0);
        }
        paths
    }

    /// Follows every include, whatever its condition.
    fn add_file(&mut self, workspace: &Path, file: PathBuf, depth: usize) {
        if depth > MAX_INCLUDE_DEPTH || self.files.contains(&file) {
            return;
        }
        self.files.push(file.clone());
        // Most files have none of the keys, and need no git process.
        let text = read_regular_file(&file).unwrap_or_default().to_ascii_lowercase();
        if !text.contains("hookspath") && !text.contains("[include") {
            return;
        }
        let options = ["config", "-z", "--no-includes", "--type=path", "--file"].map(OsStr::new);
        let arguments =
            options.into_iter().chain([file.as_os_str(), "--get-regexp".as_ref(), PATH_KEY_PATTERN.as_ref()]);
        for entry in query_git(workspace, Path::new("/"), arguments).unwrap_or_default() {
            match entry.to_string_lossy().split_once('\n') {
                None | Some((_, "")) => {}
                Some(("core.hookspath", value)) => self.hook_directories.push(value.into()),
                Some((_, value)) => self.add_file(workspace, file.with_file_name("").join(value), depth + 1),
            }
        }
    }
}
