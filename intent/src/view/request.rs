//! The card for questions or a proposed plan, and their record in the Worklog.

use super::predicted::PredictedState;
use crate::{Action, OpenRequest, PlanReview, Question, RunId, UserRequest, UserResponse};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestCard {
    /// Never a permission request, which has an [`ApprovalCard`](super::ApprovalCard).
    pub request: OpenRequest,
    /// The name of the subagent that asks.
    pub subagent: Option<String>,
}

/// What the user has entered for one question.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AnswerInput {
    /// The indices of the selected choices.
    pub selected: Vec<usize>,
    pub text: String,
}

/// A question or a plan in the Worklog, with the user's response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange<'a> {
    pub prompt: &'a str,
    /// `None` if the user gave no response.
    pub response: Option<String>,
}

impl PredictedState {
    /// The card for the first open request that is not a permission request.
    pub fn build_request_card(&self) -> Option<RequestCard> {
        let mut requests = self.state.iter_open_requests();
        let (run, request) = requests.find(|(_, request)| !matches!(request.body, UserRequest::Permission(_)))?;
        Some(RequestCard { request: request.clone(), subagent: self.find_subagent_name(run) })
    }

    pub(super) fn find_subagent_name(&self, run: RunId) -> Option<String> {
        self.state.find_background_run(run)?.name.clone()
    }
}

impl AnswerInput {
    pub fn is_empty(&self) -> bool {
        self.selected.is_empty() && self.text.trim().is_empty()
    }

    pub fn toggle_choice(&mut self, question: &Question, index: usize) {
        let was_selected = self.selected.contains(&index);
        self.selected.retain(|other| question.allows_multiple && *other != index);
        if !was_selected {
            self.selected.push(index);
        }
    }

    /// Starting to type clears the choice of a single-choice question, because a radio button cannot be cleared.
    pub fn set_text(&mut self, question: &Question, text: String) {
        if !question.allows_multiple && self.text.is_empty() {
            self.selected.clear();
        }
        self.text = text;
    }

    fn to_answer(&self, question: &Question) -> Vec<String> {
        let selected = question.choices.iter().enumerate().filter(|(index, _)| self.selected.contains(index));
        let mut answer: Vec<_> = selected.map(|(_, choice)| choice.label.clone()).collect();
        if !self.text.trim().is_empty() {
            answer.push(self.text.clone());
        }
        answer
    }
}

impl OpenRequest {
    /// The action that responds with `inputs`, which has one element for each question. For a plan it has one element,
    /// whose text is the feedback.
    pub fn build_response_action(&self, inputs: &[AnswerInput]) -> Action {
        let request = self.id;
        let UserRequest::Questions(questions) = &self.body else {
            let feedback = inputs.first().map_or_default(|input| input.text.clone());
            return Action::ReviewPlan { request, review: PlanReview::Feedback(feedback) };
        };
        Action::AnswerQuestions {
            request,
            answers: inputs.iter().zip(questions).map(|(input, question)| input.to_answer(question)).collect(),
            secret_indices: (0..questions.len()).filter(|index| questions[*index].is_secret).collect(),
        }
    }

    pub fn list_exchanges(&self, response: Option<&UserResponse>) -> Vec<Exchange<'_>> {
        let format_response = |index: usize| match response? {
            UserResponse::Answers(answers) if !answers.get(index)?.is_empty() => Some(answers[index].join(", ")),
            UserResponse::Answers(_) => Some("Skipped".to_owned()),
            UserResponse::Plan(PlanReview::Accept) => Some("Accepted".to_owned()),
            UserResponse::Plan(PlanReview::Feedback(feedback)) => Some(feedback.clone()),
            UserResponse::Permission(_) => None,
        };
        let prompts: Vec<&str> = match &self.body {
            UserRequest::Questions(questions) => questions.iter().map(|question| question.text.as_str()).collect(),
            UserRequest::Plan(plan) => vec![plan],
            UserRequest::Permission(_) => Vec::new(),
        };
        prompts
            .into_iter()
            .enumerate()
            .map(|(index, prompt)| Exchange { prompt, response: format_response(index) })
            .collect()
    }
}
