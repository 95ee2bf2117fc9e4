//! Which operations an agent may perform without asking the user.

use serde::{Deserialize, Serialize};

use crate::{CallId, Diff, Grant, GrantOffer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Every permission request goes to the user, even one that a grant covers.
    Plan,
    /// A permission request goes to the user unless a grant covers it.
    #[default]
    Ask,
    /// Like `Ask`, but a confined operation is allowed.
    Auto,
    /// Every permission request is allowed.
    Full,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Plan, Self::Ask, Self::Auto, Self::Full];

    /// The name of the mode for an agent that has no name of its own for it.
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Plan => "Plan",
            Self::Ask => "Ask",
            Self::Auto => "Auto",
            Self::Full => "Full access",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermissionRequest {
    /// The call that waits for the response. `None` if the agent's protocol does not identify it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<CallId>,
    /// The question, such as "Run this command?".
    pub title: String,
    /// The exact command, path or arguments.
    pub detail: String,
    pub diffs: Vec<Diff>,
    /// The runtime guarantees that the operation affects only the workspace.
    pub confined: bool,
    pub grant: GrantOffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PermissionDecision {
    Allow,
    AllowForSession,
    Deny,
}

impl PermissionDecision {
    pub(crate) fn new(allow: bool, remember: bool) -> Self {
        match (allow, remember) {
            (true, true) => Self::AllowForSession,
            (true, false) => Self::Allow,
            (false, _) => Self::Deny,
        }
    }
}

/// There is no `Deny`, because Midturn never refuses a request in the user's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermissionPolicy {
    Allow,
    AskUser,
}

pub fn evaluate_permission<'a>(
    mode: Mode,
    grants: impl Iterator<Item = &'a Grant> + Clone,
    request: &PermissionRequest,
) -> PermissionPolicy {
    let is_granted = request.grant.is_covered_by(grants, &request.detail);
    let is_allowed = match mode {
        Mode::Plan => false,
        Mode::Ask => is_granted,
        Mode::Auto => is_granted || request.confined,
        Mode::Full => true,
    };
    if is_allowed { PermissionPolicy::Allow } else { PermissionPolicy::AskUser }
}
