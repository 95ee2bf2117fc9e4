//! The route `/s/:id`.

use icondata_lu::{LuEllipsis, LuFlaskConical};
use intent::SessionId;
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use protocol::OpenSession;

use super::{layout::TopBar, welcome::Welcome};
use crate::{
    conversation::Conversation,
    state::{LoadState, Session, Sheet, Store, get_session_title},
    widgets::{Button, ButtonVariant, Icon, Keyed, Show},
};

/// The first session page takes `initial_session`. Later pages get their snapshot from the socket.
#[component]
pub fn SessionRoute(initial_session: StoredValue<Option<OpenSession>>) -> impl IntoView {
    let params = use_params_map();
    let parse_id = move || params.read().get_str("id")?.parse::<SessionId>().ok();
    let render_page =
        move |id| view! { <SessionPage id initial_session=initial_session.write_value().take() /> }.into_any();
    view! { <Keyed key=move || params.read().get("id").unwrap_or_default()>{parse_id().map(render_page)}</Keyed> }
}

#[component]
fn SessionPage(id: SessionId, initial_session: Option<OpenSession>) -> impl IntoView {
    let store = Store::from_context();
    let (snapshot, mut initial_draft) = initial_session.map(|session| (session.snapshot, session.draft)).unzip();
    let session = Session::new(id, snapshot);
    if let Some(draft) = &initial_draft {
        session.editor.set_draft(draft.content.clone());
    }
    Effect::new(move |_| {
        let connection = session.get_connection();
        untrack(|| connection.open_session(session, initial_draft.take()));
        store.open_session_id.set(Some(id));
        on_cleanup(move || {
            connection.close_session(session);
            if store.open_session_id.get_untracked() == Some(id) {
                store.open_session_id.set(None);
            }
        });
    });

    Effect::new(move |_| {
        let command = session.predicted.read().state.get_resume_command().map(str::to_owned);
        if command != store.resume_command.get_untracked() {
            store.resume_command.set(command);
        }
    });

    let title = Memo::new(move |_| store.find_session(id).as_ref().map_or("Session", get_session_title).to_owned());
    let format_subtitle = move || {
        let runtime = store.find_runtime(id).filter(|runtime| !runtime.demo)?;
        let workspace = store.find_session(id)?.workspace;
        let directory_name = workspace.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or("/");
        Some(format!("{} · {directory_name}", runtime.label))
    };
    let is_empty = move || {
        session.load_state.get() == LoadState::Loaded
            && session.transcript.turns.read().is_empty()
            && session.predicted.read().state.run.is_none()
    };
    view! {
        <TopBar title>
            <span class="context">{format_subtitle}</span>
            <Button
                variant=ButtonVariant::Icon
                icon=LuEllipsis
                label="Session options"
                on_click=move || store.sheet.set(Some(Sheet::Session(id)))
            />
        </TopBar>
        <Show when=move || store.find_runtime(id).is_some_and(|runtime| runtime.demo)>
            <DemoNote />
        </Show>
        <Conversation session autofocus=true>
            <Show when=move || session.load_state.get() == LoadState::Loading>
                <p class="loading" role="status">
                    "Loading the session"
                </p>
            </Show>
            <Show when=is_empty>
                <Welcome session />
            </Show>
        </Conversation>
    }
}

#[component]
fn DemoNote() -> impl IntoView {
    view! {
        <p class="demo-note">
            <Icon icon=LuFlaskConical />
            <span>
                <b>"Demo."</b>
                " The model is scripted, and none of your files are touched."
            </span>
            <a class="link" href="/settings">
                "Set up a model"
            </a>
        </p>
    }
}
