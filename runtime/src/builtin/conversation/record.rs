//! The agent's private records in the journal. Their JSON is a stored format, so no serialized name may change.

use intent::{MessageId, Work};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::file_versions::FileVersion;

/// Conversation state that the timeline does not show.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentRecord {
    /// The model has changed, which resets all model-specific state.
    Model(String),
    #[serde(rename = "seal")]
    ProviderData(ProviderData),
    #[serde(rename = "remedy")]
    RequestWorkaround(RequestWorkaround),
    /// `note` is `None` if a call's result has already reported the exit to the model.
    #[serde(rename = "job_over")]
    JobEnded { number: usize, note: Option<String> },
    /// The running call has read or written this version of a file.
    FileVersion(FileVersion),
    /// The running call has returned this image.
    ToolImage(ToolImage),
    /// A user-role message that tells the model what to correct.
    Note(String),
    /// Replaces all items except the current run's user messages and `retained_messages`.
    Summary {
        text: String,
        #[serde(rename = "earlier")]
        retained_messages: Vec<MessageId>,
    },
}

/// Data that must be sent back to the provider verbatim, such as signed thinking.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProviderData {
    /// The number of the reply's calls that precede the data.
    #[serde(rename = "after_calls")]
    pub preceding_call_count: usize,
    /// Opaque to all code except the client of the API that produced it.
    pub data: Value,
}

/// Refers to a file in the session's state directory.
#[derive(Clone, Serialize, Deserialize)]
pub struct ToolImage {
    pub id: Uuid,
    pub name: String,
    pub media_type: String,
}

/// A modification of requests, for a provider that rejects them otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestWorkaround {
    /// Merges consecutive user messages, and inserts an assistant message between a tool result and a user message.
    AlternateRoles,
    /// Adds `reasoning_content` to every assistant message, even if it is empty.
    #[serde(rename = "return_reasoning")]
    IncludeReasoning,
    /// Omits the thinking so far. A change of the tools or the instructions invalidates signed thinking.
    #[serde(rename = "forget_thinking")]
    OmitThinking,
    /// Omits the images so far. Later images are still sent.
    #[serde(rename = "leave_out_images")]
    OmitImages,
    /// Omits only the images since the last reply.
    OmitNewImages,
    /// Requests no reasoning summary, which a model without reasoning or an unverified account cannot have.
    OmitReasoningOptions,
    /// Uses the Responses API for a model that accepts no tools in Chat Completions.
    UseResponsesApi,
}

impl From<&AgentRecord> for Work {
    fn from(record: &AgentRecord) -> Self {
        Self::RuntimeRecord(json!(record).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::{AgentRecord as Record, RequestWorkaround as Workaround, *};

    #[test]
    fn records_match_stored_format() {
        let provider_data = ProviderData { preceding_call_count: 2, data: json!({"signature": "s"}) };
        let cases = [
            (Record::Model("small".into()), r#"{"model":"small"}"#),
            (Record::ProviderData(provider_data), r#"{"seal":{"after_calls":2,"data":{"signature":"s"}}}"#),
            (Record::RequestWorkaround(Workaround::AlternateRoles), r#"{"remedy":"alternate_roles"}"#),
            (Record::RequestWorkaround(Workaround::IncludeReasoning), r#"{"remedy":"return_reasoning"}"#),
            (Record::RequestWorkaround(Workaround::OmitThinking), r#"{"remedy":"forget_thinking"}"#),
            (Record::RequestWorkaround(Workaround::OmitImages), r#"{"remedy":"leave_out_images"}"#),
            (Record::RequestWorkaround(Workaround::OmitNewImages), r#"{"remedy":"omit_new_images"}"#),
            (Record::RequestWorkaround(Workaround::OmitReasoningOptions), r#"{"remedy":"omit_reasoning_options"}"#),
            (Record::RequestWorkaround(Workaround::UseResponsesApi), r#"{"remedy":"use_responses_api"}"#),
            (
                Record::ToolImage(ToolImage { id: Uuid::nil(), name: "a".into(), media_type: "image/png".into() }),
                r#"{"tool_image":{"id":"00000000-0000-0000-0000-000000000000","name":"a","media_type":"image/png"}}"#,
            ),
            (Record::Note("n".into()), r#"{"note":"n"}"#),
            (Record::JobEnded { number: 1, note: None }, r#"{"job_over":{"number":1,"note":null}}"#),
            (Record::JobEnded { number: 2, note: Some("n".into()) }, r#"{"job_over":{"number":2,"note":"n"}}"#),
            (
                Record::FileVersion(FileVersion::new("a", "", 0, false)),
                r#"{"file_version":{"path":"a","digest":"47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=","known_line_count":0,"is_redacted":false}}"#,
            ),
            (
                Record::Summary { text: "t".into(), retained_messages: vec![MessageId(Uuid::from_u128(1))] },
                r#"{"summary":{"text":"t","earlier":["00000000-0000-0000-0000-000000000001"]}}"#,
            ),
        ];
        for (record, stored) in cases {
            let expected = Work::RuntimeRecord(stored.to_owned());
            assert_eq!(Work::from(&record), expected);
            assert_eq!(Work::from(&serde_json::from_str::<Record>(stored).unwrap()), expected);
        }
    }
}
