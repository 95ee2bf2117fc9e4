//! Observes changes to the document's structure.

use leptos::prelude::document;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{MutationObserver, MutationObserverInit};

/// Calls `callback` after each batch of added or removed nodes, for the lifetime of the page.
pub fn observe_mutations(callback: Box<dyn Fn()>) {
    let options = MutationObserverInit::new();
    options.set_child_list(true);
    options.set_subtree(true);
    let observer = MutationObserver::new(Closure::wrap(callback).into_js_value().unchecked_ref());
    let _ = observer.and_then(|observer| observer.observe_with_options(&document(), &options));
}
