//! The control that loads the next page of older turns or rows.

use leptos::{html::Div, prelude::*};

use crate::widgets::{Button, ButtonVariant, VisibilityObserver};

/// Runs `on_load` when it is clicked, and once for each value of `cursor` when it is near the viewport.
#[component]
pub fn PageLoader(
    label: &'static str,
    cursor: Signal<Option<u64>>,
    #[prop(into)] on_load: Callback<()>,
) -> impl IntoView {
    let sentinel = NodeRef::<Div>::new();
    let observer = VisibilityObserver::new(Callback::new(move |_| on_load.run(())));
    Effect::new(move || {
        cursor.track();
        if let Some(sentinel) = sentinel.get() {
            observer.observe_once(&sentinel);
        }
    });
    view! {
        <div class="older">
            <div class="reach" node_ref=sentinel></div>
            <Button variant=ButtonVariant::Quiet label on_click=on_load />
        </div>
    }
}
