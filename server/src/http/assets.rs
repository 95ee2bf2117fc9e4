//! The browser's files, which the build script embeds.

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{AppendHeaders, IntoResponse, Response},
};

use super::headers::get_header_text;

/// The URL prefix contains a hash of the bundle, so its files can be cached indefinitely.
pub const BASE: &str = concat!("/assets/", env!("MIDTURN_BUNDLE_HASH"));

struct File {
    name: &'static str,
    plain: &'static [u8],
    brotli: Option<&'static [u8]>,
}

static FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

pub async fn get_hashed_asset(Path(name): Path<String>, headers: HeaderMap) -> Response {
    build_asset_response(&name, &headers, "public, max-age=31536000, immutable")
        .unwrap_or_else(|| StatusCode::NOT_FOUND.into_response())
}

/// Finds a file that needs a stable URL at the root, such as the service worker.
pub fn find_unhashed_asset(path: &str, headers: &HeaderMap) -> Option<Response> {
    build_asset_response(path.strip_prefix('/')?, headers, "no-cache")
}

fn build_asset_response(name: &str, request: &HeaderMap, cache_control: &str) -> Option<Response> {
    let file = FILES.iter().find(|file| file.name == name)?;
    let accepted = get_header_text(request, header::ACCEPT_ENCODING).unwrap_or_default();
    let brotli = file.brotli.filter(|_| accepted.split(',').any(|encoding| encoding.trim() == "br"));
    let media_type = mime_guess::from_path(name).first_or_octet_stream();
    let headers = [
        (header::CONTENT_TYPE, media_type.as_ref()),
        (header::CACHE_CONTROL, cache_control),
        (header::VARY, "accept-encoding"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'self'; style-src 'unsafe-inline'"),
    ];
    let encoding = AppendHeaders(brotli.map(|_| (header::CONTENT_ENCODING, "br")));
    Some((headers, encoding, brotli.unwrap_or(file.plain)).into_response())
}
