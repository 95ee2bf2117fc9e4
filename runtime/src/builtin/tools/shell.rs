//! The `shell` tool. A steer never kills a command: it moves the command to the background.

use std::{pin::pin, time::Duration};

use anyhow::anyhow;
use intent::{Mode, ToolKind, ToolStatus};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::sleep;

use super::{
    context::ToolContext,
    output::{STOPPED_MESSAGE, ToolError, ToolOutput},
    permission::UnsandboxedReason,
    schema::derive_spec,
    tool::Tool,
};
use crate::builtin::{
    model::ToolSpec,
    session_io::Stopped,
    shell_process::{ExitStatus, ShellProcess, WAIT_TIMEOUT},
};

/// How long a steer waits for a command to exit before the command becomes a job.
const STEER_GRACE_PERIOD: Duration = Duration::from_secs(1);
/// The number of running jobs at which a call with `background` is rejected.
const MAX_RUNNING_JOBS: usize = 16;
const ESCALATION_DENIED_MESSAGE: &str = "[The user did not allow the command outside the sandbox.]";

pub struct Shell;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    command: String,
    background: Option<bool>,
    /// Asks the user. Set it only if the sandbox blocks the command.
    outside_sandbox: Option<bool>,
}

impl Tool for Shell {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Shell;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>(
            "shell",
            "Run a command in the workspace, with no input. All that it starts ends with it, so set background for \
             a server or anything long: it then goes on as a job.",
        )
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        arguments.command.clone()
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let is_background = arguments.background == Some(true);
        if is_background && context.get_jobs().count_running_jobs() >= MAX_RUNNING_JOBS {
            return Err(anyhow!("{MAX_RUNNING_JOBS} jobs are running already. End one first.").into());
        }
        let script = &arguments.command;
        let process = context.spawn_script(script, arguments.outside_sandbox == Some(true)).await?;
        let output = collect_result(script, &process, is_background, context).await?;
        let violation = process.get_blocking_violation().filter(|_| output.status == ToolStatus::Blocked);
        let Some(violation) = violation else { return Ok(output) };
        // A pending steer may make the command unnecessary, so the model gets it first.
        if context.get_mode() == Mode::Plan || context.has_steers().await {
            return Ok(output);
        }
        let process = match context.spawn_outside_sandbox(script, UnsandboxedReason::Blocked(&violation)).await {
            Ok(process) => process,
            Err(ToolError::Denied) => return Ok(output.with_footer(ESCALATION_DENIED_MESSAGE)),
            Err(ToolError::SkippedByStop) => return Ok(output),
            Err(error) => return Err(error),
        };
        let header = format!("[The sandbox blocked {}, so the command ran again outside it.]\n", violation.operation);
        let mut output = collect_result(script, &process, is_background, context).await?;
        output.text.insert_str(0, &header);
        Ok(output)
    }
}

/// Waits for `process` unless it `is_background`, and makes it a job if it is still running.
async fn collect_result(
    script: &str,
    process: &ShellProcess,
    is_background: bool,
    context: &mut ToolContext<'_>,
) -> Result<ToolOutput, ToolError> {
    if !is_background && stream_output(process, context).await.is_err() {
        process.request_kill();
        process.wait_for_exit().await;
        let (output, _) = process.take_output();
        return Ok(ToolOutput::new(ToolStatus::Unfinished, output).with_footer(STOPPED_MESSAGE));
    }
    Ok(match process.take_output() {
        (output, Some(ExitStatus::Code(0))) if !output.trim().is_empty() => ToolOutput::new(ToolStatus::Done, output),
        (output, Some(exit_status)) => {
            ToolOutput::new(process.get_tool_status(), output).with_footer(&format!("[{exit_status}]"))
        }
        (output, None) => {
            let number = context.start_job(script, process.clone()).await?;
            let footer = format!("[Still running, in the background, as job {number}. Do not start it again.]");
            ToolOutput::new(ToolStatus::Backgrounded, output).with_footer(&footer)
        }
    })
}

/// Sends live output until `process` exits, [`WAIT_TIMEOUT`] elapses, or the grace period of a steer elapses.
async fn stream_output(process: &ShellProcess, context: &mut ToolContext<'_>) -> Result<(), Stopped> {
    let mut deadline = pin!(sleep(WAIT_TIMEOUT));
    let mut is_steered = false;
    loop {
        let next_output = async {
            tokio::select! {
                biased;
                () = &mut deadline => None,
                text = process.receive_live_output() => text,
            }
        };
        let output = if is_steered {
            Some(context.wait_unless_stopped(next_output).await?)
        } else {
            context.wait_unless_interrupted(next_output).await?
        };
        match output {
            Some(Some(text)) => context.send_live_output(text).await,
            Some(None) => return Ok(()),
            None => {
                is_steered = true;
                deadline.set(sleep(STEER_GRACE_PERIOD));
            }
        }
    }
}
