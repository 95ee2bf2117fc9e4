//! Icons and the logo.

use icondata_core::IconData;
use icondata_lu::LuCornerDownRight;
use leptos::prelude::*;

/// A decorative icon. Its parent element provides the accessible name.
#[component]
pub fn Icon(icon: &'static IconData) -> impl IntoView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true" inner_html=icon.data></svg> }
}

#[component]
pub fn Brand() -> impl IntoView {
    view! {
        <span class="brand">
            <Icon icon=LuCornerDownRight />
            "Midturn"
        </span>
    }
}
