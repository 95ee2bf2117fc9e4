//! The grants that apply to a session, each with a button that revokes it.

use intent::SessionId;
use leptos::prelude::*;
use protocol::GrantInfo;

use crate::{
    api::ApiClient,
    state::Store,
    widgets::{Button, ButtonVariant, For},
};

#[component]
pub fn GrantList(id: SessionId) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let grants = RwSignal::new(Vec::new());
    let refresh_grants = move |revoked_id: Option<String>| {
        store.spawn_task(async move {
            grants.try_set(api.fetch_grants(id, revoked_id).await?);
            Ok(())
        });
    };
    refresh_grants(None);
    let render_grant = move |GrantInfo { id, subject, label, .. }| {
        let name = subject.clone();
        view! {
            <div class="setting saved" role="group" aria-label=name>
                <div class="words">
                    <b>{subject}</b>
                    <p class="help">{label}</p>
                </div>
                <Button variant=ButtonVariant::Quiet label="Revoke" on_click=move || refresh_grants(Some(id.clone())) />
            </div>
        }
    };
    view! {
        <section class="grants" aria-label="Allowed without asking">
            <For each=move || grants.get() key=|grant| grant.id.clone() children=render_grant />
        </section>
    }
}
