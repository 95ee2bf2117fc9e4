//! Middleware that checks the host, the origin and the credentials of each request.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    middleware::Next,
    response::Response,
};
use axum_extra::extract::CookieJar;
use url::Url;

use super::{
    error::HttpError,
    headers::get_header_text,
    state::{App, get_cookie_name},
};
use crate::access::{AuthError, Authorization};

/// Pages and assets replace the policy and the caching with their own.
const DEFAULT_HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; sandbox allow-downloads"),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

/// The origin that the request was sent to.
#[derive(Clone)]
pub struct OwnOrigin(pub Url);

/// Rejects requests with a foreign `Host` (DNS rebinding) or a foreign `Origin`.
pub async fn check_address(State(app): State<App>, mut request: Request, next: Next) -> Result<Response, HttpError> {
    let build_forbidden = |code, message| HttpError::new(StatusCode::FORBIDDEN, code, message);
    let host = get_header_text(request.headers(), header::HOST).or(request.uri().authority().map(|host| host.as_str()));
    let own = host.and_then(|host| app.address.resolve_own_origin(host)).ok_or_else(|| {
        build_forbidden(
            "foreign_host",
            "This server does not answer to that name. If it should, pass it as --public-url.",
        )
    })?;
    let is_own_origin =
        |origin: &HeaderValue| origin.to_str().is_ok_and(|origin| app.address.is_own_origin(origin, &own));
    if !request.headers().get_all(header::ORIGIN).iter().all(is_own_origin) {
        return Err(build_forbidden(
            "foreign_origin",
            "Requests from other sites are refused. Behind a proxy, set --public-url.",
        ));
    }
    request.extensions_mut().insert(OwnOrigin(own));
    Ok(next.run(request).await)
}

pub async fn add_default_headers(mut response: Response) -> Response {
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn require_authorization(
    State(app): State<App>,
    mut request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let authorization = authorize_request(&app, request.headers())?;
    request.extensions_mut().insert(authorization);
    Ok(next.run(request).await)
}

pub fn authorize_request(app: &App, headers: &HeaderMap) -> Result<Authorization, AuthError> {
    let credentials = get_header_text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    // Schemes other than `Bearer` are ignored, because they can be meant for a reverse proxy.
    if let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        return app.access.check_token(token.trim());
    }
    let cookies = CookieJar::from_headers(headers);
    cookies
        .get(&get_cookie_name(app))
        .and_then(|cookie| app.access.check_cookie(cookie.value()))
        .ok_or(AuthError::InvalidCredentials)
}
