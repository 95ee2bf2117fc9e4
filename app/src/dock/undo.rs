//! The banner that undoes this tab's recent deletions and combinations. It stays until it is dismissed.

use icondata_core::IconData;
use icondata_lu::{LuChevronRight, LuMerge, LuTrash2, LuX};
use intent::view::{UndoEntry, UndoableChange};
use leptos::prelude::*;

use super::banner::{Banner, Severity};
use crate::{
    state::Session,
    widgets::{Button, ButtonVariant, Disclosure, Icon, Keyed, format_count, format_preview},
};

#[component]
pub fn UndoBanner(session: Session, is_stalled: Signal<bool>) -> impl IntoView {
    // Newest first.
    let entries = Memo::new(move |_| {
        let predicted = session.predicted.read();
        session.undo_candidates.read().iter().rev().filter_map(|id| predicted.build_undo_entry(*id)).collect::<Vec<_>>()
    });
    // Each list of entries has its own buttons, so that the click guard detects a change of message.
    let key = Memo::new(move |_| entries.read().iter().map(|entry| entry.message.id.to_string()).collect::<String>());
    let render_banner = move || {
        let mut earlier = entries.get().into_iter();
        let UndoEntry { change, undo, .. } = earlier.next()?;
        let earlier: Vec<_> = earlier.collect();
        let text = match change {
            UndoableChange::Deletion if is_stalled.get() => "Removing one message.".to_owned(),
            UndoableChange::Deletion => "Removed one message.".to_owned(),
            UndoableChange::Combination { message_count } => {
                format!("{} {message_count} messages.", if is_stalled.get() { "Combining" } else { "Combined" })
            }
        };
        // After a later action, a plain "Undo" would seem to undo that one.
        let label = if session.is_last_action_undoable.get() { "Undo" } else { get_undo_label(change) };
        let dismiss_banner = move || session.undo_candidates.write().clear();
        let banner = view! {
            <Banner severity=Severity::Info icon=get_icon(change) text>
                <Button label variant=ButtonVariant::Quiet on_click=move || session.dispatch_action(undo.clone()) />
                <Button label="Dismiss" variant=ButtonVariant::Icon icon=LuX on_click=dismiss_banner />
                {(!earlier.is_empty()).then(|| render_earlier_entries(session, earlier))}
            </Banner>
        };
        Some(banner.into_any())
    };
    view! { <Keyed key=move || key.get()>{render_banner}</Keyed> }
}

fn render_earlier_entries(session: Session, entries: Vec<UndoEntry>) -> AnyView {
    let summary = view! {
        <Icon icon=LuChevronRight />
        {format_count(entries.len(), "earlier change")}
    };
    let render_entry = move |UndoEntry { message, change, undo }| {
        let undo_change = move || session.dispatch_action(undo.clone());
        view! {
            <li>
                <span dir="auto">{format_preview(&message.content)}</span>
                <Button label=get_undo_label(change) variant=ButtonVariant::Quiet on_click=undo_change />
            </li>
        }
        .into_any()
    };
    view! {
        <Disclosure class="earlier" summary=summary.into_any()>
            <ul aria-label="Earlier changes">{entries.iter().cloned().map(render_entry).collect_view()}</ul>
        </Disclosure>
    }
    .into_any()
}

fn get_undo_label(change: UndoableChange) -> &'static str {
    match change {
        UndoableChange::Deletion => "Undo delete",
        UndoableChange::Combination { .. } => "Undo combine",
    }
}

fn get_icon(change: UndoableChange) -> &'static IconData {
    match change {
        UndoableChange::Deletion => LuTrash2,
        UndoableChange::Combination { .. } => LuMerge,
    }
}
