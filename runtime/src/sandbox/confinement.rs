//! Prepares the sandbox for one command, and starts the command in it.

use std::{
    fs::{File, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;
use tokio::{process::Command, task::spawn_blocking};

use super::{
    bubblewrap,
    policy::{Policy, WorkspaceAccess},
    scan::WorkspaceScanner,
    seatbelt,
};
use crate::{
    Settings,
    process::{Container, ProcessTree, StandardStreams},
};

/// Tools that fail if they cannot write their cache, which is normally in the home directory.
const CACHE_VARIABLES: [(&str, &str); 3] = [("GOCACHE", "go-build"), ("UV_CACHE_DIR", "uv"), ("CCACHE_DIR", "ccache")];

/// The state that the sandboxed commands of one session share. Creating it does no I/O.
#[derive(Clone, Default)]
pub struct Sandbox(Arc<Mutex<SandboxState>>);

#[derive(Default)]
struct SandboxState {
    temporary_directory: Option<Arc<TempDir>>,
    scanner: WorkspaceScanner,
}

/// The sandbox of one command.
pub struct Confinement {
    pub policy: Arc<Policy>,
    temporary_directory: Arc<TempDir>,
    backend: Backend,
}

enum Backend {
    Bubblewrap(Container),
    /// The text is the profile.
    Seatbelt(String),
}

impl Sandbox {
    /// Must be called on a blocking thread.
    pub fn build_policy(
        &self,
        workspace: &Path,
        settings: &Settings,
        access: WorkspaceAccess,
    ) -> anyhow::Result<Policy> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Policy::new(workspace, &settings.private_directories, access, &mut state.scanner)
    }

    /// Must be called on a blocking thread. The error says why no sandbox is available.
    pub fn prepare_confinement(
        &self,
        workspace: &Path,
        settings: &Settings,
        access: WorkspaceAccess,
    ) -> anyhow::Result<Confinement> {
        let policy = self.build_policy(workspace, settings, access)?;
        if let Some(symlink) = &policy.replaceable_symlink {
            bail!("{} is a symbolic link that a command could replace", policy.format_path(symlink));
        }
        let temporary_directory = self.get_temporary_directory().context("no temporary directory can be created")?;
        let backend = if cfg!(target_os = "macos") {
            Backend::Seatbelt(seatbelt::prepare_profile(&policy, &temporary_directory.path().canonicalize()?)?)
        } else {
            Backend::Bubblewrap(bubblewrap::prepare_container(&policy, temporary_directory.path())?)
        };
        Ok(Confinement { policy: Arc::new(policy), temporary_directory, backend })
    }

    fn get_temporary_directory(&self) -> std::io::Result<Arc<TempDir>> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // The system may have cleaned up the directory of a long session.
        if let Some(directory) = state.temporary_directory.clone().filter(|directory| directory.path().exists()) {
            return Ok(directory);
        }
        let permissions = Permissions::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix("midturn-sandbox-").permissions(permissions).tempdir()?;
        Ok(state.temporary_directory.insert(Arc::new(directory)).clone())
    }
}

impl Confinement {
    /// Like [`ProcessTree::spawn_command`]. If it fails, `command` has not started.
    pub async fn spawn_command(
        self,
        mut command: Command,
        streams: StandardStreams,
        pipe_reader_timeout: Duration,
    ) -> std::io::Result<ProcessTree> {
        let temporary_path = match self.backend {
            Backend::Bubblewrap(_) => Path::new(bubblewrap::TEMPORARY_PATH),
            Backend::Seatbelt(_) => self.temporary_directory.path(),
        };
        command.env("TMPDIR", temporary_path);
        command.envs(CACHE_VARIABLES.map(|(name, directory)| (name, temporary_path.join(".cache").join(directory))));
        match self.backend {
            Backend::Bubblewrap(container) => {
                ProcessTree::spawn_in_container(&command, streams, pipe_reader_timeout, container).await
            }
            Backend::Seatbelt(profile) => {
                ProcessTree::spawn_command(&seatbelt::wrap_command(&command, &profile), streams, pipe_reader_timeout)
            }
        }
    }
}

/// Runs a trivial command in the sandbox, and returns the sandbox's description. The error says why there is none.
pub async fn check_sandbox(workspace: &Path, settings: &Arc<Settings>) -> anyhow::Result<String> {
    let sandbox = Sandbox::default();
    let prepare_confinement = {
        let (sandbox, workspace, settings) = (sandbox.clone(), workspace.to_owned(), settings.clone());
        move || sandbox.prepare_confinement(&workspace, &settings, WorkspaceAccess::ReadWrite)
    };
    let confinement = spawn_blocking(prepare_confinement).await??;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", ":"]).current_dir(workspace);
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let streams = [null.try_clone()?.into(), null.try_clone()?.into(), null.into()];
    let status = confinement.spawn_command(command, streams, Duration::ZERO).await?.wait_for_exit().await;
    ensure!(status.success(), "a trivial command ended with {status}");
    Ok(describe_backend().to_owned())
}

#[cfg(target_os = "linux")]
fn describe_backend() -> &'static str {
    if crate::process::supports_unix_sockets() {
        "bubblewrap, with Landlock and seccomp"
    } else {
        "bubblewrap, with seccomp. Commands cannot create Unix sockets, because the kernel lacks Landlock ABI 9"
    }
}

#[cfg(not(target_os = "linux"))]
fn describe_backend() -> &'static str {
    "Seatbelt"
}
