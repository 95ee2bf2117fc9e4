//! Unsent messages of deleted sessions. They stay until the user adds them to a draft or discards them.

use client::OrphanedMessage;
use icondata_lu::{LuPencil, LuTrash2, LuUndo2};
use leptos::prelude::*;

use crate::{
    state::{LoadState, Session, Store},
    widgets::{Button, ButtonVariant, Icon, MessageContent, Show},
};

#[component]
pub fn OrphanedMessages(session: Session) -> impl IntoView {
    let messages = Store::from_context().orphaned_messages;
    let render_item = move |message| view! { <OrphanedItem session message /> };
    view! {
        <Show when=move || !messages.read().is_empty()>
            <ul class="card returned" aria-label="Messages for deleted sessions">
                {move || messages.get().into_iter().map(render_item).collect_view()}
            </ul>
        </Show>
    }
}

#[component]
fn OrphanedItem(session: Session, message: OrphanedMessage) -> impl IntoView {
    let OrphanedMessage { key, session_title, content } = message;
    let key = StoredValue::new(key);
    let resolve_orphan = move |target| session.get_connection().resolve_orphan(&key.get_value(), target);
    let origin = session_title.map_or_else(|| "a session".to_owned(), |title| format!("“{title}”"));
    let is_session_deleted = Signal::derive(move || session.load_state.get() == LoadState::Deleted);
    view! {
        <li>
            <Icon icon=LuUndo2 />
            <div class="words">
                <MessageContent content=content.into() />
                <p class="reason">{format!("Not sent. You wrote this in {origin}, which was deleted.")}</p>
            </div>
            <div class="controls">
                <Button
                    label="Add to this draft"
                    icon=LuPencil
                    variant=ButtonVariant::Icon
                    disabled=is_session_deleted
                    on_click=move || resolve_orphan(Some(session.id))
                />
                <Button label="Discard" icon=LuTrash2 variant=ButtonVariant::Icon on_click=move || resolve_orphan(None) />
            </div>
        </li>
    }
}
