//! Buttons that act on a pending, queued or returned message.

use icondata_core::IconData;
use icondata_lu::{LuPencil, LuPencilOff, LuSkipForward, LuTrash2};
use intent::{Action, view::EditControls};
use leptos::prelude::*;

use crate::{
    state::Session,
    widgets::{Button, ButtonVariant, Show},
};

/// Dispatches `action`, and is disabled while `action` is `None`.
#[component]
pub fn ActionButton(
    session: Session,
    label: &'static str,
    icon: &'static IconData,
    #[prop(into)] action: Signal<Option<Action>>,
    #[prop(default = ButtonVariant::Icon)] variant: ButtonVariant,
    #[prop(optional_no_strip)] tooltip: Option<String>,
) -> impl IntoView {
    let disabled = Signal::derive(move || action.read().is_none());
    let on_click = move || {
        if let Some(action) = action.get() {
            session.dispatch_action(action);
        }
    };
    view! { <Button label icon variant tooltip disabled on_click /> }
}

/// Dispatches `action`, and is not rendered while `action` is `None`.
#[component]
pub fn OptionalActionButton(
    session: Session,
    label: &'static str,
    icon: &'static IconData,
    #[prop(into)] action: Signal<Option<Action>>,
    #[prop(default = ButtonVariant::Icon)] variant: ButtonVariant,
) -> impl IntoView {
    view! {
        <Show when=move || action.read().is_some()>
            <ActionButton session label icon variant action />
        </Show>
    }
}

#[component]
pub fn StopAndSendButton(session: Session, #[prop(into)] action: Signal<Option<Action>>) -> impl IntoView {
    view! { <OptionalActionButton session label="Stop and send" icon=LuSkipForward variant=ButtonVariant::Quiet action /> }
}

#[component]
pub fn EditButtons(session: Session, #[prop(into)] controls: Signal<EditControls>) -> impl IntoView {
    // The composer holds one edit at a time.
    let has_open_edit = Memo::new(move |_| session.editor.get_edit().is_some());
    let edit_action = Signal::derive(move || controls.get().edit.filter(|_| !has_open_edit.get()));
    let cancel_action = Signal::derive(move || controls.get().cancel_edit);
    let is_being_edited = Memo::new(move |_| cancel_action.read().is_some());
    // Both states share one element, so that the button keeps the focus when it toggles.
    let render_edit_button = move || {
        let (label, icon, action) = match is_being_edited.get() {
            true => ("Cancel edit", LuPencilOff, cancel_action),
            false => ("Edit", LuPencil, edit_action),
        };
        view! { <ActionButton session label icon action /> }
    };
    view! {
        {render_edit_button}
        <ActionButton session label="Delete" icon=LuTrash2 action=move || controls.get().delete />
    }
}
