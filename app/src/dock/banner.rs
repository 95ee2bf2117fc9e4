//! A notice above the composer.

use icondata_core::IconData;
use leptos::prelude::*;

use crate::widgets::Icon;

#[derive(Clone, Copy)]
pub(super) enum Severity {
    Info,
    Warning,
    Error,
}

/// `children` are the banner's controls.
#[component]
pub(super) fn Banner(
    severity: Severity,
    icon: &'static IconData,
    #[prop(into)] text: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let (tone, role) = match severity {
        Severity::Info => ("plain", "status"),
        Severity::Warning => ("warning", "status"),
        Severity::Error => ("danger", "alert"),
    };
    view! {
        <div class="card banner" data-tone=tone role=role>
            <Icon icon />
            <p>{text}</p>
            {children.map(|children| children())}
        </div>
    }
}
