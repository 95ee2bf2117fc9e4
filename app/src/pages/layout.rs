//! The layout of the session and settings pages: the sidebar, the main area and the dialog.

use icondata_lu::{LuCircleAlert, LuPanelLeft, LuX};
use leptos::{html::Main, prelude::*, wasm_bindgen::JsCast};
use leptos_meta::Title;
use web_sys::HtmlElement;

use super::sheets::SheetDialog;
use crate::{
    sidebar::Sidebar,
    state::Store,
    widgets::{Button, ButtonVariant, Icon},
};

#[component]
pub fn Layout(children: Children) -> impl IntoView {
    let store = Store::from_context();
    let main = NodeRef::<Main>::new();
    // The drawer has the focus while it covers the page, and returns it to the main area when it closes.
    let mut was_covered = false;
    Effect::new(move |_| {
        let is_covered = store.is_drawer_open.get() && is_narrow_screen();
        if is_covered != was_covered {
            was_covered = is_covered;
            request_animation_frame(move || {
                if let Some(element) = if is_covered { find_drawer_focus_target() } else { main.get_untracked() } {
                    let _ = element.focus();
                }
            });
        }
    });
    view! {
        <div class="app" class:drawer-open=move || store.is_drawer_open.get()>
            <Sidebar />
            <div class="scrim" on:click=move |_| store.is_drawer_open.set(false)></div>
            <main class="screen" tabindex="-1" node_ref=main>
                {children()}
                {move || store.error.get().map(|message| view! { <ErrorToast message /> })}
            </main>
            <SheetDialog />
        </div>
    }
}

#[component]
fn ErrorToast(message: String) -> impl IntoView {
    let store = Store::from_context();
    view! {
        <div class="card banner toast" data-tone="danger" role="alert">
            <Icon icon=LuCircleAlert />
            <p>{message}</p>
            <Button variant=ButtonVariant::Icon icon=LuX label="Dismiss" on_click=move || store.error.set(None) />
        </div>
    }
}

/// Returns `None` if the focus is already in the drawer.
fn find_drawer_focus_target() -> Option<HtmlElement> {
    document().query_selector(".sidebar:not(:focus-within) header button").ok()?.map(JsCast::unchecked_into)
}

/// Whether the style sheet renders the sidebar as a drawer.
fn is_narrow_screen() -> bool {
    document().query_selector(".narrow-only").ok().flatten().is_some_and(|element| element.client_width() > 0)
}

/// Shows `title` as the page's heading and as the document's title.
#[component]
pub fn TopBar(#[prop(into)] title: Signal<String>, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    let store = Store::from_context();
    view! {
        <Title text=move || title.try_get().unwrap_or_default() />
        <header class="top-bar">
            <span class="narrow-only">
                <Button
                    variant=ButtonVariant::Icon
                    icon=LuPanelLeft
                    label="Show sessions"
                    on_click=move || store.is_drawer_open.set(true)
                />
            </span>
            <h1 dir="auto">{title}</h1>
            {children.map(|children| children())}
        </header>
    }
}
