//! Buttons.

use std::time::Duration;

use icondata_core::IconData;
use icondata_lu::LuCopy;
use leptos::{html, prelude::*};
use web_sys::Element;

use super::icon::Icon;

/// The `aria-disabled` value of a button that is not hydrated yet, or that the click guard blocks. ARIA ignores case,
/// so the spelling only distinguishes it from the value that a disabled [`Button`] sets.
pub const TEMPORARILY_DISABLED: &str = "TRUE";

const COPY_FEEDBACK_DURATION: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ButtonVariant {
    #[default]
    Plain,
    Primary,
    Quiet,
    Danger,
    /// Shows only the icon. The label becomes the accessible name and the tooltip.
    Icon,
}

#[component]
pub fn Button(
    label: &'static str,
    #[prop(into)] on_click: Callback<()>,
    #[prop(optional)] icon: Option<&'static IconData>,
    #[prop(optional)] variant: ButtonVariant,
    /// Sets `aria-disabled` and not `disabled`, so that the button keeps its focus and its tooltip.
    #[prop(optional)]
    disabled: Option<Signal<bool>>,
    #[prop(optional_no_strip)] tooltip: Option<String>,
    /// A second line that states the scope of the action. It is the accessible description, and not part of the name.
    #[prop(optional, into)]
    caption: Option<String>,
) -> impl IntoView {
    let class = match variant {
        ButtonVariant::Plain => "button",
        ButtonVariant::Primary => "button primary",
        ButtonVariant::Quiet => "button quiet",
        ButtonVariant::Danger => "button danger",
        ButtonVariant::Icon => "button quiet square",
    };
    let is_icon = variant == ButtonVariant::Icon;
    let aria_label = (is_icon || caption.is_some()).then_some(label);
    let is_disabled = move || disabled.is_some_and(|disabled| disabled.get());
    let handle_click = move |_| {
        if !is_disabled() {
            on_click.run(());
        }
    };
    view! {
        <button
            type="button"
            class=class
            aria-label=aria_label
            title=tooltip.or(caption).or(aria_label.map(str::to_owned))
            aria-disabled=move || is_disabled().then_some("true").or(cfg!(feature = "ssr").then_some(TEMPORARILY_DISABLED))
            on:click=handle_click
        >
            {icon.map(|icon| view! { <Icon icon /> })}
            {(!is_icon).then_some(label)}
        </button>
    }
}

#[component]
pub fn CopyButton(label: &'static str, #[prop(into)] get_text: Callback<(), String>) -> impl IntoView {
    let button = NodeRef::<html::Button>::new();
    let copy_text = move |_| {
        if let Some(button) = button.get() {
            copy_to_clipboard(&button, &get_text.run(()));
        }
    };
    view! {
        <button type="button" class="button quiet square" aria-label=label title=label node_ref=button on:click=copy_text>
            <Icon icon=LuCopy />
        </button>
    }
}

/// Copies `text`, and gives `button` the class `copied` for [`COPY_FEEDBACK_DURATION`].
pub fn copy_to_clipboard(button: &Element, text: &str) {
    let clipboard = window().navigator().clipboard();
    // The Clipboard API is unavailable over plain HTTP, so a prompt lets the user copy the text.
    if clipboard.is_undefined() {
        let _ = window().prompt_with_message_and_default("Copy this text:", text);
        return;
    }
    let _ = clipboard.write_text(text);
    let classes = button.class_list();
    let _ = classes.add_1("copied");
    set_timeout(move || _ = classes.remove_1("copied"), COPY_FEEDBACK_DURATION);
}
