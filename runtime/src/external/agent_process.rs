//! Spawns and terminates an agent's process, and describes its failure.

use std::{collections::VecDeque, time::Duration};

use anyhow::{Context, anyhow};
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use crate::process::{self, ProcessTree, TreeRoot};

const STDERR_TAIL_BYTES: usize = 4096;
/// The timeout for each step of terminating the process.
const EXIT_TIMEOUT: Duration = Duration::from_millis(700);

pub struct AgentProcess {
    processes: ProcessTree,
    stderr_tail: AbortOnDropHandle<String>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
}

impl AgentProcess {
    pub fn spawn_piped(command: &mut Command) -> anyhow::Result<(Self, Pipes)> {
        let (processes, process::Pipes { stdin, stdout, stderr }) =
            ProcessTree::spawn_piped(command).with_context(|| command.as_std().get_program().display().to_string())?;
        let stderr_tail = AbortOnDropHandle::new(tokio::spawn(read_stderr_tail(stderr)));
        Ok((Self { processes, stderr_tail }, Pipes { stdin, stdout }))
    }

    pub(super) fn get_root(&self) -> TreeRoot {
        self.processes.get_root()
    }

    /// Most agents exit when stdin closes. The others get SIGTERM, and then SIGKILL when `self` is dropped.
    pub(super) async fn terminate_gracefully(self) {
        if timeout(EXIT_TIMEOUT, self.processes.wait_for_exit()).await.is_err() {
            self.processes.request_termination();
            let _ = timeout(EXIT_TIMEOUT, self.processes.wait_for_exit()).await;
        }
    }

    /// Kills the process, and appends its exit status and the end of its stderr to `error`.
    pub(super) async fn into_error(self, label: &str, error: &anyhow::Error) -> anyhow::Error {
        let status = timeout(EXIT_TIMEOUT, self.processes.wait_for_exit()).await.ok();
        let status = status.filter(|status| !status.success()).map_or_default(|status| format!(" ({status})"));
        let _ = timeout(EXIT_TIMEOUT, self.processes.kill_processes()).await;
        let stderr = timeout(EXIT_TIMEOUT, self.stderr_tail).await.ok().and_then(Result::ok).unwrap_or_default();
        let text = format!("{label} failed: {error:#}{status}\n\n{stderr}");
        anyhow!(text.trim_end().to_owned())
    }
}

async fn read_stderr_tail(mut stderr: ChildStderr) -> String {
    let mut tail = VecDeque::new();
    let mut buffer = [0; STDERR_TAIL_BYTES];
    let mut is_truncated = false;
    while let Ok(byte_count @ 1..) = stderr.read(&mut buffer).await {
        tail.extend(&buffer[..byte_count]);
        is_truncated |= tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES)).len() > 0;
    }
    let text = String::from_utf8_lossy(tail.make_contiguous());
    // A truncated first word is removed, because the redactor would not recognize part of a secret.
    text.trim_start_matches(|character: char| is_truncated && !character.is_whitespace()).trim().to_owned()
}
