//! Errors as the API reports them, and as a browser shows them.

use axum::{
    Extension, Json,
    body::to_bytes,
    extract::Request,
    http::{StatusCode, header},
    middleware::Next,
    response::{Html, IntoResponse, Response},
};
use intent::{CommandError, CommandErrorKind, limits};
use leptos::prelude::{ElementChild, GlobalAttributes, RenderHtml, view};
use protocol::{ApiError, ApiErrorBody};

use super::{headers::get_header_text, state::MAX_FRAME_BYTES};
use crate::{access::AuthError, journal};

#[derive(Debug)]
pub struct HttpError {
    pub status: StatusCode,
    pub body: ApiError,
}

impl HttpError {
    pub fn new(status: StatusCode, code: &str, message: impl ToString) -> Self {
        Self { status, body: ApiError { code: code.to_owned(), message: message.to_string() } }
    }

    pub fn new_invalid(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", format!("{message:#}"))
    }

    pub fn new_not_found(message: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn new_unavailable(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", format!("{message:#}"))
    }
}

impl From<CommandError> for HttpError {
    fn from(error: CommandError) -> Self {
        let status = match error.get_kind() {
            CommandErrorKind::Invalid => StatusCode::BAD_REQUEST,
            CommandErrorKind::NotFound => StatusCode::NOT_FOUND,
            CommandErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            CommandErrorKind::Conflict => StatusCode::CONFLICT,
        };
        Self::new(status, protocol::api::get_error_code(error), error)
    }
}

impl From<journal::Error> for HttpError {
    fn from(error: journal::Error) -> Self {
        match error {
            journal::Error::UnknownSession => Self::new(StatusCode::NOT_FOUND, "unknown_session", error),
            journal::Error::Damaged(_)
            | journal::Error::StopNotStored
            | journal::Error::Undecodable { .. }
            | journal::Error::Unavailable(_) => Self::new_unavailable(error),
        }
    }
}

impl From<AuthError> for HttpError {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::InvalidCredentials => {
                Self::new(StatusCode::UNAUTHORIZED, "unauthorized", "The access token is missing or wrong.")
            }
            AuthError::TooManyFailures => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many_failures", "Too many wrong tokens. Wait a minute.")
            }
        }
    }
}

impl From<tokio::task::JoinError> for HttpError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::new_unavailable(error)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.status, Extension(self.body.clone()), Json(ApiErrorBody { error: self.body })).into_response()
    }
}

/// Converts axum's plain-text rejections to the API's JSON error format.
pub async fn convert_rejection_to_json(request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    let status = response.status();
    if !status.is_client_error()
        || get_header_text(response.headers(), header::CONTENT_TYPE) == Some("application/json")
    {
        return response;
    }
    let error = match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            let request = MAX_FRAME_BYTES >> 20;
            let file = limits::ATTACHMENT_BYTES >> 20;
            HttpError::new(status, "too_large", format!("A request can be {request} MB, and an attachment {file} MB."))
        }
        StatusCode::METHOD_NOT_ALLOWED => HttpError::new(status, "invalid", "This route does not take that method."),
        _ => {
            let text = to_bytes(response.into_body(), MAX_FRAME_BYTES).await.unwrap_or_default();
            HttpError::new(status, "invalid", String::from_utf8_lossy(&text))
        }
    };
    error.into_response()
}

/// Replaces a JSON error with a page if a browser navigated to the URL. The page loads nothing, because the server may
/// refuse every request.
pub async fn convert_error_to_page(request: Request, next: Next) -> Response {
    let is_navigation =
        get_header_text(request.headers(), header::ACCEPT).is_some_and(|accept| accept.starts_with("text/html"));
    let mut response = next.run(request).await;
    let error = response.extensions_mut().remove::<ApiError>();
    let Some(ApiError { message, .. }) = error.filter(|_| is_navigation) else { return response };
    let page = view! {
        <html lang="en">
            <meta name="viewport" content="width=device-width" />
            <meta name="color-scheme" content="light dark" />
            <title>"Midturn"</title>
            <h1>"Midturn cannot show this page"</h1>
            <p>{message}</p>
        </html>
    };
    (response.status(), Html(format!("<!doctype html>{}", page.to_html()))).into_response()
}
