//! The route table.

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware::{from_fn, from_fn_with_state, map_response},
    routing::{get, patch, post},
};
use intent::limits;
use tower_http::{CompressionLevel, catch_panic::CatchPanicLayer, compression::CompressionLayer};

use super::{
    assets, attachments, commands, error, export, files, grants, guard, highlight, login, pages, sessions, settings,
    socket,
    state::{App, MAX_FRAME_BYTES},
    terminal_sessions,
};

pub fn build_router(app: App) -> Router {
    let compress = CompressionLayer::new().quality(CompressionLevel::Fastest);
    Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/", get(pages::get_home))
        .route(&format!("{}/{{name}}", assets::BASE), get(assets::get_hashed_asset))
        .fallback(get(pages::get_page))
        .layer(compress)
        .nest("/api", build_api_router(&app))
        .layer(CatchPanicLayer::new())
        .layer(from_fn_with_state(app.clone(), guard::check_address))
        .layer(from_fn(error::convert_error_to_page))
        .layer(map_response(guard::add_default_headers))
        .with_state(app)
}

fn build_api_router(app: &App) -> Router<App> {
    Router::new()
        .route("/socket", get(socket::upgrade_socket))
        .route("/sessions", get(sessions::list_sessions).post(sessions::create_session))
        .route(
            "/sessions/{id}",
            get(sessions::get_view).patch(sessions::change_session).delete(sessions::delete_session),
        )
        .route("/sessions/{id}/commands", post(commands::post_command))
        .route("/sessions/{id}/events", get(commands::stream_events))
        .route("/sessions/{id}/turns", get(sessions::get_turn_page))
        .route("/sessions/{id}/rows", get(sessions::get_row_page))
        .route("/sessions/{id}/export", get(export::export_session))
        .route("/sessions/{id}/files", get(files::complete_file))
        .route("/sessions/{id}/grants", get(grants::list_grants).delete(grants::revoke_grant))
        .route("/sessions/{id}/release", post(terminal_sessions::release_session))
        .route("/terminal-sessions", get(terminal_sessions::list_terminal_sessions))
        .route("/search", get(sessions::search_sessions))
        .route("/folders", get(files::complete_directory))
        .route(
            "/attachments",
            post(attachments::upload_attachment).layer(DefaultBodyLimit::max(limits::ATTACHMENT_BYTES)),
        )
        .route("/attachments/{id}", get(attachments::download_attachment))
        .route("/highlight", post(highlight::highlight_code))
        .route("/setup", get(settings::get_setup))
        .route("/settings", patch(settings::change_settings))
        .route("/providers", post(settings::save_provider).delete(settings::remove_provider))
        .route("/providers/models", post(settings::list_models))
        .route("/pairings", post(login::create_pairing))
        .route("/pairings/{id}", get(login::get_pairing_validity))
        .route("/logout", post(login::log_out))
        .fallback(async || error::HttpError::new_not_found("There is no such route."))
        .layer(DefaultBodyLimit::max(MAX_FRAME_BYTES))
        .layer(from_fn(error::convert_rejection_to_json))
        .layer(from_fn_with_state(app.clone(), guard::require_authorization))
}
