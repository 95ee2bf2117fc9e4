//! The server's handle to a supervised command.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io::{self, Write},
    net::Shutdown,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    path::PathBuf,
    process::{self, ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use rustix::process::{Pid, Signal};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    sync::watch,
    task::spawn_blocking,
    time::timeout,
};
use tokio_util::task::TaskTracker;

use super::{
    protocol::{
        PathRestrictions, SUPERVISOR_ARGUMENT, SUPERVISOR_NAME, SpawnRequest, SpawnResult, StandardStreams,
        receive_message, send_message, send_streams,
    },
    root::TreeRoot,
};

/// The limit on each blocking operation on the socket. A supervisor normally replies within milliseconds.
const SOCKET_TIMEOUT: Duration = Duration::from_secs(30);
const LINUX_EXECUTABLE: &str = "/proc/self/exe";

tokio::task_local! {
    static TRACKER: TaskTracker;
}

/// A command and all its descendants, in a session with no controlling terminal. The descendants are killed when the
/// command exits, when this handle is dropped, and when the server dies.
pub struct ProcessTree {
    socket: Arc<UnixStream>,
    root: TreeRoot,
    exit_status: watch::Receiver<Option<ExitStatus>>,
}

/// Linux namespaces that bubblewrap creates.
pub struct Container {
    /// The path of bubblewrap.
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub paths: PathRestrictions,
    /// What the container's mounts depend on.
    pub resources: Box<dyn Send>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

/// Runs `future`. Each tree that it spawns counts as a task of `tracker` until all the tree's processes have exited.
pub async fn track_process_trees<T>(tracker: TaskTracker, future: impl Future<Output = T>) -> T {
    TRACKER.scope(tracker, future).await
}

impl ProcessTree {
    /// Uses the program, arguments, working directory and environment changes of `command`, and no other setting.
    ///
    /// After the command has exited, descendants whose stdin is a pipe may continue for `pipe_reader_timeout`.
    pub fn spawn_command(
        command: &Command,
        streams: StandardStreams,
        pipe_reader_timeout: Duration,
    ) -> io::Result<Self> {
        let (socket, supervisor_socket) = create_socket_pair()?;
        // `/proc/self/exe` remains valid after an upgrade has replaced the executable's file.
        let executable = if cfg!(target_os = "linux") { PathBuf::from(LINUX_EXECUTABLE) } else { env::current_exe()? };
        let mut launcher = Command::new(executable);
        launcher.arg0(SUPERVISOR_NAME).stdout(Stdio::null()).stderr(Stdio::null());
        let supervisor = spawn_supervisor(launcher, command, supervisor_socket)?;
        request_spawn(&socket, streams, &build_spawn_request(command, pipe_reader_timeout, None))?;
        Ok(Self::from_supervisor(supervisor, socket, ()))
    }

    /// Like [`Self::spawn_command`], but the supervisor is the first process of `container`. When it exits, the kernel
    /// therefore kills all the others. If this fails, the command has not started.
    pub async fn spawn_in_container(
        command: &Command,
        streams: StandardStreams,
        pipe_reader_timeout: Duration,
        container: Container,
    ) -> io::Result<Self> {
        let (socket, supervisor_socket) = create_socket_pair()?;
        // The container may not be able to see the executable, so it gets an open descriptor, as the unused stdout.
        let executable_link = format!("/dev/{SUPERVISOR_NAME}");
        let mut launcher = Command::new(container.program);
        launcher.args(container.arguments).args(["--symlink", "/proc/self/fd/1", &executable_link, &executable_link]);
        launcher.stdout(File::open(LINUX_EXECUTABLE)?).stderr(Stdio::piped()).process_group(0);
        let mut supervisor = spawn_supervisor(launcher, command, supervisor_socket)?;
        let request = build_spawn_request(command, pipe_reader_timeout, Some(container.paths));
        let perform_handshake = move || (request_spawn(&socket, streams, &request), socket, container.resources);
        let error = match spawn_blocking(perform_handshake).await? {
            (Ok(()), socket, resources) => return Ok(Self::from_supervisor(supervisor, socket, resources)),
            (Err(error), ..) => error,
        };
        let mut message = String::new();
        if let Some(stderr) = &mut supervisor.stderr {
            let _ = timeout(SOCKET_TIMEOUT, stderr.read_to_string(&mut message)).await;
        }
        Err(if message.is_empty() { error } else { io::Error::other(message.trim().trim_end_matches('.')) })
    }

    /// `resources` are dropped when all processes have exited.
    fn from_supervisor(supervisor: Child, socket: UnixStream, resources: impl Send + 'static) -> Self {
        let socket = Arc::new(socket);
        let root = TreeRoot(supervisor.id().and_then(|id| Pid::from_raw(id.cast_signed())));
        let (status_sender, exit_status) = watch::channel(None);
        let final_status = wait_for_supervisor(supervisor, socket.clone());
        TRACKER.try_with(Clone::clone).unwrap_or_default().spawn(async move {
            let status = final_status.await;
            drop(resources);
            status_sender.send_replace(Some(status));
        });
        Self { socket, root, exit_status }
    }

    /// Like [`Self::spawn_command`], with a pipe for each standard stream. No descendant outlives the command.
    pub fn spawn_piped(command: &Command) -> io::Result<(Self, Pipes)> {
        let (stdin_reader, stdin_writer) = io::pipe()?;
        let (stdout_reader, stdout_writer) = io::pipe()?;
        let (stderr_reader, stderr_writer) = io::pipe()?;
        let pipes = Pipes {
            stdin: ChildStdin::from_std(OwnedFd::from(stdin_writer).into())?,
            stdout: ChildStdout::from_std(OwnedFd::from(stdout_reader).into())?,
            stderr: ChildStderr::from_std(OwnedFd::from(stderr_reader).into())?,
        };
        let streams = [stdin_reader.into(), stdout_writer.into(), stderr_writer.into()];
        Ok((Self::spawn_command(command, streams, Duration::ZERO)?, pipes))
    }

    pub fn get_root(&self) -> TreeRoot {
        self.root
    }

    /// Returns the command's status when the command and all its descendants have exited. Cancel safe.
    pub async fn wait_for_exit(&self) -> ExitStatus {
        let status = self.exit_status.clone().wait_for(Option::is_some).await.ok().and_then(|status| *status);
        status.unwrap_or_else(build_killed_status)
    }

    /// Sends SIGTERM to the command only.
    pub fn request_termination(&self) {
        // Writing fails only if the supervisor has exited or is already killing the command.
        let _ = (&*self.socket).write_all(&[0]);
    }

    /// Sends SIGKILL to the command and all its descendants, and returns when they have exited.
    pub async fn kill_processes(&self) {
        self.request_kill();
        self.wait_for_exit().await;
    }

    fn request_kill(&self) {
        // `shutdown` fails only if the supervisor has exited.
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.request_kill();
    }
}

/// Gives `target` the working directory and the environment changes of `source`.
pub fn copy_environment(source: &process::Command, target: &mut Command) {
    if let Some(directory) = source.get_current_dir() {
        target.current_dir(directory);
    }
    for (name, value) in source.get_envs() {
        match value {
            Some(value) => target.env(name, value),
            None => target.env_remove(name),
        };
    }
}

/// Returns the server's end, and then the supervisor's.
fn create_socket_pair() -> io::Result<(UnixStream, UnixStream)> {
    let (socket, supervisor_socket) = UnixStream::pair()?;
    socket.set_read_timeout(Some(SOCKET_TIMEOUT))?;
    socket.set_write_timeout(Some(SOCKET_TIMEOUT))?;
    Ok((socket, supervisor_socket))
}

fn spawn_supervisor(mut launcher: Command, command: &Command, socket: UnixStream) -> io::Result<Child> {
    copy_environment(command.as_std(), &mut launcher);
    launcher.arg(SUPERVISOR_ARGUMENT).stdin(OwnedFd::from(socket)).spawn()
}

fn build_spawn_request(
    command: &Command,
    pipe_reader_timeout: Duration,
    restrictions: Option<PathRestrictions>,
) -> SpawnRequest {
    let program = command.as_std().get_program().to_owned();
    let arguments = command.as_std().get_args().map(ToOwned::to_owned).collect();
    SpawnRequest { program, arguments, pipe_reader_timeout, restrictions }
}

fn request_spawn(socket: &UnixStream, streams: StandardStreams, request: &SpawnRequest) -> io::Result<()> {
    send_streams(socket, &streams)
        .and_then(|()| send_message(socket, request))
        .and_then(|()| receive_message::<SpawnResult>(socket))
        .map_err(|error| io::Error::other(format!("the process supervisor did not start: {error}")))?
        .map_err(io::Error::other)
}

async fn wait_for_supervisor(mut supervisor: Child, socket: Arc<UnixStream>) -> ExitStatus {
    let _ = supervisor.wait().await;
    // If only a container's launcher was killed, this ends the supervisor, so that reading does not block for long.
    let _ = socket.shutdown(Shutdown::Write);
    receive_message(&socket).map_or_else(|_| build_killed_status(), ExitStatus::from_raw)
}

fn build_killed_status() -> ExitStatus {
    ExitStatus::from_raw(Signal::KILL.as_raw())
}
