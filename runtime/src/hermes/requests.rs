//! Translates what Hermes asks the user, and the responses.
//!
//! Version 0.19 sends the event `KIND.request`, which the method `KIND.respond` answers. Later versions send the
//! JSON-RPC request `KIND`.

use std::collections::{BTreeMap, HashMap};

use intent::{CallId, Choice, GrantOffer, PermissionDecision, Question, ToolKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::messages::{ApprovalChoice, ClientRequest};
use crate::external::{
    AgentEvent, AgentPermissionRequest, InputRequest, MethodCall, RpcConnection, RpcId,
    json::{JsonText, deserialize_or_default},
};

#[serde_with::apply(
    Vec => #[serde(default, deserialize_with = "deserialize_or_default")],
    String => #[serde(default, deserialize_with = "deserialize_or_default")],
    JsonText => #[serde(default)],
)]
#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum UserPrompt {
    Approval {
        command: JsonText,
        choices: Vec<Value>,
    },
    /// Has either a list of `questions` or the fields of a `single` one.
    Clarify {
        questions: Vec<ClarifyQuestion>,
        #[serde(flatten)]
        single: ClarifyQuestion,
    },
    Sudo {
        command: String,
    },
    Secret {
        prompt: String,
        env_var: String,
    },
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
pub struct ClarifyQuestion {
    qid: String,
    question: String,
    choices: Vec<String>,
    multi_select: bool,
}

/// Each variant has the name of the field that holds it.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum PromptResponse {
    Choice(ApprovalChoice),
    Answer(String),
    Answers(BTreeMap<String, String>),
    Password(String),
    Value(String),
}

#[derive(Serialize)]
struct EventResponse {
    request_id: RpcId,
    #[serde(flatten)]
    response: PromptResponse,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Event,
    Request,
}

/// The prompts that wait for answers.
#[derive(Default)]
pub struct OpenPrompts(HashMap<RpcId, (UserPrompt, Delivery)>);

impl OpenPrompts {
    /// `call` is the call that is running, if there is exactly one.
    pub fn open_prompt(
        &mut self,
        id: RpcId,
        prompt: UserPrompt,
        delivery: Delivery,
        call: Option<CallId>,
    ) -> AgentEvent {
        let build_secret_question =
            |text| vec![Question { text, choices: Vec::new(), allows_multiple: false, is_secret: true }];
        let questions = match &prompt {
            UserPrompt::Approval { command, choices } => {
                return AgentEvent::PermissionRequested(AgentPermissionRequest {
                    // The response to an event cannot name its request.
                    id: (delivery == Delivery::Request).then_some(id),
                    call,
                    kind: ToolKind::Shell,
                    detail: command.0.clone(),
                    diffs: Vec::new(),
                    grant: if choices.contains(&json!(ApprovalChoice::Session)) {
                        GrantOffer::RuntimeManaged("Allow commands of this kind until Hermes restarts".to_owned())
                    } else {
                        GrantOffer::None
                    },
                });
            }
            UserPrompt::Clarify { questions, single } if questions.is_empty() => vec![single.build_question()],
            UserPrompt::Clarify { questions, .. } => questions.iter().map(ClarifyQuestion::build_question).collect(),
            UserPrompt::Sudo { command } => {
                build_secret_question(format!("Enter your password for sudo. {command}").trim_end().to_owned())
            }
            UserPrompt::Secret { prompt, env_var } => {
                build_secret_question(format!("{prompt} (Hermes saves it as {env_var}.)"))
            }
        };
        self.0.insert(id.clone(), (prompt, delivery));
        AgentEvent::QuestionsAsked(InputRequest { id, call, outlives_turn: false }, questions)
    }

    /// `build_tag` gets the text to return to the user if Hermes refuses it. An empty answer cancels the prompt.
    pub fn send_answers<Tag>(
        &mut self,
        connection: &mut RpcConnection<Tag>,
        id: RpcId,
        answers: Vec<Vec<String>>,
        build_tag: fn(String) -> Tag,
    ) {
        let Some((prompt, delivery)) = self.0.remove(&id) else { return };
        let answers: Vec<_> = answers.iter().map(|answer| answer.join(", ")).collect();
        let text = answers.join("\n");
        let (method, response) = match prompt {
            UserPrompt::Clarify { questions, .. } if !questions.is_empty() => {
                let ids = questions.into_iter().map(|question| question.qid);
                ("clarify.respond", PromptResponse::Answers(ids.zip(answers).collect()))
            }
            UserPrompt::Clarify { .. } => ("clarify.respond", PromptResponse::Answer(text)),
            UserPrompt::Sudo { .. } if delivery == Delivery::Event => ("sudo.respond", PromptResponse::Password(text)),
            _ => ("secret.respond", PromptResponse::Value(text)),
        };
        if delivery == Delivery::Request {
            return connection.send_response(id, response);
        }
        let tag = match &response {
            PromptResponse::Answer(text) if !text.is_empty() => Some(build_tag(text.clone())),
            _ => None,
        };
        let call = MethodCall { method: method.to_owned(), params: json!(EventResponse { request_id: id, response }) };
        match tag {
            Some(tag) => connection.send_request(tag, call),
            None => connection.send_untracked_request(call),
        }
    }
}

/// `id` is `None` for an approval that arrived as an event. A `decision` of `None` cancels the approval.
pub fn send_decision<Tag>(
    connection: &mut RpcConnection<Tag>,
    session_id: &str,
    id: Option<RpcId>,
    decision: Option<PermissionDecision>,
) {
    let choice = match decision {
        Some(PermissionDecision::Allow) => ApprovalChoice::Once,
        Some(PermissionDecision::AllowForSession) => ApprovalChoice::Session,
        Some(PermissionDecision::Deny) | None => ApprovalChoice::Deny,
    };
    match id {
        Some(id) => connection.send_response(id, PromptResponse::Choice(choice)),
        None => connection.send_untracked_request(ClientRequest::RespondToApproval {
            session_id,
            choice,
            all: decision.is_none(),
        }),
    }
}

impl ClarifyQuestion {
    fn build_question(&self) -> Question {
        let choices = self.choices.iter().map(|label| Choice { label: label.clone(), description: String::new() });
        Question {
            text: self.question.clone(),
            choices: choices.collect(),
            allows_multiple: self.multi_select,
            is_secret: false,
        }
    }
}
