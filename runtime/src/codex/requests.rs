//! Translates Codex's requests for approval or for answers, and the responses to them.

use std::collections::HashMap;

use intent::{CallId, Choice, Diff, Grant, GrantOffer, PermissionDecision, Question, ToolKind};
use serde_json::{Value, json};

use super::{
    client_messages::{
        Answer, AnswersResponse, ApprovalDecision, ApprovalResponse, CommandResponse, ElicitationAction,
        ElicitationResponse, EmptyForm, PermissionsResponse, RuleDecision,
    },
    items::ItemTranslator,
    server_messages::{AsyncQuestion, BlockingQuestion, ElicitationMeta, ServerRequest},
};
use crate::{
    acp::Form,
    external::{
        AgentEvent, AgentPermissionRequest, InputRequest, MethodCall, RpcConnection, RpcId,
        json::{format_json, parse_json},
    },
};

/// The requests that have no response yet.
#[derive(Default)]
pub struct Requests(HashMap<RpcId, OpenRequest>);

/// What the response to a request needs.
enum OpenRequest {
    /// Holds the rule that Codex offers to store.
    Command(Option<RuleDecision>),
    FileChange,
    McpCall,
    /// Holds the requested permissions.
    Permissions(Value),
    /// Holds the ids of the questions.
    Questions(Vec<String>),
    /// An MCP server's form, which has the same shape as in ACP.
    Form(Form),
}

impl Requests {
    /// Returns `None` if Midturn cannot show the request in `call`.
    pub fn translate_request(&mut self, items: &ItemTranslator, id: RpcId, call: &MethodCall) -> Option<AgentEvent> {
        let build_permission = |call: Option<String>, kind, detail, diffs, grant| {
            let (id, call) = (Some(id.clone()), call.map(CallId));
            AgentEvent::PermissionRequested(AgentPermissionRequest { id, call, kind, detail, diffs, grant })
        };
        let build_questions = |questions| {
            AgentEvent::QuestionsAsked(InputRequest { id: id.clone(), call: None, outlives_turn: false }, questions)
        };
        let (open_request, event) = match call.to_typed()? {
            ServerRequest::ApproveCommand { item_id, command, reason, available_decisions, additional_permissions } => {
                let rule = available_decisions.iter().find_map(parse_json);
                let grant = rule.as_ref().map_or(
                    GrantOffer::None,
                    |RuleDecision::AcceptWithExecpolicyAmendment { execpolicy_amendment: words }| {
                        GrantOffer::RuntimeManaged(format!("Always allow commands that start with {}", words.join(" ")))
                    },
                );
                let detail = build_detail(&[], &[&command, &reason, &additional_permissions.0]);
                (
                    OpenRequest::Command(rule),
                    build_permission(Some(item_id.0), ToolKind::Shell, detail, Vec::new(), grant),
                )
            }
            ServerRequest::ApproveFileChange { item_id, grant_root, reason } => {
                let diffs = items.get_proposed_diffs(&CallId(item_id.0.clone()));
                // The session keeps this grant, because Codex's own would end with its process.
                let grant = match &diffs[..] {
                    [diff] if grant_root.is_empty() => GrantOffer::Session(Grant::FileWrite(diff.path.clone())),
                    _ => GrantOffer::None,
                };
                let detail = build_detail(&diffs, &[&grant_root, &reason]);
                (OpenRequest::FileChange, build_permission(Some(item_id.0), ToolKind::Edit, detail, diffs, grant))
            }
            ServerRequest::ApprovePermissions { reason, permissions } => {
                let detail =
                    build_detail(&[], &["More access, until this turn ends:", &format_json(&permissions), &reason]);
                let event = build_permission(None, ToolKind::Other, detail, Vec::new(), GrantOffer::None);
                (OpenRequest::Permissions(permissions), event)
            }
            ServerRequest::Elicitation { message, meta: ElicitationMeta::McpToolCall { tool_params } } => {
                let detail = format!("{message}\n{}", tool_params.0);
                (OpenRequest::McpCall, build_permission(None, ToolKind::Other, detail, Vec::new(), GrantOffer::None))
            }
            ServerRequest::Elicitation { meta: ElicitationMeta::Unknown, .. } => {
                let form: Form = parse_json(&call.params)?;
                let event = build_questions(form.build_questions());
                (OpenRequest::Form(form), event)
            }
            ServerRequest::AskQuestions { questions } => {
                let (ids, questions) = questions.into_iter().map(translate_blocking_question).unzip();
                (OpenRequest::Questions(ids), build_questions(questions))
            }
        };
        self.0.insert(id, open_request);
        Some(event)
    }

    pub fn remove_request(&mut self, id: &RpcId) {
        self.0.remove(id);
    }

    /// A `decision` of `None` cancels the request.
    pub fn send_decision<Tag>(
        &mut self,
        connection: &RpcConnection<Tag>,
        id: RpcId,
        decision: Option<PermissionDecision>,
    ) {
        let (action, approval) = match decision {
            Some(PermissionDecision::Allow | PermissionDecision::AllowForSession) => {
                (ElicitationAction::Accept, ApprovalDecision::Accept)
            }
            Some(PermissionDecision::Deny) => (ElicitationAction::Decline, ApprovalDecision::Decline),
            None => (ElicitationAction::Cancel, ApprovalDecision::Cancel),
        };
        match self.0.remove(&id) {
            Some(OpenRequest::Command(Some(rule))) if decision == Some(PermissionDecision::AllowForSession) => {
                connection.send_response(id, CommandResponse { decision: rule });
            }
            Some(OpenRequest::Command(_) | OpenRequest::FileChange) => {
                connection.send_response(id, ApprovalResponse { decision: approval });
            }
            Some(OpenRequest::McpCall) => {
                connection.send_response(id, ElicitationResponse { action, content: EmptyForm {} })
            }
            Some(OpenRequest::Permissions(requested)) => {
                let permissions = if matches!(approval, ApprovalDecision::Accept) { requested } else { json!({}) };
                connection.send_response(id, PermissionsResponse { permissions });
            }
            Some(OpenRequest::Questions(_) | OpenRequest::Form(_)) | None => {}
        }
    }

    /// `answers` of `None` cancels the request.
    pub fn send_answers<Tag>(&mut self, connection: &RpcConnection<Tag>, id: RpcId, answers: Option<Vec<Vec<String>>>) {
        match self.0.remove(&id) {
            Some(OpenRequest::Questions(ids)) => {
                let answers = answers.into_iter().flatten().map(|answers| Answer { answers });
                connection.send_response(id, AnswersResponse { answers: ids.into_iter().zip(answers).collect() });
            }
            Some(OpenRequest::Form(form)) => connection.send_response(id, form.build_response(answers)),
            _ => {}
        }
    }
}

pub fn translate_async_question(AsyncQuestion { title, options }: &AsyncQuestion) -> Question {
    let choices = options.iter().map(|label| Choice { label: label.clone(), description: String::new() });
    Question { text: title.clone(), choices: choices.collect(), allows_multiple: false, is_secret: false }
}

/// Formats the user message that answers `questions`, which Codex asked without waiting.
pub fn format_answers(questions: &[Question], answers: &[Vec<String>]) -> String {
    let exchanges = questions.iter().zip(answers).map(|(question, answer)| {
        let answer = if answer.is_empty() { "(no answer)".to_owned() } else { answer.join(", ") };
        format!("> {}\n\n{answer}", question.text)
    });
    exchanges.collect::<Vec<_>>().join("\n\n")
}

fn translate_blocking_question(
    BlockingQuestion { id, question, options, is_secret }: BlockingQuestion,
) -> (String, Question) {
    let choices = options.into_iter().map(|option| Choice { label: option.label, description: option.description });
    (id, Question { text: question, choices: choices.collect(), allows_multiple: false, is_secret })
}

/// Lists the paths of `diffs`, and then the non-empty `fields`, one per line.
fn build_detail(diffs: &[Diff], fields: &[&str]) -> String {
    let paths = diffs.iter().map(|diff| diff.path.as_str());
    paths.chain(fields.iter().copied().filter(|field| !field.is_empty())).collect::<Vec<_>>().join("\n")
}
