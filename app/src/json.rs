//! Parses JSON with the browser's parser, which keeps a second parser out of the bundle.

use serde::de::DeserializeOwned;
use web_sys::js_sys::JSON;

pub fn from_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_wasm_bindgen::from_value(JSON::parse(text).ok()?).ok()
}
