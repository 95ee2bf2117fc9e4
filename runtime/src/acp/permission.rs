//! Translates permission requests and their responses. Option names vary by agent, so options are selected by kind.

use agent_client_protocol_schema::v2::{
    CancelledPermissionOutcome, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, RequestPermissionSubject, SelectedPermissionOutcome,
};
use intent::{CallId, GrantOffer, PermissionDecision, PlanReview, ToolKind};
use serde::Deserialize;

use super::tools::ToolCalls;
use crate::external::{AgentEvent, AgentPermissionRequest, InputRequest, RpcId, tool_conventions::ToolArguments};

/// The input of a call that asks to leave planning.
#[derive(Deserialize)]
struct PlanInput {
    plan: String,
}

/// opencode keeps this grant only in memory.
const OPENCODE_GRANT_LABEL: &str = "Always allow";

pub fn translate_request(
    events: &mut Vec<AgentEvent>,
    tool_calls: &mut ToolCalls,
    id: RpcId,
    request: RequestPermissionRequest,
) {
    let mut translated = AgentPermissionRequest {
        id: Some(id.clone()),
        call: None,
        kind: ToolKind::Other,
        detail: [request.title].into_iter().chain(request.description).collect::<Vec<_>>().join("\n"),
        diffs: Vec::new(),
        grant: find_lasting_option(&request.options).map_or(GrantOffer::None, build_grant_offer),
    };
    match request.subject {
        Some(RequestPermissionSubject::ToolCall(subject)) => {
            tool_calls.apply_update(events, &subject.tool_call);
            if let Some(state) = tool_calls.get_call(&subject.tool_call.tool_call_id) {
                translated.call = Some(state.call.id.clone());
                if state.is_mode_switch {
                    let plan =
                        serde_json::from_str(&state.call.input).map_or(translated.detail, |PlanInput { plan }| plan);
                    let request = InputRequest { id, call: translated.call, outlives_turn: false };
                    return events.push(AgentEvent::PlanProposed(request, plan));
                }
                translated.kind = state.call.kind;
                translated.diffs.clone_from(&state.diffs);
                translated.detail = build_exact_detail(&translated, &state.call.input);
            }
        }
        Some(RequestPermissionSubject::Command(subject)) => {
            translated.call = subject.tool_call_id.map(|id| CallId(id.to_string()));
            translated.kind = ToolKind::Shell;
            translated.detail = subject.command;
        }
        _ => {}
    }
    events.push(AgentEvent::PermissionRequested(translated));
}

/// Accepting a plan grants nothing more, so the agent goes on asking for permission.
pub fn translate_review(review: PlanReview) -> PermissionDecision {
    match review {
        PlanReview::Accept => PermissionDecision::Allow,
        PlanReview::Feedback(_) => PermissionDecision::Deny,
    }
}

/// The outcome is `cancelled` if there is no `decision`, or if none of `options` expresses it.
pub fn build_response(options: &[PermissionOption], decision: Option<PermissionDecision>) -> RequestPermissionResponse {
    let find_option = |kind| options.iter().find(|option| option.kind == kind);
    let option = decision.and_then(|decision| match decision {
        PermissionDecision::AllowForSession => {
            find_lasting_option(options).or(find_option(PermissionOptionKind::AllowOnce))
        }
        PermissionDecision::Allow => find_option(PermissionOptionKind::AllowOnce),
        PermissionDecision::Deny => find_option(PermissionOptionKind::RejectOnce),
    });
    RequestPermissionResponse::new(match option {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone())),
        None => RequestPermissionOutcome::Cancelled(CancelledPermissionOutcome::new()),
    })
}

/// Prefers an option that is limited to the session, because another can modify the agent's config.
fn find_lasting_option(options: &[PermissionOption]) -> Option<&PermissionOption> {
    let mut lasting = options.iter().filter(|option| option.kind == PermissionOptionKind::AllowAlways);
    lasting.clone().find(|option| option.name.contains("session")).or(lasting.next())
}

/// An agent keeps a grant for "this session" in memory. Only a grant of all edits is a mode, which is restored.
fn build_grant_offer(PermissionOption { name, .. }: &PermissionOption) -> GrantOffer {
    let is_volatile = (name.contains("session") && !name.contains("all edits")) || name == OPENCODE_GRANT_LABEL;
    GrantOffer::RuntimeManaged(if is_volatile { format!("{name} (until the agent restarts)") } else { name.clone() })
}

/// The agent's title can be a summary, so the detail shows the command or `input` unless a diff shows the operation.
fn build_exact_detail(request: &AgentPermissionRequest, input: &str) -> String {
    let arguments: ToolArguments = serde_json::from_str(input).unwrap_or_default();
    match arguments.command {
        Some(command) if request.kind == ToolKind::Shell => command,
        _ if request.diffs.is_empty() => format!("{}\n{input}", request.detail).trim().to_owned(),
        _ => request.detail.clone(),
    }
}
