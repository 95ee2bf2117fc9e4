//! Form controls.

use leptos::prelude::*;

/// A touch screen has a virtual keyboard, which covers the page and has no Shift+Enter.
pub fn is_touch_screen() -> bool {
    window().match_media("(pointer: coarse)").ok().flatten().is_some_and(|query| query.matches())
}

#[component]
pub fn RadioGroup<T: Copy + PartialEq + Send + Sync + 'static>(
    name: &'static str,
    options: &'static [(T, &'static str)],
    value: impl Fn() -> T + Copy + Send + Sync + 'static,
    on_change: impl Fn(T) + Copy + Send + Sync + 'static,
) -> impl IntoView {
    let render_option = |&(option, label): &(T, &'static str)| {
        let checked = Signal::derive(move || value() == option);
        view! { <Radio name label=label.to_owned() checked on_select=move || on_change(option) /> }
    };
    let radios = options.iter().map(render_option).collect_view();
    view! {
        <div class="choices" role="radiogroup" aria-label=name>
            {radios}
        </div>
    }
}

#[component]
pub fn Radio(
    name: &'static str,
    label: String,
    checked: Signal<bool>,
    #[prop(into)] on_select: Callback<()>,
) -> impl IntoView {
    view! {
        <label>
            <input type="radio" name=name checked=checked prop:checked=checked on:change=move |_| on_select.run(()) />
            <span>{label}</span>
        </label>
    }
}

/// The suggestions for the input whose `list` attribute is `id`.
#[component]
pub fn DataList(id: &'static str, #[prop(into)] values: Signal<Vec<String>>) -> impl IntoView {
    let render_options =
        move || values.get().into_iter().map(|value| view! { <option value=value></option> }).collect_view();
    view! { <datalist id=id>{render_options}</datalist> }
}
