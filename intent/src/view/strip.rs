//! The strip of queued messages, and the returned ones above it.

use super::predicted::PredictedState;
use crate::{Action, Hold, Message, MessageId, QueuedMessage, Reason, Run};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strip {
    pub rows: Vec<StripRow>,
    /// Why the queue is not draining, if the cause is not the active run.
    pub wait_reason: Option<String>,
    pub hold: Option<Hold>,
    pub pause: Option<Action>,
    pub resume: Option<Action>,
    /// Stop and send for the first row.
    pub stop_and_send: Option<Action>,
    pub combine: Option<Action>,
    /// The action of the Up key in an empty composer.
    pub edit_last: Option<Action>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StripRow {
    pub message: Message,
    pub state: RowState,
    /// The server has not yet stored the message.
    pub unsent: bool,
    /// Why the message was queued, if it was typed as a steer.
    pub fallback: Option<Reason>,
    /// The message is sent next even if the queue is held.
    pub has_priority: bool,
    pub movable: bool,
    pub steer: Option<Action>,
    pub stop_and_send: Option<Action>,
    pub controls: EditControls,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowState {
    Waiting,
    Editing,
    Sending,
}

/// The actions on a message that has not been dispatched.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EditControls {
    pub edit: Option<Action>,
    /// Offered on every device while any device edits the message.
    pub cancel_edit: Option<Action>,
    pub delete: Option<Action>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReturnedRow {
    pub message: Message,
    pub reason: Reason,
    pub queue: Action,
    pub controls: EditControls,
}

impl PredictedState {
    pub fn build_strip(&self) -> Strip {
        let state = &self.state;
        let sending = state.run.as_ref().filter(|run| !run.direct).and_then(Run::get_pending_turn);
        let waiting: Vec<StripRow> = state.queue.iter().map(|row| self.build_waiting_row(row)).collect();
        let editable = waiting.iter().filter(|row| row.state == RowState::Waiting);
        let messages: Vec<MessageId> = editable.clone().map(|row| row.message.id).collect();
        let first_is_edited = waiting.first().is_some_and(|row| row.state == RowState::Editing);
        let edit_note = first_is_edited.then(|| "Waiting for an edit to end".to_owned());
        Strip {
            wait_reason: state.hold.map(|hold| hold.to_string()).or(edit_note),
            hold: state.hold,
            pause: (state.hold.is_none() && !waiting.is_empty()).then_some(Action::Pause),
            resume: state.hold.map(|_| Action::Resume),
            stop_and_send: waiting.first().and_then(|row| row.stop_and_send.clone()),
            combine: (messages.len() > 1).then_some(Action::Combine { messages }),
            edit_last: editable.rev().find_map(|row| row.controls.edit.clone()),
            rows: sending
                .map(|row| self.build_row_without_actions(row, RowState::Sending))
                .into_iter()
                .chain(waiting)
                .collect(),
        }
    }

    pub fn build_returned_rows(&self) -> Vec<ReturnedRow> {
        let rows = self.state.returned.iter().map(|row| ReturnedRow {
            message: row.message.clone(),
            reason: row.reason.clone(),
            queue: Action::Requeue { message: row.message.id },
            controls: self.build_edit_controls(row.message.id),
        });
        rows.collect()
    }

    pub(super) fn build_edit_controls(&self, message: MessageId) -> EditControls {
        let edit = self.state.find_edit_id(message);
        EditControls {
            edit: edit.is_none().then_some(Action::BeginEdit { message, base: None }),
            cancel_edit: edit.map(|edit| Action::CancelEdit { edit }),
            delete: Some(Action::Delete { message }),
        }
    }

    fn build_waiting_row(&self, row: &QueuedMessage) -> StripRow {
        let message = row.message.id;
        let controls = self.build_edit_controls(message);
        let state = if controls.edit.is_some() { RowState::Waiting } else { RowState::Editing };
        let run = self.state.run.as_ref().filter(|_| state == RowState::Waiting);
        let is_command = self.state.agent.find_command(&row.message.content.text).is_some();
        let steerable =
            run.filter(|run| !run.stopping && !is_command && self.state.get_steering_restriction().is_none());
        let is_already_selected = |run: &&Run| run.stopping && row.has_priority;
        StripRow {
            movable: !row.has_priority,
            steer: steerable.map(|run| Action::Promote { message, run: run.id }),
            stop_and_send: run
                .filter(|run| !is_already_selected(run))
                .map(|run| Action::StopAndSend { message, run: run.id }),
            controls,
            ..self.build_row_without_actions(row, state)
        }
    }

    /// Builds a row with no actions.
    fn build_row_without_actions(&self, row: &QueuedMessage, state: RowState) -> StripRow {
        StripRow {
            message: row.message.clone(),
            state,
            unsent: self.is_unsent(row.message.id),
            fallback: row.fallback.as_ref().map(|fallback| fallback.reason.clone()),
            has_priority: row.has_priority,
            movable: false,
            steer: None,
            stop_and_send: None,
            controls: EditControls::default(),
        }
    }
}
