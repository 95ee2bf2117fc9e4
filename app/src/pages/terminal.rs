//! Sessions that were started in a terminal, and the command that resumes a session there.

use intent::SessionId;
use leptos::prelude::*;
use protocol::{NewSession, TerminalSession};

use crate::{
    api::{ApiClient, ApiResult},
    state::Store,
    widgets::{CopyButton, Disclosure, LocalTime},
};

/// Lists the terminal sessions for the agent and the workspace of the blank session `id`.
#[component]
pub fn TerminalSessions(id: SessionId) -> impl IntoView {
    view! {
        <Disclosure class="missing terminal-sessions" summary="Continue a session from a terminal".to_owned().into_any()>
            <TerminalSessionList id />
        </Disclosure>
    }
}

#[component]
fn TerminalSessionList(id: SessionId) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let source = Memo::new(move |_| store.find_session(id).map_or_default(|info| (info.runtime, info.workspace)));
    let listing = RwSignal::new(None::<ApiResult<Vec<TerminalSession>>>);
    // Running the effect again cancels its previous request.
    Effect::new(move || {
        let (runtime, workspace) = source.get();
        listing.set(None);
        store.spawn_task(async move {
            listing.set(Some(api.list_terminal_sessions(&runtime, &workspace).await));
            Ok(())
        });
    });
    let render_session = move |TerminalSession { id, title, updated }| {
        let open_session = move |_| {
            let (runtime, workspace) = source.get();
            let resume = Some(id.clone());
            store.create_session(
                api,
                NewSession { runtime: Some(runtime), workspace: Some(workspace), model: None, resume },
            );
        };
        view! {
            <button type="button" class="button quiet" disabled=move || store.is_creating_session.get() on:click=open_session>
                <span dir="auto">{title}</span>
                <LocalTime at=updated has_date=true />
            </button>
        }
        .into_any()
    };
    move || {
        let status = match listing.get() {
            Some(Ok(sessions)) if !sessions.is_empty() => {
                return sessions.into_iter().map(render_session).collect_view().into_any();
            }
            Some(Ok(_)) => "This agent has no sessions in this workspace.".to_owned(),
            Some(Err(message)) => message,
            None => "Asking the agent".to_owned(),
        };
        view! { <p role="status">{status}</p> }.into_any()
    }
}

/// Copying or selecting the command ends the session's agent, because only one process can own a conversation.
#[component]
pub fn ResumeCommand(id: SessionId, command: String) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let release_session = move |_| store.spawn_task(api.release_session(id));
    let text = command.clone();
    view! {
        <div class="field">
            <span>"To continue in a terminal"</span>
            <p class="resume-command" on:click=release_session>
                <code>{text}</code>
                <CopyButton label="Copy command" get_text=move || command.clone() />
            </p>
        </div>
    }
}
