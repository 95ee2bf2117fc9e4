//! Validates the fields of a new or changed session.

use std::path::Path;

use axum::http::StatusCode;
use intent::{SessionId, limits};
use protocol::{NewSession, SessionChange, SessionInfo};
use uuid::Uuid;

use super::{error::HttpError, state::App};
use crate::{clock::get_current_time, config, paths};

/// Fills in the defaults. The session is not stored.
pub fn build_session_info(
    app: &App,
    NewSession { runtime, workspace, model, .. }: NewSession,
) -> Result<SessionInfo, HttpError> {
    let validated = validate_change(app, SessionChange { runtime, workspace, model, ..SessionChange::default() })?;
    let defaults = app.config.get_current();
    let runtime = validated.runtime.unwrap_or_else(|| defaults.default_runtime.clone());
    let workspace = validated.workspace.unwrap_or_else(|| defaults.workspace.clone());
    let is_builtin = runtime == runtime::BUILTIN;
    Ok(SessionInfo {
        model: validated.model.map(|name| if is_builtin { defaults.qualify_model_name(name) } else { name }),
        ..SessionInfo::new_blank(SessionId(Uuid::new_v4()), runtime, workspace, get_current_time())
    })
}

pub fn validate_change(app: &App, change: SessionChange) -> Result<SessionChange, HttpError> {
    if let Some(runtime) = &change.runtime {
        config::check_runtime(runtime, &app.config.get_current().runtime).map_err(HttpError::new_invalid)?;
    }
    let workspace = change.workspace.map(|path| paths::resolve_workspace(Path::new(&path)));
    Ok(SessionChange {
        title: change.title.map(|title| validate_name("title", title)).transpose()?,
        model: change.model.map(|model| validate_name("model", model)).transpose()?,
        workspace: workspace.transpose().map_err(HttpError::new_invalid)?,
        ..change
    })
}

pub fn validate_name(field_name: &str, text: String) -> Result<String, HttpError> {
    match text.trim() {
        "" => Err(HttpError::new_invalid(format!("The {field_name} is empty."))),
        long if long.len() > limits::NAME_BYTES => {
            let message = format!("The {field_name} is longer than {} bytes.", limits::NAME_BYTES);
            Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, "name_too_long", message))
        }
        name => Ok(name.to_owned()),
    }
}
