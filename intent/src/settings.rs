//! The settings that determine what submitting a message does during a run.

use serde::{Deserialize, Serialize};

/// What plain input does while the agent is busy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageMode {
    /// Other tools write `interrupt`. It is read as `queue`, which never adds text to a run implicitly.
    #[default]
    #[serde(alias = "interrupt")]
    Queue,
    Steer,
}

/// When an agent takes a steer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SteerTiming {
    /// Truncate the model's message. The built-in agent also moves a slow command to the background.
    #[default]
    Now,
    /// Let the message or the command finish.
    NextStep,
}
