//! Lenient deserialization of provider JSON, in which any field can be missing, null or of an unexpected type.
//!
//! Unlike `serde_with::DefaultOnError`, this borrows each field's text instead of buffering it, because it runs for
//! every token. It therefore requires a `serde_json` deserializer that reads from a string.

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Value, value::RawValue};

/// Fails only if `json` is not valid JSON. A value that is not a `T` yields `T::default()`.
pub fn parse_or_default<T: DeserializeOwned + Default>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).map(Option::unwrap_or_default).or_else(|_| {
        // A derived deserializer rejects duplicate keys, so retry with only the last of each.
        let normalized = serde_json::from_str::<Value>(json)?.to_string();
        Ok(serde_json::from_str(&normalized).unwrap_or_default())
    })
}

/// [`parse_or_default`] for a field.
pub fn deserialize_or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    parse_or_default(<&RawValue>::deserialize(deserializer)?.get()).map_err(D::Error::custom)
}

/// An array element that defaults independently of the other elements.
pub struct Lenient<T>(pub T);

impl<'de, T: DeserializeOwned + Default> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_or_default(deserializer).map(Self)
    }
}
