//! The operations that are available to a tool. A tool has no other access to the workspace or the session.

use std::{io, path::Path, sync::Arc};

use anyhow::{Context, anyhow};
use intent::{AttachmentId, CallId, Diff, Mode, PermissionDecision, ToolStatus, UserRequest, UserResponse, Work};

use super::{
    output::{ToolError, ToolOutput},
    permission::{Operation, UnsandboxedReason},
};
use crate::{
    SessionContext, Settings,
    builtin::{
        conversation::{AgentRecord, FileVersion},
        jobs::JobTable,
        session_files::SessionFiles,
        session_io::{SessionIo, Stopped},
        shell_process::ShellProcess,
        text::{TextFile, truncate_middle},
        workspace::{FileChange, Workspace},
    },
    sandbox::{Confinement, Sandbox, WorkspaceAccess},
    secrets::Redactor,
};

const MAX_PATCH_BYTES: usize = 512 << 10;
const PLAN_MODE_MESSAGE: &str =
    "Not run: the session is in Plan mode, so nothing may be changed. Call propose_plan when you have a plan.";

/// The state that all calls of one run share.
pub struct ToolEnvironment {
    pub workspace: Workspace,
    pub settings: Arc<Settings>,
    pub redactor: Redactor,
    sandbox: Sandbox,
    files: SessionFiles,
    requires_permission: bool,
}

/// The context of one call.
pub struct ToolContext<'a> {
    io: &'a mut SessionIo,
    environment: &'a ToolEnvironment,
    call: &'a CallId,
    output_limit: usize,
}

impl ToolEnvironment {
    pub fn new(session: &SessionContext, settings: Arc<Settings>, sandbox: Sandbox, requires_permission: bool) -> Self {
        Self {
            workspace: Workspace::new(&session.workspace, &settings),
            files: SessionFiles::new(session),
            redactor: Redactor::from_settings(&settings),
            settings,
            sandbox,
            requires_permission,
        }
    }

    /// Redacts and truncates each patch, for display and storage.
    pub fn sanitize_diffs(&self, mut diffs: Vec<Diff>) -> Vec<Diff> {
        for diff in &mut diffs {
            diff.patch = truncate_middle(&self.redactor.redact_text(&diff.patch), MAX_PATCH_BYTES);
        }
        diffs
    }
}

impl<'a> ToolContext<'a> {
    pub fn new(io: &'a mut SessionIo, environment: &'a ToolEnvironment, call: &'a CallId, output_limit: usize) -> Self {
        Self { io, environment, call, output_limit }
    }

    /// Returns the size in bytes above which the call's output is truncated.
    pub fn get_output_limit(&self) -> usize {
        self.output_limit
    }

    /// Runs a read-only `operation` on a blocking thread. A stop cancels it.
    pub async fn read_workspace<T: Send + 'static>(
        &mut self,
        operation: impl FnOnce(&Workspace) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, ToolError> {
        Ok(self.io.wait_unless_stopped(self.environment.workspace.run_blocking(operation)).await??)
    }

    pub async fn read_attachment_text(&mut self, id: AttachmentId) -> Result<TextFile, ToolError> {
        Ok(self.io.wait_unless_stopped(self.environment.files.read_attachment_text(id)).await??)
    }

    /// Shows the image in `bytes` to the model, after the call's result.
    pub async fn attach_image(&mut self, name: String, bytes: Vec<u8>) -> Result<(), ToolError> {
        let image = self.io.wait_unless_stopped(self.environment.files.save_image(name, bytes)).await??;
        self.io.send_record(&AgentRecord::ToolImage(image)).await;
        Ok(())
    }

    pub fn get_redactor(&self) -> &Redactor {
        &self.environment.redactor
    }

    /// Returns the version of the file at `path` that the model last read or wrote.
    pub fn get_file_version(&self, path: &str) -> Option<FileVersion> {
        self.io.get_conversation().get_file_version(path).cloned()
    }

    pub async fn record_file_version(&mut self, version: FileVersion) {
        self.io.send_record(&AgentRecord::FileVersion(version)).await;
    }

    /// Validates `change`, requests permission for it, and writes it.
    pub async fn apply_file_change(&mut self, change: FileChange) -> Result<ToolOutput, ToolError> {
        if self.get_mode() == Mode::Plan {
            return Err(anyhow!(PLAN_MODE_MESSAGE).into());
        }
        let known_version = self.get_file_version(&change.diff.path);
        let redactor = self.get_redactor().clone();
        let validate_change = move |_: &Workspace| {
            change.check_preconditions(known_version.as_ref(), &redactor)?;
            let next_version = change.build_next_version(known_version.as_ref());
            Ok((change, next_version))
        };
        let (change, next_version) = self.read_workspace(validate_change).await?;
        let diff = change.diff.clone();
        let note = change.note.map_or_default(|note| format!(" {note}"));
        if change.is_no_op() {
            let text = format!("Nothing was written: {} already has this content.{note}", diff.path);
            return Ok(ToolOutput::new(ToolStatus::Done, text));
        }
        let is_protected = self.is_protected_path(change.get_absolute_path()).await?;
        self.request_permission(Operation::FileWrite { diff: diff.clone(), is_protected }).await?;
        // A stop does not cancel the write, so that the result always matches the file.
        self.environment.workspace.run_blocking(|workspace| change.write_file(workspace)).await?;
        self.record_file_version(next_version).await;
        Ok(ToolOutput { status: ToolStatus::Done, text: format!("Saved {}.{note}", diff.path), diffs: vec![diff] })
    }

    /// Whether writing `path` needs the user's permission even in Auto, as it would for a command.
    async fn is_protected_path(&mut self, path: &Path) -> Result<bool, ToolError> {
        if self.get_mode() != Mode::Auto {
            return Ok(false);
        }
        let (sandbox, settings) = (self.environment.sandbox.clone(), self.environment.settings.clone());
        let path = path.to_owned();
        self.read_workspace(move |workspace| {
            let policy = sandbox.build_policy(workspace.get_directory(), &settings, WorkspaceAccess::ReadWrite)?;
            // Some file systems ignore case.
            Ok(!policy.is_writable(&path) || path.iter().any(|name| name.eq_ignore_ascii_case(".git")))
        })
        .await
    }

    /// Requests permission for `script`, and starts it in the workspace. In Plan and Auto it runs in the sandbox, unless
    /// the user allows otherwise.
    pub async fn spawn_script(&mut self, script: &str, is_outside_sandbox: bool) -> Result<ShellProcess, ToolError> {
        let access = match self.get_mode() {
            Mode::Ask | Mode::Full => return self.spawn_unconfined(script, Operation::Script(script)).await,
            Mode::Plan if is_outside_sandbox => return Err(anyhow!(PLAN_MODE_MESSAGE).into()),
            Mode::Auto if is_outside_sandbox => {
                return self.spawn_outside_sandbox(script, UnsandboxedReason::RequestedByModel).await;
            }
            // Reading needs no permission.
            Mode::Plan => WorkspaceAccess::ReadOnly,
            Mode::Auto => {
                self.request_permission(Operation::SandboxedScript(script)).await?;
                WorkspaceAccess::ReadWrite
            }
        };
        let ToolEnvironment { workspace, settings, sandbox, .. } = self.environment;
        let (sandbox, owned_settings) = (sandbox.clone(), settings.clone());
        let preparation = workspace.run_blocking(move |workspace| {
            sandbox.prepare_confinement(workspace.get_directory(), &owned_settings, access)
        });
        let error = match self.io.wait_unless_stopped(preparation).await.map_err(|Stopped| ToolError::SkippedByStop)? {
            Ok(confinement) => match self.start_process(script, Some(confinement)).await {
                Ok(process) => return Ok(process),
                Err(error) => error.into(),
            },
            Err(error) => error,
        };
        self.spawn_outside_sandbox(script, UnsandboxedReason::SandboxUnavailable(&error)).await
    }

    /// Requests permission to run `script` with no sandbox, and starts it.
    pub async fn spawn_outside_sandbox(
        &mut self,
        script: &str,
        reason: UnsandboxedReason<'_>,
    ) -> Result<ShellProcess, ToolError> {
        self.spawn_unconfined(script, Operation::UnsandboxedScript(script, reason)).await
    }

    async fn spawn_unconfined(&mut self, script: &str, operation: Operation<'_>) -> Result<ShellProcess, ToolError> {
        self.request_permission(operation).await?;
        let directory = self.environment.workspace.get_directory();
        let process = self.start_process(script, None).await;
        Ok(process.with_context(|| format!("The shell could not be started in {}", directory.display()))?)
    }

    async fn start_process(&mut self, script: &str, confinement: Option<Confinement>) -> io::Result<ShellProcess> {
        let ToolEnvironment { workspace, settings, .. } = self.environment;
        ShellProcess::spawn_script(script, workspace.get_directory(), settings, self.output_limit, confinement).await
    }

    /// Succeeds if the session's mode, a grant or the user allows `operation`.
    pub async fn request_permission(&mut self, operation: Operation<'_>) -> Result<(), ToolError> {
        if !self.environment.requires_permission {
            return Ok(());
        }
        let mut request = operation.into_request(self.call);
        request.diffs = self.environment.sanitize_diffs(request.diffs);
        match self.request_user_response(UserRequest::Permission(request)).await? {
            UserResponse::Permission(PermissionDecision::Allow | PermissionDecision::AllowForSession) => Ok(()),
            _ => Err(ToolError::Denied),
        }
    }

    pub async fn request_user_response(&mut self, request: UserRequest) -> Result<UserResponse, ToolError> {
        self.io.request_user_response(request).await.map_err(|Stopped| ToolError::SkippedByStop)
    }

    pub fn get_mode(&self) -> Mode {
        self.io.get_mode()
    }

    /// Changes Plan to Ask. Any other mode stays, because the user has chosen it.
    pub async fn leave_plan_mode(&mut self) {
        if self.get_mode() == Mode::Plan {
            self.io.change_mode(Mode::Ask).await;
        }
    }

    pub async fn has_steers(&mut self) -> bool {
        self.io.has_steers().await
    }

    /// Shows `text` in the call's row while the call is running.
    pub async fn send_live_output(&mut self, text: String) {
        self.io.send_work(Work::ToolOutput { call: self.call.clone(), text }).await;
    }

    pub fn get_jobs(&self) -> &JobTable {
        self.io.get_jobs()
    }

    /// Makes `process` a background job, and returns the job's number.
    pub async fn start_job(&mut self, command: &str, process: ShellProcess) -> Result<usize, Stopped> {
        self.io.start_job(self.call.clone(), command, process).await
    }

    /// Records that the call's output reports the exit of job `number`, so that no separate note repeats it.
    pub async fn acknowledge_job_exit(&mut self, number: usize) {
        self.io.send_record(&AgentRecord::JobEnded { number, note: None }).await;
    }

    /// See [`SessionIo::wait_unless_stopped`].
    pub async fn wait_unless_stopped<T>(&mut self, future: impl Future<Output = T>) -> Result<T, Stopped> {
        self.io.wait_unless_stopped(future).await
    }

    /// See [`SessionIo::wait_unless_steered`].
    pub async fn wait_unless_steered<T>(&mut self, future: impl Future<Output = T>) -> Result<Option<T>, Stopped> {
        self.io.wait_unless_steered(future).await
    }

    /// See [`SessionIo::wait_unless_interrupted`].
    pub async fn wait_unless_interrupted<T>(&mut self, future: impl Future<Output = T>) -> Result<Option<T>, Stopped> {
        self.io.wait_unless_interrupted(future).await
    }
}
