//! The composer. Stop is on a different line from the submit buttons, so that a double tap on one cannot hit it.

mod completion;
mod controller;
mod pickers;
mod text_box;
mod toolbar;
mod uploads;

use icondata_lu::{LuArrowUp, LuCheck, LuCornerDownRight, LuListEnd, LuPencil, LuSquare, LuX};
use intent::view::{Composer as ComposerModel, SubmitMode};
use leptos::prelude::*;

use self::{
    controller::ComposerController,
    pickers::AgentPickers,
    text_box::TextBox,
    toolbar::{ModelPicker, UsageMeter},
    uploads::{AttachButton, AttachedFiles},
};
use crate::{
    state::Session,
    widgets::{Button, ButtonVariant, Icon, Keyed, Show},
};

#[component]
pub fn Composer(session: Session, autofocus: bool) -> impl IntoView {
    let composer = ComposerController::new(session);
    let ComposerController { model, is_empty, uploads, .. } = composer;
    let edit_note = Signal::derive(move || {
        String::from(match session.is_edit_stale() {
            true => "This edit was cancelled, or its message has gone. Saving keeps your text here.",
            false => "Editing a waiting message. Your draft comes back afterwards.",
        })
    });
    // An edit has its own buttons, so that the click guard detects the draft's buttons replacing them.
    let edit_key = Memo::new(move |_| session.editor.get_edit().map_or_default(|edit| edit.id.to_string()));
    let hint = Signal::derive(move || composer.get_hint().unwrap_or_default().to_owned());
    let get_steering_restriction =
        move || model.read().steering_restriction.as_ref().filter(|_| !is_empty.get()).map(ToString::to_string);
    view! {
        // With `method="dialog"`, a submit before hydration does not navigate, so the typed text is kept.
        <form
            class="composer"
            class:empty=move || is_empty.get()
            class:dropping=move || uploads.is_dragging.get()
            aria-label="Composer"
            method="dialog"
        >
            <Show when=move || session.editor.get_edit().is_some()>
                <p class="edit-note" role="status">
                    <Icon icon=LuPencil />
                    <span>{edit_note}</span>
                </p>
            </Show>
            <Show when=move || session.unsent_text.read().cancelled_edit.is_some() && session.editor.get_edit().is_none()>
                <CancelledEditNote session />
            </Show>
            <AttachedFiles session uploads />
            <div class="entry">
                <TextBox composer autofocus />
                <div class="stop">
                    <Show when=move || model.read().stop.is_some()>
                        <Button label="Stop" icon=LuSquare on_click=move || composer.stop_run() />
                    </Show>
                </div>
            </div>
            <div class="toolbar">
                <AttachButton uploads />
                <AgentPickers session />
                <ModelPicker session />
                <UsageMeter session />
                <span class="hint">{hint}</span>
                // Pressing a submit button must not blur the text box, which would close a phone's keyboard.
                <div class="verbs" on:mousedown=|event| event.prevent_default()>
                    <Show when=move || !composer.is_stop_primary()>
                        <Keyed key=move || edit_key.get()>
                            {move || view! { <SecondaryButton composer model=model.get() /> }}
                            {move || view! { <SubmitButton composer mode=model.read().primary variant=ButtonVariant::Primary /> }}
                        </Keyed>
                    </Show>
                </div>
            </div>
            {move || get_steering_restriction().map(|reason| view! { <p class="steer-off">{reason}</p> })}
        </form>
    }
}

#[component]
fn CancelledEditNote(session: Session) -> impl IntoView {
    let dismiss_note = move || session.discard_cancelled_edit();
    view! {
        <div class="cancelled-edit" role="status">
            <span>"Edit cancelled."</span>
            <Button label="Undo" variant=ButtonVariant::Quiet on_click=move || session.reopen_cancelled_edit() />
            <Button label="Dismiss" variant=ButtonVariant::Icon icon=LuX on_click=dismiss_note />
        </div>
    }
}

#[component]
fn SubmitButton(composer: ComposerController, mode: SubmitMode, variant: ButtonVariant) -> impl IntoView {
    let icon = match mode {
        SubmitMode::Send => LuArrowUp,
        SubmitMode::Queue => LuListEnd,
        SubmitMode::Steer(_) => LuCornerDownRight,
        SubmitMode::Save { .. } => LuCheck,
    };
    let disabled = Signal::derive(move || !composer.can_submit());
    view! { <Button label=mode.get_label() icon variant disabled on_click=move || composer.submit_content(mode) /> }
}

#[component]
fn SecondaryButton(composer: ComposerController, model: ComposerModel) -> impl IntoView {
    match (model.primary, model.secondary, model.steering_restriction) {
        (SubmitMode::Save { .. }, ..) => {
            view! { <Button label="Cancel" on_click=move || composer.cancel_edit() /> }.into_any()
        }
        (_, Some(mode), _) => view! { <SubmitButton composer mode variant=ButtonVariant::Plain /> }.into_any(),
        (_, None, Some(reason)) => view! {
            <Button
                label="Steer"
                icon=LuCornerDownRight
                disabled=Signal::stored(true)
                tooltip=Some(reason.to_string())
                on_click=|| ()
            />
        }
        .into_any(),
        (_, None, None) => ().into_any(),
    }
}
