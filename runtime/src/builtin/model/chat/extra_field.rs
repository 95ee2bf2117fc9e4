use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::builtin::{conversation::ProviderData, model::Delta};

/// A non-standard field that is sent back with an assistant message. A server receives only the fields that it sent,
/// because several reject unknown fields. The JSON is stored in [`ProviderData`], so no serialized name may change.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExtraField {
    /// The thinking was received as `reasoning_content`.
    ReasoningContent,
    /// The thinking was received as `reasoning`.
    Reasoning,
    /// OpenRouter's signed or encrypted thinking.
    ReasoningDetails(Vec<Value>),
    /// Gemini's signature of the next call.
    CallContent(Value),
}

impl ExtraField {
    pub fn to_delta(&self, preceding_call_count: usize) -> Delta {
        Delta::ProviderData(ProviderData { preceding_call_count, data: json!(self) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extra_fields_match_stored_format() {
        let fields = [
            ExtraField::ReasoningContent,
            ExtraField::Reasoning,
            ExtraField::ReasoningDetails(vec![json!(1)]),
            ExtraField::CallContent(json!(2)),
        ];
        let expected = r#"["reasoning_content","reasoning",{"reasoning_details":[1]},{"call_content":2}]"#;
        assert_eq!(json!(fields).to_string(), expected);
    }
}
