//! A user who takes any action that the page offers, however stale the page is.

use fastrand::Rng;
use intent::{GrantScope, view::*, *};

pub fn choose_action(predicted: &PredictedState, rng: &mut Rng) -> Action {
    let state = &predicted.state;
    let content = Content::from_text(format!("m{}", rng.u8(..)));
    match rng.u8(..25) {
        0 => Action::SetMode { mode: rng.choice([Mode::Plan, Mode::Ask, Mode::Auto, Mode::Full]).unwrap() },
        1 => Action::AskSideQuestion(content),
        2 if let Some(last) = state.last_run => Action::Retry { run: last.id, content },
        2..11 => {
            let edit = state.edits.first().copied().filter(|_| rng.bool());
            let mode = if rng.bool() { MessageMode::Queue } else { MessageMode::Steer };
            let Composer { primary, secondary, .. } = predicted.build_composer(mode, edit);
            rng.choice([primary, primary, secondary.unwrap_or(SubmitMode::Send)]).unwrap().build_action(content)
        }
        _ => {
            let mut actions = list_offered_actions(predicted);
            actions.extend(rng.choice(&state.deleted).map(|row| Action::Restore { message: row.get_message().id }));
            let combined = rng.choice(&state.combinations).map(|combination| combination.first.id);
            actions.extend(combined.and_then(|id| predicted.build_undo_entry(id)).map(|entry| entry.undo));
            let mut choose_row = || rng.choice(&state.queue).map(|row| row.message.id);
            actions.extend(choose_row().map(|message| Action::Move { message, before: choose_row() }));
            rng.choice(actions).unwrap_or(Action::Send(content))
        }
    }
}

/// The actions of every control that does not use the composer's text.
pub fn list_offered_actions(predicted: &PredictedState) -> Vec<Action> {
    let strip = predicted.build_strip();
    let composer = predicted.build_composer(MessageMode::Queue, None);
    let list_edit_actions = |controls: EditControls| [controls.edit, controls.cancel_edit, controls.delete];
    let mut actions =
        vec![composer.stop, composer.restart_runtime, strip.pause, strip.resume, strip.stop_and_send, strip.combine];
    for row in strip.rows {
        actions.extend([row.steer, row.stop_and_send].into_iter().chain(list_edit_actions(row.controls)));
    }
    for row in predicted.build_pending_rows() {
        actions.extend([row.stop_and_send].into_iter().chain(list_edit_actions(row.controls)));
    }
    for row in predicted.build_returned_rows() {
        actions.extend([Some(row.queue)].into_iter().chain(list_edit_actions(row.controls)));
    }
    if let Some(card) = predicted.build_approval_card() {
        actions.extend([Some(card.allow), card.allow_for_session, Some(card.deny)]);
    }
    let state = &predicted.state;
    actions.extend(state.background_runs.iter().map(|run| Some(Action::Stop { run: run.id })));
    actions.extend(state.iter_open_requests().map(|(_, request)| Some(build_response(request))));
    actions.into_iter().flatten().collect()
}

pub fn build_response(&OpenRequest { id: request, ref body }: &OpenRequest) -> Action {
    match body {
        UserRequest::Permission(_) => {
            Action::Approve { request, allow: true, remember: true, scope: GrantScope::Session }
        }
        UserRequest::Questions(_) => {
            Action::AnswerQuestions { request, answers: vec![vec!["answer".to_owned()]], secret_indices: Vec::new() }
        }
        UserRequest::Plan(_) => Action::ReviewPlan { request, review: PlanReview::Accept },
    }
}
