//! Creating, listing, reading, changing and deleting sessions.

use axum::{
    Json,
    extract::{Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use intent::{RunId, Seq};
use protocol::api::SessionView;
use protocol::{NewSession, RowPage, SearchHit, SessionChange, SessionCursor, SessionInfo, SessionList, TurnPage};
use serde::Deserialize;

use super::{
    error::HttpError,
    extract::{JsonBody, SessionPath},
    session_fields::{build_session_info, validate_change, validate_name},
    state::App,
    terminal_sessions::continue_terminal_session,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListQuery {
    archived: bool,
    after: Option<SessionCursor>,
    offset: u32,
}

#[derive(Deserialize)]
pub struct SearchQuery {
    #[serde(default)]
    pub q: String,
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize)]
pub struct TurnPageQuery {
    through: Seq,
}

#[derive(Deserialize)]
pub struct RowPageQuery {
    run: RunId,
    before: u32,
}

pub async fn list_sessions(
    State(app): State<App>,
    Query(query): Query<ListQuery>,
) -> Result<Json<SessionList>, HttpError> {
    Ok(Json(app.journal.list_sessions(query.archived, query.after, query.offset).await?))
}

pub async fn search_sessions(
    State(app): State<App>,
    Query(SearchQuery { q, offset }): Query<SearchQuery>,
) -> Result<Json<Vec<SearchHit>>, HttpError> {
    Ok(Json(app.journal.search_sessions(validate_name("query", q)?, offset).await?))
}

pub async fn create_session(
    State(app): State<App>,
    JsonBody(new): JsonBody<NewSession>,
) -> Result<Json<SessionInfo>, HttpError> {
    let resume = new.resume.clone();
    let info = build_session_info(&app, new)?;
    let info = match resume {
        // The task continues if the client disconnects, so that no history is stored in part.
        Some(id) => tokio::spawn(continue_terminal_session(app.clone(), info, id)).await??,
        None => app.journal.create_session(info).await?,
    };
    app.sessions.broadcast_session(info.clone());
    // An outside agent is slow to start. The built-in one starts when a client views the session.
    if runtime::is_external_agent(&info.runtime) {
        app.sessions.prewarm_blank_session(&info).await;
    }
    Ok(Json(info))
}

pub async fn get_view(State(app): State<App>, session: SessionPath) -> Result<Response, HttpError> {
    let info = app.journal.read_session_info(session.key).await?;
    if !runtime::is_external_agent(&info.runtime) {
        app.sessions.prewarm_blank_session(&info).await;
    }
    let snapshot = app.journal.read_full_snapshot(session.key).await?;
    let default_mode = app.config.get_current().default_mode;
    Ok(Json(SessionView::new(&snapshot.state, &snapshot.timeline, default_mode)).into_response())
}

pub async fn get_turn_page(
    State(app): State<App>,
    session: SessionPath,
    Query(TurnPageQuery { through }): Query<TurnPageQuery>,
) -> Result<Json<TurnPage>, HttpError> {
    Ok(Json(app.journal.read_turn_page(session.key, through).await?))
}

pub async fn get_row_page(
    State(app): State<App>,
    session: SessionPath,
    Query(RowPageQuery { run, before }): Query<RowPageQuery>,
) -> Result<Json<RowPage>, HttpError> {
    Ok(Json(app.journal.read_row_page(session.key, run, before).await?))
}

pub async fn change_session(
    State(app): State<App>,
    session: SessionPath,
    JsonBody(change): JsonBody<SessionChange>,
) -> Result<Json<SessionInfo>, HttpError> {
    let mut change = validate_change(&app, change)?;
    let current = app.journal.read_session_info(session.key).await?;
    if change.runtime.as_ref().unwrap_or(&current.runtime) == runtime::BUILTIN && change.model != current.model {
        change.model = change.model.map(|name| app.config.get_current().qualify_model_name(name));
    }
    let info = app.sessions.change_session(session.id, change).await?.ok_or_else(|| {
        HttpError::new(StatusCode::CONFLICT, "begun", "A session keeps its agent and workspace once it has a message.")
    })?;
    app.sessions.broadcast_session(info.clone());
    Ok(Json(info))
}

pub async fn delete_session(State(app): State<App>, session: SessionPath) -> Result<StatusCode, HttpError> {
    // The task continues if the client disconnects.
    tokio::spawn(async move {
        app.sessions.delete_session(session.id).await?;
        app.journal.purge_deleted_data().await;
        Ok::<_, HttpError>(())
    })
    .await??;
    Ok(StatusCode::NO_CONTENT)
}
