//! Runs, and what their runtime declares.

use intent::{
    CallId, Capabilities, Evidence, Message, MessageId, Mode, Outcome, RunId, RunOrigin, RunResult, Steering, Subagent,
};
use serde::{Deserialize, Serialize};

use super::message::StoredMessage;

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunResult")]
pub struct StoredRunResult {
    #[serde(with = "StoredOutcome")]
    outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outcome", rename_all = "snake_case")]
pub enum StoredOutcome {
    Completed,
    Stopped,
    Interrupted,
    StepLimit,
    ContextExhausted,
    NoResponse,
    Error,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Subagent")]
pub struct StoredSubagent {
    parent: RunId,
    call: Option<CallId>,
    name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Capabilities")]
pub struct StoredCapabilities {
    #[serde(with = "StoredSteering")]
    steering: Steering,
    #[serde(with = "StoredEvidence")]
    evidence: Evidence,
    #[serde(default)]
    side_questions: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Steering", rename_all = "snake_case")]
pub enum StoredSteering {
    #[serde(rename = "cuts_in")]
    Immediate,
    AtNextStep,
    Unsupported(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Evidence", rename_all = "snake_case")]
pub enum StoredEvidence {
    Placement,
    PlacementWithErrorsAsText,
    Nothing,
    NothingAndMayLinger,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mode", rename_all = "snake_case")]
pub enum StoredMode {
    Plan,
    Ask,
    Auto,
    Full,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunOrigin", rename_all = "snake_case")]
pub enum StoredRunOrigin {
    User { message: MessageId, direct: bool },
    Steer { message: MessageId },
    Agent,
    Subagent(#[serde(with = "StoredSubagent")] Subagent),
    SideQuestion(#[serde(with = "StoredMessage")] Message),
}

protocol::impl_serde_as! {
    StoredMode => Mode,
}
