//! One session in the sidebar, with its status badges.

use icondata_lu::{LuEllipsis, LuListEnd, LuPin, LuTerminal};
use leptos::prelude::*;
use leptos_router::components::A;
use protocol::{Page, RowLocation, SearchHit, SessionInfo};
use web_sys::js_sys::encode_uri_component;

use crate::{
    state::{Sheet, Store, get_session_title},
    widgets::{Button, ButtonVariant, Icon},
};

#[component]
pub fn SessionItem(hit: Memo<SearchHit>, query: Signal<String>) -> impl IntoView {
    let store = Store::from_context();
    let id = hit.read_untracked().session.id;
    let build_url = move || {
        let format_match = |RowLocation { run, index }| {
            let word = encode_uri_component(query.read().split_whitespace().next().unwrap_or_default());
            format!("?run={run}&row={index}&word={}", String::from(word))
        };
        Page::Session(id).to_url() + &hit.read().location.map_or_default(format_match)
    };
    view! {
        <li>
            <A href=build_url attr:class="entry" on:click=move |_| store.is_drawer_open.set(false)>
                {move || view! { <SessionLabel hit=hit.get() /> }}
            </A>
            <Button
                variant=ButtonVariant::Icon
                icon=LuEllipsis
                label="Options"
                on_click=move || store.sheet.set(Some(Sheet::Session(id)))
            />
        </li>
    }
}

#[component]
fn SessionLabel(hit: SearchHit) -> impl IntoView {
    let SearchHit { session, excerpt, .. } = hit;
    let title = get_session_title(&session).to_owned();
    let excerpt = (!excerpt.is_empty()).then(|| {
        view! {
            <span class="excerpt" dir="auto">
                {excerpt}
            </span>
        }
    });
    view! {
        <span class="title" dir="auto">
            {title}
        </span>
        <StatusBadges info=session />
        {excerpt}
    }
}

#[component]
fn StatusBadges(info: SessionInfo) -> impl IntoView {
    let queued_count = info.status.queued;
    let state = if info.status.needs_user {
        Some("Needs you")
    } else if info.status.run.is_some() {
        Some("Running")
    } else {
        info.unread.then_some("Unread")
    };
    let pin_badge = info.pinned.then(|| {
        view! {
            <Badge label="Pinned">
                <Icon icon=LuPin />
            </Badge>
        }
    });
    let queue_badge = (queued_count > 0).then(|| {
        view! {
            <Badge label=format!("{queued_count} in the queue")>
                <Icon icon=LuListEnd />
                {queued_count.to_string()}
            </Badge>
        }
    });
    let job_badge = info.status.has_jobs.then(|| {
        view! {
            <Badge label="A command is running">
                <Icon icon=LuTerminal />
            </Badge>
        }
    });
    let state_badge = state.map(|state| {
        view! {
            <Badge label=state>
                <span class="dot" data-state=state></span>
            </Badge>
        }
    });
    view! {
        {pin_badge}
        {queue_badge}
        {job_badge}
        {state_badge}
    }
}

#[component]
fn Badge(#[prop(into)] label: String, children: Children) -> impl IntoView {
    let title = label.clone();
    view! {
        <span class="badge" role="img" aria-label=label title=title>
            {children()}
        </span>
    }
}
