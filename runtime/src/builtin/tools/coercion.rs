//! Converts arguments that a model wrote with the wrong JSON type, where the schema leaves only one meaning.

use serde_json::Value;

pub fn coerce_value(value: &mut Value, schema: &Value) {
    let coerced = match (&*value, schema["type"].as_str()) {
        (Value::String(text), Some(expected_type @ ("integer" | "number" | "boolean" | "array" | "object"))) => {
            let text = if expected_type == "boolean" { &text.to_lowercase() } else { text };
            serde_json::from_str(text).ok().filter(|parsed| has_type(parsed, expected_type))
        }
        (Value::Number(number), Some("integer")) if number.is_f64() => number
            .as_f64()
            .filter(|number| number.fract() == 0.0 && number.abs() < 1e15)
            .map(|number| (number as i64).into()),
        // The text of a fraction is already lost: 1.10 would become 1.1.
        (Value::Number(number), Some("string")) if !number.is_f64() => Some(number.to_string().into()),
        _ => None,
    };
    if let Some(coerced) = coerced {
        *value = coerced;
    }
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                coerce_value(field, &schema["properties"][name]);
            }
        }
        Value::Array(items) => {
            for item in items {
                coerce_value(item, &schema["items"]);
            }
        }
        _ => {}
    }
}

fn has_type(value: &Value, expected_type: &str) -> bool {
    match value {
        Value::Number(number) => expected_type == "number" || (expected_type == "integer" && !number.is_f64()),
        Value::Bool(_) => expected_type == "boolean",
        Value::Array(_) => expected_type == "array",
        Value::Object(_) => expected_type == "object",
        Value::Null | Value::String(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_unambiguous_values_are_converted() {
        let cases = [
            (json!("2"), json!({"type": "integer"}), json!(2)),
            (json!(2.0), json!({"type": "integer"}), json!(2)),
            (json!("True"), json!({"type": "boolean"}), json!(true)),
            (json!(404), json!({"type": "string"}), json!("404")),
            (json!(r#"["1"]"#), json!({"type": "array", "items": {"type": "number"}}), json!([1])),
            (json!("2.5"), json!({"type": "integer"}), json!("2.5")),
            (json!(1.10), json!({"type": "string"}), json!(1.1)),
            (json!("true"), json!({"type": "string"}), json!("true")),
            (json!("2"), json!({}), json!("2")),
        ];
        for (mut value, schema, expected) in cases {
            coerce_value(&mut value, &schema);
            assert_eq!(value, expected, "{schema}");
        }
    }
}
