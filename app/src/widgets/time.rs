//! Times in the browser's locale and time zone.

use intent::Timestamp;
use leptos::{prelude::*, wasm_bindgen::JsValue};
use web_sys::js_sys::Date;

use super::hooks::use_hydrated;

/// Renders after hydration, because the server does not know the browser's time zone.
#[component]
pub fn LocalTime(at: Timestamp, #[prop(optional)] has_date: bool) -> impl IntoView {
    let is_hydrated = use_hydrated();
    let format_time = move || {
        let locale = window().navigator().language().unwrap_or_else(|| "en".to_owned());
        let date = Date::new(&(at.0 as f64).into());
        String::from(match has_date {
            true => date.to_locale_string(&locale, &JsValue::UNDEFINED),
            false => date.to_locale_time_string(&locale),
        })
    };
    view! { <time>{move || is_hydrated.get().then(format_time)}</time> }
}
