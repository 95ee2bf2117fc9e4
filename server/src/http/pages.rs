//! Pages, rendered from the same data that the browser then hydrates from.

use std::sync::{Arc, OnceLock};

use axum::{
    Extension, Json,
    extract::{Query, Request, State},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use leptos::nonce::use_nonce;
use protocol::{Epoch, InitialData, LoginError, NewSession, OpenSession, Page, SessionList, Setup};
use serde::Deserialize;
use url::Url;

use super::{
    assets,
    error::HttpError,
    extract::JsonBody,
    guard::{self, OwnOrigin},
    login, sessions,
    state::App,
};
use crate::{access::AuthError, journal};

/// `script-src` is last, so that a response can append its nonce.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; connect-src 'self'; style-src 'self'; \
    style-src-attr 'unsafe-inline'; img-src 'self' data: blob:; manifest-src 'self'; worker-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'; script-src 'self' 'wasm-unsafe-eval'";

#[derive(Deserialize)]
pub struct LoginQuery {
    token: Option<String>,
}

/// Logs in, or redirects to the latest session of the default agent in the default workspace.
pub async fn get_home(
    State(app): State<App>,
    Extension(OwnOrigin(origin)): Extension<OwnOrigin>,
    Query(query): Query<LoginQuery>,
    request: Request,
) -> Result<Response, HttpError> {
    if query.token.is_some() || guard::authorize_request(&app, request.headers()).is_err() {
        return Ok(handle_login(&app, &origin, query, request).await);
    }
    let defaults = app.config.get_current();
    let Json(session) =
        match app.journal.find_latest_session(defaults.default_runtime.clone(), defaults.workspace.clone()).await? {
            Some(latest) => Json(latest),
            None => sessions::create_session(State(app), JsonBody(NewSession::default())).await?,
        };
    Ok(Redirect::to(&Page::Session(session.id).to_url()).into_response())
}

pub async fn get_page(
    State(app): State<App>,
    Extension(OwnOrigin(origin)): Extension<OwnOrigin>,
    Query(query): Query<LoginQuery>,
    request: Request,
) -> Result<Response, HttpError> {
    if let Some(file) = assets::find_unhashed_asset(request.uri().path(), request.headers()) {
        return Ok(file);
    }
    if query.token.is_some() || guard::authorize_request(&app, request.headers()).is_err() {
        return Ok(handle_login(&app, &origin, query, request).await);
    }
    let page = Page::from_path(request.uri().path());
    let data = match page {
        Page::Gallery => build_anonymous_data(page),
        page => match load_initial_data(&app, page).await {
            Err(journal::Error::UnknownSession) => load_initial_data(&app, Page::NotFound).await?,
            data => data?,
        },
    };
    Ok(render_page(data, request).await)
}

/// Logs in with the token in `query`, or renders the login page.
async fn handle_login(app: &App, origin: &Url, query: LoginQuery, request: Request) -> Response {
    let error = match query.token {
        Some(secret) => match login::log_in(app, origin, secret.trim(), request.uri(), request.headers()).await {
            Ok(response) => return response,
            Err(AuthError::InvalidCredentials) => Some(LoginError::InvalidToken),
            Err(AuthError::TooManyFailures) => Some(LoginError::TooManyFailures),
        },
        None => None,
    };
    let cookies = login::remember_destination(app, origin, request.uri());
    (cookies, render_page(build_anonymous_data(Page::Login { error }), request).await).into_response()
}

fn build_anonymous_data(page: Page) -> InitialData {
    InitialData {
        page,
        assets: assets::BASE.to_owned(),
        epoch: Epoch::default(),
        sessions: SessionList::default(),
        setup: Setup::default(),
        open: None,
    }
}

async fn load_initial_data(app: &App, page: Page) -> journal::Result<InitialData> {
    let journal = &app.journal;
    let mut open = None;
    if let Page::Session(id) = page {
        let key = journal.find_session_key(id).await?;
        app.sessions.restore_model(id).await;
        let (info, snapshot, draft) =
            tokio::try_join!(journal.read_session_info(key), journal.read_snapshot(key), journal.read_draft(key))?;
        open = Some(OpenSession { info, snapshot, draft });
    }
    let sessions = journal.list_sessions(false, None, 0).await?;
    Ok(InitialData {
        epoch: app.epoch.clone(),
        sessions,
        setup: app.config.build_setup(),
        open,
        ..build_anonymous_data(page)
    })
}

async fn render_page(data: InitialData, request: Request) -> Response {
    let status = match data.page {
        Page::Login { error: Some(LoginError::TooManyFailures) } => StatusCode::TOO_MANY_REQUESTS,
        Page::Login { .. } => StatusCode::UNAUTHORIZED,
        Page::NotFound => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    };
    // Initialization fails only if the executor is already set.
    let _ = any_spawner::Executor::init_tokio();
    let nonce = Arc::new(OnceLock::new());
    let capture_nonce = {
        let nonce = nonce.clone();
        move || _ = nonce.set(use_nonce())
    };
    let mut response =
        leptos_axum::render_app_async_with_context(capture_nonce, move || app::render_document(data.clone()))(request)
            .await;
    let nonce_source = nonce.get().into_iter().flatten().map(|nonce| format!(" 'nonce-{nonce}'")).collect::<String>();
    if let Ok(policy) = HeaderValue::try_from(format!("{CONTENT_SECURITY_POLICY}{nonce_source}")) {
        response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
    }
    (status, response).into_response()
}
