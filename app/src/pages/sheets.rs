//! The modal dialog, and the list of keyboard shortcuts that it can show.

use icondata_lu::LuX;
use leptos::{ev, html::Dialog, prelude::*};

use super::session_sheet::SessionSheet;
use crate::{
    state::{Sheet, Store},
    widgets::{Button, ButtonVariant, use_window_listener},
};

const SHORTCUTS: [(&str, &str); 9] = [
    ("Enter", "Send. While the agent works: queue, or steer if that is your default"),
    ("Ctrl Enter", "The other one of queue and steer"),
    ("Shift Enter", "New line"),
    ("↑", "Edit the last queued message, from an empty composer"),
    ("Esc Esc", "Stop the run. A single Escape cancels an edit"),
    ("Alt ↑↓", "Move the queued message that has the focus"),
    ("Ctrl K", "Search sessions"),
    ("Ctrl Shift O", "New session"),
    ("Ctrl /", "Show these shortcuts"),
];

#[component]
pub fn SheetDialog() -> impl IntoView {
    let store = Store::from_context();
    let dialog = NodeRef::<Dialog>::new();
    use_window_listener(ev::keydown, move |event| {
        if (event.ctrl_key() || event.meta_key()) && event.key() == "/" {
            store.sheet.set(Some(Sheet::Shortcuts));
        }
    });
    Effect::new(move || match (dialog.get(), store.sheet.get()) {
        (Some(dialog), Some(_)) => _ = dialog.show_modal(),
        (Some(dialog), None) => dialog.close(),
        (None, _) => {}
    });
    let title = Signal::derive(move || {
        String::from(if store.sheet.get() == Some(Sheet::Shortcuts) { "Keyboard shortcuts" } else { "Session" })
    });
    let render_body = move || match store.sheet.get() {
        Some(Sheet::Session(id)) => view! { <SessionSheet id /> }.into_any(),
        Some(Sheet::Shortcuts) => view! { <ShortcutList /> }.into_any(),
        None => ().into_any(),
    };
    // The `close` event is asynchronous, so another sheet may be open when it arrives.
    let handle_close = move |_: ev::Event| {
        if dialog.get().is_some_and(|dialog| !dialog.open()) {
            store.sheet.set(None);
        }
    };
    // The content fills the dialog, so a click whose target is the dialog is on its backdrop.
    let handle_click = move |event: ev::MouseEvent| {
        if event.target() == event.current_target() {
            store.sheet.set(None);
        }
    };
    view! {
        <dialog class="sheet" on:click=handle_click aria-label=title node_ref=dialog on:close=handle_close>
            <div>
                <header>
                    <h2>{title}</h2>
                    <Button variant=ButtonVariant::Icon icon=LuX label="Close" on_click=move || store.sheet.set(None) />
                </header>
                {render_body}
            </div>
        </dialog>
    }
}

#[component]
fn ShortcutList() -> impl IntoView {
    let render_shortcut = |(keys, description): (&'static str, &'static str)| {
        view! {
            <dt>{keys.split(' ').map(|key| view! { <kbd>{key}</kbd> }).collect_view()}</dt>
            <dd>{description}</dd>
        }
    };
    view! {
        <dl class="shortcuts">{SHORTCUTS.into_iter().map(render_shortcut).collect_view()}</dl>
        <p class="help">"On a Mac, ⌘ works in place of Ctrl."</p>
    }
}
