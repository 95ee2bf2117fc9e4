//! The browser's entry point, and everything that needs a browser: the socket, timers, storage and notifications.
//!
//! Hydration keeps the server's text wherever the browser would render different text. The page is therefore hydrated
//! from the server's data, and the browser's own state is applied afterwards.

mod appearance;
mod clicks;
mod driver;
mod focus;
mod http;
mod mutations;
mod notifications;
mod storage;

use std::sync::Arc;

use app::{App, INITIAL_DATA_ID, Store, from_json};
use leptos::prelude::*;
use protocol::{InitialData, Page};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::{driver::Driver, http::FetchClient};

#[cfg(test)]
wasm_bindgen_test::wasm_bindgen_test_configure!(run_in_browser);

#[cfg_attr(not(test), wasm_bindgen(start))]
#[cfg_attr(test, wasm_bindgen)]
pub fn hydrate_page() {
    // In a release, the bundle optimizer turns every panic into a trap.
    if cfg!(debug_assertions) {
        console_error_panic_hook::set_once();
    }
    let json = document().get_element_by_id(INITIAL_DATA_ID).and_then(|element| element.text_content());
    let initial_data: InitialData =
        from_json(&json.unwrap_or_default()).expect("the server embeds the `InitialData` of the same build");
    hydrate_body(move || {
        let store = Store::from_initial_data(&initial_data);
        let InitialData { page, assets, epoch, open, .. } = initial_data;
        let driver = Driver::new(store, assets, epoch);
        if matches!(page, Page::Session(_) | Page::Settings) {
            Effect::new(move || untrack(|| driver.start_connection()));
        }
        appearance::sync_appearance(store);
        clicks::install_click_guard();
        focus::install_focus_restoration();
        view! {
            <App
                store
                connection=Arc::new(driver)
                http_client=Arc::new(FetchClient)
                initial_page=page
                initial_session=open
            />
        }
    });
    clicks::enable_hydrated_controls();
    // The style sheet, browser tests and benchmarks depend on this attribute.
    if let Some(root) = document().document_element() {
        let _ = root.set_attribute("data-hydrated", "");
    }
}
