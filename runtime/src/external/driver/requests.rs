//! The agent's open requests. Each gets exactly one response, unless it is withdrawn.

use intent::{CallId, PermissionRequest, PlanReview, RequestId, ToolKind, UserRequest, UserResponse};

use crate::external::turn::{AgentCommand, AgentPermissionRequest, InputRequest, RpcId};

pub struct PendingRequest {
    pub id: RequestId,
    pub agent_id: Option<RpcId>,
    pub call: Option<CallId>,
    pub kind: RequestKind,
    pub outlives_turn: bool,
}

#[derive(Clone, Copy)]
pub enum RequestKind {
    Permission,
    Questions,
    Plan,
}

impl PendingRequest {
    pub fn from_input_request(id: RequestId, kind: RequestKind, request: InputRequest) -> Self {
        Self { id, agent_id: Some(request.id), call: request.call, kind, outlives_turn: request.outlives_turn }
    }

    /// A `response` of `None` cancels the request.
    pub fn build_command(&self, response: Option<UserResponse>) -> AgentCommand {
        let request = self.agent_id.clone().unwrap_or_default();
        match (self.kind, response) {
            (_, Some(UserResponse::Permission(decision))) => {
                AgentCommand::Respond { request: self.agent_id.clone(), decision: Some(decision) }
            }
            (_, Some(UserResponse::Answers(answers))) => {
                AgentCommand::AnswerQuestions { request, answers: Some(answers) }
            }
            (_, Some(UserResponse::Plan(review))) => AgentCommand::ReviewPlan { request, review: Some(review) },
            (RequestKind::Permission, None) => AgentCommand::Respond { request: self.agent_id.clone(), decision: None },
            (RequestKind::Questions, None) => AgentCommand::AnswerQuestions { request, answers: None },
            (RequestKind::Plan, None) => AgentCommand::ReviewPlan { request, review: None },
        }
    }
}

/// Returns what the user typed or chose in `response` to `request`, without the secret answers.
pub fn extract_response_text(request: &UserRequest, response: UserResponse) -> Option<String> {
    let text = match (request, response) {
        (UserRequest::Questions(questions), UserResponse::Answers(answers)) => {
            let public_answers = answers.into_iter().zip(questions).filter(|(_, question)| !question.is_secret);
            public_answers.flat_map(|(answer, _)| answer).collect::<Vec<_>>().join("\n")
        }
        (_, UserResponse::Plan(PlanReview::Feedback(feedback))) => feedback,
        _ => return None,
    };
    Some(text).filter(|text| !text.trim().is_empty())
}

pub fn build_permission_request(request: AgentPermissionRequest) -> UserRequest {
    let title = match request.kind {
        ToolKind::Shell => "Run this command?",
        ToolKind::Edit => "Make this change?",
        ToolKind::Read | ToolKind::Search | ToolKind::Other => "Allow this?",
    };
    let permission = PermissionRequest {
        call: request.call,
        title: title.to_owned(),
        detail: request.detail,
        diffs: request.diffs,
        confined: false,
        grant: request.grant,
    };
    UserRequest::Permission(permission)
}
