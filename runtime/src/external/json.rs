//! Tolerant deserialization of JSON from another program, in which any field can be missing or have another type.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;
use serde_with::{DefaultOnError, DeserializeAs, Same};

/// For `deserialize_with`: a field with an invalid value gets its default, so the rest of the message is kept.
pub fn deserialize_or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    DefaultOnError::<Same>::deserialize_as(deserializer)
}

/// Returns `None`, and logs the error, if `value` is not a `T`.
pub fn parse_json<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).inspect_err(|error| tracing::debug!(%error, "skipped an unrecognized message")).ok()
}

pub fn parse_or_default<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}

/// Formats a string as itself, null as the empty string, and any other value as indented JSON.
pub fn format_json(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}

/// A field of any JSON type, converted to text by [`format_json`].
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(from = "Value")]
pub struct JsonText(pub String);

impl From<Value> for JsonText {
    fn from(value: Value) -> Self {
        Self(format_json(&value))
    }
}
