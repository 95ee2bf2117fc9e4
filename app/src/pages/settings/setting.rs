//! One row of the settings page.

use leptos::prelude::*;

/// `children` are the setting's controls.
#[component]
pub fn Setting(name: &'static str, help: &'static str, children: Children) -> impl IntoView {
    view! {
        <div class="setting">
            <div class="words">
                <b>{name}</b>
                <p class="help">{help}</p>
            </div>
            {children()}
        </div>
    }
}
