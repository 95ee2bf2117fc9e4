//! Replaces a file's content so that neither an I/O error nor the death of this process leaves a partial file.

use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind, Write},
    os::{
        fd::AsRawFd,
        unix::{
            fs::{MetadataExt, PermissionsExt},
            process::CommandExt,
        },
    },
    path::Path,
    process::Command,
};

use anyhow::{Context, ensure};
use atomic_write_file::{AtomicWriteFile, unix::OpenOptionsExt};
use rustix::fs::OFlags;
use xattr::FileExt;

use super::no_follow::{Directory, build_descriptor_path};

/// `$1` is the target, `$2` the staging directory, and `$3` and `$4` the new and the old length. The target is truncated
/// only after a successful copy, so the blocks that a rollback needs remain allocated. The script ignores SIGPIPE,
/// because the reader of its standard error may have been killed.
const OVERWRITE_SCRIPT: &str = r#"
trap '' HUP INT PIPE TERM XFSZ
exec 3<&0
target=$1
overwrite() { cat "$1" 1<>"$target" && dd if=/dev/null of="$target" bs=1 seek="$2" 2>/dev/null; }
if overwrite "$2/new" "$3"; then status=0
elif overwrite "$2/old" "$4"; then status=1
else exit 2
fi
rm -rf "$2"
exit $status
"#;
/// Where [`OVERWRITE_SCRIPT`] keeps its standard input, which is the open target. `dd` replaces descriptor 0.
const TARGET_DESCRIPTOR: i32 = 3;
/// The exit code of [`OVERWRITE_SCRIPT`] if the write failed and was rolled back.
const ROLLED_BACK_EXIT_CODE: i32 = 1;

/// Preserves the mode, owner, extended attributes and hard links of the file at `path`, which must be canonical.
/// `check_precondition` runs after the slow work, directly before the file is modified.
pub fn write_atomically(
    path: &Path,
    bytes: &[u8],
    check_precondition: impl Fn() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let directory = Directory::open_parent(path, true)?;
    let entry_path = directory.build_entry_path(path);
    // A rename ignores the permissions of its target, so opening the file for writing enforces them.
    let original = match directory.open_file(path, OFlags::WRONLY) {
        Ok(file) => Some(file),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error.into()),
    };
    let Some(original) = original else {
        return replace_by_rename(&entry_path, bytes, None, &check_precondition);
    };
    if original.metadata()?.nlink() == 1 {
        match replace_by_rename(&entry_path, bytes, Some(&original), &check_precondition) {
            Err(error) if error.downcast_ref().is_some_and(requires_original_inode) => {}
            result => return result,
        }
    }
    overwrite_in_place(path, &original, bytes, &check_precondition)?;
    Ok(original.sync_all()?)
}

fn replace_by_rename(
    path: &Path,
    bytes: &[u8],
    original: Option<&File>,
    check_precondition: impl Fn() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut replacement = AtomicWriteFile::options().preserve_owner(true).open(path)?;
    replacement.write_all(bytes)?;
    if let Some(original) = original {
        copy_extended_attributes(original, replacement.as_file())?;
        // A write or a change of owner clears the setuid and setgid bits.
        replacement.set_permissions(original.metadata()?.permissions())?;
    }
    replacement.sync_all()?;
    check_precondition()?;
    Ok(replacement.commit()?)
}

/// Extended attributes include access control lists and security labels.
fn copy_extended_attributes(source: &File, target: &File) -> io::Result<()> {
    // The listing fails on a file system without extended attributes.
    for name in source.list_xattr().into_iter().flatten() {
        if let Some(value) = source.get_xattr(&name)?
            && target.get_xattr(&name)?.as_ref() != Some(&value)
        {
            target.set_xattr(&name, &value)?;
        }
    }
    Ok(())
}

/// True for a writable file that belongs to another user, is in a read-only directory, is a mount point, or has a name
/// that is too long for a temporary suffix.
fn requires_original_inode(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied
            | ErrorKind::ReadOnlyFilesystem
            | ErrorKind::ResourceBusy
            | ErrorKind::InvalidFilename
            | ErrorKind::Unsupported
    )
}

/// No system call atomically replaces the content of an inode. The copy therefore runs in a separate process group,
/// which completes it or rolls it back even if this process is killed.
fn overwrite_in_place(
    path: &Path,
    original: &File,
    bytes: &[u8],
    check_precondition: impl Fn() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut staging_directory =
        tempfile::Builder::new().prefix("midturn-write-").permissions(Permissions::from_mode(0o700)).tempdir()?;
    let backup_path = staging_directory.path().join("old");
    fs::write(staging_directory.path().join("new"), bytes)?;
    let old_length = fs::copy(build_descriptor_path(original.as_raw_fd(), path), &backup_path)?;
    check_precondition()?;
    let output = Command::new("/bin/sh")
        .args(["-c", OVERWRITE_SCRIPT, "sh"])
        .args([&build_descriptor_path(TARGET_DESCRIPTOR, path), staging_directory.path()])
        .args([bytes.len().to_string(), old_length.to_string()])
        .stdin(original.try_clone()?)
        .process_group(0)
        .output()
        .context("/bin/sh cannot be started")?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.code() != Some(ROLLED_BACK_EXIT_CODE), "{}", stderr.trim());
    staging_directory.disable_cleanup(!output.status.success());
    ensure!(
        output.status.success(),
        "the rollback failed ({}), and the previous content is in {}",
        stderr.trim(),
        backup_path.display()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failed_overwrite_is_rolled_back() {
        let directory = tempfile::tempdir().unwrap();
        fs::create_dir(directory.path().join("staging")).unwrap();
        for (name, text) in [("target", "old"), ("staging/old", "old"), ("staging/new", &"n".repeat(5000))] {
            fs::write(directory.path().join(name), text).unwrap();
        }
        let script = format!("ulimit -f 1; {OVERWRITE_SCRIPT}");
        let arguments = ["-c", &script, "sh", "target", "staging", "5000", "3"];
        let output = Command::new("/bin/sh").args(arguments).current_dir(&directory).output().unwrap();

        assert_eq!(output.status.code(), Some(ROLLED_BACK_EXIT_CODE));
        assert_eq!(fs::read_to_string(directory.path().join("target")).unwrap(), "old");
        assert!(!directory.path().join("staging").exists());
    }
}
