//! Requests to the user, and responses.

use intent::{
    CallId, Choice, Diff, Grant, GrantOffer, OpenRequest, PermissionDecision, PermissionRequest, PlanReview, Question,
    RequestId, ScriptOffer, UserRequest, UserResponse,
};
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::work::StoredDiff;

#[derive(Serialize, Deserialize)]
#[serde(remote = "PermissionDecision", rename_all = "snake_case")]
pub enum StoredPermissionDecision {
    Allow,
    AllowForSession,
    Deny,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Question")]
pub struct StoredQuestion {
    text: String,
    #[serde(with = "As::<Vec<StoredChoice>>")]
    choices: Vec<Choice>,
    allows_multiple: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_secret: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Choice")]
pub struct StoredChoice {
    label: String,
    description: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PlanReview", rename_all = "snake_case")]
pub enum StoredPlanReview {
    Accept,
    Feedback(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "OpenRequest")]
pub struct StoredOpenRequest {
    id: RequestId,
    #[serde(with = "StoredUserRequest")]
    body: UserRequest,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "UserRequest", rename_all = "snake_case")]
pub enum StoredUserRequest {
    Permission(#[serde(with = "StoredPermissionRequest")] PermissionRequest),
    Questions(#[serde(with = "As::<Vec<StoredQuestion>>")] Vec<Question>),
    Plan(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "UserResponse", rename_all = "snake_case")]
pub enum StoredUserResponse {
    Permission(#[serde(with = "StoredPermissionDecision")] PermissionDecision),
    Answers(Vec<Vec<String>>),
    Plan(#[serde(with = "StoredPlanReview")] PlanReview),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PermissionRequest")]
pub struct StoredPermissionRequest {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    call: Option<CallId>,
    title: String,
    detail: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "As::<Vec<StoredDiff>>")]
    diffs: Vec<Diff>,
    confined: bool,
    #[serde(with = "StoredGrantOffer")]
    grant: GrantOffer,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "GrantOffer", rename_all = "snake_case")]
pub enum StoredGrantOffer {
    None,
    RuntimeManaged(String),
    Session(#[serde(with = "StoredGrant")] Grant),
    Script(#[serde(with = "StoredScriptOffer")] ScriptOffer),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ScriptOffer")]
pub struct StoredScriptOffer {
    commands: Vec<String>,
    leaves_sandbox: bool,
    #[serde(with = "As::<Vec<StoredGrant>>")]
    grants: Vec<Grant>,
    label: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Grant", rename_all = "snake_case")]
pub enum StoredGrant {
    Command(String),
    FileWrite(String),
    FileRead(String),
    McpCall(String),
    CommandPrefix(String),
    UnsandboxedPrefix(String),
}

protocol::impl_serde_as! {
    StoredPermissionDecision => PermissionDecision,
    StoredQuestion => Question,
    StoredChoice => Choice,
    StoredGrant => Grant,
    StoredUserResponse => UserResponse,
}
