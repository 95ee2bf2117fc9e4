//! Listing the sessions that an agent had in a terminal, and moving a conversation from or to a terminal.

use axum::{
    Json,
    extract::{Query, State},
    http::StatusCode,
};
use protocol::{NewSession, SessionChange, SessionInfo, TerminalSession};

use super::{error::HttpError, extract::SessionPath, session_fields::build_session_info, state::App};
use crate::sessions::import_history;

/// Omits the sessions that Midturn already has. The query's `runtime` and `workspace` default as for a new session.
pub async fn list_terminal_sessions(
    State(app): State<App>,
    Query(query): Query<NewSession>,
) -> Result<Json<Vec<TerminalSession>>, HttpError> {
    let info = build_session_info(&app, query)?;
    let mut sessions = fetch_terminal_sessions(&app, &info).await?;
    let known = app.journal.map_resume_tokens(info.runtime, info.workspace).await?;
    sessions.retain(|session| !known.contains_key(&session.id));
    Ok(Json(sessions))
}

/// Creates the session `info` with the history of the terminal session `id`, unless a session already continues that.
pub async fn continue_terminal_session(app: App, info: SessionInfo, id: String) -> Result<SessionInfo, HttpError> {
    if let Some(key) = app.journal.map_resume_tokens(info.runtime.clone(), info.workspace.clone()).await?.get(&id) {
        return Ok(app.journal.read_session_info(*key).await?);
    }
    let build_error = || HttpError::new_not_found("The agent has no such session in this workspace.");
    let listed = fetch_terminal_sessions(&app, &info).await?.into_iter().find(|session| session.id == id);
    let listed = listed.ok_or_else(build_error)?;
    let title = Some(listed.title.clone()).filter(|title| !title.is_empty());
    let settings = app.config.get_current().runtime.clone();
    let turns = runtime::read_terminal_history(&info.runtime, &settings, info.workspace.as_ref(), &id).await;
    let turns = Some(turns.map_err(convert_agent_error)?).filter(|turns| !turns.is_empty()).ok_or_else(build_error)?;

    let key = app.journal.find_session_key(app.journal.create_session(info).await?.id).await?;
    app.journal.change_session(key, SessionChange { title, ..SessionChange::default() }).await?;
    import_history(&app.journal, key, &listed, &turns).await?;
    Ok(app.journal.read_session_info(key).await?)
}

/// Ends the session's agent, so that a terminal can write to its conversation. The next turn starts the agent again.
pub async fn release_session(State(app): State<App>, session: SessionPath) -> Result<StatusCode, HttpError> {
    let message = "The agent is still working. Stop its runs and jobs before you resume the session in a terminal.";
    let is_released = app.sessions.release_runtime(session.id).await?;
    is_released.then_some(StatusCode::NO_CONTENT).ok_or_else(|| HttpError::new(StatusCode::CONFLICT, "busy", message))
}

async fn fetch_terminal_sessions(app: &App, info: &SessionInfo) -> Result<Vec<TerminalSession>, HttpError> {
    let settings = app.config.get_current().runtime.clone();
    let name = &info.runtime;
    if !runtime::list_runtimes(&settings).iter().any(|entry| entry.name == *name && entry.has_terminal_sessions) {
        return Err(HttpError::new_invalid(format!("The runtime `{name}` has no terminal sessions.")));
    }
    runtime::list_terminal_sessions(name, &settings, info.workspace.as_ref()).await.map_err(convert_agent_error)
}

fn convert_agent_error(error: anyhow::Error) -> HttpError {
    HttpError::new(StatusCode::BAD_GATEWAY, "agent_failed", format!("{error:#}"))
}
