//! The supervisor process. It runs one command, and exits only after it has killed all the command's descendants.

use std::{
    collections::HashSet,
    env,
    fs::File,
    io::{self, Write},
    os::{
        fd::AsFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::{self, Child, Command, Stdio},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, setsid, wait};
use tokio::{
    io::AsyncReadExt,
    net, runtime,
    signal::unix::{self, SignalKind, signal},
    time::timeout,
};

use super::{
    descendants::{
        become_subreaper, is_runnable, is_stdin_pipe, kill_with_group, list_descendants, list_setuid_descendants,
    },
    protocol::{
        SUPERVISOR_NAME, SpawnRequest, SpawnResult, StandardStreams, receive_message, receive_streams, send_message,
    },
};

/// Kills the command's descendants and its process group if the supervisor itself is killed. As the group's leader, it
/// also lets the command call `setsid`. Its last line of input is the command's id, or empty once that can be reused.
const WATCHDOG_SCRIPT: &str = "trap '' HUP INT TERM; \
    kill_tree() { \
        kill -s STOP $1; \
        for child in $(cat /proc/$1/task/*/children || pgrep -P $1); do kill_tree $child; done; \
        kill -s KILL -- -$1 $1; \
    }; \
    while read line; do command=$line; done; \
    [ -z \"$command\" ] || kill_tree $command; \
    kill -s KILL 0";
/// How long a runnable descendant is spared after the command has exited. A process that has just been forked needs CPU
/// time before its stdin is redirected. Without `/proc` no pipe reader is detected, so this is all the time that it has.
const REDIRECTION_TIMEOUT: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 250 } else { 1000 });
/// How long a program such as `sudo` has to end its command after SIGTERM.
const SETUID_TIMEOUT: Duration = Duration::from_secs(1);
/// The longest interval between two listings of the descendants. Reparenting raises no signal.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

struct Supervisor {
    command: Pid,
    watchdog: Child,
    /// The command's raw wait status, once it has been reaped.
    wait_status: Option<i32>,
    child_signals: unix::Signal,
    stderr: File,
}

/// If this process was started as a supervisor, supervises a command and exits. Otherwise returns immediately. An
/// executable that starts a runtime must call this first, outside any async runtime.
pub fn run_process_supervisor() {
    if env::args_os().next().is_some_and(|name| Path::new(&name).ends_with(SUPERVISOR_NAME)) {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let result = runtime.and_then(|runtime| runtime.block_on(supervise_command()));
        process::exit(result.is_err().into());
    }
}

async fn supervise_command() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let streams = receive_streams(&socket)?;
    let request: SpawnRequest = receive_message(&socket)?;
    let mut sigterm = signal(SignalKind::terminate())?;
    let mut sigint = signal(SignalKind::interrupt())?;
    let mut sighup = signal(SignalKind::hangup())?;
    socket.set_nonblocking(true)?;
    let mut control = net::UnixStream::from_std(socket.try_clone()?)?;
    let mut supervisor = match Supervisor::spawn_command(&request, streams) {
        Ok(supervisor) => supervisor,
        Err(error) => return send_message(&socket, &SpawnResult::Err(error.to_string())),
    };
    // If the server has died, `control` reports EOF.
    let _ = send_message(&socket, &SpawnResult::Ok(()));

    let supervision = async {
        while supervisor.wait_status.is_none() {
            tokio::select! {
                _ = supervisor.child_signals.recv() => supervisor.reap_children(),
                byte = control.read_u8() => match byte {
                    Ok(_) => supervisor.terminate_command(),
                    Err(_) => return,
                },
            }
        }
        tokio::select! {
            () = supervisor.wait_for_pipe_readers(request.pipe_reader_timeout) => {}
            _ = control.read_u8() => {}
        }
    };
    tokio::select! {
        () = supervision => {}
        _ = sigterm.recv() => {}
        _ = sigint.recv() => {}
        _ = sighup.recv() => {}
    }
    let wait_status = supervisor.wait_status;
    supervisor.terminate_setuid_descendants().await;
    supervisor.kill_descendants().await;
    wait_status.map_or(Ok(()), |status| send_message(&socket, &status))
}

impl Supervisor {
    fn spawn_command(request: &SpawnRequest, [stdin, stdout, stderr]: StandardStreams) -> io::Result<Self> {
        // A new session has no controlling terminal.
        setsid()?;
        become_subreaper()?;
        let child_signals = signal(SignalKind::child())?;
        #[cfg(target_os = "linux")]
        if let Some(paths) = &request.restrictions {
            super::restrictions::apply_restrictions(paths).map_err(io::Error::other)?;
        }
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG_SCRIPT])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let command = Command::new(&request.program)
            .args(&request.arguments)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr.try_clone()?)
            .process_group(watchdog.id().cast_signed())
            .spawn()?;
        let command = Pid::from_child(&command);
        let mut supervisor = Self { command, watchdog, wait_status: None, child_signals, stderr: stderr.into() };
        supervisor.send_to_watchdog(&command.to_string());
        Ok(supervisor)
    }

    fn send_to_watchdog(&mut self, line: &str) {
        if let Some(stdin) = &mut self.watchdog.stdin {
            // Writing fails only if the watchdog has been killed.
            let _ = stdin.write_all(format!("{line}\n").as_bytes());
        }
    }

    fn terminate_command(&self) {
        // The command has not been reaped, so its process id cannot have been reused.
        let _ = kill_process(self.command, Signal::TERM);
    }

    fn reap_children(&mut self) {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            if pid == self.command {
                self.wait_status.get_or_insert(status.as_raw());
                self.send_to_watchdog("");
            }
        }
    }

    /// Waits for the descendants whose stdin is a pipe, such as `sort` in `tee >(sort)`, for which a shell does not
    /// wait. Kills the others meanwhile, which closes any write ends that they hold.
    async fn wait_for_pipe_readers(&mut self, reader_timeout: Duration) {
        if reader_timeout.is_zero() {
            return;
        }
        let start = Instant::now();
        let watchdog = Pid::from_child(&self.watchdog);
        // A reader stays in the set until it is reaped, because it may close stdin before it writes its output.
        let mut readers = HashSet::new();
        loop {
            let mut is_waiting = false;
            for pid in list_descendants().into_iter().filter(|pid| *pid != watchdog) {
                // The state is read first, because a process can redirect stdin and then block between the two reads.
                let may_redirect = start.elapsed() < REDIRECTION_TIMEOUT && is_runnable(pid);
                if is_stdin_pipe(pid) {
                    readers.insert(pid);
                }
                if may_redirect || readers.contains(&pid) {
                    is_waiting = true;
                } else {
                    let _ = kill_process(pid, Signal::KILL);
                }
            }
            if !is_waiting {
                return;
            }
            if start.elapsed() >= reader_timeout {
                return self.write_warning(&format!(
                    "A process that reads a pipe was killed, because it was still running {reader_timeout:?} after \
                     the command exited. Its output may be incomplete."
                ));
            }
            self.wait_for_child_signal().await;
        }
    }

    /// `sudo` forwards SIGTERM to its command, which this user cannot signal, whereas SIGKILL would orphan that command.
    /// Its ancestors are killed first, so that no script continues after it.
    async fn terminate_setuid_descendants(&mut self) {
        let start = Instant::now();
        let mut terminated = HashSet::new();
        while start.elapsed() < SETUID_TIMEOUT
            && let setuid_processes = list_setuid_descendants()
            && !setuid_processes.is_empty()
        {
            for pid in list_descendants() {
                if !setuid_processes.contains(&pid) {
                    let _ = kill_process(pid, Signal::KILL);
                } else if terminated.insert(pid) {
                    let _ = kill_process(pid, Signal::TERM);
                }
            }
            self.wait_for_child_signal().await;
        }
    }

    /// Returns when no descendant remains, except those that this user has no permission to signal.
    async fn kill_descendants(&mut self) {
        loop {
            let (killed, denied): (Vec<_>, Vec<_>) =
                list_descendants().into_iter().partition(|pid| kill_with_group(*pid).is_ok());
            if killed.is_empty() {
                for pid in denied {
                    self.write_warning(&format!(
                        "Process {pid} is still running: it belongs to another user, and could not be killed."
                    ));
                }
                return;
            }
            self.wait_for_child_signal().await;
        }
    }

    async fn wait_for_child_signal(&mut self) {
        let _ = timeout(POLL_INTERVAL, self.child_signals.recv()).await;
        self.reap_children();
    }

    fn write_warning(&mut self, text: &str) {
        // Writing fails only if the server no longer reads the command's output.
        let _ = writeln!(self.stderr, "[{text}]");
    }
}
