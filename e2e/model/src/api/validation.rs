//! The checks of a request's options that several APIs share.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use super::{json::get_str, rejection::ensure_condition};

const MAX_TOOL_NAME_BYTES: usize = 64;

/// Rejects a parameter in `foreign_names`, which belong to the other APIs.
pub(super) fn reject_parameters(body: &Value, foreign_names: &[&str]) -> Result<(), String> {
    match foreign_names.iter().find(|name| body.get(name).is_some()) {
        Some(name) => Err(format!("Unknown parameter: '{name}'.")),
        None => Ok(()),
    }
}

pub(super) fn validate_tool(name: &Value, schema: &Value) -> Result<(), String> {
    let name = get_str(name);
    ensure_condition(
        is_identifier(name) && name.len() <= MAX_TOOL_NAME_BYTES,
        "A tool's name must match ^[a-zA-Z0-9_-]{1,64}$",
    )?;
    let has_combinator = ["anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.get(keyword).is_some());
    ensure_condition(
        schema["type"] == "object" && !has_combinator,
        "A tool's schema must have type 'object', and no oneOf, allOf or anyOf at the top level",
    )
}

pub(super) fn validate_effort(effort: &Value, accepted: &[&str]) -> Result<(), String> {
    ensure_condition(effort.is_null() || accepted.contains(&get_str(effort)), &format!("Unsupported effort: {effort}"))
}

pub(super) fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|character| character.is_ascii_alphanumeric() || "_-".contains(character))
}

/// Stands in for both the signature and the encrypted content of `thinking`.
pub(super) fn compute_signature(thinking: &str) -> String {
    format!("sig{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(thinking))
}
