//! Why a run ended, why a queue waits, and why a message is not where it was sent.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::RunId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The run has a final answer, or needs none. This is the only successful outcome.
    Completed,
    Stopped,
    /// The server or the runtime died.
    Interrupted,
    StepLimit,
    ContextExhausted,
    NoResponse,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunResult {
    pub outcome: Outcome,
    /// The cause, as shown to the user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl RunResult {
    pub fn with_detail(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self { outcome, detail: Some(detail.into()) }
    }
}

impl From<Outcome> for RunResult {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, detail: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Stopped,
    Paused,
    Failed,
    Restarted,
}

/// Why a message was queued or returned instead of being used as intended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    TooLate,
    Stopped,
    /// The runtime showed that it did not use the steer.
    NotTaken,
    /// The runtime refused the steer, with this error message.
    Refused(String),
    /// The runtime does not support steering, for this reason.
    CannotSteer(String),
    /// The server or the runtime died before the message was confirmed.
    MayHaveArrived,
    /// A steer that the user deleted, then restored.
    Withdrawn,
    /// An answer, or feedback on a plan, that the agent did not take.
    RequestExpired,
    /// The agent is alive, and its turn ended before it confirmed the message.
    Unconfirmed,
}

/// Marks a queued row that was meant as a steer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fallback {
    pub run: RunId,
    pub reason: Reason,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Completed => "Completed",
            Self::Stopped => "Stopped",
            Self::Interrupted => "Ended unexpectedly",
            Self::StepLimit => "Step limit reached",
            Self::ContextExhausted => "Out of context",
            Self::NoResponse => "No answer",
            Self::Error => "Failed",
        })
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stopped => "Held because the run was stopped",
            Self::Paused => "Paused",
            Self::Failed => "Held because the run failed",
            Self::Restarted => "Held after a restart",
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLate => f.write_str("Too late to steer: the run had ended"),
            Self::Stopped => f.write_str("The run was stopped before the agent took this"),
            Self::NotTaken => f.write_str("The run ended before the agent took this"),
            Self::Refused(cause) => write!(f, "The agent refused this steer: {cause}"),
            Self::CannotSteer(cause) => write!(f, "This agent cannot be steered: {cause}"),
            Self::MayHaveArrived => f.write_str("This may have arrived: the server or the agent died while sending it"),
            Self::Unconfirmed => f.write_str("This may have arrived: it was sent, but the agent did not confirm it"),
            Self::RequestExpired => f.write_str("The agent was no longer waiting for this answer"),
            Self::Withdrawn => f.write_str("You withdrew this steer"),
        }
    }
}
