//! Translates Codewhale's questions, and the user's answers to them.

use std::collections::HashMap;

use intent::{CallId, Question};

use super::messages::{Answer, AskedQuestion};
use crate::external::{AgentEvent, InputRequest, RpcId};

/// The label of an answer that is not one of the choices.
const FREE_TEXT_LABEL: &str = "Other";

/// The questions of each request that has no answer yet. A request has the id of its call.
#[derive(Default)]
pub struct OpenQuestions(HashMap<String, Vec<AskedQuestion>>);

impl OpenQuestions {
    pub fn open_request(&mut self, id: String, asked: Vec<AskedQuestion>) -> AgentEvent {
        let request =
            InputRequest { id: RpcId(id.clone().into()), call: Some(CallId(id.clone())), outlives_turn: false };
        let questions = asked.iter().map(|asked| Question {
            text: asked.question.clone(),
            choices: asked.options.clone(),
            allows_multiple: asked.multi_select,
            is_secret: false,
        });
        let event = AgentEvent::QuestionsAsked(request, questions.collect());
        self.0.insert(id, asked);
        event
    }

    pub fn close_request(&mut self, id: String) -> AgentEvent {
        self.0.remove(&id);
        AgentEvent::RequestWithdrawn(RpcId(id.into()))
    }

    /// `answers` has one list for each question of the request `id`.
    pub fn build_answers(&self, id: &str, answers: Vec<Vec<String>>) -> Vec<Answer> {
        let answers = self.0.get(id).into_iter().flatten().zip(answers).flat_map(|(question, values)| {
            values.into_iter().map(|value| {
                let is_choice = question.options.iter().any(|choice| choice.label == value);
                let label = if is_choice { &value } else { FREE_TEXT_LABEL }.to_owned();
                Answer { id: question.id.clone(), label, value }
            })
        });
        answers.collect()
    }
}
