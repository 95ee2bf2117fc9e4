//! The strip: the queue as a compact card attached to the composer.

use icondata_lu::{LuChevronRight, LuMerge, LuPause, LuPlay};
use intent::view::Strip;
use leptos::{ev::Event, prelude::*};
use web_sys::Element;

use super::{
    controls::{OptionalActionButton, StopAndSendButton},
    reorder::ReorderController,
    strip_row::StripItem,
};
use crate::{
    state::Session,
    widgets::{ButtonVariant, For, Icon, Show, format_aria_bool, use_list_item},
};

/// The list renders this many rows at first, and this many more each time it is scrolled near its end.
const ROWS_PER_PAGE: usize = 40;

#[component]
pub fn StripView(session: Session) -> impl IntoView {
    let strip = Memo::new(move |_| session.predicted.read().build_strip());
    view! {
        <Show when=move || !strip.read().rows.is_empty()>
            <StripCard session strip />
        </Show>
    }
}

#[component]
fn StripCard(session: Session, strip: Memo<Strip>) -> impl IntoView {
    let is_open = RwSignal::new(true);
    let rows = Memo::new(move |_| strip.read().rows.clone());
    let reorder = ReorderController::new(session, rows);
    let row_limit = RwSignal::new(ROWS_PER_PAGE);
    let rendered_rows = Memo::new(move |_| rows.read().iter().take(row_limit.get()).cloned().collect::<Vec<_>>());
    let handle_scroll = move |event: Event| {
        let list: Element = event_target(&event);
        if list.scroll_top() + 3 * list.client_height() > list.scroll_height() {
            let rendered_count = rendered_rows.read().len();
            row_limit.set(rendered_count + ROWS_PER_PAGE);
        }
    };
    let heading = Signal::derive(move || format!("{} queued", rows.read().len()));
    view! {
        <section class="strip" class:held=move || strip.read().hold.is_some() aria-label="Queue">
            <header>
                <button
                    type="button"
                    class="fold"
                    aria-expanded=move || format_aria_bool(is_open.get())
                    on:click=move |_| is_open.set(!is_open.get())
                >
                    <Icon icon=LuChevronRight />
                    <b>{heading}</b>
                </button>
                <span class="why" role="status">
                    {move || strip.read().wait_reason.clone()}
                </span>
                <OptionalActionButton
                    session
                    label="Combine into one"
                    icon=LuMerge
                    action=move || strip.read().combine.clone()
                />
                <OptionalActionButton session label="Pause" icon=LuPause action=move || strip.read().pause.clone() />
                <OptionalActionButton
                    session
                    label="Resume"
                    icon=LuPlay
                    variant=ButtonVariant::Quiet
                    action=move || strip.read().resume.clone()
                />
                <StopAndSendButton session action=move || strip.read().stop_and_send.clone() />
            </header>
            <ol aria-label="Queued messages" hidden=move || !is_open.get() on:scroll=handle_scroll>
                <For each=move || rendered_rows.get() key=|row| row.message.id let:row>
                    <StripItem session reorder row=use_list_item(rendered_rows, row, |row| row.message.id) />
                </For>
            </ol>
        </section>
    }
}
