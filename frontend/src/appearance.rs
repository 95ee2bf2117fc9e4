//! Applies the theme, and the viewport height that a virtual keyboard leaves, to the root element.

use app::{Store, Theme};
use client::Storage;
use gloo_events::EventListener;
use leptos::prelude::*;

use crate::storage::BrowserStorage;

pub fn sync_appearance(store: Store) {
    sync_theme(store);
    sync_viewport_height();
}

fn sync_theme(store: Store) {
    // The stored theme is read in an effect, because hydration must see the theme that the server rendered.
    Effect::new(move || store.theme.set(BrowserStorage::Local.read_item(Theme::STORAGE_KEY).unwrap_or_default()));
    Effect::new(move || {
        let theme = store.theme.get();
        set_root_attribute("data-theme", theme.as_str());
        let _ = BrowserStorage::Local.write_item(Theme::STORAGE_KEY, &theme);
    });
}

/// Safari's keyboard covers the page, whereas other browsers shrink the layout viewport.
fn sync_viewport_height() {
    let Some(viewport) = window().visual_viewport() else { return };
    let listener = EventListener::new(&viewport.clone(), "resize", move |_| {
        let height = (viewport.height() * viewport.scale()).round() as u32;
        set_root_attribute("style", &format!("--visible-height: {height}px"));
        window().scroll_to_with_x_and_y(0.0, 0.0);
    });
    listener.forget();
}

fn set_root_attribute(name: &str, value: &str) {
    if let Some(root) = document().document_element() {
        let _ = root.set_attribute(name, value);
    }
}
