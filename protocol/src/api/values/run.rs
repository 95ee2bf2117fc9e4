//! Runs, and what their runtime declares.

use intent::{
    CallId, Capabilities, Evidence, Mode, Outcome, RunId, RunResult, Steering, Subagent,
    view::{RowState, RunState, Status},
};
use serde::{Deserialize, Serialize};
use serde_with::As;

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunResult")]
pub struct ApiRunResult {
    #[serde(with = "ApiOutcome")]
    outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outcome", rename_all = "snake_case")]
pub enum ApiOutcome {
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
pub struct ApiSubagent {
    parent: RunId,
    call: Option<CallId>,
    name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Capabilities")]
pub struct ApiCapabilities {
    #[serde(with = "ApiSteering")]
    steering: Steering,
    #[serde(with = "ApiEvidence")]
    evidence: Evidence,
    #[serde(default)]
    side_questions: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Steering", rename_all = "snake_case")]
pub enum ApiSteering {
    #[serde(rename = "cuts_in")]
    Immediate,
    AtNextStep,
    Unsupported(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Evidence", rename_all = "snake_case")]
pub enum ApiEvidence {
    Placement,
    PlacementWithErrorsAsText,
    Nothing,
    NothingAndMayLinger,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mode", rename_all = "snake_case")]
pub enum ApiMode {
    Plan,
    Ask,
    Auto,
    Full,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Status")]
pub struct ApiStatus {
    #[serde(with = "As::<Option<ApiRunState>>")]
    run: Option<RunState>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_jobs: bool,
    queued: usize,
    needs_user: bool,
    #[serde(with = "As::<Option<ApiOutcome>>")]
    last_outcome: Option<Outcome>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunState", rename_all = "snake_case")]
pub enum ApiRunState {
    Starting,
    Running,
    Blocked,
    Stopping,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RowState", rename_all = "snake_case")]
pub enum ApiRowState {
    Waiting,
    Editing,
    Sending,
}

crate::impl_serde_as! {
    ApiOutcome => Outcome,
    ApiSubagent => Subagent,
    ApiMode => Mode,
    ApiRunState => RunState,
    ApiRowState => RowState,
}
