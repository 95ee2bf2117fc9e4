//! The `job` tool, which waits for, reads or terminates a background command.

use std::time::Duration;

use anyhow::Context;
use intent::{ToolKind, ToolStatus};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use super::{
    context::ToolContext,
    output::{ToolError, ToolOutput},
    schema::derive_spec,
    tool::Tool,
};
use crate::builtin::{model::ToolSpec, shell_process::WAIT_TIMEOUT};

pub struct Job;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    id: usize,
    action: Action,
    seconds: Option<u64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Wait,
    Read,
    End,
}

impl Tool for Job {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Shell;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>(
            "job",
            "Get the new output of a background job: after waiting for it (up to seconds), at once, or after ending it.",
        )
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        let verb = match arguments.action {
            Action::Wait => "wait for",
            Action::Read => "read",
            Action::End => "end",
        };
        format!("{verb} job {}", arguments.id)
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let number = arguments.id;
        let process = context.get_jobs().get_process(number).cloned();
        let process = process.with_context(|| format!("There is no job {number}."))?;
        match arguments.action {
            Action::Read => {}
            // Interrupting a wait loses no work, so a steer interrupts it regardless of the steer timing.
            Action::Wait => {
                let duration = arguments.seconds.map_or(WAIT_TIMEOUT, Duration::from_secs).min(WAIT_TIMEOUT);
                context.wait_unless_steered(timeout(duration, process.wait_for_exit())).await?;
            }
            Action::End => {
                process.request_kill();
                process.wait_for_exit().await;
            }
        }
        let (output, exit_status) = process.take_output();
        let footer = if let Some(exit_status) = exit_status {
            context.acknowledge_job_exit(number).await;
            format!("[Job {number} is over. {exit_status}]")
        } else {
            format!("[Job {number} is still running.]")
        };
        Ok(ToolOutput::new(ToolStatus::Done, output).with_footer(&footer))
    }
}
