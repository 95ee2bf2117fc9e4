//! Leptos's `Show` and `For`, with the same props, and `Keyed`.
//!
//! The originals are generic over their closures, so each use adds a copy of them to the bundle. These box the closures
//! first, so that all uses share one copy.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use leptos::{control_flow, prelude::*};

/// The hash of an item's key, and the function that renders the item.
type ListItem = (u64, Box<dyn FnOnce() -> AnyView + Send>);

#[component(transparent)]
pub fn Show(
    when: impl Fn() -> bool + Send + Sync + 'static,
    #[prop(optional, into)] fallback: ViewFn,
    children: ChildrenFn,
) -> impl IntoView {
    render_conditional(Box::new(when), fallback, children)
}

fn render_conditional(when: Box<dyn Fn() -> bool + Send + Sync>, fallback: ViewFn, children: ChildrenFn) -> AnyView {
    view! { <control_flow::Show when fallback>{children()}</control_flow::Show> }.into_any()
}

#[component(transparent)]
pub fn For<Item, Key, Child>(
    each: impl Fn() -> Vec<Item> + Send + 'static,
    key: fn(&Item) -> Key,
    children: impl Fn(Item) -> Child + Clone + Send + 'static,
) -> impl IntoView
where
    Item: Send + 'static,
    Key: Hash + 'static,
    Child: IntoView + 'static,
{
    render_list(Box::new(move || {
        let to_list_item = |item| -> ListItem {
            let children = children.clone();
            let key_hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(key(&item));
            (key_hash, Box::new(move || children(item).into_any()))
        };
        each().into_iter().map(to_list_item).collect()
    }))
}

fn render_list(each: Box<dyn Fn() -> Vec<ListItem> + Send>) -> AnyView {
    view! { <control_flow::For each key=|(key_hash, _)| *key_hash children=|(_, render_item)| render_item() /> }
        .into_any()
}

/// Mounts `children` anew whenever `key` changes, so that no DOM state passes from one key to the next.
///
/// A reactive closure is not enough for that, because Leptos updates its elements in place.
#[component]
pub fn Keyed(#[prop(into)] key: Signal<String>, children: ChildrenFn) -> impl IntoView {
    view! { <For each=move || vec![key.get()] key=String::clone children=move |_| untrack(|| children()) /> }
}
