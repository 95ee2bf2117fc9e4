//! A shell command that blocks on a named pipe until the test unblocks it.

use std::{
    cell::Cell,
    fs::{File, OpenOptions},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use nix::libc::O_NONBLOCK;

pub const COMMAND: &str = "cat held";

pub struct BlockingCommand {
    pipe: PathBuf,
    /// The command exits when this file is closed.
    writer: Cell<Option<File>>,
}

impl BlockingCommand {
    pub fn new(workspace: &Path) -> Self {
        let pipe = workspace.join("held");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        Self { pipe, writer: Cell::new(None) }
    }

    /// After this returns true, the command runs until it is unblocked or killed.
    pub fn is_running(&self) -> bool {
        // A non-blocking open for writing fails unless the pipe has a reader.
        let Ok(writer) = OpenOptions::new().write(true).custom_flags(O_NONBLOCK).open(&self.pipe) else { return false };
        self.writer.set(Some(writer));
        true
    }

    pub fn unblock_command(&self) {
        self.writer.set(None);
    }
}
