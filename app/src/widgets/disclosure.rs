//! A lazily rendered `<details>` element.

use leptos::{html::Details, prelude::*};

use super::control_flow::Show;

/// Renders `children` only while it is open.
#[component]
pub fn Disclosure(class: &'static str, summary: AnyView, children: ChildrenFn) -> impl IntoView {
    let details = NodeRef::<Details>::new();
    let is_open = RwSignal::new(false);
    let sync_open_state = move || {
        if let Some(details) = details.try_get_untracked().flatten() {
            is_open.set(details.open());
        }
    };
    // The user may have opened the element before hydration.
    Effect::new(sync_open_state);
    view! {
        <details class=class node_ref=details on:toggle=move |_| sync_open_state()>
            <summary>{summary}</summary>
            <Show when=move || is_open.get()>{children()}</Show>
        </details>
    }
}
