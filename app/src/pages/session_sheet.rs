//! The dialog that renames, pins, archives, exports or deletes a session, and lists its grants.

use icondata_lu::{LuArchive, LuArchiveRestore, LuDownload, LuPin, LuPinOff, LuTrash2};
use intent::SessionId;
use leptos::{ev::SubmitEvent, prelude::*};
use protocol::SessionChange;

use super::{grants::GrantList, terminal::ResumeCommand};
use crate::{
    api::ApiClient,
    state::{Store, get_session_title},
    widgets::{Button, ButtonVariant, Icon, Show},
};

#[component]
pub fn SessionSheet(id: SessionId) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let info = store.find_session(id)?;
    let initial_title = get_session_title(&info).to_owned();
    let resume_command = store.resume_command.get().filter(|_| store.open_session_id.get() == Some(id));
    let title = RwSignal::new(initial_title.clone());
    let update_session = move |change: SessionChange| {
        store.spawn_task(async move {
            let result = api.update_session(id, &change).await;
            store.sheet.set(None);
            store.upsert_session(result?);
            Ok(())
        });
    };
    let rename_session = move |event: SubmitEvent| {
        event.prevent_default();
        update_session(SessionChange { title: Some(title.get()), ..SessionChange::default() });
    };
    let toggle_pinned =
        move || update_session(SessionChange { pinned: Some(!info.pinned), ..SessionChange::default() });
    let toggle_archived =
        move || update_session(SessionChange { archived: Some(!info.archived), ..SessionChange::default() });
    let (pin_label, pin_icon) = if info.pinned { ("Unpin", LuPinOff) } else { ("Pin", LuPin) };
    let (archive_label, archive_icon) =
        if info.archived { ("Unarchive", LuArchiveRestore) } else { ("Archive", LuArchive) };
    Some(view! {
        <form class="inline" on:submit=rename_session>
            <label class="field">
                <span>"Title"</span>
                <input required dir="auto" value=initial_title on:input=move |event| title.set(event_target_value(&event)) />
            </label>
            <button class="button">"Rename"</button>
        </form>
        {resume_command.map(|command| view! { <ResumeCommand id command /> })}
        <GrantList id />
        <div class="menu">
            <Button variant=ButtonVariant::Quiet label=pin_label icon=pin_icon on_click=toggle_pinned />
            <Button variant=ButtonVariant::Quiet label=archive_label icon=archive_icon on_click=toggle_archived />
            <ExportLink id format="markdown" label="Export as Markdown" />
            <ExportLink id format="json" label="Export as JSON" />
            <DeleteButton id />
        </div>
    })
}

#[component]
fn ExportLink(id: SessionId, format: &'static str, label: &'static str) -> impl IntoView {
    view! {
        <a class="button quiet" href=format!("/api/sessions/{id}/export?format={format}") download="">
            <Icon icon=LuDownload />
            {label}
        </a>
    }
}

#[component]
fn DeleteButton(id: SessionId) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let is_confirming = RwSignal::new(false);
    let delete_session = move || {
        store.spawn_task(async move {
            let result = api.delete_session(id).await;
            store.sheet.set(None);
            result?;
            store.remove_session(id);
            if store.open_session_id.get_untracked() == Some(id) {
                navigate_to_first_session(store);
            }
            Ok(())
        });
    };
    let render_button = move || {
        view! { <Button variant=ButtonVariant::Quiet icon=LuTrash2 label="Delete" on_click=move || is_confirming.set(true) /> }
    };
    view! {
        <Show when=move || is_confirming.get() fallback=render_button>
            <div class="confirm" role="alert">
                <p>"This ends any run, and deletes the conversation, the queue and the draft. It cannot be undone."</p>
                <Button label="Keep it" on_click=move || is_confirming.set(false) />
                <Button variant=ButtonVariant::Danger label="Delete for good" on_click=delete_session />
            </div>
        </Show>
    }
}

/// If no session is left, loads `/`, where the server creates one.
fn navigate_to_first_session(store: Store) {
    let first_id = store.sessions.read_untracked().iter().find(|info| !info.archived).map(|info| info.id);
    match first_id {
        Some(id) => store.navigate_to_session(id),
        None => _ = location().replace("/"),
    }
}
