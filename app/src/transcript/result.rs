//! The last row of a turn, which shows the run's result. Only `Completed` is styled as a success.

use icondata_lu::{LuBatteryLow, LuCircleCheck, LuCircleStop, LuCircleX, LuFootprints, LuMessageCircleOff, LuUnplug};
use intent::{Outcome, Row, RunResult, view::FollowUp};
use leptos::prelude::*;

use crate::{
    state::{Session, TurnRef},
    widgets::{Button, CopyButton, Icon, Show},
};

#[component]
pub fn ResultRow(session: Session, turn: TurnRef, result: RunResult) -> impl IntoView {
    let (name, icon) = match result.outcome {
        Outcome::Completed => ("completed", LuCircleCheck),
        Outcome::Stopped => ("stopped", LuCircleStop),
        Outcome::Interrupted => ("interrupted", LuUnplug),
        Outcome::StepLimit => ("step_limit", LuFootprints),
        Outcome::ContextExhausted => ("context_exhausted", LuBatteryLow),
        Outcome::NoResponse => ("no_response", LuMessageCircleOff),
        Outcome::Error => ("error", LuCircleX),
    };
    let run = turn.get_run_id();
    let is_latest_run = move || {
        let state = &session.predicted.read().state;
        state.run.is_none() && state.last_run.is_some_and(|last_run| last_run.id == run)
    };
    let follow_up_button = turn.get_worklog().read_untracked().follow_up.clone().map(|FollowUp { label, action }| {
        let action = StoredValue::new(action);
        view! {
            <Show when=is_latest_run>
                <Button label on_click=move || session.dispatch_action(action.get_value()) />
            </Show>
        }
    });
    view! {
        <div class="ending" data-outcome=name>
            <Icon icon />
            <div class="words">
                <b>{result.outcome.to_string()}</b>
                {result.detail.map(|detail| view! { <p>{detail}</p> })}
            </div>
            {follow_up_button}
            {(result.outcome == Outcome::Completed).then(|| view! { <CopyAnswerButton turn /> })}
        </div>
    }
}

#[component]
fn CopyAnswerButton(turn: TurnRef) -> impl IntoView {
    let get_text = move || {
        turn.with_turn(|turn| match turn.find_answer_index().map(|index| &turn.rows[index]) {
            Some(Row::Text(answer)) => answer.text.clone(),
            _ => String::new(),
        })
    };
    view! { <CopyButton label="Copy answer" get_text /> }
}
