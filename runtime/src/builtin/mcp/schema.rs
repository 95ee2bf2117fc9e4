//! Makes the schema of an MCP tool acceptable to providers, which require a plain object at its root.

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Bounds the recursion through a `$ref` that refers to its own ancestor.
const MAX_DEPTH: usize = 4;

/// Moves the properties of the root's subschemas to the root. The result accepts at least the same arguments, and the
/// server still validates them against the original.
pub fn flatten_root_schema(original: &Map<String, Value>) -> Value {
    let root = Value::Object(original.clone());
    let mut properties = Map::new();
    let required = merge_properties(&root, &root, &mut properties, 0);
    let mut schema = original.clone();
    schema.retain(|keyword, _| {
        !COMBINATORS.contains(&keyword.as_str()) && !["$ref", "enum", "not"].contains(&keyword.as_str())
    });
    schema.insert("type".to_owned(), "object".into());
    schema.insert("properties".to_owned(), properties.into());
    if !required.is_empty() {
        schema.insert("required".to_owned(), json!(required));
    }
    schema.into()
}

/// Adds the properties of `schema` and its subschemas to `properties`. Returns the names that are always required.
fn merge_properties<'a>(
    root: &'a Value,
    schema: &'a Value,
    properties: &mut Map<String, Value>,
    depth: usize,
) -> Vec<&'a Value> {
    if depth > MAX_DEPTH {
        return Vec::new();
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let merged = properties.entry(name).or_insert_with(|| property.clone());
        if merged != property {
            *merged = json!({"anyOf": [merged, property]});
        }
    }
    let list_items = |keyword| schema[keyword].as_array().into_iter().flatten();
    let mut merge_subschema = |subschema| merge_properties(root, subschema, properties, depth + 1);
    let referenced = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let mut required: Vec<_> = list_items("required").collect();
    required.extend(list_items("allOf").chain(referenced).flat_map(&mut merge_subschema));
    let alternatives = list_items("anyOf").chain(list_items("oneOf")).map(merge_subschema);
    let common = alternatives.reduce(|common, names| common.into_iter().filter(|name| names.contains(name)).collect());
    let mut unique_names = Vec::new();
    for name in required.into_iter().chain(common.unwrap_or_default()) {
        if !unique_names.contains(&name) {
            unique_names.push(name);
        }
    }
    unique_names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_alternatives_are_merged_and_only_common_names_stay_required() {
        let by_name = json!({"properties": {"kind": {"const": "name"}, "name": {}}, "required": ["kind", "name"]});
        let schema = json!({
            "anyOf": [
                {"properties": {"kind": {"const": "id"}, "id": {"type": "integer"}}, "required": ["kind", "id"]},
                {"$ref": "#/$defs/by_name"},
            ],
            "$defs": {"by_name": by_name},
        });
        let expected = json!({
            "$defs": {"by_name": by_name},
            "type": "object",
            "properties": {"kind": {"anyOf": [{"const": "id"}, {"const": "name"}]}, "id": {"type": "integer"}, "name": {}},
            "required": ["kind"],
        });
        assert_eq!(flatten_root_schema(schema.as_object().unwrap()), expected);
    }

    #[test]
    fn self_reference_terminates() {
        let schema = json!({"$ref": "#"});
        assert_eq!(flatten_root_schema(schema.as_object().unwrap()), json!({"type": "object", "properties": {}}));
    }
}
