//! What is entered in a request's card. It is stored at each change, and its text ends in a response or in the draft.

use client::{TypedResponse, UnsentText};
use intent::{RequestId, Snapshot, view::AnswerInput};
use leptos::prelude::*;

use super::session::{LoadState, Session};

impl Session {
    pub(crate) fn get_response_text(self, request: RequestId, field_index: usize) -> String {
        self.get_response_input(request, field_index).text
    }

    pub(crate) fn set_response_text(self, request: RequestId, field_index: usize, text: String) {
        self.set_response_input(request, field_index, AnswerInput { selected: Vec::new(), text });
    }

    pub(crate) fn get_response_input(self, request: RequestId, field_index: usize) -> AnswerInput {
        let unsent_text = self.unsent_text.read();
        let mut responses = unsent_text.responses.iter();
        let response = responses.find(|response| response.request == request && response.field_index == field_index);
        response
            .map_or_default(|response| AnswerInput { selected: response.selected.clone(), text: response.text.clone() })
    }

    pub(crate) fn set_response_input(self, request: RequestId, field_index: usize, input: AnswerInput) {
        let AnswerInput { selected, text } = input;
        let seq = untrack(|| self.with_snapshot(|snapshot| snapshot.state.seq));
        let new_id = self.get_connection().generate_command_id();
        self.update_unsent_text(|UnsentText { responses, .. }| {
            let index = responses.iter().position(|other| other.request == request && other.field_index == field_index);
            let previous = index.map(|index| responses.remove(index));
            let (id, version) = previous.map_or((new_id, 1), |previous| (previous.id, previous.version + 1));
            if !text.is_empty() || !selected.is_empty() {
                responses.insert(0, TypedResponse { id, version, request, field_index, seq, text, selected });
            }
        });
    }

    /// Moves the text of each request that the server has closed to the draft. Tracks the requests and the text.
    pub(crate) fn restore_responses_of_closed_requests(self) {
        if self.load_state.get() != LoadState::Loaded {
            return;
        }
        for response in self.unsent_text.get().responses {
            let TypedResponse { request, seq, .. } = response;
            if self.with_snapshot(|Snapshot { state, .. }| seq <= state.seq && !state.is_request_open(request)) {
                untrack(|| {
                    if !response.text.is_empty() {
                        self.get_connection().append_response_to_draft(self, &response);
                    }
                    self.update_unsent_text(|unsent_text| unsent_text.responses.retain(|other| *other != response));
                });
            }
        }
    }
}
