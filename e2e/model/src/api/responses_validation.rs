//! The requests that OpenAI's Responses API rejects.

use serde_json::Value;

use super::{
    json::{get_array, get_str},
    rejection::ensure_condition,
    validation::{compute_signature, reject_parameters, validate_effort, validate_tool},
};

const MAX_CALL_ID_BYTES: usize = 64;

pub(super) fn validate_body(body: &Value) -> Result<(), String> {
    let chat_names =
        ["messages", "max_tokens", "max_completion_tokens", "reasoning_effort", "verbosity", "output_config"];
    reject_parameters(body, &chat_names)?;
    reject_parameters(&body["stream_options"], &["include_usage"])?;
    validate_effort(&body["reasoning"]["effort"], &["none", "minimal", "low", "medium", "high", "xhigh", "max"])?;
    if get_str(&body["model"]).starts_with("gpt-4") {
        ensure_condition(body["include"].is_null(), "Encrypted content is not supported with this model.")?;
        ensure_condition(body["reasoning"].is_null(), "Unsupported parameter: 'reasoning.effort' is not supported.")?;
    }
    for tool in get_array(&body["tools"]) {
        validate_tool(&tool["name"], &tool["parameters"])?;
    }
    validate_history(get_array(&body["input"]))
}

fn validate_history(items: &[Value]) -> Result<(), String> {
    let mut pending_call_ids = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let call_id = get_str(&item["call_id"]);
        match get_str(&item["type"]) {
            "reasoning" => validate_reasoning(item, items.get(index + 1).unwrap_or(&Value::Null))?,
            "function_call" => {
                ensure_condition((1..=MAX_CALL_ID_BYTES).contains(&call_id.len()), "Invalid 'call_id': wrong length")?;
                ensure_condition(!get_str(&item["name"]).is_empty(), "Invalid 'name': empty string")?;
                ensure_condition(item["arguments"].is_string(), "Invalid type for 'arguments': expected a string")?;
                pending_call_ids.push(call_id);
            }
            "function_call_output" => {
                let position = pending_call_ids.iter().position(|id| *id == call_id);
                pending_call_ids.remove(position.ok_or("No tool call found for function call output")?);
            }
            "message" | "" => validate_message(item)?,
            kind => return Err(format!("Invalid value: '{kind}'.")),
        }
    }
    ensure_condition(pending_call_ids.is_empty(), "No tool output found for function call")
}

/// Nothing is stored, so only its encrypted content can restore a reasoning item.
fn validate_reasoning(item: &Value, next_item: &Value) -> Result<(), String> {
    ensure_condition(item["summary"].is_array(), "Missing required parameter: 'summary'.")?;
    ensure_condition(item["status"].is_null(), "Unknown parameter: 'status'.")?;
    ensure_condition(item["encrypted_content"].is_string(), "Items are not persisted when `store` is set to false.")?;
    let signature = compute_signature(get_str(&item["summary"][0]["text"]));
    ensure_condition(item["encrypted_content"] == signature, "The encrypted content could not be verified.")?;
    let has_successor =
        next_item["role"] == "assistant" || matches!(get_str(&next_item["type"]), "function_call" | "reasoning");
    ensure_condition(has_successor, "Item of type 'reasoning' was provided without its required following item.")
}

fn validate_message(item: &Value) -> Result<(), String> {
    let part_types: &[&str] = match get_str(&item["role"]) {
        "assistant" => &["output_text", "refusal"],
        "user" | "system" | "developer" => &["input_text", "input_image", "input_file"],
        role => return Err(format!("Invalid value: '{role}'.")),
    };
    let has_valid_parts = get_array(&item["content"]).iter().all(|part| part_types.contains(&get_str(&part["type"])));
    ensure_condition(has_valid_parts, &format!("Invalid content type. Supported values are: {part_types:?}."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn unpaired_calls_and_incomplete_or_trailing_reasoning_are_rejected() {
        let user = json!({"role": "user", "content": "Go"});
        let reasoning = json!({"type": "reasoning", "summary": [], "encrypted_content": compute_signature("")});
        let call = json!({"type": "function_call", "call_id": "x", "name": "f", "arguments": "{}"});
        let result = json!({"type": "function_call_output", "call_id": "x", "output": ""});
        let validate_inner_items = |items: &[&Value]| {
            validate_history(&[&[&user], items, &[&user]].concat().into_iter().cloned().collect::<Vec<_>>())
        };
        assert_eq!(validate_inner_items(&[&reasoning, &call, &result]), Ok(()));
        let stored_reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": []});
        for items in [vec![&call], vec![&result], vec![&reasoning], vec![&stored_reasoning, &call, &result]] {
            assert!(validate_inner_items(&items).is_err(), "{items:?}");
        }
    }
}
