//! Derives a tool's JSON schema from its argument type, in the subset of JSON Schema that all providers accept.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::Value;

use super::tool::Tool;
use crate::builtin::model::ToolSpec;

/// A doc comment on the argument type or on one of its fields becomes a `description`, and is sent to the model.
pub fn derive_spec<T: Tool<Arguments: JsonSchema>>(name: &str, description: &str) -> ToolSpec {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify_schema)).with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let parameters = settings.into_generator().into_root_schema_for::<T::Arguments>().to_value();
    ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters }
}

/// Removes annotations, and the `null` type of an `Option`, which is already expressed by its absence from `required`.
fn simplify_schema(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| !matches!(keyword.as_str(), "title" | "format" | "minimum"));
    if let Some(Value::Array(variants)) = keywords.get_mut("enum") {
        variants.retain(|variant| !variant.is_null());
    }
    if let Some(value) = keywords.get_mut("type")
        && let Some([base_type, null_type]) = value.as_array().map(Vec::as_slice)
        && null_type == "null"
    {
        *value = base_type.clone();
    }
}
