//! The settings page's routes.

use axum::{
    Json,
    extract::{Query, State},
    http::StatusCode,
};
use protocol::{ProviderForm, ServerFrame, SettingsChange, Setup};
use runtime::settings::Secret;
use serde::Deserialize;
use url::{Position, Url};

use super::{error::HttpError, extract::JsonBody, session_fields::validate_name, state::App};
use crate::config::{self, ProviderChange};

#[derive(Deserialize)]
pub struct ProviderQuery {
    name: String,
}

pub async fn get_setup(State(app): State<App>) -> Json<Setup> {
    Json(app.config.build_setup())
}

pub async fn change_settings(
    State(app): State<App>,
    JsonBody(change): JsonBody<SettingsChange>,
) -> Result<Json<Setup>, HttpError> {
    app.config.change_settings(&change).map_err(HttpError::new_unavailable)?;
    Ok(broadcast_setup(&app))
}

pub async fn list_models(
    State(app): State<App>,
    JsonBody(form): JsonBody<ProviderForm>,
) -> Result<Json<Vec<String>>, HttpError> {
    let provider = app.config.preview_provider(&build_change(form)?).map_err(HttpError::new_unavailable)?;
    Ok(Json(runtime::list_models(&provider).await.map_err(convert_provider_error)?))
}

pub async fn save_provider(
    State(app): State<App>,
    JsonBody(form): JsonBody<ProviderForm>,
) -> Result<Json<Setup>, HttpError> {
    let model = validate_name("model", form.model.clone().unwrap_or_default())?;
    let change = build_change(form)?;
    let provider = app.config.preview_provider(&change).map_err(HttpError::new_unavailable)?;
    runtime::probe_model(&provider, &model).await.map_err(convert_provider_error)?;
    app.config.save_provider(&change, &model).map_err(HttpError::new_unavailable)?;
    Ok(broadcast_setup(&app))
}

pub async fn remove_provider(
    State(app): State<App>,
    Query(query): Query<ProviderQuery>,
) -> Result<Json<Setup>, HttpError> {
    if !app.config.build_setup().providers.iter().any(|provider| provider.name == query.name) {
        return Err(HttpError::new_not_found(&format!("There is no provider called \"{}\".", query.name)));
    }
    app.config.remove_provider(&query.name).map_err(HttpError::new_unavailable)?;
    Ok(broadcast_setup(&app))
}

fn build_change(form: ProviderForm) -> Result<ProviderChange, HttpError> {
    let url = config::check_url(form.url.trim()).map_err(HttpError::new_invalid)?;
    let name = if form.name.is_empty() { derive_provider_name(&url) } else { form.name };
    Ok(ProviderChange {
        name: validate_name("provider's name", name.replace(':', "-"))?,
        api: form.api,
        url,
        key: form.key.as_deref().map(str::trim).filter(|key| !key.is_empty()).map(Secret::new),
        replace: form.replace,
    })
}

/// Returns the host and the port of `url`.
fn derive_provider_name(url: &str) -> String {
    Url::parse(url).map_or_default(|url| url[Position::BeforeHost..Position::AfterPort].to_owned())
}

fn convert_provider_error(error: anyhow::Error) -> HttpError {
    HttpError::new(StatusCode::BAD_GATEWAY, "provider_failed", format!("{error:#}"))
}

fn broadcast_setup(app: &App) -> Json<Setup> {
    let setup = app.config.build_setup();
    app.sessions.broadcast_frame(ServerFrame::SetupChanged(setup.clone()));
    Json(setup)
}
