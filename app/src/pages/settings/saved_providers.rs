//! The list of the providers in the config file.

use leptos::prelude::*;
use protocol::SavedProvider;

use crate::{
    api::ApiClient,
    state::Store,
    widgets::{Button, ButtonVariant, Show},
};

#[component]
pub fn SavedProviders(on_edit: Callback<SavedProvider>) -> impl IntoView {
    let store = Store::from_context();
    let providers = Memo::new(move |_| store.setup.read().providers.clone());
    move || providers.get().into_iter().map(|provider| view! { <ProviderRow provider on_edit /> }).collect_view()
}

#[component]
fn ProviderRow(provider: SavedProvider, on_edit: Callback<SavedProvider>) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let is_confirming = RwSignal::new(false);
    let name = provider.name.clone();
    let label = name.clone();
    let mut details = provider.url.clone();
    for model in &provider.models {
        details = details + " · " + model;
    }
    let provider = StoredValue::new(provider);
    let remove_provider = move || {
        store.spawn_task(async move {
            store.setup.set(api.remove_provider(&provider.get_value().name).await?);
            Ok(())
        });
    };
    view! {
        <div class="setting saved" role="group" aria-label=label>
            <div class="words">
                <b>{name}</b>
                <p class="help">{details}</p>
            </div>
            <Button variant=ButtonVariant::Quiet label="Edit" on_click=move || on_edit.run(provider.get_value()) />
            <Button variant=ButtonVariant::Quiet label="Remove" on_click=move || is_confirming.set(true) />
            <Show when=move || is_confirming.get()>
                <div class="confirm" role="alert">
                    <p>"This deletes its settings and its saved key. Sessions that use it will need another model."</p>
                    <Button label="Keep it" on_click=move || is_confirming.set(false) />
                    <Button variant=ButtonVariant::Danger label="Remove for good" on_click=remove_provider />
                </div>
            </Show>
        </div>
    }
}
