//! The response of the `models` endpoint.

use std::{collections::BTreeMap, num::NonZeroU64};

use serde::Deserialize;
use serde_with::apply;

use super::{
    ModelDetails,
    lenient::{Lenient, deserialize_or_default, parse_or_default},
};

/// In increasing order.
const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
const COMMON_EFFORTS: [&str; 3] = ["low", "medium", "high"];
/// OpenAI lists all its models, with nothing but the name to tell their kind.
const NON_CHAT_KEYWORDS: [&str; 13] = [
    "embed",
    "whisper",
    "tts",
    "transcribe",
    "dall-e",
    "gpt-image",
    "sora",
    "moderation",
    "realtime",
    "gpt-audio",
    "gpt-live",
    "davinci",
    "babbage",
];

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
struct ModelList {
    data: Option<Vec<Lenient<ListedModel>>>,
}

/// OpenRouter, vLLM, Anthropic, Groq, Mistral and llama.cpp each use another field for the context window.
#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ListedModel {
    pub id: Option<String>,
    context_length: u64,
    max_model_len: u64,
    max_input_tokens: u64,
    context_window: u64,
    max_context_length: u64,
    meta: Metadata,
    /// Anthropic's limit on the output.
    max_tokens: Option<NonZeroU64>,
    /// Anthropic's.
    capabilities: Capabilities,
    lifecycle: String,
    /// OpenRouter's.
    reasoning: Option<Reasoning>,
    supported_parameters: Option<Vec<String>>,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
struct Capabilities {
    effort: BTreeMap<String, Lenient<Support>>,
}

#[derive(Default, Deserialize)]
struct Support {
    supported: bool,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
struct Reasoning {
    supported_efforts: Option<Vec<Lenient<String>>>,
}

#[apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
struct Metadata {
    n_ctx: u64,
}

impl ListedModel {
    pub fn can_run_agent(&self) -> bool {
        let is_chat_model = self.id.as_ref().is_some_and(|id| !NON_CHAT_KEYWORDS.iter().any(|word| id.contains(word)));
        let has_tools = self.supported_parameters.as_ref().is_none_or(|names| names.iter().any(|name| name == "tools"));
        is_chat_model && has_tools && self.lifecycle != "retired"
    }

    fn lists_effort(&self, effort: &str) -> bool {
        match &self.reasoning {
            Some(Reasoning { supported_efforts: Some(efforts) }) => efforts.iter().any(|Lenient(name)| name == effort),
            Some(Reasoning { supported_efforts: None }) => COMMON_EFFORTS.contains(&effort),
            None => self.capabilities.effort.get(effort).is_some_and(|Lenient(support)| support.supported),
        }
    }
}

/// Lists the reasoning efforts that the model `name` accepts.
pub fn list_efforts(name: &str, models: &[ListedModel]) -> Vec<&'static str> {
    let model = models.iter().find(|model| model.id.as_deref() == Some(name));
    let listed: Vec<_> =
        EFFORTS.into_iter().filter(|effort| model.is_some_and(|model| model.lists_effort(effort))).collect();
    if listed.is_empty() { infer_openai_efforts(name) } else { listed }
}

/// OpenAI's list has no efforts. These are the ones that each generation of its reasoning models has in common.
fn infer_openai_efforts(name: &str) -> Vec<&'static str> {
    let is_o_series = matches!(name.as_bytes(), [b'o', b'1'..=b'9'] | [b'o', b'1'..=b'9', b'-', ..]);
    if is_o_series || name.starts_with("gpt-oss") {
        return COMMON_EFFORTS.into();
    }
    let version = name.strip_prefix("gpt-").and_then(|suffix| suffix.split('-').next()).unwrap_or_default();
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    let version: (u32, u32) = (major.parse().unwrap_or(0), minor.parse().unwrap_or(0));
    // The chat and pro variants have a fixed effort, or a narrower range.
    let is_restricted = name.contains("-chat") || name.contains("-pro");
    let first_versions = [("low", (5, 0)), ("medium", (5, 0)), ("high", (5, 0)), ("xhigh", (5, 2)), ("max", (5, 6))];
    first_versions
        .into_iter()
        .filter(|&(_, first)| version >= first && !is_restricted)
        .map(|(effort, _)| effort)
        .collect()
}

/// Accepts an array of models, either bare or in the `data` field.
pub fn parse_model_list(body: &str) -> Option<Vec<ListedModel>> {
    let models = serde_json::from_str(body).ok().or_else(|| parse_or_default::<ModelList>(body).ok()?.data)?;
    Some(models.into_iter().map(|Lenient(model)| model).collect())
}

/// Returns the details of the model `name`. A server with a single model accepts any name.
pub fn find_details(name: &str, models: &[ListedModel]) -> ModelDetails {
    let model = models.iter().find(|model| model.id.as_deref() == Some(name) || models.len() == 1);
    let Some(model) = model else { return ModelDetails::default() };
    let windows = [
        model.context_length,
        model.max_model_len,
        model.max_input_tokens,
        model.context_window,
        model.max_context_length,
        model.meta.n_ctx,
    ];
    let window = windows.into_iter().find(|&tokens| tokens > 0);
    ModelDetails { window, max_output_tokens: model.max_tokens.map(NonZeroU64::get) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_window_is_read_from_matching_model() {
        let body = r#"{"data": [{"id": "a", "context_length": 8192}, {"id": "b", "max_input_tokens": 200000}]}"#;
        let models = parse_model_list(body).unwrap();
        assert_eq!(find_details("b", &models).window, Some(200_000));
        assert_eq!(find_details("c", &models).window, None);
        let models = parse_model_list(r#"[{"id": "x.gguf", "meta": {"n_ctx": 2048, "n_ctx_train": 8192}}]"#).unwrap();
        assert_eq!(find_details("any", &models).window, Some(2048));
    }

    #[test]
    fn malformed_entry_does_not_invalidate_list() {
        let body = r#"{"data": [null, 7, {"id": "a", "context_length": "8k", "max_model_len": 4096, "meta": null}]}"#;
        assert_eq!(find_details("a", &parse_model_list(body).unwrap()).window, Some(4096));
        assert!(parse_model_list(r#"{"data": {}}"#).is_none() && parse_model_list("<html>").is_none());
    }

    #[test]
    fn unlisted_efforts_are_inferred_only_for_openai_reasoning_models() {
        let cases =
            [("gpt-6.2-sol", 5), ("gpt-5.5", 4), ("gpt-5-mini", 3), ("o4-mini", 3), ("gpt-4o", 0), ("qwen3", 0)];
        for (name, effort_count) in cases {
            assert_eq!(list_efforts(name, &[]), EFFORTS[2..2 + effort_count], "{name}");
        }
    }
}
