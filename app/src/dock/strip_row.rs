//! One queued message: a preview line that expands to the full text.

use icondata_lu::{LuArrowDown, LuArrowUp, LuCornerDownRight, LuGripVertical, LuPaperclip};
use intent::view::{Receipt, RowState, StripRow};
use leptos::{ev::KeyboardEvent, prelude::*};

use super::{
    controls::{ActionButton, EditButtons, OptionalActionButton, StopAndSendButton},
    reorder::{Direction, ReorderController},
};
use crate::{
    state::{Session, Store},
    widgets::{Disclosure, Icon, MessageContent, format_preview},
};

#[component]
pub fn StripItem(session: Session, reorder: ReorderController, row: Memo<StripRow>) -> impl IntoView {
    let id = row.read_untracked().message.id;
    let handle_keydown = move |event: KeyboardEvent| {
        let direction = match event.key().as_str() {
            "ArrowUp" if event.alt_key() => Direction::Up,
            "ArrowDown" if event.alt_key() => Direction::Down,
            _ => return,
        };
        event.prevent_default();
        if let Some(action) = reorder.build_step_action(id, direction) {
            session.dispatch_action(action);
        }
    };
    let steering_restriction =
        session.predicted.read_untracked().state.get_steering_restriction().map(|reason| reason.to_string());
    let store = Store::from_context();
    let other_model = Memo::new(move |_| {
        let selected_model = store.get_model(session.id)?;
        row.read().message.content.model.clone().filter(|model| *model != selected_model)
    });
    let summary = (move || view! { <Preview row=row.get() other_model=other_model.get() /> }).into_any();
    view! {
        <li
            data-id=id.to_string()
            data-drag=move || reorder.get_drag_state(id)
            class:fixed=move || !row.read().movable
            on:keydown=handle_keydown
        >
            <span
                class="grip"
                title="Drag to reorder"
                on:pointerdown=move |event| reorder.start_drag(id, &event)
                on:pointermove=move |event| reorder.update_drag(&event)
                on:pointerup=move |_| reorder.finish_drag()
                on:pointercancel=move |_| reorder.cancel_drag()
            >
                <Icon icon=LuGripVertical />
            </span>
            <Disclosure class="message" summary>
                <FullText session reorder row />
            </Disclosure>
            <div class="controls">
                <ActionButton
                    session
                    label="Steer"
                    icon=LuCornerDownRight
                    tooltip=steering_restriction
                    action=move || row.read().steer.clone()
                />
                <EditButtons session controls=move || row.read().controls.clone() />
            </div>
        </li>
    }
}

/// `other_model` is the row's model, if that is not the one selected in the composer.
#[component]
fn Preview(row: StripRow, other_model: Option<String>) -> impl IntoView {
    let tag = match row.state {
        RowState::Editing => Some(("editing", "Editing".to_owned())),
        _ if row.unsent => Some(("unsent", Receipt::NotSentYet.to_string())),
        RowState::Sending => Some(("sending", Receipt::Sending.to_string())),
        RowState::Waiting => row.has_priority.then(|| ("next", "Next".to_owned())),
    };
    let tag = tag.map(|(state, label)| {
        view! {
            <span class="tag" data-state=state>
                {label}
            </span>
        }
    });
    let attachment_marker = (!row.message.content.attachments.is_empty()).then(|| {
        view! {
            <span role="img" aria-label="Has attachments">
                <Icon icon=LuPaperclip />
            </span>
        }
    });
    view! {
        <span class="first-line">
            {attachment_marker} <span class="text" dir="auto">
                {format_preview(&row.message.content)}
            </span> {other_model.map(|model| view! { <span class="model">{model}</span> })} {tag}
        </span>
        {row.fallback.map(|reason| view! { <span class="reason">{reason.to_string()}</span> })}
    }
}

#[component]
fn FullText(session: Session, reorder: ReorderController, row: Memo<StripRow>) -> impl IntoView {
    let id = row.read_untracked().message.id;
    let message = Memo::new(move |_| row.read().message.clone());
    let model = Signal::derive(move || message.read().content.model.clone().unwrap_or_default());
    let derive_step_action = move |direction| Signal::derive(move || reorder.build_step_action(id, direction));
    view! {
        <div class="full-text">{move || view! { <MessageContent content=message.get().content /> }}</div>
        <div class="more">
            <StopAndSendButton session action=move || row.read().stop_and_send.clone() />
            <OptionalActionButton session label="Move up" icon=LuArrowUp action=derive_step_action(Direction::Up) />
            <OptionalActionButton session label="Move down" icon=LuArrowDown action=derive_step_action(Direction::Down) />
            <span class="model">{model}</span>
        </div>
    }
}
