//! Opens a canonical path without following any symbolic link.
//!
//! File tools are not sandboxed. A sandboxed job could replace a part of a path with a link after the path has been
//! checked, and so make a tool read or write any file.

use std::{
    fs::File,
    io::{self, ErrorKind},
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{CWD, Mode, OFlags, mkdirat, openat},
    io::Errno,
};

/// `O_PATH` needs no read permission for the directory.
#[cfg(target_os = "linux")]
const DIRECTORY_ACCESS: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const DIRECTORY_ACCESS: OFlags = OFlags::RDONLY;

/// An open directory, which stays the same one whatever happens to its path.
pub struct Directory {
    descriptor: OwnedFd,
    path: PathBuf,
}

impl Directory {
    /// Opens the directory that contains `file`. With `creates_missing`, it is created if necessary.
    pub fn open_parent(file: &Path, creates_missing: bool) -> io::Result<Self> {
        let path = file.parent().ok_or(ErrorKind::IsADirectory)?;
        let flags = DIRECTORY_ACCESS | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut descriptor = openat(CWD, "/", flags, Mode::empty())?;
        for name in path.iter().skip(1) {
            descriptor = match openat(&descriptor, name, flags, Mode::empty()) {
                Err(Errno::NOENT) if creates_missing => {
                    let result = mkdirat(&descriptor, name, Mode::from_raw_mode(0o777));
                    result.or_else(|error| (error == Errno::EXIST).ok_or(error))?;
                    openat(&descriptor, name, flags, Mode::empty())?
                }
                result => result?,
            };
        }
        Ok(Self { descriptor, path: path.to_owned() })
    }

    /// Opens this directory's entry that has the name of `file`. It does not block if that is a FIFO.
    pub fn open_file(&self, file: &Path, access: OFlags) -> io::Result<File> {
        let name = file.file_name().ok_or(ErrorKind::IsADirectory)?;
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(openat(&self.descriptor, name, flags, Mode::empty())?.into())
    }

    /// Returns a path for this directory's entry that has the name of `file`, for an API that takes no descriptor.
    pub fn build_entry_path(&self, file: &Path) -> PathBuf {
        build_descriptor_path(self.descriptor.as_raw_fd(), &self.path).join(file.file_name().unwrap_or_default())
    }
}

/// Returns a path that reopens `descriptor`. Only Linux has one, so elsewhere the result is `fallback`.
pub fn build_descriptor_path(descriptor: i32, fallback: &Path) -> PathBuf {
    if cfg!(target_os = "linux") { format!("/proc/self/fd/{descriptor}").into() } else { fallback.to_owned() }
}

pub fn open_for_reading(path: &Path) -> io::Result<File> {
    Directory::open_parent(path, false)?.open_file(path, OFlags::RDONLY)
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::{super::atomic_write::write_atomically, *};

    #[test]
    fn path_that_has_become_a_symlink_is_neither_read_nor_written() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        fs::write(root.join("target"), "old").unwrap();
        symlink(".", root.join("directory")).unwrap();
        symlink("target", root.join("file")).unwrap();
        for name in ["directory/target", "directory/new/file", "file"] {
            assert!(open_for_reading(&root.join(name)).is_err(), "{name}");
            assert!(write_atomically(&root.join(name), b"new", || Ok(())).is_err(), "{name}");
        }
        assert_eq!((fs::read(root.join("target")).unwrap(), root.join("new").exists()), (b"old".into(), false));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn directory_that_becomes_a_symlink_during_a_write_does_not_redirect_it() {
        for has_hard_link in [false, true] {
            let directory = tempfile::tempdir().unwrap();
            let root = directory.path().canonicalize().unwrap();
            for name in ["inside", "outside"] {
                fs::create_dir(root.join(name)).unwrap();
                fs::write(root.join(name).join("file"), "old").unwrap();
            }
            if has_hard_link {
                fs::hard_link(root.join("inside/file"), root.join("link")).unwrap();
            }
            let swap_directory = || {
                fs::rename(root.join("inside"), root.join("moved"))?;
                Ok(symlink("outside", root.join("inside"))?)
            };
            write_atomically(&root.join("inside/file"), b"new", swap_directory).unwrap();
            assert_eq!(["moved/file", "outside/file"].map(|name| fs::read(root.join(name)).unwrap()), [b"new", b"old"]);
        }
    }
}
