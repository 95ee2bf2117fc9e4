//! Helpers for reading request JSON and writing server-sent events.

use serde_json::{Value, json};

/// Formats a server-sent event whose name is the `type` field of `data`.
pub(super) fn format_named_event(data: &Value) -> String {
    format!("event: {}\ndata: {data}\n\n", get_str(&data["type"]))
}

/// Returns an empty slice if `value` is not an array.
pub(super) fn get_array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns an empty string if `value` is not a string.
pub(super) fn get_str(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// `content` is either an array of blocks, or a string that is equivalent to one text block.
pub(super) fn get_content_blocks(content: &Value) -> Vec<Value> {
    content.as_str().map_or_else(|| get_array(content).to_vec(), |text| vec![json!({"type": "text", "text": text})])
}

/// Splits a tool call's arguments, so that clients must join them from more than one delta.
pub(super) fn split_in_half(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
