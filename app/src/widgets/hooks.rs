//! Hooks. Each one lives as long as the component that calls it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use leptos::{
    ev::EventDescriptor,
    prelude::*,
    wasm_bindgen::{JsCast, closure::Closure},
};
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, IntersectionObserver, IntersectionObserverEntry, ResizeObserver, js_sys::Array};

/// The signal is `false` on the server and during hydration, so that browser-only values cause no hydration mismatch.
pub fn use_hydrated() -> RwSignal<bool> {
    let is_hydrated = RwSignal::new(false);
    Effect::new(move || is_hydrated.set(true));
    is_hydrated
}

/// Tracks the element of `items` that has the key of `item`, so that a row of a `For` updates without remounting.
pub fn use_list_item<T, K>(items: Memo<Vec<T>>, item: T, get_key: fn(&T) -> K) -> Memo<T>
where
    T: Clone + PartialEq + Send + Sync + 'static,
    K: PartialEq + 'static,
{
    let previous_index = AtomicUsize::new(0);
    Memo::new(move |previous: Option<&T>| {
        let items = items.read();
        // Items move little, so searching from the previous index keeps an update of the whole list linear.
        let start = previous_index.load(Relaxed).saturating_sub(1).min(items.len());
        match (start..items.len()).chain(0..start).find(|&index| get_key(&items[index]) == get_key(&item)) {
            Some(index) => {
                previous_index.store(index, Relaxed);
                items[index].clone()
            }
            // The memo can run once more after its item is removed, before its row unmounts.
            None => previous.unwrap_or(&item).clone(),
        }
    })
}

/// The latest query that has been answered, and its matches.
type Matches = (Option<String>, Vec<String>);

/// Calls `fetch` for each value of `query`, and discards an answer that arrives after the query has changed.
///
/// A `LocalResource` would do the same, but adds 10 kB to the compressed bundle.
pub fn use_matches(
    query: RwSignal<Option<String>>,
    fetch: impl AsyncFn(&str) -> Vec<String> + Copy + 'static,
) -> RwSignal<Matches> {
    let matches = RwSignal::new(Matches::default());
    Effect::new(move || {
        let Some(text) = query.get() else { return };
        spawn_local(async move {
            let items = fetch(&text).await;
            if query.try_get_untracked().flatten().as_ref() == Some(&text) {
                matches.set((Some(text), items));
            }
        });
    });
    matches
}

/// Runs `handler` under the component's reactive owner, as the event handler of an element does.
pub fn use_window_listener<E>(event: E, handler: impl Fn(E::EventType) + Copy + 'static)
where
    E: EventDescriptor + Copy + 'static,
    E::EventType: JsCast,
{
    Effect::new(move || {
        let owner = Owner::current().unwrap_or_default();
        let listener = window_event_listener(event, move |event| owner.with(|| handler(event)));
        on_cleanup(move || listener.remove());
    });
}

/// Calls `on_resize` between layout and paint whenever one of `elements` changes size. Call it from an effect.
pub fn observe_resize(elements: &[&Element], on_resize: impl Fn() + 'static) {
    let callback = Closure::<dyn Fn()>::new(on_resize);
    let Ok(observer) = ResizeObserver::new(callback.as_ref().unchecked_ref()) else { return };
    for element in elements {
        observer.observe(element);
    }
    let handle = StoredValue::new_local((observer, callback));
    on_cleanup(move || handle.with_value(|(observer, _)| observer.disconnect()));
}

type ObserverHandle = (IntersectionObserver, Closure<dyn Fn(Array, IntersectionObserver)>);

/// Runs a callback when an observed element enters the viewport.
#[derive(Clone, Copy)]
pub struct VisibilityObserver(RwSignal<Option<StoredValue<ObserverHandle, LocalStorage>>>);

impl VisibilityObserver {
    /// `on_visible` runs under the component's reactive owner.
    pub fn new(on_visible: Callback<Element>) -> Self {
        let handle_signal = RwSignal::new(None);
        Effect::new(move || {
            let owner = Owner::current().unwrap_or_default();
            let handle_entries = move |entries: Array, observer: IntersectionObserver| {
                let entries = entries.iter().map(JsCast::unchecked_into::<IntersectionObserverEntry>);
                for element in entries.filter(|entry| entry.is_intersecting()).map(|entry| entry.target()) {
                    observer.unobserve(&element);
                    owner.with(|| on_visible.run(element));
                }
            };
            let callback = Closure::<dyn Fn(Array, IntersectionObserver)>::new(handle_entries);
            let Ok(observer) = IntersectionObserver::new(callback.as_ref().unchecked_ref()) else { return };
            let handle = StoredValue::new_local((observer, callback));
            on_cleanup(move || handle.with_value(|(observer, _)| observer.disconnect()));
            handle_signal.set(Some(handle));
        });
        Self(handle_signal)
    }

    /// Call it from an effect, which reruns once the observer exists.
    pub fn observe_once(self, element: &Element) {
        if let Some(handle) = self.0.get() {
            handle.with_value(|(observer, _)| observer.observe(element));
        }
    }
}
