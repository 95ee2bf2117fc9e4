//! The parts of requests and responses.

use intent::{
    Choice, Diff, Grant, GrantOffer, GrantScope, PermissionDecision, PermissionRequest, PlanReview, Question,
    RequestId, ScriptOffer,
};
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::work::ApiDiff;

#[derive(Serialize, Deserialize)]
#[serde(remote = "PermissionDecision", rename_all = "snake_case")]
pub enum ApiPermissionDecision {
    Allow,
    AllowForSession,
    Deny,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Question")]
pub struct ApiQuestion {
    text: String,
    #[serde(with = "As::<Vec<ApiChoice>>")]
    choices: Vec<Choice>,
    allows_multiple: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_secret: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Choice")]
pub struct ApiChoice {
    label: String,
    description: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PlanReview", rename_all = "snake_case")]
pub enum ApiPlanReview {
    Accept,
    Feedback(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "GrantScope", rename_all = "snake_case")]
pub enum ApiGrantScope {
    Session,
    Project,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Grant", rename_all = "snake_case")]
pub enum ApiGrant {
    Command(String),
    FileWrite(String),
    FileRead(String),
    McpCall(String),
    CommandPrefix(String),
    UnsandboxedPrefix(String),
}

crate::impl_serde_as! {
    ApiPermissionDecision => PermissionDecision,
    ApiQuestion => Question,
    ApiChoice => Choice,
}

#[derive(Serialize)]
pub struct ApiApproval<'a> {
    id: RequestId,
    title: &'a str,
    detail: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty", with = "As::<&[ApiDiff]>")]
    diffs: &'a [Diff],
    can_remember: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    can_remember_for_project: bool,
    /// What `remember` covers for a command, or an external agent's own label for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    remember_label: Option<&'a str>,
}

impl<'a> ApiApproval<'a> {
    pub fn new(id: RequestId, request: &'a PermissionRequest) -> Self {
        let can_remember = request.grant != GrantOffer::None;
        let remember_label = match &request.grant {
            GrantOffer::RuntimeManaged(label) | GrantOffer::Script(ScriptOffer { label, .. }) => Some(label.as_str()),
            GrantOffer::None | GrantOffer::Session(_) => None,
        };
        Self {
            id,
            title: &request.title,
            detail: &request.detail,
            diffs: &request.diffs,
            can_remember,
            can_remember_for_project: request.grant.has_project_scope(),
            remember_label,
        }
    }
}
