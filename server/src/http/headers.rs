//! Reading HTTP headers.

use axum::http::{HeaderMap, header};

pub fn get_header_text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
