//! The result of a tool call.

use intent::{Diff, ToolStatus};

use crate::builtin::session_io::Stopped;

pub const STOPPED_MESSAGE: &str = "[The user stopped the run before this ended.]";

pub struct ToolOutput {
    pub status: ToolStatus,
    pub text: String,
    pub diffs: Vec<Diff>,
}

/// Why a call ended early or did not start.
pub enum ToolError {
    Failed(anyhow::Error),
    Denied,
    SkippedBySteer,
    SkippedByStop,
    /// The run was stopped after the call had started.
    Stopped,
}

impl ToolOutput {
    pub fn new(status: ToolStatus, text: impl Into<String>) -> Self {
        Self { status, text: text.into(), diffs: Vec::new() }
    }

    /// Appends `footer` on a line of its own.
    pub fn with_footer(mut self, footer: &str) -> Self {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text += footer;
        self
    }
}

impl From<ToolError> for ToolOutput {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::Failed(error) => Self::new(ToolStatus::Failed, format!("{error:#}")),
            ToolError::Denied => Self::new(ToolStatus::Denied, "Not run: the user denied it."),
            ToolError::SkippedBySteer => Self::new(
                ToolStatus::Skipped,
                "Not run: the user wrote first. Read their message, and call again if it still fits.",
            ),
            ToolError::SkippedByStop => Self::new(ToolStatus::Skipped, "Not run: the user stopped the run."),
            ToolError::Stopped => Self::new(ToolStatus::Unfinished, STOPPED_MESSAGE),
        }
    }
}

impl From<anyhow::Error> for ToolError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Stopped> for ToolError {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}
