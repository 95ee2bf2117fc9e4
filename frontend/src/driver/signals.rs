//! Connects the client's outputs to the app's signals.

use app::{Session, Store, get_session_title};
use client::{ConnectionStatus, Output};
use intent::SessionId;
use leptos::prelude::*;

use crate::notifications::notify_status_change;

/// Applies an `output` that changes what the page shows, and ignores outputs that perform I/O.
pub fn apply_output(store: Store, open_session: Option<Session>, output: Output) {
    let find_open = |id: SessionId| open_session.filter(|session| session.id == id);
    let find_title = |id: SessionId| store.find_session(id).map(|info| get_session_title(&info).to_owned());
    match output {
        Output::StatusChanged(status) if status != store.connection_status.get() => store.connection_status.set(status),
        Output::SessionsListed(page) => store.replace_sessions(page),
        Output::SetupChanged(setup) => store.setup.set(setup),
        Output::SessionDescribed(info) => store.upsert_session(info),
        Output::SessionChanged(info) => {
            if let Some(previous) = store.find_session(info.id) {
                notify_status_change(&previous, &info);
            }
            store.upsert_session(info);
        }
        Output::SessionDeleted(id) => {
            if let Some(session) = find_open(id) {
                session.mark_deleted();
            }
            store.remove_session(id);
        }
        Output::SnapshotReceived { session, snapshot } if let Some(session) = find_open(session) => {
            session.load_snapshot(*snapshot);
        }
        Output::EventsReceived { session, events } if let Some(session) = find_open(session) => {
            session.apply_events(&events).expect("the client emits consecutive events");
        }
        Output::PendingCommandsChanged { session, pending } if let Some(session) = find_open(session) => {
            session.pending.set(pending);
        }
        Output::ShowDraft { session, content } if let Some(session) = find_open(session) => {
            session.editor.set_draft(content);
        }
        Output::ShowEdit { session, open_edit } if let Some(session) = find_open(session) => {
            session.editor.set_open_edit(open_edit);
        }
        Output::ReturnToComposer { session, content } if let Some(session) = find_open(session) => {
            session.restore_to_draft(&content);
        }
        Output::RefusedInOpenSession { session, error } if let Some(session) = find_open(session) => {
            session.show_api_error(error);
        }
        Output::RefusedInOtherSession { session, reason, has_content } => {
            let title = find_title(session).unwrap_or_else(|| "another session".to_owned());
            store.show_error(match has_content {
                true => format!("A message is back in the draft of “{title}”. {reason}"),
                false => format!("In “{title}”: {reason}"),
            });
        }
        Output::RefusedWithoutSession { reason, content } => {
            store.show_error(reason + &content.map_or_default(|content| format!(" You wrote: {}", content.text)));
        }
        Output::OverdueInOtherSessions(ids) if let Some(title) = ids.iter().copied().find_map(find_title) => {
            store.show_error(format!("Something in “{title}” was never sent. Open it to decide."));
        }
        Output::OrphansChanged(messages) => store.orphaned_messages.set(messages),
        _ => {}
    }
}

/// Returns the visible session if it is unread and the server can be told so.
pub fn find_visible_unread_session(store: Store) -> Option<SessionId> {
    if store.connection_status.get() != ConnectionStatus::Online {
        return None;
    }
    store.sessions.read().iter().find(|info| info.unread && store.is_session_visible(info.id)).map(|info| info.id)
}
