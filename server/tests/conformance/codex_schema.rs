//! Compares the Codex adapter's message types with the JSON Schemas that the pinned Codex generates.

use std::{env, fs, path::Path, process::Command};

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::agents::get_program_directory;

/// Every method, tag, field, type and enum value in the adapter's types must exist in Codex's schema.
pub fn message_types_match_the_schema() {
    let home = TempDir::new().unwrap();
    generate_schemas(home.path());
    for (name, adapter_schema) in runtime::list_codex_schemas() {
        let codex_schema = read_schema(home.path(), name);
        assert_eq!(list_mismatches(name, &adapter_schema, &codex_schema), [""; 0]);
    }

    // The comparison must also detect a type that is wrong.
    let codex_schema = read_schema(home.path(), "v2/TurnStartResponse");
    let fields = json!({"uuid": {"type": "string"}, "id": {"type": "integer"}, "status": {"enum": ["done"]}});
    let wrong_schema = json!({"properties": {"turn": {"properties": fields}}});
    assert_eq!(list_mismatches("TurnStartResponse", &wrong_schema, &codex_schema).len(), 3);
}

fn generate_schemas(home: &Path) {
    let mut command = Command::new(get_program_directory().join("codex"));
    command.args(["app-server", "generate-json-schema", "--experimental", "--out"]).arg(home.join("schemas"));
    command.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("HOME", home).env("CODEX_HOME", home);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn read_schema(home: &Path, name: &str) -> Value {
    serde_json::from_slice(&fs::read(home.join(format!("schemas/{name}.json"))).unwrap()).unwrap()
}

fn list_mismatches(name: &str, adapter_root: &Value, codex_root: &Value) -> Vec<String> {
    let mut comparison = Comparison { adapter_root, codex_root, mismatches: Vec::new() };
    comparison.compare_schemas(name, adapter_root, &[codex_root]);
    comparison.mismatches
}

struct Comparison<'a> {
    adapter_root: &'a Value,
    codex_root: &'a Value,
    mismatches: Vec<String>,
}

impl Comparison<'_> {
    /// Requires each alternative of `adapter_schema` to match an alternative of one of `codex_schemas`.
    fn compare_schemas(&mut self, path: &str, adapter_schema: &Value, codex_schemas: &[&Value]) {
        let candidates: Vec<_> =
            codex_schemas.iter().flat_map(|schema| list_alternatives(self.codex_root, schema)).collect();
        if candidates.is_empty() {
            return self.mismatches.push(format!("{path} does not exist"));
        }
        if candidates.iter().any(Alternative::accepts_any_value) {
            return;
        }
        for alternative in list_alternatives(self.adapter_root, adapter_schema) {
            for name in alternative.types.iter().filter(|name| *name != "null") {
                if !candidates.iter().any(|candidate| candidate.types.contains(name)) {
                    self.mismatches.push(format!("{path} does not have the type {name}"));
                }
            }
            for value in &alternative.values {
                if !candidates.iter().any(|candidate| candidate.values.contains(value)) {
                    self.mismatches.push(format!("{path} does not have the value {value}"));
                }
            }
            if let Some(items) = &alternative.items {
                let codex_items: Vec<_> = candidates.iter().filter_map(|candidate| candidate.items.as_ref()).collect();
                self.compare_schemas(&format!("{path}[]"), items, &codex_items);
            }
            self.compare_properties(path, &alternative, &candidates);
        }
    }

    /// Compares the properties of `alternative` with those of the `candidates` that have the same tag.
    fn compare_properties(&mut self, path: &str, alternative: &Alternative, candidates: &[Alternative]) {
        let tag = alternative.get_tag();
        let path = tag.as_ref().map_or_else(|| path.to_owned(), |tag| format!("{path}({tag})"));
        let variants = candidates.iter().filter(|candidate| tag.is_none() || candidate.get_tag() == tag);
        for (name, schema) in &alternative.properties {
            let codex_schemas: Vec<_> = variants.clone().filter_map(|variant| variant.properties.get(name)).collect();
            self.compare_schemas(&format!("{path}.{name}"), schema, &codex_schemas);
        }
    }
}

/// A schema with its references and combinators resolved.
#[derive(Default)]
struct Alternative {
    types: Vec<Value>,
    /// The values of `enum` or `const`.
    values: Vec<Value>,
    properties: Map<String, Value>,
    items: Option<Value>,
}

impl Alternative {
    fn accepts_any_value(&self) -> bool {
        self.types.is_empty() && self.values.is_empty() && self.properties.is_empty()
    }

    fn get_tag(&self) -> Option<Value> {
        let property = self.properties.get("method").or(self.properties.get("type"))?;
        list_values(property).pop()
    }
}

fn list_alternatives(root: &Value, schema: &Value) -> Vec<Alternative> {
    let mut alternatives = if let Some(reference) = schema["$ref"].as_str() {
        list_alternatives(root, root.pointer(reference.trim_prefix('#')).unwrap())
    } else if let Some(children) = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema[key].as_array()) {
        children.iter().flat_map(|child| list_alternatives(root, child)).collect()
    } else {
        vec![Alternative::default()]
    };
    for alternative in &mut alternatives {
        alternative.types.extend(list_elements(&schema["type"]));
        alternative.values.extend(list_values(schema));
        alternative.properties.extend(schema["properties"].as_object().cloned().unwrap_or_default());
        alternative.items = alternative.items.take().or(schema.get("items").cloned());
    }
    alternatives
}

fn list_values(schema: &Value) -> Vec<Value> {
    list_elements(schema.get("enum").unwrap_or(&schema["const"]))
}

/// Treats a scalar as an array of one element, and null as an empty array.
fn list_elements(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(elements) => elements.clone(),
        scalar => vec![scalar.clone()],
    }
}
