//! A shell command's process. A separate task reads its output, so it behaves the same in the foreground and as a job.

use std::{fmt, fs::File, future, io, mem, os::unix::process::ExitStatusExt, path::Path, sync::Arc, time::Duration};

use encoding_rs::{Decoder, UTF_8};
use intent::ToolStatus;
use tokio::{io::AsyncReadExt, net::unix::pipe, process::Command, sync::watch, time::timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::terminal::{LiveText, Screen, TerminalParser};
use crate::{
    Settings,
    process::ProcessTree,
    sandbox::{Confinement, Policy, Violation, find_violation},
    secrets::{Redactor, StreamBuffer},
};

/// The longest wait for a command or a job, after which the model decides whether to continue waiting.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(600);
/// The limit on the output that is shown while a command is running.
const MAX_LIVE_OUTPUT_BYTES: usize = 256 << 10;
const READ_BUFFER_BYTES: usize = 16 << 10;
/// Limits reading after the exit, because a process that could not be killed can keep the pipe open indefinitely.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);
/// How long a process substitution such as `>(sort > file)` may continue after the shell has exited.
const PIPE_READER_TIMEOUT: Duration = Duration::from_secs(30);
/// Disables editors, pagers, password prompts and colours, because the command has no terminal.
const NON_INTERACTIVE_ENVIRONMENT: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "echo 'No editor is available. Pass the message, or set GIT_EDITOR=true.' >&2; false"),
    ("GIT_SEQUENCE_EDITOR", "echo 'No editor is available. Set GIT_SEQUENCE_EDITOR to a command.' >&2; false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("SSH_ASKPASS_REQUIRE", "never"),
];
/// These variables name the server's terminal, which a program could open to prompt there.
const TERMINAL_VARIABLES: [&str; 2] = ["GPG_TTY", "SSH_TTY"];

/// Dropping the last clone kills the command and all its descendants.
#[derive(Clone)]
pub struct ShellProcess {
    state: watch::Sender<State>,
    kill_token: CancellationToken,
    _task: Arc<AbortOnDropHandle<()>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Code(i32),
    Signal(i32),
    Killed,
}

struct State {
    parser: TerminalParser,
    /// Output that has not been sent to the model.
    model_output: Screen,
    /// The output since the start, for the row of a job.
    full_output: Screen,
    live_text: LiveText,
    /// Output that has not been shown to the user.
    live_output: String,
    remaining_live_bytes: usize,
    exit: Option<ExitStatus>,
    blocking_violation: Option<Violation>,
}

/// Builds a command that runs in `workspace`, without Midturn's secret environment variables.
pub fn build_command(program: &str, workspace: &Path, settings: &Settings) -> Command {
    let mut command = Command::new(program);
    command.current_dir(workspace);
    for name in &settings.secret_variables {
        command.env_remove(name);
    }
    command
}

impl ShellProcess {
    /// Runs `script` in `confinement`, or in no sandbox if that is `None`.
    pub async fn spawn_script(
        script: &str,
        workspace: &Path,
        settings: &Settings,
        output_limit: usize,
        confinement: Option<Confinement>,
    ) -> io::Result<Self> {
        // Models generate bash syntax.
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        // A single pipe preserves the relative order of stdout and stderr.
        let (output, input) = io::pipe()?;
        let pipe = pipe::Receiver::from_owned_fd(output.into())?;
        let mut command = build_command(shell, workspace, settings);
        command.args(["-c", script]).envs(NON_INTERACTIVE_ENVIRONMENT.iter().copied());
        for name in TERMINAL_VARIABLES {
            command.env_remove(name);
        }
        let streams = [File::open("/dev/null")?.into(), input.try_clone()?.into(), input.into()];
        let policy = confinement.as_ref().map(|confinement| confinement.policy.clone());
        let processes = match confinement {
            Some(confinement) => confinement.spawn_command(command, streams, PIPE_READER_TIMEOUT).await?,
            None => ProcessTree::spawn_command(&command, streams, PIPE_READER_TIMEOUT)?,
        };

        let state = State {
            parser: TerminalParser::default(),
            model_output: Screen::new(output_limit),
            full_output: Screen::new(output_limit),
            live_text: LiveText::default(),
            live_output: String::new(),
            remaining_live_bytes: MAX_LIVE_OUTPUT_BYTES,
            exit: None,
            blocking_violation: None,
        };
        let state = watch::Sender::new(state);
        let kill_token = CancellationToken::new();
        let reader = OutputReader {
            pipe,
            decoder: UTF_8.new_decoder(),
            buffer: StreamBuffer::default(),
            redactor: Redactor::from_settings(settings),
            state: state.clone(),
            script: script.to_owned(),
            policy,
        };
        let task = tokio::spawn(reader.supervise_process(processes, kill_token.clone()));
        Ok(Self { state, kill_token, _task: Arc::new(AbortOnDropHandle::new(task)) })
    }

    /// Returns what the sandbox blocked, if the command has failed because of it.
    pub fn get_blocking_violation(&self) -> Option<Violation> {
        self.state.borrow().blocking_violation.clone()
    }

    pub fn get_tool_status(&self) -> ToolStatus {
        let state = self.state.borrow();
        match state.exit {
            None => ToolStatus::Backgrounded,
            Some(ExitStatus::Code(0)) => ToolStatus::Done,
            Some(ExitStatus::Killed) => ToolStatus::Unfinished,
            Some(_) if state.blocking_violation.is_some() => ToolStatus::Blocked,
            Some(_) => ToolStatus::Failed,
        }
    }

    /// Returns `None` while the command is running.
    pub fn get_exit_status(&self) -> Option<ExitStatus> {
        self.state.borrow().exit
    }

    pub fn request_kill(&self) {
        self.kill_token.cancel();
    }

    pub async fn wait_for_exit(&self) {
        self.wait_until(|state| state.exit.is_some()).await;
    }

    /// Waits for live output. Returns `None` when the command has exited and all of it has been received. Cancel safe.
    pub async fn receive_live_output(&self) -> Option<String> {
        self.wait_until(|state| !state.live_output.is_empty() || state.exit.is_some()).await;
        Some(self.take_from_state(|state| mem::take(&mut state.live_output))).filter(|text| !text.is_empty())
    }

    /// Returns the output since the previous call, and the exit status if no more output will follow.
    pub fn take_output(&self) -> (String, Option<ExitStatus>) {
        self.take_from_state(|state| (state.model_output.take_text(), state.exit))
    }

    /// Returns the output since the start, including what [`Self::take_output`] has returned.
    pub fn get_full_output(&self) -> String {
        self.state.borrow().full_output.get_text()
    }

    async fn wait_until(&self, predicate: impl FnMut(&State) -> bool) {
        // `wait_for` fails only if no sender exists, and `self.state` is a sender.
        let _ = self.state.subscribe().wait_for(predicate).await;
    }

    fn take_from_state<T: Default>(&self, extract: impl FnOnce(&mut State) -> T) -> T {
        let mut taken = T::default();
        self.state.send_modify(|state| taken = extract(state));
        taken
    }
}

struct OutputReader {
    pipe: pipe::Receiver,
    decoder: Decoder,
    buffer: StreamBuffer,
    redactor: Redactor,
    state: watch::Sender<State>,
    script: String,
    /// `None` if the script runs in no sandbox.
    policy: Option<Arc<Policy>>,
}

impl OutputReader {
    async fn supervise_process(mut self, processes: ProcessTree, kill_token: CancellationToken) {
        let exited = async {
            let status = kill_token.run_until_cancelled(processes.wait_for_exit()).await;
            processes.kill_processes().await;
            let exit = status
                .and_then(|status| status.code().map(ExitStatus::Code).or(status.signal().map(ExitStatus::Signal)));
            exit.unwrap_or(ExitStatus::Killed)
        };
        let reading = async {
            self.read_to_end().await;
            future::pending().await
        };
        let exit = tokio::select! { exit = exited => exit, never = reading => never };
        let _ = timeout(DRAIN_TIMEOUT, self.read_to_end()).await;
        let remainder = self.buffer.into_remainder(&self.redactor, !matches!(exit, ExitStatus::Code(_)));
        self.state.send_modify(|state| {
            state.push_output(&remainder);
            if let Some(policy) = self.policy.filter(|_| exit != ExitStatus::Killed) {
                state.report_violation(&policy, &self.script, exit != ExitStatus::Code(0));
            }
            state.exit = Some(exit);
        });
    }

    /// Cancel safe.
    async fn read_to_end(&mut self) {
        let mut bytes = vec![0; READ_BUFFER_BYTES];
        while let Ok(count @ 1..) = self.pipe.read(&mut bytes).await {
            let mut chunk = String::with_capacity(self.decoder.max_utf8_buffer_length(count).unwrap_or_default());
            // Decoding cannot fail: the capacity is sufficient, and invalid bytes are replaced.
            let _ = self.decoder.decode_to_string(&bytes[..count], &mut chunk, false);
            let text = self.buffer.push_chunk(&self.redactor, &chunk);
            self.state.send_modify(|state| state.push_output(&text));
        }
    }
}

impl State {
    fn push_output(&mut self, text: &str) {
        let previous_length = self.live_output.len();
        for operation in self.parser.parse_chunk(text) {
            self.model_output.apply_operation(&operation);
            self.full_output.apply_operation(&operation);
            if self.remaining_live_bytes > 0 {
                self.live_text.apply_operation(&operation, &mut self.live_output);
            }
        }
        if self.remaining_live_bytes > 0 {
            let added_bytes = self.live_output.len() - previous_length;
            self.remaining_live_bytes = self.remaining_live_bytes.saturating_sub(added_bytes);
            if self.remaining_live_bytes == 0 {
                self.live_output += "\n[The rest is shown when the command ends.]";
            }
        }
    }

    /// Appends a line that says what the sandbox blocked, if the output shows that it blocked anything.
    fn report_violation(&mut self, policy: &Policy, script: &str, has_failed: bool) {
        let output = self.full_output.get_text();
        let Some(violation) = find_violation(policy, script, &output) else { return };
        let is_cause = has_failed && violation.is_certain;
        let separator = if output.ends_with('\n') { "" } else { "\n" };
        let verb = if is_cause { "blocked" } else { "seems to have blocked" };
        self.push_output(&format!("{separator}[The sandbox {verb} {}.]\n", violation.operation));
        self.blocking_violation = is_cause.then_some(violation);
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "Exit code {code}."),
            Self::Signal(signal) => write!(f, "Killed by signal {signal}."),
            Self::Killed => f.write_str("It was ended on request."),
        }
    }
}
