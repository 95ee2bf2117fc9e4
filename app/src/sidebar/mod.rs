//! The session list, with search and the archive.

mod item;

use icondata_lu::{LuArchive, LuKeyboard, LuSearch, LuSettings, LuSquarePen, LuX};
use leptos::{ev, html::Input, prelude::*};
use leptos_router::components::A;
use protocol::{NewSession, Page, SEARCH_PAGE_SIZE, SearchHit, SessionCursor};

use self::item::SessionItem;
use crate::{
    api::ApiClient,
    state::{Sheet, Store},
    widgets::{Brand, Button, ButtonVariant, For, Icon, Show, format_aria_bool, use_list_item, use_window_listener},
};

/// Which sessions the list shows.
#[derive(Clone, PartialEq)]
enum ListMode {
    Recent,
    Archived { next_cursor: Option<SessionCursor> },
    SearchResults { query: String, hits: Vec<SearchHit>, has_more: bool },
}

#[component]
pub fn Sidebar() -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let mode = RwSignal::new(ListMode::Recent);
    let search_box = NodeRef::<Input>::new();
    use_sidebar_shortcuts(search_box);
    let load_hits = move |query: String, mut hits: Vec<SearchHit>| {
        store.spawn_task(async move {
            let page = api.search_sessions(&query, hits.len()).await?;
            if search_box.get_untracked().is_some_and(|input| input.value() == query) {
                let has_more = page.len() == SEARCH_PAGE_SIZE;
                for hit in page {
                    store.upsert_session(hit.session.clone());
                    hits.retain(|other| other.session.id != hit.session.id);
                    hits.push(hit);
                }
                mode.set(ListMode::SearchResults { query, hits, has_more });
            }
            Ok(())
        });
    };
    let search_sessions = move |event| match event_target_value(&event) {
        query if query.trim().is_empty() => mode.set(ListMode::Recent),
        query => load_hits(query, Vec::new()),
    };
    let load_page = move |archived, cursor| {
        store.spawn_task(async move {
            let page = api.list_sessions(archived, cursor).await?;
            if archived {
                mode.set(ListMode::Archived { next_cursor: page.next });
                for info in page.sessions {
                    store.upsert_session(info);
                }
            } else {
                store.add_session_page(page);
            }
            Ok(())
        });
    };
    let is_archive_shown = move || matches!(*mode.read(), ListMode::Archived { .. });
    let has_next_page = move || match *mode.read() {
        ListMode::Recent => store.next_cursor.read().is_some(),
        ListMode::Archived { next_cursor } => next_cursor.is_some(),
        ListMode::SearchResults { has_more, .. } => has_more,
    };
    let load_next_page = move || match mode.get() {
        ListMode::Recent => load_page(false, store.next_cursor.get()),
        ListMode::Archived { next_cursor } => load_page(true, next_cursor),
        ListMode::SearchResults { query, mut hits, .. } => {
            // A deleted session no longer counts towards the server's offset.
            hits.retain(|hit| store.find_session(hit.session.id).is_some());
            load_hits(query, hits);
        }
    };
    let toggle_archive = move |_| if is_archive_shown() { mode.set(ListMode::Recent) } else { load_page(true, None) };
    let create_session = move |event: ev::MouseEvent| {
        // `detail` counts the clicks of a double click.
        if event.detail() <= 1 {
            store.create_session(api, NewSession::default());
        }
    };
    let close_drawer = move || store.is_drawer_open.set(false);
    view! {
        <nav class="sidebar" aria-label="Sessions">
            <header>
                <Brand />
                <button
                    type="button"
                    class="button quiet square"
                    aria-label="New session"
                    title="New session"
                    on:click=create_session
                >
                    <Icon icon=LuSquarePen />
                </button>
                <span class="narrow-only">
                    <Button variant=ButtonVariant::Icon icon=LuX label="Hide sessions" on_click=close_drawer />
                </span>
            </header>
            <label class="search">
                <Icon icon=LuSearch />
                <input
                    type="search"
                    aria-label="Search sessions"
                    placeholder="Search"
                    node_ref=search_box
                    on:input=search_sessions
                />
            </label>
            <div class="listing">
                <SessionItems mode />
                <Show when=has_next_page>
                    <Button variant=ButtonVariant::Quiet label="Show more" on_click=load_next_page />
                </Show>
            </div>
            <footer>
                <A href=Page::Settings.to_url() attr:class="button quiet" on:click=move |_| close_drawer()>
                    <Icon icon=LuSettings />
                    "Settings"
                </A>
                <button
                    type="button"
                    class="button quiet square"
                    aria-label="Archived sessions"
                    title="Archived sessions"
                    aria-pressed=move || format_aria_bool(is_archive_shown())
                    on:click=toggle_archive
                >
                    <Icon icon=LuArchive />
                </button>
                <Button
                    variant=ButtonVariant::Icon
                    icon=LuKeyboard
                    label="Keyboard shortcuts"
                    on_click=move || store.sheet.set(Some(Sheet::Shortcuts))
                />
            </footer>
        </nav>
    }
}

fn use_sidebar_shortcuts(search_box: NodeRef<Input>) {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    use_window_listener(ev::keydown, move |event| {
        match (event.ctrl_key() || event.meta_key(), event.shift_key(), event.key().as_str()) {
            (true, true, "o" | "O") if event.repeat() => {}
            (true, true, "o" | "O") => store.create_session(api, NewSession::default()),
            (true, false, "k") => store.is_drawer_open.set(true),
            (_, _, "Escape") if store.is_drawer_open.get() => store.is_drawer_open.set(false),
            _ => return,
        }
        event.prevent_default();
        // The search box cannot take the focus until the drawer is visible.
        request_animation_frame(move || {
            if store.is_drawer_open.get_untracked()
                && let Some(input) = search_box.get_untracked()
            {
                let _ = input.focus();
            }
        });
    });
}

#[component]
fn SessionItems(mode: RwSignal<ListMode>) -> impl IntoView {
    let store = Store::from_context();
    let hits = Memo::new(move |_| match &*mode.read() {
        ListMode::SearchResults { hits, .. } => {
            let refresh_hit =
                |hit: &SearchHit| Some(SearchHit { session: store.find_session(hit.session.id)?, ..hit.clone() });
            hits.iter().filter_map(refresh_hit).collect()
        }
        mode => {
            let sessions = store.sessions.read();
            let listed_sessions = sessions
                .iter()
                .filter(|info| if *mode == ListMode::Recent { info.is_in_recent_list() } else { info.archived });
            listed_sessions
                .map(|info| SearchHit { session: info.clone(), excerpt: String::new(), location: None })
                .collect::<Vec<_>>()
        }
    });
    let query = Signal::derive(move || match &*mode.read() {
        ListMode::SearchResults { query, .. } => query.clone(),
        _ => String::new(),
    });
    let heading = Signal::derive(move || {
        String::from(match (&*mode.read(), hits.read().is_empty()) {
            (ListMode::Recent, false) => "Recent",
            (ListMode::Recent, true) => "No sessions yet",
            (ListMode::Archived { .. }, false) => "Archived",
            (ListMode::Archived { .. }, true) => "Nothing is archived",
            (ListMode::SearchResults { .. }, false) => "Matches",
            (ListMode::SearchResults { .. }, true) => "Nothing matches",
        })
    });
    view! {
        <p class="heading" role="status">
            {heading}
        </p>
        <ul>
            <For each=move || hits.get() key=|hit| hit.session.id let:hit>
                <SessionItem query hit=use_list_item(hits, hit, |hit| hit.session.id) />
            </For>
        </ul>
    }
}
