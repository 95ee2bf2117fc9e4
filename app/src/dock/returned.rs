//! Returned messages. They are sent again only when the user queues them.

use icondata_lu::{LuListEnd, LuUndo2};
use intent::view::ReturnedRow;
use leptos::prelude::*;

use super::controls::{ActionButton, EditButtons};
use crate::{
    state::Session,
    widgets::{For, Icon, MessageContent, Show, use_list_item},
};

#[component]
pub fn ReturnedMessages(session: Session) -> impl IntoView {
    let rows = Memo::new(move |_| session.predicted.read().build_returned_rows());
    view! {
        <Show when=move || !rows.read().is_empty()>
            <ul class="card returned" aria-label="Returned messages">
                <For each=move || rows.get() key=|row| row.message.id let:row>
                    <ReturnedItem session row=use_list_item(rows, row, |row| row.message.id) />
                </For>
            </ul>
        </Show>
    }
}

#[component]
fn ReturnedItem(session: Session, row: Memo<ReturnedRow>) -> impl IntoView {
    let message = Memo::new(move |_| row.read().message.clone());
    let reason = Signal::derive(move || row.read().reason.to_string());
    view! {
        <li>
            <Icon icon=LuUndo2 />
            <div class="words">
                {move || view! { <MessageContent content=message.get().content /> }} <p class="reason">{reason}</p>
            </div>
            <div class="controls">
                <ActionButton session label="Queue" icon=LuListEnd action=move || Some(row.read().queue.clone()) />
                <EditButtons session controls=move || row.read().controls.clone() />
            </div>
        </li>
    }
}
