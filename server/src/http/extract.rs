//! Request extractors and validation that several routes share.

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::request::Parts,
    response::{IntoResponse, Response},
};
use intent::SessionId;
use serde::de::DeserializeOwned;

use super::{error::HttpError, state::App};
use crate::journal::{self, SessionKey};

/// The existing session that the path names.
#[derive(Clone, Copy)]
pub struct SessionPath {
    pub id: SessionId,
    pub key: SessionKey,
}

impl FromRequestParts<App> for SessionPath {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, HttpError> {
        let Path(id) = Path::from_request_parts(parts, app).await.map_err(|_| journal::Error::UnknownSession)?;
        Ok(Self { id, key: app.journal.find_session_key(id).await? })
    }
}

/// JSON under any content type, so that `curl -d` works. The Origin check is what keeps other sites' forms out.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Response;

    async fn from_request(request: Request, app: &App) -> Result<Self, Response> {
        let bytes = Bytes::from_request(request, app).await.map_err(IntoResponse::into_response)?;
        parse_json(&bytes).map(Self).map_err(IntoResponse::into_response)
    }
}

/// Parses an empty body as `{}`.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, HttpError> {
    let json = if bytes.is_empty() { b"{}" } else { bytes };
    serde_json::from_slice(json)
        .map_err(|error| HttpError::new_invalid(format!("The request's JSON is not valid: {error}")))
}
