//! The rows below the timeline: the state of the run, and the messages that the agent has not accepted yet.

use intent::view::{PendingRow, RunState};
use leptos::prelude::*;

use super::message::{MessageBubble, ReceiptView};
use crate::{
    dock::{EditButtons, StopAndSendButton, use_outbox_stalled},
    state::Session,
    widgets::{For, Show, use_list_item},
};

#[component]
pub fn PendingRows(session: Session) -> impl IntoView {
    let is_stalled = use_outbox_stalled(session);
    let run_state = Memo::new(move |_| {
        // A Stop or an approval that cannot reach the server has not changed the run.
        let stored_state = session.with_snapshot(|snapshot| snapshot.state.get_status().run);
        let predicted_state = session.predicted.read().state.get_status().run;
        stored_state.filter(|_| is_stalled.get()).or(predicted_state)
    });
    view! {
        <div class="unplaced">
            <PendingList session is_steer=false />
            {move || run_state.get().map(|state| view! { <ActivityIndicator state /> })}
            <PendingList session is_steer=true />
        </div>
    }
}

#[component]
fn ActivityIndicator(state: RunState) -> impl IntoView {
    let (name, label) = match state {
        RunState::Starting => ("starting", "Starting"),
        RunState::Running => ("running", "In progress"),
        RunState::Blocked => ("blocked", "Waiting for you"),
        RunState::Stopping => ("stopping", "Stopping"),
    };
    view! {
        <p class="activity" data-state=name>
            {label}
        </p>
    }
}

#[component]
fn PendingList(session: Session, is_steer: bool) -> impl IntoView {
    let rows = Memo::new(move |_| {
        let mut rows = session.predicted.read().build_pending_rows();
        rows.retain(|row| row.is_steer == is_steer);
        rows
    });
    view! {
        <For each=move || rows.get() key=|row| row.message.id let:row>
            <PendingItem session row=use_list_item(rows, row, |row| row.message.id) />
        </For>
    }
}

#[component]
fn PendingItem(session: Session, row: Memo<PendingRow>) -> impl IntoView {
    let is_steer = row.read_untracked().is_steer;
    let id = row.read_untracked().message.id;
    let message = Memo::new(move |_| row.read().message.clone());
    let receipt = Memo::new(move |_| row.with(|row| Some((row.receipt, row.steps.clone()))));
    view! {
        <div class="row pending" data-pending=if is_steer { "steer" } else { "turn" } data-id=id.to_string()>
            {move || view! { <MessageBubble message=message.get() is_steer /> }}
            <ReceiptView receipt />
            {move || row.read().waits_for.as_ref().map(ToString::to_string).map(|reason| view! { <p class="aside">{reason}</p> })}
            <Show when=move || row.read().controls.delete.is_some()>
                <div class="controls">
                    <StopAndSendButton session action=move || row.read().stop_and_send.clone() />
                    <EditButtons session controls=move || row.read().controls.clone() />
                </div>
            </Show>
        </div>
    }
}
