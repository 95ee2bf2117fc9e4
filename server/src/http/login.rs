//! Logging browsers in and out.

use axum::{
    Extension, Json,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, Uri, header::REFERER, uri::PathAndQuery},
    response::{IntoResponse, Redirect, Response},
};
use axum_extra::extract::{
    CookieJar,
    cookie::{Cookie, SameSite},
};
use protocol::{Page, Pairing};
use qrcode::{Color, QrCode};
use url::{Host, Url, form_urlencoded};
use uuid::Uuid;

use super::{
    error::HttpError,
    guard::OwnOrigin,
    headers::get_header_text,
    state::{App, get_cookie_name},
};
use crate::access::{AuthError, Authorization};

/// The query parameter that holds the access token or a pairing code.
const TOKEN_PARAMETER: &str = "token";

/// Sets the login cookie, and redirects to the requested page, without `secret` in its URL.
pub async fn log_in(app: &App, own: &Url, secret: &str, uri: &Uri, headers: &HeaderMap) -> Result<Response, AuthError> {
    let mut cookie = build_cookie(get_cookie_name(app), app.access.log_in(secret).await?, own);
    cookie.make_permanent();
    let cookies = CookieJar::from_headers(headers);
    let remembered = cookies.get(&get_destination_cookie_name(app)).map(Cookie::value);
    // The referrer of the login form is specific to its tab. A pairing link has none, and needs the cookie.
    let candidates = [uri.path_and_query().map(PathAndQuery::as_str), get_header_text(headers, REFERER), remembered];
    let destination = candidates.into_iter().flatten().find_map(|url| parse_destination(own, url));
    let cookies = cookies.remove(build_cookie(get_destination_cookie_name(app), String::new(), own)).add(cookie);
    Ok((cookies, Redirect::to(destination.as_deref().unwrap_or("/"))).into_response())
}

/// Stores `uri` in a cookie if it is a page, so that the next login in this browser opens it.
pub fn remember_destination(app: &App, own: &Url, uri: &Uri) -> CookieJar {
    match uri.path_and_query().and_then(|url| parse_destination(own, url.as_str())) {
        Some(destination) => CookieJar::new().add(build_cookie(get_destination_cookie_name(app), destination, own)),
        None => CookieJar::new(),
    }
}

/// Returns the path and the query of `url` without a token, if `url` is one of this server's pages.
fn parse_destination(own: &Url, url: &str) -> Option<String> {
    let url =
        own.join(url).ok().filter(|url| url.host() == own.host() && Page::from_path(url.path()) != Page::NotFound)?;
    let parameters = url.query_pairs().filter(|(name, _)| name != TOKEN_PARAMETER);
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    Some(if query.is_empty() { url.path().to_owned() } else { format!("{}?{query}", url.path()) })
}

fn get_destination_cookie_name(app: &App) -> String {
    format!("{}-destination", get_cookie_name(app))
}

fn build_cookie(name: String, value: String, own: &Url) -> Cookie<'static> {
    Cookie::build((name, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(own.scheme() == "https")
        .build()
}

pub async fn log_out(State(app): State<App>, cookies: CookieJar) -> Result<impl IntoResponse, HttpError> {
    let name = get_cookie_name(&app);
    if let Some(cookie) = cookies.get(&name) {
        app.access.log_out(cookie.value()).await?;
    }
    Ok((StatusCode::NO_CONTENT, cookies.remove(Cookie::build(name).path("/"))))
}

pub async fn create_pairing(
    State(app): State<App>,
    Extension(OwnOrigin(own)): Extension<OwnOrigin>,
    Extension(creator): Extension<Authorization>,
) -> Result<Json<Pairing>, HttpError> {
    let bound = Url::parse(&app.address.get_base_url()).map_err(HttpError::new_unavailable)?;
    let reachable = [bound, own.clone()].into_iter().find(|url| !is_local(url));
    let mut url = reachable.clone().unwrap_or(own);
    let (id, secret) = app.access.create_pairing_code(creator);
    url.query_pairs_mut().append_pair(TOKEN_PARAMETER, &secret);
    let code = QrCode::new(url.as_str()).map_err(HttpError::new_unavailable)?;
    let size = code.width();
    let dark = code.into_colors().into_iter().enumerate().filter(|(_, color)| *color == Color::Dark);
    let qr_path = dark.map(|(index, _)| format!("M{} {}h1v1h-1z", index % size, index / size)).collect();
    Ok(Json(Pairing { id: id.to_string(), url: url.into(), reachable: reachable.is_some(), qr_path, qr_size: size }))
}

pub async fn get_pairing_validity(State(app): State<App>, Path(id): Path<Uuid>) -> Json<bool> {
    Json(app.access.is_pairing_code_valid(id))
}

fn is_local(url: &Url) -> bool {
    url.host().is_none_or(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(ip) => ip.is_loopback(),
        Host::Ipv6(ip) => ip.is_loopback(),
    })
}
