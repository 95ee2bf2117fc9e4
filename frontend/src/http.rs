//! HTTP requests through `fetch`, which sends the login cookie with each one.

use app::{Body, HttpClient, Request, ResponseFuture, from_json};
use gloo_net::http::RequestBuilder;
use protocol::{ApiError, ApiErrorBody};

/// The error code for a response with status 401.
pub const LOGGED_OUT_CODE: &str = "logged_out";

pub struct FetchClient;

impl HttpClient for FetchClient {
    fn send_request(&self, request: Request) -> ResponseFuture {
        Box::pin(fetch_text(request))
    }
}

/// Returns the body of a successful response.
pub async fn fetch_text(request: Request) -> Result<String, ApiError> {
    let build_error = |code: &str, message: &str| ApiError { code: code.to_owned(), message: message.to_owned() };
    match fetch_response(request).await {
        None => Err(build_error("unreachable", "The server cannot be reached.")),
        Some((200..300, body)) => Ok(body),
        Some((401, _)) => Err(build_error(LOGGED_OUT_CODE, "You are logged out.")),
        Some((_, body)) if let Some(ApiErrorBody { error }) = from_json(&body) => Err(error),
        Some((status, _)) => {
            Err(build_error("proxy", &format!("Something in front of the server answered with status {status}.")))
        }
    }
}

/// Returns the status and the body, or `None` after a network error.
async fn fetch_response(Request { method, path, body }: Request) -> Option<(u16, String)> {
    let builder = RequestBuilder::new(&path).method(method.parse().ok()?);
    let request = match body {
        Body::Empty => builder.build(),
        Body::Json(json) => builder.header("Content-Type", "application/json").body(json),
        Body::File(file) => builder.body(file),
    };
    let response = request.ok()?.send().await.ok()?;
    Some((response.status(), response.text().await.ok()?))
}
